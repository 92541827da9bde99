/* The part of a caller's key that an index can be on. */
#ifndef PCOW_DATASET_LOCATE_INDEX_KEY_H
#define PCOW_DATASET_LOCATE_INDEX_KEY_H

#include "dataset/table/call.h"

typedef struct pcow_stored_key {
    const char **columns;
    size_t count;
} pcow_stored_key;

/* Leaves the partition columns out, and refuses a key of which nothing is then left. */
pcow_status pcow_stored_key_of(pcow_call *call, const char *const *key, size_t count,
                               pcow_stored_key *stored, pcow_error *error);

#endif
