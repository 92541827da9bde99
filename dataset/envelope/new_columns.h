/* The columns that events are to give a target. */
#ifndef PCOW_DATASET_ENVELOPE_NEW_COLUMNS_H
#define PCOW_DATASET_ENVELOPE_NEW_COLUMNS_H

#include "dataset/envelope/cells.h"
#include "parquet_cow/dataset.h"

/* Fits their types to the target, and refuses those that only a schema could tell. */
pcow_status pcow_new_columns_settle(pcow_json_column *rows, const pcow_dataset *dataset,
                                    pcow_error *error);

#endif
