/* One Parquet file: open it, read rows from it, check it. An open file is never written to. */
#ifndef PCOW_FILE_H
#define PCOW_FILE_H

#include "parquet_cow/arrow.h"
#include "parquet_cow/common.h"
#include "parquet_cow/io.h"

typedef struct pcow_file pcow_file;

/* Opens a file and reads its footer, with the storage and the limits that `options` names. */
PCOW_API pcow_status pcow_file_open(const char *path, const pcow_run_options *options,
                                    pcow_file **file, pcow_error *error);

/* The same through your own reads. `source` and its name are copied. */
PCOW_API pcow_status pcow_file_open_source(const pcow_source *source,
                                           const pcow_run_options *options, pcow_file **file,
                                           pcow_error *error);

typedef struct pcow_create_options {
    size_t struct_size;
    const char *codec;      /* "snappy" (default), "zstd", "lz4_raw", "gzip", "brotli" or "none" */
    int64_t row_group_rows; /* default 1,048,576 */
    int64_t page_rows;      /* default 20,000 */
} pcow_create_options;

/* Makes a file with no rows, in memory. To write a new table, append to it with a pcow_edit.
 * `schema` is a struct of the columns, and stays yours. */
PCOW_API pcow_status pcow_file_create(const struct ArrowSchema *schema,
                                      const pcow_create_options *options, pcow_file **file,
                                      pcow_error *error);

/* Free the file's edits and release its streams first. NULL is allowed. */
PCOW_API void pcow_file_close(pcow_file *file);

/* The columns, as an Arrow struct that you release. */
PCOW_API pcow_status pcow_file_schema(const pcow_file *file, struct ArrowSchema *schema,
                                      pcow_error *error);

typedef struct pcow_read_options {
    size_t struct_size;
    const char *const *columns; /* top-level names; NULL means all */
    size_t column_count;
    const int64_t *rows; /* ascending positions; NULL means all */
    size_t row_count;
    size_t threads; /* the calling one included; 0 means one for each core */
    /* An INT96 reads as a timestamp in nanoseconds, and is refused outside the years 1677 to 2262.
     * With this, a column that has such a value among the rows reads in microseconds instead. It
     * is decoded twice, and the stream's schema then differs from pcow_file_schema. */
    bool fit_int96;
} pcow_read_options;

/* Reads rows as a stream that you release, decoding only the pages that hold them. The options
 * are copied. A damaged page shows as an error of the stream. */
PCOW_API pcow_status pcow_file_read(const pcow_file *file, const pcow_read_options *options,
                                    struct ArrowArrayStream *rows, pcow_error *error);

/* Call it before you take values into another file or a table's metadata. PCOW_BAD_BATCH if one of
 * those that `options` chooses is an early day in Spark's or Hive's legacy calendar, which would
 * be another day there. It decodes only the columns that are in such a calendar. */
PCOW_API pcow_status pcow_file_check_calendar(const pcow_file *file,
                                              const pcow_read_options *options, pcow_error *error);

typedef pcow_status (*pcow_json_fn)(void *context, const char *json, pcow_error *error);

/* Shows each row of a stream as a JSON object on one line, as `pcow get` prints it. Nothing is
 * lost: a decimal is a string, and bytes that are not UTF-8 are {"base64": "..."}. */
PCOW_API pcow_status pcow_rows_as_json(struct ArrowArrayStream *rows, pcow_json_fn on_row,
                                       void *context, pcow_error *error);

/* Makes `rows` the same stream with other names for some columns, all at once. A name matches in
 * any case, and `get_schema` fails for one that no column has. The names are copied. */
PCOW_API pcow_status pcow_rows_rename(struct ArrowArrayStream *rows, const char *const *names,
                                      const char *const *new_names, size_t count,
                                      pcow_error *error);

typedef struct pcow_save_options {
    size_t struct_size;
    const pcow_run_options *run;
    const char *like; /* optional: as for pcow_edit_take_after */
} pcow_save_options;

/* Writes a stream to a file that appears whole or not at all, and gives the count of its rows. The
 * name tells the format: ".parquet", ".csv", or ".jsonl" or ".ndjson" for JSON Lines. What
 * CSV would not give back as it is, such as bytes that are not UTF-8, is PCOW_UNSUPPORTED. */
PCOW_API pcow_status pcow_rows_save(struct ArrowArrayStream *rows, const char *path,
                                    const pcow_save_options *options, int64_t *count,
                                    pcow_error *error);

typedef pcow_status (*pcow_fault_fn)(void *context, const pcow_error *fault, pcow_error *error);

/* Decodes every page, and checks all metadata against what the pages hold. Each fault goes to
 * `on_fault`, which may be NULL. If there is any, the result is PCOW_CORRUPT, with the first in
 * `error`. */
PCOW_API pcow_status pcow_file_verify(const pcow_file *file, const pcow_run_options *options,
                                      pcow_fault_fn on_fault, void *context, pcow_error *error);

#endif
