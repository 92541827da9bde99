/* The indexes of a dataset, for the length of one call: checks them against the files, asks them
 * for rows, and takes them through the commit.
 *
 * Partition columns are no part of an index. One on (datestr, trip_uuid) is one on trip_uuid, and
 * the caller drops the candidates that lie in another partition. */
#ifndef PCOW_DATASET_LOCATE_INDEX_SET_H
#define PCOW_DATASET_LOCATE_INDEX_SET_H

#include "dataset/table/call.h"
#include "dataset/table/paths.h"
#include "surgery/edit.h"

typedef struct pcow_index_set pcow_index_set;

typedef struct pcow_index_scope {
    const char *home;            /* PATH.pcow; the indexes are in its folder "index" */
    const char *model;           /* what the directories take after */
    const pcow_data_file *files; /* all of the dataset, by strcmp of their names */
    size_t file_count;
    const pcow_listing *table; /* NULL for a directory */
    pcow_pool *pool;
    const pcow_run_options *run;
    /* The caller holds a directory's lock and has finished any journal. What others changed is then
     * indexed again, and damage is mended, in a commit of its own. Otherwise nothing is written,
     * and such files are left to a scan. */
    bool may_write;
    bool is_shard; /* no dataset's lock guards it */
    /* Optional. Hears one line for the user about each such finding. */
    void (*notice)(void *context, const char *text);
    void *notice_context;
} pcow_index_scope;

pcow_index_scope pcow_index_scope_of(const pcow_call *call);

/* Appends a pcow_index_place for each of its indexes. */
pcow_status pcow_index_scope_places(const pcow_index_scope *scope, pcow_arena *arena,
                                    pcow_buffer *places, pcow_error *error);

/* Borrows what `scope` points to. A dataset with no index gives an empty set, at the cost of one
 * system call, and every call below then does nothing. */
pcow_status pcow_index_set_open(const pcow_index_scope *scope, pcow_index_set **set,
                                pcow_error *error);

/* Removes what was prepared, unless pcow_index_set_keep was called. NULL is allowed. */
void pcow_index_set_close(pcow_index_set *set);

/* How many files the indexes have read to catch up. NULL is allowed. */
int64_t pcow_index_set_files_read(const pcow_index_set *set);

/* Whether some index is on these columns, or on some of them. */
bool pcow_index_set_serves(const pcow_index_set *set, const char *const *columns, size_t count);

/* Sets `type` to the widest that any indexed file gives a column. False if no index knows it. */
bool pcow_index_set_type(const pcow_index_set *set, const char *column, pcow_type *type);

/* Keys to look for. A key with a null in it finds nothing. */
typedef struct pcow_index_query {
    const char *const *columns; /* the key's stored columns; an index on some of them serves */
    const pcow_records *const *cells; /* for each column, a row for each key, of any file's type */
    size_t column_count;
    /* Optional: whether a key can lie in a file's partition. */
    bool (*admits)(void *context, size_t key, size_t file);
    void *context;
    const bool *wanted; /* optional: by file, whether a scan would look at it at all */
    bool insist;        /* use an index even where a scan would cost less */
} pcow_index_query;

/* Where to look in one file. With neither `scan` nor candidates, it holds none of the keys. */
typedef struct pcow_proposal {
    bool scan;                    /* search it as if there were no index, through its bounds */
    const pcow_match *candidates; /* by ascending row; a row may repeat. Confirm each. */
    size_t count;
} pcow_proposal;

/* Gives a proposal for each file of the scope, which lasts until the next call or the close. */
pcow_status pcow_index_set_propose(pcow_index_set *set, const pcow_index_query *query,
                                   const pcow_proposal **proposals, pcow_error *error);

/* What an edit made of one file. */
typedef struct pcow_index_change {
    const char *name;
    const char *staged_path; /* the finished file, which a rename will publish; NULL if it goes */
    const pcow_edit *edit;   /* that wrote it; NULL has the whole file read */
    const char **partition;  /* in a table, where the new file goes by its path */
} pcow_index_change;

/* Call once for each file that is rewritten, added or removed. Any thread may, at any time. */
pcow_status pcow_index_set_note(pcow_index_set *set, const pcow_index_change *change,
                                pcow_error *error);

/* Writes and flushes the indexes' new files, and gives the renames that publish them. They go
 * into the journal after those of the data, and no data file may be touched after them. To undo one
 * that has not happened, remove `from`. `erase` leaves no fingerprint of any row that is gone, also
 * when nothing was noted. */
pcow_status pcow_index_set_prepare(pcow_index_set *set, bool erase, const pcow_renaming **renames,
                                   size_t *count, pcow_error *error);

/* Call once the journal is written: the prepared files are now the journal's. */
void pcow_index_set_keep(pcow_index_set *set);

/* In a table, in place of those two, once the files are committed: commits each index on its own.
 * One that fails, or that another writer holds, catches up later. It gives the last failure. */
pcow_status pcow_index_set_commit(pcow_index_set *set, bool erase, pcow_error *error);

/* Removes the files that no index of `home` needs any more. Call it with the dataset's lock, after
 * a journal's renames are done or undone, in a recovery too. */
pcow_status pcow_index_sweep_home(pcow_storage *storage, const char *home, pcow_error *error);

#endif
