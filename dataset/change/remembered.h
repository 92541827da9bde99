/* What earlier batches deleted of this batch's keys, through any path that overlaps the dataset,
 * and what this one adds to its own path's record. */
#ifndef PCOW_DATASET_CHANGE_REMEMBERED_H
#define PCOW_DATASET_CHANGE_REMEMBERED_H

#include "dataset/change/payload.h"
#include "dataset/deletes/record.h"

/* All zeros remembers nothing. */
typedef struct pcow_remembered {
    pcow_delete_record record;
    pcow_bytes *orders;     /* by key, or NULL */
    pcow_buffer tombstones; /* pcow_tombstone: the new ones */
    pcow_arena arena;
} pcow_remembered;

/* Free the result after a failure too. */
pcow_status pcow_remembered_read(pcow_remembered *remembered, pcow_call *call,
                                 const pcow_keys *keys, const pcow_payload *payload,
                                 const pcow_change_options *options, pcow_error *error);

/* The order of the key's latest delete. */
static inline pcow_age pcow_remembered_age(const pcow_remembered *remembered, uint32_t key) {
    return remembered->orders ? (pcow_age){remembered->orders[key], true} : (pcow_age){0};
}

/* It closes the record, unless a commit has. */
void pcow_remembered_free(pcow_remembered *remembered);

#endif
