/* The data files of a dataset, and the partition columns that their paths spell. */
#ifndef PCOW_DATASET_TABLE_LISTING_H
#define PCOW_DATASET_TABLE_LISTING_H

#include "base/buffer.h"
#include "dataset/table/dataset.h"
#include "format/schema.h"
#include "io/files.h"
#include "parquet_cow/table.h"
#include "surgery/file.h"

#define PCOW_MODEL_NUMBER SIZE_MAX

typedef struct pcow_data_file {
    const char *name; /* relative to the dataset's root */
    const char *path;
    const pcow_run_options *run; /* how to open it */
    pcow_identity identity;
    uint64_t changed;       /* its ctime, which no writer can set, in nanoseconds; 0 if unknown */
    const char **partition; /* a value for each partition field, unescaped; see pcow_table_file */
    const struct pcow_layout *layout; /* these two are known once the file is surveyed */
    int64_t rows;
    bool is_excluded;           /* by the globs of this call: no row is found or put in it */
    const pcow_file *in_memory; /* NULL, or the model of a target that is yet to be created */
    /* The rest is for the file of a table, whose name is its path. */
    const struct pcow_listing *table; /* NULL for any other */
    size_t number;                    /* in the format's listing, or PCOW_MODEL_NUMBER */
    const char *version;
    const char *cohort; /* empty for none */
    bool has_deleted_rows;
    bool is_superseded;
    bool is_on_other_branch;
    const int64_t *deleted_rows; /* ascending, once format.h has read them */
    size_t deleted_count;
    int64_t inherited[PCOW_LINEAGE_COLUMNS]; /* by its first row; negative for nothing */
} pcow_data_file;

/* A pcow_partition_field. */
typedef struct pcow_listed_field {
    const pcow_node *source; /* in the table's schema, or NULL */
    bool is_identity;
    bool is_current;
} pcow_listed_field;

typedef struct pcow_listing {
    pcow_data_file *files; /* by strcmp of their names */
    size_t file_count;
    bool is_absent;     /* the target is yet to be created */
    size_t other_count; /* of the files of other parts, which follow these in no order */
    /* The first partition fields, and in a directory all, are columns that files need not hold. */
    const char **partition_columns;
    size_t partition_column_count;
    size_t field_count;
    const pcow_table_format *format; /* NULL, as is the next, unless it is a table's */
    const char *shape;
    uint64_t file_size; /* these two as in pcow_table */
    uint64_t small_file_size;
    const pcow_listed_field *fields; /* a directory has these three only by merged.h */
    const pcow_schema *schema;
    const struct pcow_mapping *mapping;
    const char *append_only; /* these four as in a pcow_table */
    const char *change_column;
    const pcow_node *const *ruled;
    size_t ruled_count;
    pcow_buffer states; /* const char *: the directories of parts that were edited alone */
    pcow_buffer file_list;
    pcow_arena arena;
} pcow_listing;

/* Makes `files` of what has been appended to `file_list`. */
pcow_status pcow_listing_sort(pcow_listing *listing, pcow_error *error);

void pcow_listing_free(pcow_listing *listing);

/* NULL when it has no file of this name. */
const pcow_data_file *pcow_listing_find(const pcow_listing *listing, const char *name);

/* Counts the directories in a name that read "column=value", and gives the first `room` of them. */
size_t pcow_split_partitions(const char *name, pcow_arena *arena, const char **columns,
                             const char **values, size_t room);

/* The number of the partition column with this name, or SIZE_MAX. */
size_t pcow_partition_column(const pcow_listing *listing, const char *name);

#endif
