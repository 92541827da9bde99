/* One index of a dataset: holds it against the files, brings it up to them, and asks it. */
#ifndef PCOW_DATASET_LOCATE_INDEX_SYNC_H
#define PCOW_DATASET_LOCATE_INDEX_SYNC_H

#include "dataset/locate/index_home.h"
#include "dataset/locate/keys.h"
#include "index/catalog.h"
#include "parquet_cow/dataset_commit.h"

/* Each member of `index` stands for one of the files as it is now. Once open, it must not move. */
typedef struct pcow_synced {
    pcow_call *call;
    pcow_index_place place;
    pcow_data_file *files; /* by strcmp of their names: all of the call's, or those of a shard */
    size_t file_count;
    /* The caller holds a directory's lock and has finished any journal. What others changed is then
     * indexed again, and damage is mended, in a commit of its own. Otherwise nothing is written,
     * and such files are left to a scan. */
    bool may_write;
    bool is_shard;     /* no dataset's lock guards it, and the user hears nothing of it */
    pcow_index *index; /* NULL when it cannot be used, */
    pcow_error fault;  /* and then why */
    size_t added;      /* the files that others had changed when it was opened */
    size_t replaced;
    size_t removed;
    int64_t files_read;
} pcow_synced;

/* One over all the call's files, which is not yet open and may not write. */
static inline pcow_synced pcow_synced_at(pcow_call *call, pcow_index_place place) {
    return (pcow_synced){call, place, call->listing.files, .file_count = call->listing.file_count};
}

/* Likewise each shard of a part, in the call's arena: see dataset_commit.h. Their files are named
 * by their paths. A key of partition columns alone has none. */
pcow_status pcow_shards_divide(pcow_call *call, const pcow_shard_options *options,
                               pcow_synced **shards, size_t *count, pcow_error *error);

typedef struct pcow_file_version {
    char text[3 * 17];
} pcow_file_version;

pcow_file_version pcow_file_version_of(const pcow_data_file *file);

/* Whether the member stands for the file as it is now. */
bool pcow_member_is_current(const pcow_index *index, const pcow_member *member,
                            const pcow_data_file *file);

/* Opens the index as it is stored, or sets `fault`. */
pcow_status pcow_synced_open(pcow_synced *synced, pcow_error *error);

/* Counts what others changed, and drops the members that no longer stand for a file. */
void pcow_synced_compare(pcow_synced *synced);

/* Then says what others changed, or why the index cannot be used. If it may write, it indexes those
 * files, or builds again what is damaged. */
pcow_status pcow_synced_catch_up(pcow_synced *synced, pcow_error *error);

/* Builds the index afresh and commits it. Every file must be readable. */
pcow_status pcow_synced_build(pcow_synced *synced, size_t hash_bits, pcow_error *error);

/* Takes `fault` as the reason to stop using the index. */
void pcow_synced_give_up(pcow_synced *synced, const pcow_error *fault);

/* Closes the index. */
void pcow_synced_free(pcow_synced *synced);

/* Whether each column of the index is among these. */
bool pcow_synced_serves(const pcow_synced *synced, const char *const *columns, size_t count);

/* Keys to look for. One with a null in it finds nothing. */
typedef struct pcow_index_query {
    const pcow_keys *keys; /* with their stored parts read, in any file's type */
    const bool *wanted;    /* optional: by file, whether a scan would look at it at all */
    bool insist;           /* use an index even where a scan would cost less */
    /* Optional: by file, takes the int64_t batch rows of keys that it may hold, in any partition.
     * The proposals then tell only whether the index can answer for it. */
    pcow_buffer *keys_by_file;
} pcow_index_query;

/* Asks an index that serves, where that costs less than a scan. Of the zeroed `proposals`, one for
 * each file, it sets those for which it can answer, and none after a failure. They point into
 * `candidates`, and each row must be confirmed. */
pcow_status pcow_synced_propose(pcow_synced *synced, const pcow_index_query *query,
                                pcow_candidates *proposals, pcow_buffer *candidates,
                                pcow_error *error);

#endif
