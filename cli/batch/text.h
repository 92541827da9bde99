/* Reads a batch that is CSV or JSON Lines, as people save them. docs/batches.md has the rules.
 *
 *     bytes -> UTF-8 -> columns of cells as written -> cells in ISO forms -> Arrow
 *          unicode.c   csv.c, json_lines.c            normalize.c          export.c
 *
 * Values stay text, so nothing is rounded on the way: the library parses them into the table's
 * types, which here only say what kind of spelling to expect. */
#ifndef PCOW_CLI_BATCH_TEXT_H
#define PCOW_CLI_BATCH_TEXT_H

#include "batch/store.h"

#include <parquet_cow/arrow.h>
#include <parquet_cow/common.h>

/* Flags, so that what a file shows of itself can be gathered. Zero is "not known". */
enum { DAY_FIRST = 1, MONTH_FIRST = 2 };
enum { DECIMAL_POINT = 1, DECIMAL_COMMA = 2 };

typedef struct text_dialect {
    const char *encoding; /* NULL for UTF-8, or what a byte-order mark names */
    unsigned date_order;
    unsigned decimal_mark;
} text_dialect;

/* Names that a batch's columns have, and for each the one that it is to have. May be all zeros. */
typedef struct renaming {
    const GPtrArray *old_names;
    const GPtrArray *new_names;
    bool *is_met; /* for each, set once a column has had it */
} renaming;

#define EMPTY_BATCH "the batch is empty"

typedef struct text_options {
    const struct ArrowSchema *table;
    const GPtrArray *columns; /* those to read; NULL means all */
    const char *order_by;     /* these two may name columns that the table lacks, or be NULL */
    const char *op;
    text_dialect dialect;
    bool is_private; /* any text may be a subject, so none is passed over, or shown in an error */
    renaming renames;
    warehouse *home;   /* or NULL; it must outlive the stream */
    bool takes_new;    /* what the table lacks is read too, in the shape that its JSON shows */
    bool needs_text;   /* a blank file may be a failed export, which must not pass for no rows */
    bool is_of_events; /* each JSON value goes whole, as text, into one column */
} text_options;

#endif
