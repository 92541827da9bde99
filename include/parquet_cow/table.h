/* A table of a format such as Iceberg or Delta Lake, as data.
 *
 * Name a pcow_table_format in pcow_dataset_options, and every call on that dataset works on the
 * table, by the same rules as on a directory. The format lists the files, says where new ones go,
 * and commits. The library finds the rows, writes the files, and keeps the indexes and remembered
 * deletes, by default in the table's path plus ".pcow". It never changes a listed file.
 *
 * Values are given as text, spelt in any way that a batch may (edit.h); bytes as they are. */
#ifndef PCOW_TABLE_H
#define PCOW_TABLE_H

#include "parquet_cow/history.h"

/* Keys in the Arrow metadata of the schema's fields, at any depth, beside "PARQUET:field_id". */

/* Its name in new files, where that is not its own. Empty for a partition column that no file
 * holds. */
#define PCOW_STORED_NAME_KEY "parquet_cow.stored_name"
/* Its names in files with no field ids, each ended by a zero byte. The default is its stored name.
 */
#define PCOW_ALIASES_KEY "parquet_cow.aliases"
/* Likewise, all the names that it has had in files with field ids. */
#define PCOW_FORMER_NAMES_KEY "parquet_cow.former_names"
/* The value of a leaf in files that lack it, and in new rows that lack it. The default is null. */
#define PCOW_INITIAL_DEFAULT_KEY "parquet_cow.initial_default"
#define PCOW_WRITE_DEFAULT_KEY "parquet_cow.write_default"
/* With any value, on a leaf: a new file holds it even where the file that it replaces did not.
 * On the leaves of a VARIANT: no new file has that shredded. */
#define PCOW_ALWAYS_STORED_KEY "parquet_cow.always_stored"
/* A leaf of bytes is a GEOMETRY in this reference system, or in the default one if it is empty.
 * With the second key, whose value is "spherical", "vincenty" or the like, it is a GEOGRAPHY. */
#define PCOW_CRS_KEY "parquet_cow.crs"
#define PCOW_EDGES_KEY "parquet_cow.edges"

/* How the schema's fields are found in a file. These values never change. */
typedef enum pcow_matching {
    PCOW_MATCH_BY_NAME = 0,       /* by their aliases in any case, whatever ids the file has */
    PCOW_MATCH_BY_ID = 1,         /* and a file with no ids is refused */
    PCOW_MATCH_BY_ID_OR_ALIAS = 2 /* by their aliases in a file with no ids */
} pcow_matching;

/* One value of a partition, and the column from which it follows. */
typedef struct pcow_partition_field {
    size_t struct_size;
    const char *source; /* such as "user.country"; NULL if that column was dropped */
    bool is_identity;   /* the value is the column's own, also in a file that lacks the column */
    bool is_current;    /* new rows are partitioned by it, and not only some older files */
} pcow_partition_field;

/* The text of a partition's null. A value of an identity field that holds a zero byte, or that
 * starts like this, is spelt as this and then its bytes in hexadecimal. */
#define PCOW_NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

typedef struct pcow_table_file {
    size_t struct_size;
    const char *path;    /* to open it by; its bytes never change */
    const char *version; /* differs once more of its rows are deleted; or NULL */
    uint64_t size;
    /* For each partition field, its value as `partition` spells it, or NULL if the file is not
     * partitioned by that field. */
    const char *const *partition;
    bool has_deleted_rows;
    bool is_superseded; /* only for PCOW_TABLE_HISTORY; the file may be gone */
    /* In a table with lineage, what its rows inherit. Either is -1 if the file has none. */
    int64_t first_row_id;
    int64_t row_version;
    bool is_on_other_branch; /* superseded, but live on one of the format's `other_branches` */
    /* NULL, or what sets it apart in its partition. It then takes no new rows, and is merged only
     * with files that have the same text. */
    const char *cohort;
} pcow_table_file;

/* Parquet files, each row of which deletes the rows that equal it in some columns. Values are
 * compared in the columns' types, bit for bit, and a null equals a null. */
typedef struct pcow_equality_deletes {
    size_t struct_size;
    /* The table's schema, cut down to those columns. It may have some that the table has dropped,
     * under names of their own. */
    const struct ArrowSchema *columns;
    pcow_texts paths;
} pcow_equality_deletes;

/* Two columns of int64 that files may hold beside those of the schema, by which a row keeps its id
 * and the version that last changed it. A null id stands for the file's `first_row_id` plus the
 * row's position, deleted rows counted, and a null version for its `row_version`.
 *
 * A new file stores the id of each row that comes from a listed one, and the version of each that
 * is neither updated nor redacted. The rest is null. No call shows these columns, or sets them. */
