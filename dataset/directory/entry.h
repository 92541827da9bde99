/* How a call on a directory begins: it takes the lock if it needs one, deals with the writers and
 * interrupted commits of its own path and of all that overlap it, and lists the files. */
#ifndef PCOW_DATASET_DIRECTORY_ENTRY_H
#define PCOW_DATASET_DIRECTORY_ENTRY_H

#include "dataset/table/call.h"

/* Fills the call's `locks`, `listing` and `neighbours`, and notes what it has recovered. */
pcow_status pcow_directory_enter(pcow_call *call, pcow_error *error);

void pcow_directory_unlock(pcow_call *call);

#endif
