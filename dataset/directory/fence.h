/* The writes of a commit under a lease. A writer that stalls loses it unawares, and any one of its
 * requests may arrive after its successor has done whole commits. Such a request does no harm:
 *
 * 1. The journal and every data file appear by completing an upload, which a successor
 *    aborts. A condition alone would not do: a key that was absent may be absent again.
 * 2. The journal's upload is begun before the lease is confirmed, and a successor aborts it before
 *    it looks for a journal. So it either finds the journal, or none will come.
 * 3. A data file's parts are copied from the staged file, and a successor aborts the uploads after
 *    it has removed that. So none can be begun later.
 * 4. A data file goes only if it is the one in the journal. Any other object is looked at, then the
 *    lease is confirmed, and then it is replaced or removed if it is still the same.
 * 5. No name of a staged file, a new data file or a part of an index is used twice. */
#ifndef PCOW_DATASET_DIRECTORY_FENCE_H
#define PCOW_DATASET_DIRECTORY_FENCE_H

#include "dataset/directory/moves.h"

/* Rules 3 and 4 are kept by the conditions of moves.c. */

/* Writes the journal. Sets `is_decided` unless that has surely not happened. */
pcow_status pcow_fenced_decide(pcow_commit *commit, pcow_error *error);

/* Aborts an earlier writer's attempts at a move. To fail at that counts only for a new file: any
 * other is held back by the version of what it replaces. */
pcow_status pcow_fenced_abort(const pcow_commit *commit, const pcow_move *m, pcow_error *error);

#endif
