/* Deals with what an interrupted commit has left, by the rules in commit.h. */
#ifndef PCOW_DATASET_DIRECTORY_RECOVERY_H
#define PCOW_DATASET_DIRECTORY_RECOVERY_H

#include "dataset/lock/lock.h"

/* Whether a commit has been decided and is not finished. */
pcow_status pcow_commit_is_pending(const pcow_dataset *dataset, bool *is_pending,
                                   pcow_error *error);

/* Finishes or undoes an interrupted commit. The caller holds the lock. */
pcow_status pcow_commit_recover(const pcow_dataset *dataset, pcow_hold lock,
                                pcow_recovery *recovery, pcow_error *error);

#endif
