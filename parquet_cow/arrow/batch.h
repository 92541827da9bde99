/* A caller's rows, cast to the types of a file and split into its leaf columns. */
#ifndef PCOW_ARROW_BATCH_H
#define PCOW_ARROW_BATCH_H

#include "arrow/input.h"
#include "base/pool.h"
#include "page/records.h"

typedef enum pcow_cells_kind {
    PCOW_CELLS_ABSENT, /* the batch says nothing of this leaf's top-level column */
    PCOW_CELLS_GIVEN,
    /* The batch gives other fields of a struct around this leaf. Each row is one slot with no
     * value, which says only how many of the enclosing structs are present; nothing is stored in
     * `records.values`. Where all are, in the batch and in the file, the stored cell stays. */
    PCOW_CELLS_BESIDE
} pcow_cells_kind;

/* One leaf column of a batch. */
typedef struct pcow_cells {
    pcow_cells_kind kind;
    pcow_records records;     /* with its rows mapped */
    const pcow_node *lacking; /* BESIDE: the outermost field, at or above the leaf, not given */
    /* NULL, or a byte for each row: non-zero where the cell is to stay as it is, or to be null in
     * an appended row. What `records` holds for such a row means nothing. The byte less one is the
     * definition level of the structs around the leaf that the row makes present by setting other
     * fields: a stored or appended slot below that level rises to it, as for a BESIDE leaf. */
    uint8_t *unchanged;
    pcow_spill *unchanged_spill; /* from which that is */
    const uint32_t *origins;     /* NULL, or borrowed: for each row, the one that errors name */
    const uint32_t *places;      /* NULL, or borrowed: the other way, if the rows have only moved */
} pcow_cells;

/* Gives the cells their `unchanged`, all zeros, unless they have it. */
pcow_status pcow_cells_allow_unchanged(pcow_cells *cells, size_t rows, pcow_error *error);

void pcow_cells_free(pcow_cells *cells);

/* Where the cells have a row of the caller's batch. */
static inline size_t pcow_cells_place(const pcow_cells *cells, size_t row) {
    return cells->places ? cells->places[row] : row;
}

static inline size_t pcow_cells_origin(const pcow_cells *cells, size_t row) {
    return cells->origins ? cells->origins[row] : row;
}

typedef struct pcow_batch {
    const pcow_schema *schema;
    size_t rows;
    pcow_cells *leaves; /* one for each leaf of the schema */
} pcow_batch;

/* Sends a column of a table to a column of a file. */
typedef struct pcow_binding {
    size_t column;
    const pcow_node *node; /* top-level, or reached through structs alone */
    /* NULL, or a byte for each row: non-zero where the cell is unchanged, whatever it holds. */
    const uint8_t *unchanged;
} pcow_binding;

/* Whether this is what pandas calls an index that has no name, such as __index_level_0__. */
bool pcow_is_row_label(const char *name);

/* Binds the table's columns by name, but for row labels that the schema lacks. `bindings` has room
 * for them all. */
pcow_status pcow_bind_by_name(const pcow_input *input, const pcow_schema *schema,
                              pcow_binding *bindings, size_t *count, pcow_error *error);

/* Errors name the column, the batch row, the value and the type. The batch borrows `schema` and
 * the table's spill. `pool` may be NULL. After a failure there is nothing to free. */
pcow_status pcow_batch_import(const pcow_input *input, const pcow_binding *bindings, size_t count,
                              const pcow_schema *schema, pcow_pool *pool, pcow_batch *batch,
                              pcow_error *error);

/* A zeroed batch is allowed. */
void pcow_batch_free(pcow_batch *batch);

#endif
