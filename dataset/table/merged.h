/* The columns of a directory's files as one schema, which is mapped to each as a table's is. */
#ifndef PCOW_DATASET_TABLE_MERGED_H
#define PCOW_DATASET_TABLE_MERGED_H

#include "arrow/export.h"
#include "dataset/table/call.h"

/* Gives all the columns of the call's listing. A directory's first gets its `schema`, `mapping` and
 * `fields`, from the layouts that `wanted` marks by number, or from all so far if that is NULL. */
pcow_status pcow_merge_layouts(pcow_call *call, const bool *wanted, pcow_export *columns,
                               pcow_error *error);

/* Takes those three from a directory's listing again, as the next merge does first. */
void pcow_unmerge_layouts(pcow_call *call);

#endif
