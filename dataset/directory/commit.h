/* Puts staged files in the place of a dataset's own, all or none.
 *
 * 1. Until the journal has its name, nothing that a reader sees has changed.
 * 2. Once it has, every staged file is on disk, and the commit is only ever finished.
 * 3. Each step may be taken again, so recovery takes them all.
 * 4. Only the holder of the lock touches the journal and the staged files.
 * 5. A lease may be lost unawares, so under one every write obeys fence.h.
 *
 * A commit of one step is one rename, and needs no journal. But a directory under a lease always
 * has one, or a successor would not know which write may still arrive. */
#ifndef PCOW_DATASET_DIRECTORY_COMMIT_H
#define PCOW_DATASET_DIRECTORY_COMMIT_H

#include "dataset/directory/workplace.h"

/* Makes the staging directory. End the commit after a failure too. */
pcow_status pcow_commit_begin(pcow_commit *commit, const pcow_dataset *dataset, pcow_hold lock,
                              pcow_error *error);

/* Where to write, and flush, the staged file with this number. */
const char *pcow_staged_path(pcow_arena *arena, const char *staging, size_t number);

/* These five only note a step, and borrow the names. Running out of memory shows in the run. */
void pcow_commit_add(pcow_commit *commit, size_t staged, const char *name);
void pcow_commit_replace(pcow_commit *commit, size_t staged, const pcow_data_file *file);
void pcow_commit_remove(pcow_commit *commit, const pcow_data_file *file);

/* Removes a file of the dataset that holds no rows, such as a summary. */
void pcow_commit_discard(pcow_commit *commit, const char *name);

/* Renames a flushed file. Both paths start with the dataset's `state`. */
void pcow_commit_rename_state(pcow_commit *commit, const char *from, const char *to);

/* Makes a receipt part of the commit. The run then leaves the journal for the call after it. */
pcow_status pcow_commit_stage_receipt(pcow_commit *commit, const char *path, const char *like,
                                      const char *text, pcow_error *error);

/* Completes a commit that has run. A receipt that cannot go to its place is kept among the state,
 * and `saved_as` is then not set. */
pcow_status pcow_commit_save_receipt(pcow_commit *commit, const char *text, pcow_arena *arena,
                                     const char **saved_as, pcow_error *error);

/* Takes the steps in order. It also removes the checksum and summary files that they make stale,
 * and the directories that they leave empty. */
pcow_status pcow_commit_run(pcow_commit *commit, pcow_error *error);

/* Removes what was staged, unless a journal still needs it. A zeroed commit is allowed. */
void pcow_commit_end(pcow_commit *commit);

#endif
