/* Puts staged files in the place of a dataset's own, all or none.
 *
 * 1. Until the journal has its name, nothing that a reader sees has changed.
 * 2. Once it has, every staged file is on disk, and the commit is only ever finished.
 * 3. Each step may be taken again, so recovery takes them all.
 * 4. Only the holder of the lock touches the journal and the staged files.
 *
 * A commit of one step is one rename, and needs no journal. But a directory under a lease always
 * has one, or a successor would not know which write may still arrive.
 *
 * A writer that stalls loses a lease unawares, and any one of its requests may arrive after its
 * successor has done whole commits. It is fenced, so that such a request does no harm:
 *
 * 5. The journal and every data file appear by completing an upload, which a successor
 *    aborts. A condition alone would not do: a key that was absent may be absent again.
 * 6. The journal's upload is begun before the lease is confirmed, and a successor aborts it before
 *    it looks for a journal. So it either finds the journal, or none will come.
 * 7. A data file's parts are copied from the staged file, and a successor aborts the uploads after
 *    it has removed that. So none can be begun later.
 * 8. A data file goes only if it is the one in the journal. Any other object is looked at, then the
 *    lease is confirmed, and then it is replaced or removed if it is still the same.
 * 9. No name of a staged file, a new data file or a part of an index is used twice. */
#ifndef PCOW_DATASET_DIRECTORY_COMMIT_H
#define PCOW_DATASET_DIRECTORY_COMMIT_H

#include "dataset/directory/workplace.h"

/* Makes the staging directory. End the commit after a failure too. */
pcow_status pcow_commit_begin(pcow_commit *commit, const pcow_dataset *dataset, pcow_hold lock,
                              pcow_error *error);

/* Where to write, and flush, the staged file with this number. */
const char *pcow_staged_path(pcow_arena *arena, const char *staging, size_t number);

/* These three only note a step, and borrow the names. Running out of memory shows in the run. */

/* Puts the staged file with this number in the place of `old`, or under `name` if that is NULL.
 * With PCOW_NOT_STAGED it removes `old`. */
#define PCOW_NOT_STAGED SIZE_MAX
void pcow_commit_file(pcow_commit *commit, size_t staged, const pcow_data_file *old,
                      const char *name);

/* Removes a file of the dataset that holds no rows, such as a summary. */
void pcow_commit_discard(pcow_commit *commit, const char *name);

/* Renames a flushed file. Both paths start with the dataset's `state`. */
void pcow_commit_rename_state(pcow_commit *commit, const char *from, const char *to);

/* Takes the steps in the order of their kinds. It also removes the checksum and summary files that
 * they make stale, and the directories that they leave empty. With a `receipt` it leaves the
 * journal. */
pcow_status pcow_commit_run(pcow_commit *commit, pcow_error *error);

/* Removes what was staged, unless a journal still needs it. A zeroed commit is allowed. */
void pcow_commit_end(pcow_commit *commit);

#endif
