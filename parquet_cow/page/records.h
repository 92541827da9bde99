/* Rows of one leaf column, as Parquet stores them.
 *
 * A row is one or more slots. A slot has a repetition level, which is 0 where a row starts, and a
 * definition level, which is the leaf's maximum where the slot holds a value:
 *
 *     rows         [1, 2]   null   []   [3, null]
 *     repetition    0  1    0      0     0  1
 *     definition    3  3    0      1     3  2
 *     values        1  2                 3
 *
 * Levels whose maximum is 0 are not stored. Running out of memory is remembered, as in a buffer. */
#ifndef PCOW_PAGE_RECORDS_H
#define PCOW_PAGE_RECORDS_H

#include "encoding/values.h"
#include "format/schema.h"

enum { PCOW_MARKED_SLOTS = 32 };

/* Tells where the values of so many slots are, and is small enough to stay in the cache. */
typedef struct pcow_value_marks {
    uint32_t values_before;
    uint32_t has_value; /* a bit for each slot */
} pcow_value_marks;

typedef struct pcow_records {
    const pcow_leaf *leaf;
    size_t rows;
    size_t slots;
    pcow_buffer repetition; /* a byte for each slot */
    pcow_buffer definition;
    pcow_values values;
    bool is_indexed; /* the values are uint32_t indices into the chunk's dictionary */
    /* From pcow_records_map_rows. Each is empty where it would just count. */
    pcow_buffer slot_starts; /* a uint32_t for each row and the end */
    pcow_buffer value_marks; /* pcow_value_marks, for the slots and the end */
} pcow_records;

/* Neighbouring rows of some records. */
typedef struct pcow_span {
    size_t row;
    size_t rows;
    size_t slot;
    size_t slots;
    size_t value;
    size_t values;
} pcow_span;

/* Empties records, or zeroed memory, for rows of `leaf`, and keeps their memory. */
void pcow_records_reset(pcow_records *records, const pcow_leaf *leaf, bool is_indexed);

/* Has records that have no memory yet take it from `spill`. */
void pcow_records_spill(pcow_records *records, pcow_spill *spill);

static inline pcow_spill *pcow_records_spill_of(const pcow_records *records) {
    return records->definition.spill;
}

void pcow_records_free(pcow_records *records);

pcow_status pcow_records_status(const pcow_records *records, pcow_error *error);

/* Adds a slot. If it holds a value, the caller appends that to `records->values`. */
static inline void pcow_records_add_slot(pcow_records *records, uint8_t repetition,
                                         uint8_t definition) {
    if (records->leaf->max_repetition)
        pcow_buffer_append_u8(&records->repetition, repetition);
    if (records->leaf->max_definition)
        pcow_buffer_append_u8(&records->definition, definition);
    records->slots++;
    records->rows += repetition == 0;
}

static inline uint8_t pcow_records_repetition(const pcow_records *records, size_t slot) {
    return records->leaf->max_repetition ? records->repetition.data[slot] : 0;
}

static inline uint8_t pcow_records_definition(const pcow_records *records, size_t slot) {
    return records->leaf->max_definition ? records->definition.data[slot] : 0;
}

static inline const uint32_t *pcow_records_indices(const pcow_records *records) {
    return PCOW_ITEMS(const uint32_t, records->values.storage);
}

/* Value number `value`, looked up in `dictionary` when the records are indexed. */
static inline pcow_bytes pcow_records_value(const pcow_records *records,
                                            const pcow_values *dictionary, size_t value) {
    return records->is_indexed ? pcow_values_get(dictionary, pcow_records_indices(records)[value])
                               : pcow_values_get(&records->values, value);
}

static inline pcow_span pcow_records_all(const pcow_records *records) {
    return (pcow_span){
        .rows = records->rows, .slots = records->slots, .values = records->values.count};
}

/* The `rows` rows that follow `before`, which is all zeros at the start. They must exist. */
pcow_span pcow_records_next(const pcow_records *records, pcow_span before, size_t rows);

/* Lets pcow_records_row find any row at once, until the records change. */
pcow_status pcow_records_map_rows(pcow_records *records, pcow_error *error);

/* How many values the slots before `slot` hold, once the rows are mapped. */
static inline size_t pcow_records_values_before(const pcow_records *records, size_t slot) {
    if (!records->value_marks.size)
        return slot;
    const pcow_value_marks marks =
        PCOW_ITEMS(const pcow_value_marks, records->value_marks)[slot / PCOW_MARKED_SLOTS];
    const uint32_t earlier = (UINT32_C(1) << slot % PCOW_MARKED_SLOTS) - 1;
    return marks.values_before + pcow_count_bits(marks.has_value & earlier);
}

static inline pcow_span pcow_records_row(const pcow_records *records, size_t row) {
    pcow_span span = {.row = row, .rows = 1, .slot = row, .slots = 1};
    if (records->slot_starts.size) {
        const uint32_t *starts = PCOW_ITEMS(const uint32_t, records->slot_starts) + row;
        span.slot = starts[0];
        span.slots = starts[1] - starts[0];
    }
    span.value = pcow_records_values_before(records, span.slot);
    span.values = pcow_records_values_before(records, span.slot + span.slots) - span.value;
    return span;
}

/* Appends the slots of a span. The caller appends its values. */
void pcow_records_append_levels(pcow_records *records, const pcow_records *from, pcow_span span);

/* Appends a span. Indices become values through `dictionary` when only `from` is indexed. */
void pcow_records_append(pcow_records *records, const pcow_records *from, pcow_span span,
                         const pcow_values *dictionary);

/* Appends some rows of a flat column, whose rows are mapped. It overwrites `rows`. */
void pcow_records_gather(pcow_records *records, const pcow_records *from, uint32_t *rows,
                         size_t count);

/* How many of `count` levels equal `level`. */
size_t pcow_count_level(const uint8_t *levels, size_t count, uint8_t level);

#endif
