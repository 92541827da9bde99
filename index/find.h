/* Looks keys up, among both the fingerprints and the sorted files. Hits are told on the calling
 * thread. */
#ifndef PCOW_INDEX_FIND_H
#define PCOW_INDEX_FIND_H

#include "index/catalog.h"

/* `cells` has, for each key column, a row for each key and no null. */
pcow_status pcow_index_propose(pcow_index *index, const pcow_records *cells, pcow_pool *pool,
                               pcow_hit_fn on_hit, void *context, pcow_error *error);

/* What that does beside pcow_lanes_find, in two steps: appends the uint64_t hash of each key, */
pcow_status pcow_index_hash(const pcow_index *index, const pcow_records *cells, pcow_buffer *hashes,
                            pcow_error *error);

/* and looks them up in the runs, which spoils them. */
pcow_status pcow_index_find(pcow_index *index, const pcow_buffer *hashes, pcow_pool *pool,
                            pcow_hit_fn on_hit, void *context, pcow_error *error);

/* Sets `holds[i]` where the index is known to lead from `hashes[i]` to `rows[i]` already. The rows
 * ascend. */
pcow_status pcow_member_holds(pcow_member *member, const int64_t *rows, const uint64_t *hashes,
                              size_t count, pcow_pool *pool, bool *holds, pcow_error *error);

#endif
