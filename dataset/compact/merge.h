/* Makes one file of a bin, as a series of edits. Each takes the row groups of one file that is
 * copied, or of none, and appends rows of the files that follow it. So few files are open at once,
 * and about one row group is in memory. */
#ifndef PCOW_DATASET_COMPACT_MERGE_H
#define PCOW_DATASET_COMPACT_MERGE_H

#include "dataset/change/delivery.h"
#include "dataset/compact/bins.h"

/* Writes the result's file. Any thread may. */
pcow_status pcow_merge_bin(pcow_delivery *delivery, size_t result, const pcow_bin *bin,
                           pcow_error *error);

#endif
