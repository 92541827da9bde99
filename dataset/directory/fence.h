/* The writes of a commit in S3. A writer that stalls loses its lease unawares, and any one of its
 * requests may arrive after its successor has done whole commits. Such a request does no harm:
 *
 * 1. The journal and every data file appear by completing a multipart upload, which a successor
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

/* Writes the journal. Sets `is_decided` unless that has surely not happened. */
pcow_status pcow_fenced_decide(pcow_commit *commit, pcow_error *error);

/* Before the decision: fails unless the object is the original, and its lock can be kept. */
pcow_status pcow_fenced_check_replace(const pcow_commit *commit, const pcow_move *m,
                                      pcow_error *error);

/* Many threads may call it at once. */
pcow_status pcow_fenced_move(const pcow_commit *commit, const pcow_move *m, pcow_error *error);

/* Aborts an earlier writer's attempts at a move. To fail at that counts only for a new file: any
 * other is held back by the ETag of what it replaces. */
pcow_status pcow_fenced_abort(const pcow_commit *commit, const pcow_move *m, pcow_error *error);

/* Removes an object that is no data, and its version. One that is gone is no failure. */
pcow_status pcow_fenced_discard(const pcow_commit *commit, const char *path, pcow_error *error);

/* Removes all that lies below the commit's `staging`, whoever staged it. */
pcow_status pcow_fenced_clear(const pcow_commit *commit, pcow_error *error);

#endif
