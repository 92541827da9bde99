/* Asks a table's format about the call's listing. Make these calls on the caller's thread only. */
#ifndef PCOW_DATASET_TABLE_FORMAT_H
#define PCOW_DATASET_TABLE_FORMAT_H

#include "dataset/table/call.h"
#include "dataset/table/column.h"

/* Gives `texts` the field's value for each row of `sources`, which are of the field's source. */
pcow_status pcow_format_partition(const pcow_listing *listing, size_t field,
                                  const pcow_records *sources, pcow_values *texts,
                                  pcow_error *error);

/* Gives a checked path in the call's arena, by the format's `place`, or by its `place_changes`.
 * `file` is the one that is replaced, or NULL for one that is added to `partition`. */
pcow_status pcow_format_place(pcow_call *call, bool is_change_file, const pcow_data_file *file,
                              const char **partition, const char **path, pcow_error *error);

/* Sets the file's `deleted_rows`, if it has any, and surveys it. */
pcow_status pcow_format_deleted_rows(pcow_call *call, pcow_data_file *file, pcow_error *error);

/* Reads the least and the greatest value of each file, by its `number`. Where the format knows
 * none, the second has no `cells`. Free both after a failure too. */
pcow_status pcow_format_bounds(const pcow_listing *listing, const pcow_node *leaf,
                               pcow_column bounds[2], pcow_error *error);

#endif
