/* The indexes of a dataset, for the length of one call: checks them against the files, asks them
 * for rows, and takes them through the commit.
 *
 * Partition columns are no part of an index. One on (datestr, trip_uuid) is one on trip_uuid, and
 * the caller drops the candidates that lie in another partition. */
#ifndef PCOW_DATASET_LOCATE_INDEX_SET_H
#define PCOW_DATASET_LOCATE_INDEX_SET_H

#include "dataset/locate/index_sync.h"
#include "dataset/table/paths.h"

typedef struct pcow_index_set pcow_index_set;

/* Gives NULL when the dataset has no index, at the cost of one system call. They catch up on disk
 * if the call holds the lock. Close the set before the call ends, after a failure too. */
pcow_status pcow_call_open_indexes(pcow_call *call, pcow_index_set **set, pcow_error *error);

/* Removes what was prepared, unless pcow_index_set_keep was called. NULL is allowed. */
void pcow_index_set_close(pcow_index_set *set);

/* How many files the indexes have read to catch up. NULL is allowed. */
int64_t pcow_index_set_files_read(const pcow_index_set *set);

/* Whether some index is on these columns, or on some of them. */
bool pcow_index_set_serves(const pcow_index_set *set, const char *const *columns, size_t count);

/* Sets `type` to the widest that any indexed file gives a column. False if no index knows it. */
bool pcow_index_set_type(const pcow_index_set *set, const char *column, pcow_type *type);

/* Gives the candidates in each listed file, which last until the next call or the close. */
pcow_status pcow_index_set_propose(pcow_index_set *set, const pcow_index_query *query,
                                   const pcow_candidates **proposals, pcow_error *error);

/* The files whose rows follow those of another in a compaction, which drops their deleted rows. */
typedef struct pcow_merged_files {
    const pcow_data_file *const *files; /* NULL unless it is a compaction */
    size_t count;
} pcow_merged_files;

/* What an edit made of one file. */
typedef struct pcow_index_change {
    const char *name;
    const char *staged_path;  /* the finished file, which a rename will publish; NULL if it goes */
    const pcow_edit *edit;    /* that wrote it; NULL has the whole file read */
    const char **partition;   /* in a table, where the new file goes by its path */
    pcow_merged_files merged; /* borrowed */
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