typedef struct pcow_lineage {
    size_t struct_size;
    const char *id_name;
    const char *version_name;
    int32_t id_field; /* their field ids, by which they are then found; or 0 */
    int32_t version_field;
} pcow_lineage;

typedef struct pcow_table {
    size_t struct_size;
    const struct ArrowSchema *schema; /* a struct of all columns, by the names that batches use */
    const char *shape; /* differs once files that were written for the table no longer suit it */
    const char *codec; /* of new files, as in pcow_create_options */
    const pcow_partition_field *const *partition_fields; /* first those that no file holds */
    size_t partition_field_count;
    const pcow_table_file *const *files; /* the live ones, in any order; there may be none */
    size_t file_count;
    pcow_matching matching;
    const pcow_lineage *lineage; /* NULL unless rows keep their ids */
    /* NULL unless the table has a feed. Each file that a change or an erasure replaces, removes or
     * adds then gets a change file, if any of its rows changes. That has the columns of a new data
     * file, and last this one: "insert", "delete", "update_preimage" or "update_postimage". A row
     * that moves has one image on either side. A row in which no cell differs has none.
     * A change that only adds files gets no change file, unless it is a part's. */
    const char *change_column;
    /* The top-level columns that `apply_rules` is shown. With none, it is not called. */
    const char *const *ruled_columns;
    size_t ruled_column_count;
    uint64_t file_size; /* about the most bytes that a file is to have; or 0 */
    /* Inserted and moved rows join a file of their partition that is rewritten anyway, or else one
     * that is smaller than this. With 0 they always start a file. */
    uint64_t small_file_size;
    int64_t codec_level; /* of all new pages in `codec`, as its library counts; 0 for the default */
    /* NULL, or the name of a setting by which the table only takes new rows. An update, upsert or
     * delete that would replace or remove a file is then refused, in a dry run too. */
    const char *append_only;
} pcow_table;

/* Some rows of a change or a redaction, in the ruled columns. It lasts until the call returns. */
typedef struct pcow_changed_rows {
    size_t struct_size;
    struct ArrowArrayStream *before; /* NULL if they are new */
    struct ArrowArrayStream *after;
    /* For each column in turn, a byte for each row: 1 if the batch sets its first leaf there. */
    const uint8_t *given;
    size_t count;
} pcow_changed_rows;

/* What a call is about to do, so that a format can refuse it. These values never change. */
typedef enum pcow_table_operation {
    PCOW_TABLE_READ = 0,
    PCOW_TABLE_INDEX = 1,
    PCOW_TABLE_UPDATE = 2,
    PCOW_TABLE_UPSERT = 3,
    PCOW_TABLE_DELETE = 4,
    PCOW_TABLE_FORGET = 5,
    PCOW_TABLE_REDACT = 6,
    PCOW_TABLE_HISTORY = 7, /* list the superseded files too; see history.h */
    PCOW_TABLE_COMPACT = 8,
    PCOW_TABLE_ALTER = 9 /* a call of columns.h */
} pcow_table_operation;

/* A field, at any depth, that is added, renamed or else dropped. */
typedef struct pcow_column_change {
    size_t struct_size;
    /* The names that lead to it, and last its own, as they were before any of the changes. A list
     * has an "element", and a map a "value". */
    const char *const *path;
    size_t depth;
    struct ArrowSchema *added; /* NULL, or a struct of the new field alone, which you may move */
    const char *new_name;      /* or NULL */
} pcow_column_change;

/* The new files are written, and no reader knows of them yet. */
typedef struct pcow_table_commit {
    size_t struct_size;
    /* In its files, `path` is the listed file that is replaced or removed, or else the new one, and
     * `staged_path` is always the new one. It has no files if nothing changed. */
    const pcow_change_report *change;
    /* The listed files in which keys matched. The commit holds only while they, and those that it
     * replaces, are live and of the same version, and no new file has one of the keys. */
    const char *const *matched;
    size_t matched_count;
    /* Tells the latter, of a table that lists the files that other writers have added. */
    pcow_status (*holds_keys)(const struct pcow_table_commit *commit,
                              const pcow_table_format *added, bool *holds, pcow_error *error);
    /* The format sets these three, also when it fails. */
    int64_t snapshot;
    int64_t races_lost;
    bool has_snapshot;
} pcow_table_commit;

