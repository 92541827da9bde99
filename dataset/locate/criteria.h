/* Reads a condition's comparisons against a dataset, and rules files out by them unopened. */
#ifndef PCOW_DATASET_LOCATE_CRITERIA_H
#define PCOW_DATASET_LOCATE_CRITERIA_H

#include "dataset/locate/narrow.h"

/* Gives the narrowing its criteria, in the call's arena, with no key and no term yet. */
pcow_status pcow_criteria_read(pcow_narrowing *narrowing, const pcow_where *where,
                               pcow_error *error);

/* Clears `wanted` for the files that their partitions, or a table's bounds, rule out. */
pcow_status pcow_criteria_prune(pcow_narrowing *narrowing, bool *wanted, pcow_error *error);

/* Makes the terms that only the footers of a directory's files tell the types of. */
pcow_status pcow_criteria_finish(pcow_narrowing *narrowing, pcow_error *error);

#endif
