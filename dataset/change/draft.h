/* A file that is written under a hidden name beside its place, so that it can be checked before
 * anyone sees it. */
#ifndef PCOW_DATASET_CHANGE_DRAFT_H
#define PCOW_DATASET_CHANGE_DRAFT_H

#include "base/arena.h"
#include "base/error.h"

typedef struct pcow_draft_file {
    const char *path; /* where to write it; NULL for no draft */
    const char *target;
} pcow_draft_file;

/* Names the draft of `target`, or of the file to which a symbolic link there leads. */
pcow_status pcow_draft_file_name(const char *target, uint64_t tag, pcow_arena *arena,
                                 pcow_draft_file *draft, pcow_error *error);

pcow_status pcow_draft_file_publish(pcow_storage *storage, pcow_draft_file draft,
                                    pcow_error *error);

#endif
