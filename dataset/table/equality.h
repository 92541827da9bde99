/* Finds the rows that a table deletes by their values.
 *
 * The delete files that compare the same columns share one dictionary of their rows, which lasts as
 * long as the call. So each is read once, and a data file is read once for all of them. */
#ifndef PCOW_DATASET_TABLE_EQUALITY_H
#define PCOW_DATASET_TABLE_EQUALITY_H

#include "dataset/table/call.h"

/* Appends the int64_t position of each row of a surveyed file that `deletes` delete. */
pcow_status pcow_equality_match(pcow_call *call, const pcow_data_file *file,
                                const pcow_equality_deletes *deletes, pcow_buffer *positions,
                                pcow_error *error);

#endif
