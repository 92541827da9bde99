/* What a file holds: its columns, row groups, chunks and pages.
 *
 * A count that the file does not state is -1. Types, codecs and encodings go by the format's own
 * names. */
#ifndef PCOW_DESCRIBE_H
#define PCOW_DESCRIBE_H

#include "parquet_cow/file.h"

/* Bounds are in Parquet's PLAIN form, with no length before a byte array; NULL when unknown. */
typedef struct pcow_statistics_info {
    size_t struct_size;
    int64_t values; /* nulls included */
    int64_t nulls;
    int64_t nans;
    const uint8_t *min;
    size_t min_size;
    const uint8_t *max;
    size_t max_size;
    bool min_is_exact; /* a row holds this very value */
    bool max_is_exact;
} pcow_statistics_info;

typedef struct pcow_page_info {
    size_t struct_size;
    const char *type; /* "DICTIONARY_PAGE", "DATA_PAGE" or "DATA_PAGE_V2" */
    const char *encoding;
    int64_t offset;
    int64_t size; /* in the file, header included */
    int64_t uncompressed_size;
    int64_t values;
    int64_t first_row; /* in the row group; -1 for a dictionary */
    int64_t rows;      /* that start in this page */
    bool has_checksum;
} pcow_page_info;

/* One leaf column in one row group. */
typedef struct pcow_chunk_info {
    size_t struct_size;
    const char *codec;
    int64_t offset;
    int64_t size;
    int64_t uncompressed_size;
    const pcow_statistics_info *statistics;
    int64_t offset_index_offset; /* these three are 0 where the chunk has none */
    int64_t column_index_offset;
    int64_t bloom_filter_offset;
    const pcow_page_info *const *pages; /* with PCOW_DESCRIBE_PAGES */
    size_t page_count;
} pcow_chunk_info;

typedef struct pcow_row_group_info {
    size_t struct_size;
    int64_t first_row;
    int64_t rows;
    int64_t offset; /* of its first page: a table format's split offset */
    int64_t size;
    const pcow_chunk_info *const *chunks; /* one for each leaf column */
    size_t chunk_count;
} pcow_row_group_info;

/* One leaf column, over the whole file. */
typedef struct pcow_column_info {
    size_t struct_size;
    const char *path;          /* such as "user.email" */
    const char *physical_type; /* such as "INT64" */
    const char *logical_type;  /* such as "DECIMAL(7,2)"; "" for none */
    int32_t max_definition_level;
    int32_t max_repetition_level;
    int32_t field_id;
    bool has_field_id;
    int64_t size;
    const pcow_statistics_info *statistics;
} pcow_column_info;

typedef struct pcow_key_value {
    size_t struct_size;
    const char *key;
    const char *value; /* NULL when the key has none */
    size_t value_size;
} pcow_key_value;

typedef struct pcow_file_info {
    size_t struct_size;
    int64_t size;
    int64_t rows;
    const char *created_by; /* "" when the file does not say */
    const pcow_column_info *const *columns;
    size_t column_count;
    const pcow_row_group_info *const *row_groups;
    size_t row_group_count;
    const pcow_key_value *const *key_values;
    size_t key_value_count;
} pcow_file_info;

typedef enum pcow_describe_depth {
    PCOW_DESCRIBE_FOOTER = 0, /* reads nothing */
    PCOW_DESCRIBE_PAGES = 1   /* reads every page header, and the pages of repeated columns */
} pcow_describe_depth;

/* The result does not depend on `file` staying open. */
PCOW_API pcow_status pcow_file_describe(const pcow_file *file, pcow_describe_depth depth,
                                        pcow_file_info **info, pcow_error *error);

/* NULL is allowed. */
PCOW_API void pcow_file_info_free(pcow_file_info *info);

#endif
