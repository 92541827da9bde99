/* How a call begins: it takes the lock if it needs one, deals with the writers and interrupted
 * commits of its own path and of all that overlap it, and lists the files. See lock.h. */
#ifndef PCOW_DATASET_DIRECTORY_ENTRY_H
#define PCOW_DATASET_DIRECTORY_ENTRY_H

#include "dataset/table/call.h"

/* Fills the call's `lock`, `listing` and `neighbours`, and tells what it has recovered. */
pcow_status pcow_call_enter(pcow_call *call, pcow_recovery *recovery, pcow_error *error);

#endif
