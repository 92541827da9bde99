/* The columns of a batch that grows from JSON, with text or bytes in each leaf. The engine parses
 * that into the target's types, so nothing is rounded here. */
#ifndef PCOW_DATASET_ENVELOPE_CELLS_H
#define PCOW_DATASET_ENVELOPE_CELLS_H

#include "base/arena.h"
#include "base/buffer.h"
#include "parquet_cow/arrow.h"

typedef enum pcow_form {
    PCOW_FORM_UNKNOWN, /* it has had only nulls */
    PCOW_FORM_LEAF,
    PCOW_FORM_STRUCT,
    PCOW_FORM_LIST,
    PCOW_FORM_MAP /* a list of structs of a key and a value */
} pcow_form;

typedef enum pcow_cell_state {
    PCOW_CELL_GIVEN,
    PCOW_CELL_NULL,
    PCOW_CELL_UNCHANGED,
    PCOW_CELL_OPEN /* given, in one of several readings: see coding.h */
} pcow_cell_state;

/* How a leaf's values are written. */
typedef struct pcow_coding {
    enum {
        PCOW_AS_WRITTEN,
        PCOW_AS_BASE64,
        PCOW_AS_OWN_BYTES,     /* as pcow_rows_as_json prints them */
        PCOW_AS_UNKNOWN_BYTES, /* a string by its schema, which may be hex or base64 */
        PCOW_AS_UNSCALED,      /* a decimal's two's complement, in base64 */
        PCOW_AS_DAYS,
        PCOW_AS_INSTANT, /* these two are counts, from 1970 and from midnight */
        PCOW_AS_TIME
    } kind;
    bool is_open;       /* only the target's type speaks for it */
    int64_t per_second; /* while it is open, that of the target */
    int32_t scale;
} pcow_coding;

typedef struct pcow_json_column {
    const char *name;
    const struct ArrowSchema *stored; /* the target's type for it, or NULL */
    const char *meaning;              /* as the value of PCOW_UNTYPED_KEY, or NULL */
    pcow_form form;
    pcow_coding coding;
    bool is_binary;
    unsigned readings;   /* those that some value has shown to be the only one */
    size_t open_event;   /* the first that gave an open cell, from 1 */
    pcow_buffer states;  /* a pcow_cell_state in a byte, for each cell */
    pcow_buffer offsets; /* int64_t: where each cell starts in `text` or the child, and the end */
    pcow_buffer text;
    pcow_buffer children; /* pcow_json_column * */
    pcow_arena *arena;    /* remembers for all that memory ran out */
} pcow_json_column;

static inline size_t pcow_json_column_width(const pcow_json_column *column) {
    return PCOW_ITEM_COUNT(pcow_json_column *, column->children);
}

static inline pcow_json_column *pcow_json_column_child(const pcow_json_column *column,
                                                       size_t index) {
    return PCOW_ITEMS(pcow_json_column *, column->children)[index];
}

/* With no form and no cells. These three give NULL when memory has run out. */
pcow_json_column *pcow_json_column_new(pcow_arena *arena, const char *name,
                                       const struct ArrowSchema *stored);

/* Finds or adds a field of a struct, which is likely to be at `guess`. */
pcow_json_column *pcow_json_column_field(pcow_json_column *column, const char *name, size_t guess);

/* The elements of a list, or the entries of a map. */
pcow_json_column *pcow_json_column_items(pcow_json_column *column);

/* Ends a cell, which holds what was added to the text or the children since the last. The fields
 * that a struct was not given are unchanged. */
void pcow_json_column_end_cell(pcow_json_column *column, pcow_cell_state state);

/* The column as Arrow, which borrows from it. */
pcow_status pcow_json_column_export(const pcow_json_column *column, struct ArrowSchema **schema,
                                    struct ArrowArray **array, pcow_error *error);

/* NULL is allowed. */
void pcow_json_column_free(pcow_json_column *column);

#endif
