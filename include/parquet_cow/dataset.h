/* Changes rows by key, in a file, a directory of files, a caller's list of files or a table.
 *
 * A key is one or more columns of primitive type, and need not be unique in the data: every row
 * that matches is changed. 0.0 matches -0.0, and NaN matches NaN. A null key in a batch is an
 * error, unless `nulls_match`. Batches are as edit.h describes them. The partition columns of a
 * Hive directory count as columns, and a row whose partition changes moves.
 *
 * A change is all or nothing, and keeps the dataset's indexes in step. Each call looks at the
 * files anew. docs/datasets.md has the rules in full. */
#ifndef PCOW_DATASET_H
#define PCOW_DATASET_H

#include "parquet_cow/edit.h"

/* A key in the Arrow metadata of a batch's column. It says that the column's text has no type of
 * its own, as in CSV: "6" then means the partition month=06. On a leaf, at any depth, its value may
 * tell what a column that is made for the text is to be: a format of Arrow, or PCOW_UNTYPED_QUOTED
 * for the strings of JSON, which are no numbers. */
#define PCOW_UNTYPED_KEY "parquet_cow.untyped"
#define PCOW_UNTYPED_QUOTED "quoted"

typedef struct pcow_dataset pcow_dataset;
typedef struct pcow_table_format pcow_table_format; /* see table.h */

/* Hears of something done in passing, such as "indexed 2 files again". */
typedef void (*pcow_note_fn)(void *context, const char *note);

/* All that the options point to is copied. */
typedef struct pcow_dataset_options {
    size_t struct_size;
    const pcow_run_options *run; /* holds for every call on the dataset */
    /* Where indexes, the journal and staged files live. The default is the path plus ".pcow", or
     * for a partition or a file of a larger dataset, a directory in that one's. */
    const char *index_directory;
    /* The data files, in place of a listing of the path. Each is relative to the path, and may
     * not leave it. With a NULL path they may be anywhere, have no partition columns, and can be
     * changed only by staging. */
    const char *const *files;
    size_t file_count;
    pcow_note_fn note;
    void *note_context;
    bool no_wait; /* give PCOW_CONFLICT when another writer is at work, instead of waiting */
    const pcow_table_format *table; /* the path is the directory of this table */
    /* These make it a part of a directory: see dataset_commit.h. `files` are all those of a
     * snapshot, each with its version there. The last `other_count` are another part's, and only
     * show what columns and partitions there are. */
    const char *const *versions;
    size_t other_count;
    /* The path need not exist: an upsert then makes it, with the batch's columns, and until then it
     * has none. A path that ends in ".parquet" and has no partitions becomes one file. A table that
     * does not exist is listed with no columns, and gets them by its format's `alter`. */
    bool create;
    const char *const *partition_by; /* for a path that is made; a format must be told too */
    size_t partition_count;
} pcow_dataset_options;

/* `path` is a Parquet file or a directory of them. */
PCOW_API pcow_status pcow_dataset_open(const char *path, const pcow_dataset_options *options,
                                       pcow_dataset **dataset, pcow_error *error);

/* Release the dataset's streams first. NULL is allowed. */
PCOW_API void pcow_dataset_close(pcow_dataset *dataset);

/* The columns of all the files, then the partition columns, as an Arrow struct that you release.
 * It reads every footer. */
PCOW_API pcow_status pcow_dataset_schema(pcow_dataset *dataset, struct ArrowSchema *schema,
                                         pcow_error *error);

typedef pcow_status (*pcow_path_fn)(void *context, const char *path, pcow_error *error);

/* Names the data files, in the data's order. */
PCOW_API pcow_status pcow_dataset_list(pcow_dataset *dataset, pcow_path_fn on_file, void *context,
                                       pcow_error *error);

enum { PCOW_REMEMBER_DELETES_DEFAULT = 7 * 86400, PCOW_REMEMBER_NO_DELETES = -1 };

/* What became of a key's rows in a part. Of several parts' outcomes, the greatest counts. These
 * values never change. */
typedef enum pcow_key_outcome {
    PCOW_KEY_ABSENT = 0,
    PCOW_KEY_DELETED = 1,
    PCOW_KEY_KEPT = 2
} pcow_key_outcome;

