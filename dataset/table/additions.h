/* Gives a call's dataset the columns and fields of a batch that it lacks. */
#ifndef PCOW_DATASET_TABLE_ADDITIONS_H
#define PCOW_DATASET_TABLE_ADDITIONS_H

#include "arrow/input.h"
#include "dataset/table/call.h"

/* Call it once, before all else that looks at the listing. The call then goes on as if the dataset
 * had them, null in every row, and its commit makes that so: see completion.h for a directory.
 * It passes over partition columns, whatever shows no type, and the columns that `skipped` marks,
 * unless that is NULL. */
pcow_status pcow_call_add_columns(pcow_call *call, const pcow_input *input, const bool *skipped,
                                  pcow_error *error);

/* The same as the options of a change ask, which spares the columns that only steer it. */
pcow_status pcow_call_take_in_columns(pcow_call *call, pcow_input *input,
                                      const pcow_change_options *options, pcow_error *error);

/* Refuses a name that no new field may have. */
pcow_status pcow_check_new_name(const char *name, pcow_error *error);

#endif
