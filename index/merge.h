/* Turns entries into runs, and runs into fewer runs. `pool` may be NULL. */
#ifndef PCOW_INDEX_MERGE_H
#define PCOW_INDEX_MERGE_H

#include "index/catalog.h"

/* Writes the entries that are in memory, if any, as a run. */
pcow_status pcow_index_spill(pcow_index *index, pcow_pool *pool, pcow_error *error);

/* Makes one run of all that is new since the last commit, and merges older runs where it is due.
 * With `erase`, no run is left with an entry for a row that is gone. */
pcow_status pcow_index_settle(pcow_index *index, bool erase, pcow_pool *pool, pcow_error *error);

#endif