typedef struct pcow_change_options {
    size_t struct_size;
    const char *const *key; /* the key's columns */
    size_t key_count;
    /* The batch's columns that hold the key, where their names differ from `key`. A batch column
     * that has a key column's own name then gives its new value. */
    const char *const *key_in_batch;
    /* A batch column that orders the events of each key. Without it, an update or upsert may not
     * give a key twice. Where the data has this column too, an event older than the stored row
     * is skipped. */
    const char *order_by;
    /* A batch column that tells deletes from other events, in a change stream's words or as a
     * boolean. What docs/datasets.md does not list is refused. */
    const char *op;
    const char *output; /* for one file: write the result here, and leave the source alone */
    /* Write the new files into this directory and commit nothing: they are the caller's. */
    const char *stage_directory;
    bool dry_run;        /* report what would happen, and write nothing */
    bool new_files_only; /* put inserted and moved rows in new files, and never in an old one */
    bool keys_are_new;   /* you know that no row matches, so none is looked for */
    /* With `order_by`: for how many seconds this batch's deletes keep older events of their keys
     * out. 0 is the default, a week. A negative number neither adds to that record nor reads it. */
    int64_t remember_deletes;
    /* The two halves of a change that parts share: see dataset_commit.h. The first does only what
     * concerns the rows that match. The second looks for no row and does the rest, given a
     * pcow_key_outcome for each batch row. */
    bool matches_only;
    const uint8_t *outcomes;
    size_t outcome_count;
    /* Globs, as docs/datasets.md has them. With any, rows are found and put only in the files that
     * one of them matches. */
    const char *const *include;
    size_t include_count;
    bool nulls_match; /* a null in a key matches null */
    bool
        insert_only; /* an upsert leaves the rows that match as they are, and counts them skipped */
    /* An update or upsert also deletes the rows whose key the batch lacks. It refuses an empty
     * batch, and a part. */
    bool delete_missing;
    /* An update or upsert first gives the dataset the batch's columns, and fields of structs, that
     * it lacks: see docs/columns.md. */
    bool add_columns;
    /* NULL, or "debezium": the batch of an upsert is of whole events, which give the order and the
     * operation. See docs/debezium.md. */
    const char *envelope;
} pcow_change_options;

typedef enum pcow_file_fate {
    PCOW_FILE_REWRITTEN = 0,
    PCOW_FILE_ADDED = 1,
    PCOW_FILE_REMOVED = 2,  /* it had no rows left */
    PCOW_FILE_UNCHANGED = 3 /* nothing in it changed, and `output` was written all the same */
} pcow_file_fate;

/* The name that reports use, such as "rewritten". */
PCOW_API const char *pcow_file_fate_name(pcow_file_fate fate);

/* What became of one file. */
typedef struct pcow_file_change {
    size_t struct_size;
    const char *path;             /* in the dataset; for an added file, where it belongs */
    const pcow_edit_report *edit; /* NULL for a removed file */
    pcow_file_fate fate;
    const char
        *staged_path; /* with `stage_directory` or in a table, where the new file is; else NULL */
    /* Sets of the old file's rows, each a bitmap as Arrow has them, or NULL if it is empty. */
    int64_t rows_before;
    const uint8_t *updated;
    const uint8_t *deleted;
    const uint8_t *moved;       /* they left for another partition */
    const char *const *columns; /* the top-level ones that were set in the updated rows */
    size_t column_count;
    const char *const *partition; /* in a table, as in pcow_table_file */
    size_t partition_count;
    const char *feed_path; /* in a table with a feed, the change file; or NULL */
    int64_t feed_size;
    const char *merged_into; /* in a compaction, the `path` of the file that took its rows */
} pcow_file_change;

