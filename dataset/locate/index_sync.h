/* Holds one index of a dataset against the dataset's files, and brings it up to them. */
#ifndef PCOW_DATASET_LOCATE_INDEX_SYNC_H
#define PCOW_DATASET_LOCATE_INDEX_SYNC_H

#include "dataset/locate/index_home.h"
#include "dataset/locate/index_set.h"
#include "index/catalog.h"

/* Each member of `index` stands for a listed file as it is now. It must not move. */
typedef struct pcow_synced {
    const pcow_index_scope *scope;
    pcow_index_place place;
    pcow_index *index; /* NULL when it cannot be used, */
    pcow_error fault;  /* and then why */
    size_t added;      /* the files that others had changed when it was opened */
    size_t replaced;
    size_t removed;
    int64_t files_read;
} pcow_synced;

typedef struct pcow_file_version {
    char text[3 * 17];
} pcow_file_version;

pcow_file_version pcow_file_version_of(const pcow_data_file *file);

/* Opens the index as it is stored, or sets `fault`. `scope` and `place` must be set. */
pcow_status pcow_synced_open(pcow_synced *synced, pcow_arena *arena, pcow_error *error);

/* Whether the member stands for the file as it is now. */
bool pcow_member_is_current(const pcow_index *index, const pcow_member *member,
                            const pcow_data_file *file);

/* Counts what others changed, and drops the members that no longer stand for a file. */
void pcow_synced_compare(pcow_synced *synced);

/* Says what others changed; and indexes that, in a commit of its own, if the scope may write. */
pcow_status pcow_synced_catch_up(pcow_synced *synced, pcow_error *error);

/* Builds the index afresh and commits it. Every file must be readable. */
pcow_status pcow_synced_build(pcow_synced *synced, size_t hash_bits, pcow_error *error);

/* Says why the index cannot be used. Builds it again if that is damage and the scope may write. */
pcow_status pcow_synced_mend(pcow_synced *synced, pcow_error *error);

/* Takes `fault` as the reason to stop using the index. */
void pcow_synced_give_up(pcow_synced *synced, const pcow_error *fault);

#endif
