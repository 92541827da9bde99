/* Asks one index for the rows of some keys, where that costs less than a scan. */
#ifndef PCOW_DATASET_LOCATE_INDEX_PROPOSE_H
#define PCOW_DATASET_LOCATE_INDEX_PROPOSE_H

#include "dataset/locate/index_sync.h"

/* Whether each column of the index is among `columns`. */
bool pcow_synced_serves(const pcow_synced *synced, const char *const *columns, size_t count);

/* `proposals`, one for each file, must all say `scan`. Those for which the index can answer are
 * changed, and then point into `candidates`. After a failure none is. */
pcow_status pcow_synced_propose(pcow_synced *synced, const pcow_index_query *query,
                                pcow_proposal *proposals, pcow_buffer *candidates,
                                pcow_error *error);

#endif