typedef struct pcow_change_report {
    size_t struct_size;
    int64_t rows_updated;
    int64_t rows_inserted;
    int64_t rows_deleted;
    int64_t
        keys_unmatched; /* distinct keys that matched no row, and were not inserted or skipped */
    int64_t files_rewritten;
    int64_t pages_copied;
    int64_t pages_rewritten;
    int64_t pages_scanned; /* pages of key columns that were decoded to find the rows */
    const pcow_file_change *const *files;
    size_t file_count;
    int64_t rows_moved;   /* those of the updated rows that went to another partition */
    int64_t rows_skipped; /* rows, or deletes of them, newer than all the events of their key */
    int64_t files_added;
    int64_t files_removed;
    const int64_t *unmatched_rows; /* the batch's rows that have the unmatched keys, ascending */
    size_t unmatched_row_count;
    int64_t files_scanned; /* those that were searched for the keys without an index */
    int64_t files_indexed; /* those that an index read to catch up with other writers */
    int64_t races_lost;    /* the rest are a table's */
    int64_t files_redone;  /* rewritten files that a lost race made useless */
    int64_t snapshot;
    bool has_snapshot;       /* false when nothing was committed */
    const uint8_t *outcomes; /* with `matches_only`: a pcow_key_outcome for each batch row */
    size_t outcome_count;
    const uint8_t *deletes; /* for the commit of parts to remember or to forget; or NULL */
    size_t deletes_size;
    int64_t rows_changed; /* those of the updated rows in which a cell differs, or that moved */
    const char *const *inserted_into; /* the paths of the files that have the inserted rows */
    size_t inserted_into_count;
    const char *const *columns_added; /* the paths of the columns and fields that it has gained */
    size_t column_added_count;
} pcow_change_report;

/* Each of the next four gives a report, which you free, unless `report` is NULL. */

/* Sets the batch's columns in the rows that match. */
PCOW_API pcow_status pcow_dataset_update(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                         const pcow_change_options *options,
                                         pcow_change_report **report, pcow_error *error);

/* The same, and inserts the rows that match nothing. */
PCOW_API pcow_status pcow_dataset_upsert(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                         const pcow_change_options *options,
                                         pcow_change_report **report, pcow_error *error);

/* Removes the rows that match. Only the key and `order_by` are read from the batch. */
PCOW_API pcow_status pcow_dataset_delete(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                         const pcow_change_options *options,
                                         pcow_change_report **report, pcow_error *error);

/* There are none yet. */
typedef struct pcow_apply_options {
    size_t struct_size;
} pcow_apply_options;

/* Puts the result of an edit by position in the place of its file, with the lock, indexes and
 * summaries seen to as in any change. That file was opened by the path that this dataset lists or
 * locates it by; if it has been replaced since, the result is PCOW_CONFLICT. */
PCOW_API pcow_status pcow_dataset_apply(pcow_dataset *dataset, const pcow_edit *edit,
                                        const pcow_apply_options *options,
                                        pcow_change_report **report, pcow_error *error);

/* NULL is allowed. */
PCOW_API void pcow_change_report_free(pcow_change_report *report);

/* Reads the rows that match, in the data's order, as a stream that you release. Columns of the
 * batch other than the key are ignored. The stream has the columns of the files that hold a
 * match, then the partition columns. An INT96 reads as with `fit_int96`. */
PCOW_API pcow_status pcow_dataset_get(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                      const pcow_key_options *options,
                                      struct ArrowArrayStream *rows, pcow_error *error);

/* In one file, the row at `rows[i]` has the key that first stands in `batch_rows[i]`. */
typedef struct pcow_positions {
    size_t struct_size;
    const char *path;
    const int64_t *rows; /* ascending */
    const int64_t *batch_rows;
    size_t count;
} pcow_positions;

typedef pcow_status (*pcow_positions_fn)(void *context, const pcow_positions *positions,
                                         pcow_error *error);

/* Tells of each file that has rows that match, for an edit by position. It needs no index. */
PCOW_API pcow_status pcow_dataset_locate(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                         const pcow_key_options *options, pcow_positions_fn on_file,
                                         void *context, pcow_error *error);

typedef enum pcow_recovery {
    PCOW_RECOVERY_NONE = 0,    /* no change had been interrupted */
    PCOW_RECOVERY_UNDONE = 1,  /* its staged files were removed; the data had not been touched */
    PCOW_RECOVERY_FINISHED = 2 /* it had been decided, and is now complete */
} pcow_recovery;

/* Finishes or undoes a change that a crash interrupted, as every change does first.
 * `recovery` may be NULL. */
PCOW_API pcow_status pcow_dataset_recover(pcow_dataset *dataset, pcow_recovery *recovery,
                                          pcow_error *error);

#endif