/* Every call is made on the thread that called the library. All but the first speak of the latest
 * listing, whose files and fields they name by their numbers in it. What a call gives stays the
 * format's and lasts until its next call, but for streams, which the library releases. */
struct pcow_table_format {
    size_t struct_size;
    void *context;

    /* The table as it is now. It writes nothing, and refuses what the format cannot honour. */
    pcow_status (*list)(void *context, pcow_table_operation operation, const pcow_table **table,
                        pcow_error *error);

    /* Optional. Two columns, the least and the greatest value that `column` may have, with a row
     * for each file; null where that is not known. A greatest text admits all that start with it.
     * Leave `bounds` released to say nothing. */
    pcow_status (*bounds)(void *context, const char *column, struct ArrowArrayStream *bounds,
                          pcow_error *error);

    /* For a file that has deleted rows: their positions, in any order, as a column of int64. */
    pcow_status (*deleted_rows)(void *context, size_t file, struct ArrowArrayStream *rows,
                                pcow_error *error);

    /* For a table with partition fields. It reads `values`, a column of the field's source with no
     * nulls and no repeats that lasts until it returns, and gives a column of text: for each, the
     * field's value, or null. Equal values of a field have equal texts. PCOW_BAD_BATCH refuses a
     * value. */
    pcow_status (*partition)(void *context, size_t field, struct ArrowArrayStream *values,
                             struct ArrowArrayStream *texts, pcow_error *error);

    /* A path that nobody has used, for a file in the place of a listed one, or for an added one if
     * `file` is SIZE_MAX. `partition` is as in pcow_table_file. The library makes the directories.
     */
    pcow_status (*place)(void *context, size_t file, const char *const *partition,
                         const char **path, pcow_error *error);

    /* Makes one snapshot, on top of the listed one or of a later one for which the commit holds.
     * After PCOW_CONFLICT the library lists again, and does again what the winner has spoilt.
     * It removes the new files after any failure but PCOW_COMMIT_UNKNOWN and PCOW_CANCELLED. */
    pcow_status (*commit)(void *context, pcow_table_commit *commit, pcow_error *error);

    /* Optional. Without it an erasure takes every other file for a stray, and cannot purge. */
    pcow_history_fn history;

    /* It lists only some of the table's files, as one task of a cluster has them. No index is then
     * used, and nothing is written but new data files. */
    bool is_part;

    /* Optional. For a file that has deleted rows: what deletes more of them than `deleted_rows`
     * tells. The library reads each of these files once for a listing. */
    pcow_status (*equality_deletes)(void *context, size_t file,
                                    const pcow_equality_deletes *const **sets, size_t *count,
                                    pcow_error *error);

    /* For a table with a feed: as `place`, for the change file. The path may stay unused. */
    pcow_status (*place_changes)(void *context, size_t file, const char *const *partition,
                                 const char **path, pcow_error *error);

    /* For a table with ruled columns, before any file is written. It sees the new rows, and those
     * in which such a column may be set. PCOW_BAD_BATCH refuses one, whose number among them is the
     * error's `batch_row`. It may give top-level primitive columns, with a row for each, which then
     * replace the cells. A row moves if its partition changes by that; a redaction is refused. */
    pcow_status (*apply_rules)(void *context, const pcow_changed_rows *rows,
                               struct ArrowArrayStream *computed, pcow_error *error);

    /* The branch that it lists and commits to, or NULL for the main one. Branches share the
     * indexes, and each remembers only its own deletes. */
    const char *branch;
    /* An erasure removes its subjects from these too, before it searches the history. */
    const pcow_table_format *const *other_branches;
    size_t other_branch_count;

    /* Optional. Gives the latest listing again, with the same files, as it will be once its columns
     * have changed so; or refuses. It writes nothing. The commit that follows makes these changes
     * too, even if it has no files. A new field comes last in its struct, and may get a wider type.
     * Where a rename changes a stored name by which readers match, every file is written again. */
    pcow_status (*alter)(void *context, const pcow_column_change *const *changes, size_t count,
                         const pcow_table **table, pcow_error *error);
};

/* Makes a file one of a table with this schema, as a migration does. Its fields are found as for
 * PCOW_MATCH_BY_NAME, and take their stored names and ids. Other fields go, and those that it lacks
 * are added with their initial defaults. Pages are copied, but for types that Iceberg's readers do
 * not take for the schema's. Like any change of columns it comes before updates and appends. */
PCOW_API pcow_status pcow_edit_conform(pcow_edit *edit, const struct ArrowSchema *schema,
                                       pcow_error *error);

#endif
