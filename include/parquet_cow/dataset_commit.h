/* One change that many processes share. No lock is held between its steps.
 *
 * 1. One of them takes a snapshot. The others open parts of it: a directory's with `versions` of
 *    dataset.h, and a table's with `is_part` of table.h.
 * 2. Any may route some of the batch, which tells the files that may hold each row's key.
 * 3. Each file belongs to one part, which changes it with `matches_only`, given all the rows that
 *    were routed there in the batch's order.
 * 4. Each fingerprint belongs to one process. With all rows of those keys, and their `outcomes`
 *    from step 3, it makes the rest of the change on a part that has all the files.
 * 5. The first commits all the new files and the reports' `deletes`, or nothing.
 *
 * Steps 3 and 4 use `new_files_only`, and in a directory `stage_directory`. The counts of their
 * reports add up to those of the whole change. */
#ifndef PCOW_DATASET_COMMIT_API_H
#define PCOW_DATASET_COMMIT_API_H

#include "parquet_cow/dataset_index.h"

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
    const char *deletes_version; /* differs once the remembered deletes do; "" with none */
} pcow_snapshot;

/* Finishes any interrupted change, and gives the files as they are then, which you free. It refuses
 * a single file, a list of files, and what a change would refuse. */
PCOW_API pcow_status pcow_dataset_snapshot(pcow_dataset *dataset, pcow_snapshot **snapshot,
                                           pcow_error *error);

/* The same for a dry run: it takes no lock and writes nothing. */
PCOW_API pcow_status pcow_dataset_preview(pcow_dataset *dataset, pcow_snapshot **snapshot,
                                          pcow_error *error);

/* NULL is allowed. */
PCOW_API void pcow_snapshot_free(pcow_snapshot *snapshot);

/* These values never change. */
typedef enum pcow_shard_work {
    PCOW_SHARD_CHECK = 0,    /* write nothing */
    PCOW_SHARD_CATCH_UP = 1, /* leave a shard alone that is newer, or that another is writing */
    PCOW_SHARD_BUILD = 2     /* build again what cannot be used, or fail */
} pcow_shard_work;

/* An index in shards, each over some of the files, which processes can write side by side. It is no
 * part of any commit. The two calls take a part that has all the files. */
typedef struct pcow_shard_options {
    size_t struct_size;
    const char *const *key; /* these four as in pcow_change_options */
    size_t key_count;
    const char *const *key_in_batch;
    const char *op;
    size_t shard_count; /* with 0, routes go by partitions alone */
    size_t shard;       /* these two are for pcow_dataset_shard */
    pcow_shard_work work;
    size_t nulls_match; /* not 0 for true, as in pcow_change_options */
} pcow_shard_options;

/* Holds one shard against its files. The report, which you free, counts as added the files that it
 * read, or has yet to. It is empty for a key that needs no index. Its directory ends in
 * "SHARD-of-SHARD_COUNT". */
PCOW_API pcow_status pcow_dataset_shard(pcow_dataset *dataset, const pcow_shard_options *options,
                                        pcow_index_report **report, pcow_error *error);

typedef struct pcow_route {
    size_t struct_size;
    const char *path;
    const int64_t *batch_rows; /* in no order, and some twice; with none, it may hold any key */
    size_t count;
} pcow_route;

enum { PCOW_FINGERPRINT_SIZE = 16 };

typedef struct pcow_routes {
    size_t struct_size;
    const pcow_route *const *files; /* those that may hold a key, whatever state a shard is in */
    size_t file_count;
    const uint8_t *fingerprints; /* one for each batch row, equal where the keys are */
    size_t fingerprints_size;
} pcow_routes;

/* Asks every shard, and reads no row of the data. You free the result. */
PCOW_API pcow_status pcow_dataset_route(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                        const pcow_shard_options *options, pcow_routes **routes,
                                        pcow_error *error);

/* NULL is allowed. */
PCOW_API void pcow_routes_free(pcow_routes *routes);

typedef struct pcow_commit_options {
    size_t struct_size;
    const char *version;      /* of the snapshot */
    const char *const *names; /* of the files to add, replace or remove, relative to the root */
    const char *const *staged_paths; /* for each, its new file, or NULL to remove it */
    size_t count;
    bool erase;                  /* leave no fingerprint of a row that is gone in any index */
    const char *deletes_version; /* of the snapshot, if the parts heeded remembered deletes */
    const uint8_t *deletes;      /* of the parts' reports, end to end; `erase` forgets them */
    size_t deletes_size;
} pcow_commit_options;

/* Moves the staged files into the dataset, all or none. PCOW_CONFLICT if it is no longer as in the
 * snapshot. After a failure, some staged files may be gone. The dataset's indexes catch up when
 * they are next used. A table takes no names: its format commits its parts' files when asked. */
PCOW_API pcow_status pcow_dataset_commit(pcow_dataset *dataset, const pcow_commit_options *options,
                                         pcow_error *error);

#endif
