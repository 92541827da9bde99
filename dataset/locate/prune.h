/* Rules out chunks and pages by what their metadata says of one column of the key. */
#ifndef PCOW_DATASET_LOCATE_PRUNE_H
#define PCOW_DATASET_LOCATE_PRUNE_H

#include "dataset/locate/keys.h"
#include "page/chunk.h"

/* Clears `wanted` for the files of a table that their partitions or the table's bounds rule out.
 * It leaves the partitions that it has asked for in the part's `derived`. */
pcow_status pcow_prune_table(const pcow_key_part *part, const pcow_listing *listing, bool *wanted,
                             pcow_error *error);

/* Sets `may_match` by a chunk's bounds and its Bloom filter. */
pcow_status pcow_prune_chunk(const pcow_key_part *part, const pcow_file *file, size_t group,
                             size_t leaf, bool *may_match, pcow_error *error);

/* Clears `wanted` for the pages that their bounds rule out, in the column index or the header. */
pcow_status pcow_prune_pages(const pcow_key_part *part, const pcow_chunk *chunk, bool *wanted,
                             pcow_error *error);

#endif
