/* One column of a batch, read on its own as canonical values: a key, an order, an operation. */
#ifndef PCOW_DATASET_TABLE_COLUMN_H
#define PCOW_DATASET_TABLE_COLUMN_H

#include "arrow/batch.h"
#include "key/canonical.h"

/* It points into itself, so it must not move. All zeros is an empty one. */
typedef struct pcow_column {
    pcow_type type; /* to which it was cast */
    const pcow_cells *cells;
    const pcow_values *values; /* canonical; nulls have none */
    pcow_batch batch;
    pcow_values widened;
    pcow_arena arena;
} pcow_column;

/* The number of the batch's column with this name, or SIZE_MAX. */
size_t pcow_input_column(const pcow_input *input, const char *name);

/* The same, but a column that is missing is an error, which says what it was wanted as. */
pcow_status pcow_input_find(const pcow_input *input, const char *name, const char *role,
                            size_t *column, pcow_error *error);

/* It has no rows, and does not even say what columns it would have. */
static inline bool pcow_input_is_blank(const pcow_input *input) {
    return input->rows == 0 && input->schema.n_children == 0;
}

const char *pcow_input_column_name(const pcow_input *input, size_t column);

/* Whether the column has PCOW_UNTYPED_KEY. */
bool pcow_input_is_untyped(const pcow_input *input, size_t column);

/* Refuses a node that holds no single value in each row. */
pcow_status pcow_check_primitive(const pcow_node *node, pcow_error *error);

/* The first of these takes a zeroed column, and the second any. Free it after a failure too. */

/* Reads `leaf` of a file's schema, from a batch column bound to it or to a struct around it. Where
 * that struct lacks the leaf, the cells are PCOW_CELLS_BESIDE. */
pcow_status pcow_column_read(pcow_column *column, const pcow_input *input, pcow_binding binding,
                             const pcow_schema *schema, const pcow_node *leaf, pcow_error *error);

/* Casts to `type`, or keeps the batch's own when that is NULL. `ignored` is NULL, or marks rows
 * to take as unchanged. */
pcow_status pcow_column_read_as(pcow_column *column, const pcow_input *input, size_t number,
                                const pcow_type *type, const uint8_t *ignored, pcow_error *error);

void pcow_column_free(pcow_column *column);

static inline bool pcow_column_is_unchanged(const pcow_column *column, size_t row) {
    return column->cells->unchanged && column->cells->unchanged[row];
}

/* `data` is NULL where the cell is null or unchanged. */
static inline pcow_bytes pcow_column_value(const pcow_column *column, size_t row) {
    const pcow_span span = pcow_records_row(&column->cells->records, row);
    return span.values && !pcow_column_is_unchanged(column, row)
               ? pcow_values_get(column->values, span.value)
               : pcow_bytes_of(NULL, 0);
}

/* How much of a cell's text an error may quote: its first characters, if they are printable. */
int pcow_shown_size(pcow_bytes text);

/* PCOW_BAD_BATCH at the first row with no value, with `cause` for its message. */
pcow_status pcow_column_require_values(const pcow_column *column, const char *cause,
                                       pcow_error *error);

#endif
