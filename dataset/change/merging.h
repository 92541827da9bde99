/* What a merge adds to a plan: it may leave the rows that match alone, and delete all others. */
#ifndef PCOW_DATASET_CHANGE_MERGING_H
#define PCOW_DATASET_CHANGE_MERGING_H

#include "dataset/change/events.h"

/* Refuses `insert_only` and `delete_missing` where they make no sense, or would do harm. */
pcow_status pcow_merge_check(const pcow_dataset *dataset, pcow_verb verb, const pcow_input *input,
                             const pcow_change_options *options, pcow_error *error);

/* Learns the rows of every included file, and which of them a table has deleted. */
pcow_status pcow_merge_survey(pcow_call *call, pcow_error *error);

/* After that, appends as int64_t the live rows of an included file that are not among `matches`. */
pcow_status pcow_merge_list_missing(const pcow_data_file *file, const pcow_buffer *matches,
                                    pcow_buffer *rows, pcow_error *error);

#endif
