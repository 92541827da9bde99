/* A commit in steps, so that a journal can carry its one rename along with the data's. */
#ifndef PCOW_INDEX_COMMIT_H
#define PCOW_INDEX_COMMIT_H

#include "index/catalog.h"

/* Writes and flushes every new file. If `is_prepared` is then set, renaming PCOW_STAGED_MANIFEST
 * to PCOW_MANIFEST commits; otherwise nothing had changed. `pool` may be NULL. */
pcow_status pcow_index_prepare(pcow_index *index, bool erase, pcow_pool *pool, pcow_error *error);

/* Leaves the prepared files to whoever renames. Until then, closing the index removes them. */
void pcow_index_hand_over(pcow_index *index);

/* Prepares, renames, sweeps and unlocks. */
pcow_status pcow_index_commit_on(pcow_index *index, bool erase, pcow_pool *pool, bool *may_stand,
                                 pcow_error *error);

/* Removes the files that the manifest now in `directory` does not name. An index that cannot be
 * read is left as it is. The caller keeps other writers away. */
pcow_status pcow_index_sweep(pcow_storage *storage, const char *directory, pcow_error *error);

#endif
