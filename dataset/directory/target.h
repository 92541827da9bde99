/* A file, a directory or a caller's list of files, whose changes a journal commits. */
#ifndef PCOW_DATASET_DIRECTORY_TARGET_H
#define PCOW_DATASET_DIRECTORY_TARGET_H

#include "dataset/table/call.h"
#include "dataset/table/target.h"

extern const pcow_target_calls pcow_directory_target;

/* Its first two calls. This fills the call's `locks`, `listing` and `neighbours`, and notes what it
 * has recovered. */
pcow_status pcow_directory_enter(pcow_call *call, pcow_error *error);
void pcow_directory_unlock(pcow_call *call);

#endif
