/* Looks keys up, among both the fingerprints and the sorted files. */
#ifndef PCOW_INDEX_FIND_H
#define PCOW_INDEX_FIND_H

#include "index/catalog.h"

/* `cells` has, for each key column, a row for each key and no null. */
pcow_status pcow_index_propose(pcow_index *index, const pcow_records *cells, pcow_hit_fn on_hit,
                               void *context, pcow_error *error);

/* Sets `holds[i]` where the index is known to lead from `hashes[i]` to `rows[i]` already. */
pcow_status pcow_member_holds(pcow_member *member, const int64_t *rows, const uint64_t *hashes,
                              size_t count, bool *holds, pcow_error *error);

#endif
