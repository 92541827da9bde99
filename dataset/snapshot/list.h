/* Takes in what a table's format lists, and checks it. */
#ifndef PCOW_DATASET_SNAPSHOT_LIST_H
#define PCOW_DATASET_SNAPSHOT_LIST_H

#include "dataset/table/call.h"

/* Fills the call's listing. */
pcow_status pcow_snapshot_list(pcow_call *call, pcow_error *error);

#endif
