/* Changes one file: its rows by position, and its columns. An edit collects changes; writing it
 * makes a new file.
 *
 * Positions always mean rows of the source. Where changes meet, the later update of a cell wins,
 * and a delete wins over any update. A call that fails leaves the edit as it was.
 *
 * A batch is a stream of structs whose fields name columns: "tip", or "user.email" for a field
 * of a struct. Values are cast to the file's types when nothing is lost, and text is parsed:
 * numbers, booleans, UUIDs, and ISO 8601 dates and times, which are in UTC if they name no zone.
 * Fields of a struct match by name, and those that the batch lacks stay as they are.
 *
 * To change a column, or a field of a struct, in only some rows, give it as a sparse or dense union
 * of two children: the values, and a child of Arrow's null type named "unchanged". A row that
 * selects the second keeps its cell, or is null there when appended. */
#ifndef PCOW_EDIT_H
#define PCOW_EDIT_H

#include "parquet_cow/describe.h"
#include "parquet_cow/file.h"

typedef struct pcow_edit pcow_edit;

/* `file` must outlive the edit. */
PCOW_API pcow_status pcow_edit_new(const pcow_file *file, pcow_edit **edit, pcow_error *error);

/* NULL is allowed. */
PCOW_API void pcow_edit_free(pcow_edit *edit);

/* Sets the batch's columns in the row at `rows[i]` to row i of the batch, which has `count` rows.
 * A batch of one row goes to every position. Columns that the batch lacks stay as they are. The
 * overwritten values are erased as deleted ones are. */
PCOW_API pcow_status pcow_edit_update(pcow_edit *edit, const int64_t *rows, size_t count,
                                      struct ArrowArrayStream *batch, pcow_error *error);

/* Removes rows, given in any order. A value that no other row of its chunk holds leaves the chunk's
 * dictionary, bounds and Bloom filter. */
PCOW_API pcow_status pcow_edit_delete(pcow_edit *edit, const int64_t *rows, size_t count,
                                      pcow_error *error);

/* Adds rows after the last. Columns that the batch lacks are null in them. */
PCOW_API pcow_status pcow_edit_append(pcow_edit *edit, struct ArrowArrayStream *batch,
                                      pcow_error *error);

/* The next five change top-level columns, and leave every other chunk to be copied. They come
 * before the edit's updates and appends, and each call sees the columns that the last one left. */

/* Adds the batch's columns after the last, with the types and field ids that pcow_file_create
 * would give them. The batch has a row for each row of the source, or one row for all. */
PCOW_API pcow_status pcow_edit_add_columns(pcow_edit *edit, struct ArrowArrayStream *batch,
                                           pcow_error *error);

/* The same, each in the place of the column of its name, whose type may differ. A field to which
 * the batch gives no id keeps the one that it had. */
PCOW_API pcow_status pcow_edit_replace_columns(pcow_edit *edit, struct ArrowArrayStream *batch,
                                               pcow_error *error);

/* By the time the edit is written, it must have a column. */
PCOW_API pcow_status pcow_edit_drop_columns(pcow_edit *edit, const char *const *names, size_t count,
                                            pcow_error *error);

/* Renames all at once, so that columns can swap their names. */
PCOW_API pcow_status pcow_edit_rename_columns(pcow_edit *edit, const char *const *names,
                                              const char *const *new_names, size_t count,
                                              pcow_error *error);

/* Gives fields, at any depth, the ids that `schema` has in the metadata key "PARQUET:field_id".
 * It is a struct of some of the columns, and stays yours. Columns and the fields of structs match
 * by name, the parts of lists and maps by position. Other fields keep their ids. */
PCOW_API pcow_status pcow_edit_set_field_ids(pcow_edit *edit, const struct ArrowSchema *schema,
                                             pcow_error *error);

/* Removes the entry `key`, if there is one, from the key-value metadata. It comes before updates
 * and appends too, which the entry then no longer limits. */
PCOW_API pcow_status pcow_edit_drop_metadata(pcow_edit *edit, const char *key, pcow_error *error);

/* A chunk in which pages change. */
typedef struct pcow_chunk_report {
    size_t struct_size;
    int64_t row_group; /* of the source; new row groups count on from its last */
    int64_t column;    /* among the new file's leaf columns */
    int64_t pages_copied;
    int64_t pages_rewritten;
} pcow_chunk_report;

typedef struct pcow_edit_report {
    size_t struct_size;
    int64_t rows_updated; /* also those set to the values that they had */
    int64_t rows_inserted;
    int64_t rows_deleted;
    int64_t pages_copied; /* these two add up to the new file's pages, dictionaries included */
    int64_t pages_rewritten;
    int64_t pages_decoded; /* pages of the source whose bodies were looked into */
    int64_t bytes_copied;  /* these two add up to the new file's size */
    int64_t bytes_written;
    bool changed;               /* false when the edit changes no row and no column */
    const pcow_file_info *file; /* the new file: all that a table format's commit needs */
    const pcow_chunk_report *const *chunks;
    size_t chunk_count;
    int64_t rows_changed; /* those of the updated rows in which a cell differs */
} pcow_edit_report;

/* Each of the next three gives a report, which you free, unless `report` is NULL. The edit stays
 * as it is, and the bytes are the same for any number of threads. */

/* Works out the new file and writes nothing. */
PCOW_API pcow_status pcow_edit_plan(const pcow_edit *edit, const pcow_run_options *options,
                                    pcow_edit_report **report, pcow_error *error);

/* Streams the new file to `sink`. After a failure, discard what the sink took. */
PCOW_API pcow_status pcow_edit_write(const pcow_edit *edit, const pcow_sink *sink,
                                     const pcow_run_options *options, pcow_edit_report **report,
                                     pcow_error *error);

/* For an edit of a file in memory: what is saved is guarded as an edit of the file `like` would be.
 * A local directory serves too, and NULL takes it back. */
PCOW_API pcow_status pcow_edit_take_after(pcow_edit *edit, const char *like, pcow_error *error);

/* Writes the new file guarded as the source is (docs/access.md), flushes it, and renames it to
 * `path`. Readers see the old file or the new one, and a failure leaves nothing behind. A Hadoop
 * `.crc` file of `path` is removed. Only the flush of the directory can fail after the rename:
 * the new file then stays, and the error says so.
 *
 * `path` may be the source's own. It is then left alone if nothing changes, and the result is
 * PCOW_CONFLICT if another writer changed it since it was opened, or PCOW_COMMIT_UNKNOWN after a
 * failure that may have left the new file in its place. It waits for the writers of any
 * dataset that holds the file. pcow_dataset_apply also sees to indexes and to a `_metadata`
 * summary. */
PCOW_API pcow_status pcow_edit_save(const pcow_edit *edit, const char *path,
                                    const pcow_run_options *options, pcow_edit_report **report,
                                    pcow_error *error);

/* NULL is allowed. */
PCOW_API void pcow_edit_report_free(pcow_edit_report *report);

#endif
