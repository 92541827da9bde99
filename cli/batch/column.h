/* A column of a text batch as it is read: the shape of the table's column, with text in each leaf.
 */
#ifndef PCOW_CLI_BATCH_COLUMN_H
#define PCOW_CLI_BATCH_COLUMN_H

#include "batch/store.h"

#include <parquet_cow/arrow.h>

typedef enum column_kind {
    KIND_TEXT, /* binary too, and any column that the table lacks */
    KIND_BOOLEAN,
    KIND_INTEGER,
    KIND_FRACTION, /* floating-point or decimal */
    KIND_DATE,
    KIND_TIME,
    KIND_TIMESTAMP,
    KIND_STRUCT,
    KIND_LIST,
    KIND_MAP /* a list of structs of a key and a value */
} column_kind;

typedef enum cell_state { CELL_GIVEN, CELL_NULL, CELL_ABSENT } cell_state;

typedef struct column {
    char *name;
    const struct ArrowSchema *type; /* NULL when the table lacks the column */
    column_kind kind;
    const char *format;    /* of a leaf in Arrow: large text, unless a reader says otherwise */
    bool is_in_list;       /* where a value is replaced whole, and so absent means null */
    bool is_quoted;        /* a string of JSON gave it a value */
    struct column *parent; /* NULL for the struct of all columns */
    GPtrArray *children;   /* a struct has only the fields that the batch gives */
    GHashTable *by_name;   /* the same, once there are any */
    store states;          /* a cell_state in a byte, for each cell */
    store offsets; /* int64_t: where each cell starts in `values` or the child, and the end */
    store values;
    GString *text; /* of the cell that is being read */
    /* NULL, or the same cells in ISO forms. The old stay, since other columns may learn from them.
     */
    struct column *respelled;
} column;

/* It has no cells, no name and no parent. `home` may be NULL. */
column *column_new(warehouse *home, const struct ArrowSchema *type);

void column_free(column *cells);

static inline size_t column_size(const column *cells) {
    return cells->states.size;
}

static inline cell_state column_state(const column *cells, size_t index) {
    return (cell_state)cells->states.data[index];
}

static inline size_t column_child_count(const column *cells) {
    return cells->children->len;
}

static inline column *column_child(const column *cells, size_t index) {
    return cells->children->pdata[index];
}

static inline bool column_is_leaf(const column *cells) {
    return cells->kind < KIND_STRUCT;
}

static inline int64_t column_offset(const column *cells, size_t index) {
    return STORED(int64_t, cells->offsets)[index];
}

static inline span column_text(const column *cells, size_t index) {
    const char *text = store_span(&cells->values).at;
    return (span){text + column_offset(cells, index), text + column_offset(cells, index + 1)};
}

/* The child of this name, or NULL. */
column *column_find(const column *cells, const char *name);

/* Adds a field to a struct, absent from the cells so far. */
column *column_add_field(column *cells, const char *name, const struct ArrowSchema *type);

/* Makes a struct or a list of a column that the table lacks, if it has had no value yet. */
bool column_reshape(column *cells, column_kind kind);

/* Ends a cell, which holds what was added to the text or the children since the last. */
void column_end_cell(column *cells, cell_state state);

/* Adds the cells of another file's column, once both are normalized. A field that only one of them
 * has is absent from the cells of the other. Gives NULL, or a field whose shapes differ. */
const column *column_append(column *cells, column *more);

/* The row of the batch in which a cell lies. */
size_t column_row_of(const column *cells, size_t index);

#endif
