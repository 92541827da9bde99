/* Finds a commit that is half done, and whose journal is in another index directory. To write
 * beside it would bring back deleted rows, or double inserted ones, once it is finished.
 *
 * While a journal lies in an index directory, the file "elsewhere" in the default workplace holds
 * two lines: its version, and the path of that directory. */
#ifndef PCOW_DATASET_DIRECTORY_SIGNPOST_H
#define PCOW_DATASET_DIRECTORY_SIGNPOST_H

#include "dataset/directory/workplace.h"

/* Both do nothing unless the commit's workplace is an index directory. The first comes before the
 * journal is written, and the second after it is gone, while the workplace is still there. */
pcow_status pcow_signpost_put(pcow_commit *commit, pcow_error *error);
pcow_status pcow_signpost_take(const pcow_commit *commit, pcow_error *error);

/* PCOW_CONFLICT if the journal is in another index directory. With `tidies`, for the holder of the
 * lock, it removes a signpost that leads to none. */
pcow_status pcow_refuse_signposted_journal(const pcow_dataset *dataset, bool tidies,
                                           pcow_error *error);

/* For a journal in the commit's workplace: PCOW_CONFLICT if that is an index directory, and the
 * dataset has no signpost. The journal's names are then relative to another path. */
pcow_status pcow_refuse_foreign_journal(pcow_commit *commit, pcow_error *error);

/* Sets `home` to NULL, unless a signpost in `place` leads to a journal, or out of sight. */
pcow_status pcow_signpost_follow(const char *place, pcow_arena *arena, const char **home,
                                 pcow_error *error);

#endif
