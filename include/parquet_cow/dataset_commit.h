/* One change to a directory that many processes share. One of them takes a snapshot; each stages
 * new files for some of its files, with `files`, `stage_directory` and `new_files_only` of
 * dataset.h; and the first commits them all, or none. No lock is held in between. */
#ifndef PCOW_DATASET_COMMIT_API_H
#define PCOW_DATASET_COMMIT_API_H

#include "parquet_cow/dataset.h"

typedef struct pcow_snapshot_file {
    size_t struct_size;
    const char *name;    /* relative to the root */
    const char *version; /* differs once the file has been replaced */
} pcow_snapshot_file;

typedef struct pcow_snapshot {
    size_t struct_size;
    const char *root;    /* absolute */
    const char *version; /* differs once any file has been added, replaced or removed */
    const pcow_snapshot_file *const *files;
    size_t file_count;
    const char *const *partition_columns;
    size_t partition_column_count;
    /* Files below this can be committed. What you leave there is yours to remove. */
    const char *stage_directory;
    /* For indexes of your own (index.h), each in a directory directly below. Every erasure removes
     * them, for the fingerprints that they hold. */
    const char *shard_directory;
} pcow_snapshot;

/* Finishes any interrupted change, and gives the files as they are then, which you free. It refuses
 * a single file, a list of files, and what a change would refuse. */
PCOW_API pcow_status pcow_dataset_snapshot(pcow_dataset *dataset, pcow_snapshot **snapshot,
                                           pcow_error *error);

/* NULL is allowed. */
PCOW_API void pcow_snapshot_free(pcow_snapshot *snapshot);

typedef struct pcow_commit_options {
    size_t struct_size;
    const char *version;      /* of the snapshot */
    const char *const *names; /* of the files to add, replace or remove, relative to the root */
    const char *const *staged_paths; /* for each, its new file, or NULL to remove it */
    size_t count;
    bool erase; /* leave no fingerprint of a row that is gone in any index */
} pcow_commit_options;

/* Moves the staged files into the dataset, all or none. PCOW_CONFLICT if it is no longer as in the
 * snapshot. After a failure, some staged files may be gone. The dataset's indexes catch up when
 * they are next used. */
PCOW_API pcow_status pcow_dataset_commit(pcow_dataset *dataset, const pcow_commit_options *options,
                                         pcow_error *error);

#endif
