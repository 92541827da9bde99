/* Finds the rows of a batch whose keys are too many for one set in memory.
 *
 * The keys of the batch, and then those of the files, are cut into segments. Each segment is sorted
 * into buckets by hash, and spilled. Then one bucket of all the segments is matched at a time. */
#ifndef PCOW_DATASET_LOCATE_JOIN_H
#define PCOW_DATASET_LOCATE_JOIN_H

#include "dataset/locate/keys.h"

/* Gives the keys their ids, and fills `matches`, by file, for the surveyed files that are `wanted`.
 * Adds to the count of pages that were decoded. */
pcow_status pcow_join_keys(pcow_call *call, pcow_keys *keys, const bool *wanted,
                           pcow_buffer *matches, int64_t *pages, pcow_error *error);

#endif
