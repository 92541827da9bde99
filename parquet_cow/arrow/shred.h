/* Splits an Arrow column into the levels and values of each leaf below the node that it goes to. */
#ifndef PCOW_ARROW_SHRED_H
#define PCOW_ARROW_SHRED_H

#include "arrow/array.h"
#include "arrow/batch.h"

/* The arrays of a table, opened. Each is a struct of the columns. */
typedef struct pcow_parts {
    pcow_array types; /* the same with no rows, since there may be no array */
    const pcow_array *arrays;
    size_t count;
    size_t rows;
    bool may_have_blanks; /* as in the input */
} pcow_parts;

/* Refuses a field of the column's structs that the file lacks, or that is there twice. */
pcow_status pcow_shred_check(const pcow_parts *parts, pcow_binding binding, pcow_error *error);

/* Fills `cells`, whose records are empty and of a leaf at or below the binding's node. */
pcow_status pcow_shred(const pcow_parts *parts, pcow_binding binding, pcow_cells *cells,
                       pcow_error *error);

#endif
