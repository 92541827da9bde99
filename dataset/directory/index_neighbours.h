/* An erasure's work on the state of overlapping paths, which no journal of ours can carry. It comes
 * before the commit: an index that lacks a file is only stale, and takes it in when next used. */
#ifndef PCOW_DATASET_DIRECTORY_INDEX_NEIGHBOURS_H
#define PCOW_DATASET_DIRECTORY_INDEX_NEIGHBOURS_H

#include "dataset/directory/journal.h"
#include "dataset/table/call.h"

/* Leaves their indexes nothing of the files that `journal` replaces or removes, nor of any row that
 * is gone already, and removes their shards and staged files. The call holds the lock. */
pcow_status pcow_erase_from_neighbours(pcow_call *call, const pcow_journal *journal,
                                       pcow_error *error);

#endif
