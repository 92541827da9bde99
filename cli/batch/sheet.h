/* The rows of a text batch as they are read, and the way from a name in it to a column. */
#ifndef PCOW_CLI_BATCH_SHEET_H
#define PCOW_CLI_BATCH_SHEET_H

#include "batch/column.h"
#include "batch/text.h"
#include "fail.h"

typedef struct sheet {
    const text_options *options;
    column *root;
    store lines;          /* size_t: where each row starts, the one being read included */
    GHashTable *meanings; /* for each struct of the table, what names mean in it */
    GHashTable *top; /* the column, or NULL, that each name at the top has been found to mean */
    char separator;  /* of CSV */
    bool is_json;
    GPtrArray *names; /* of the batch's first columns, whether or not they are read */
    bool has_more_names;
} sheet;

/* The line of a value from the command line, which always has a column. */
enum { NO_LINE = 0 };

/* A PCOW_BAD_BATCH on a line and, unless `cells` is NULL, in a column. */
#define FAIL_AT(error, line, cells, ...) \
    (sheet_error(error, line, cells, __VA_ARGS__), PCOW_BAD_BATCH)

__attribute__((format(printf, 4, 5))) void
sheet_error(pcow_error *error, size_t line, const column *cells, const char *format, ...);

sheet sheet_new(const text_options *options);
void sheet_free(sheet *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sheet, sheet_free)

void sheet_start_row(sheet *rows, size_t line);

/* Whether a name at the top of the batch means a column that the table or the options know. */
bool sheet_knows(const sheet *rows, span name);

/* The table's type for what such a name means, or NULL. */
const struct ArrowSchema *sheet_type_of(const sheet *rows, const char *name);

/* Finds or adds the field of a struct, or of the root, that a name means. Case, spaces, `_` and
 * `-` count only where they tell two names apart. A name that means nothing known stays as it is.
 * `*field` is NULL for a column that is not to be read. */
pcow_status sheet_field(sheet *rows, column *parent, const char *written, size_t line,
                        column **field, pcow_error *error);

/* Fails when a batch that has columns lacks one of those to read. The library could not say what
 * the batch has in its place, because it never sees the others. */
pcow_status sheet_check_columns(const sheet *rows, pcow_error *error);

/* Adds the rows of one file, normalized, and frees the bytes. Each file
 * has its own header and its own ways. An error names the line, and leaves the file to the caller.
 */
pcow_status text_batch_add(sheet *rows, store *bytes, pcow_error *error);

/* The steps of text.h follow. */

/* Makes the bytes UTF-8, which `text` then borrows. A byte-order mark overrules `encoding`, and is
 * left out. */
pcow_status unicode_decode(store *bytes, const char *encoding, span *text, pcow_error *error);

pcow_status csv_read(span text, sheet *rows, pcow_error *error);

/* Each object is a row. They may span lines, and stand in one array. */
pcow_status json_lines_read(span text, sheet *rows, pcow_error *error);

/* Adds a cell to a nested column from the JSON in a field of CSV. */
pcow_status json_cell_read(span text, size_t line, sheet *rows, column *cells, pcow_error *error);

pcow_status normalize(sheet *rows, pcow_error *error);

/* Moves the cells of normalized columns to a stream of one array, which borrows nothing. */
void sheet_export(sheet *rows, struct ArrowArrayStream *stream);

#endif
