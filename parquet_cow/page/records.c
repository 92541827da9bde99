#include "page/records.h"

void pcow_records_reset(pcow_records *records, const pcow_leaf *leaf, bool is_indexed) {
    records->leaf = leaf;
    records->rows = records->slots = 0;
    records->is_indexed = is_indexed;
    pcow_buffer_clear(&records->repetition);
    pcow_buffer_clear(&records->definition);
    pcow_buffer_clear(&records->slot_starts);
    pcow_buffer_clear(&records->value_marks);
    pcow_values_reset(&records->values, is_indexed ? sizeof(uint32_t) : leaf->type.width);
}

void pcow_records_spill(pcow_records *records, pcow_spill *spill) {
    pcow_buffer_spill(&records->repetition, spill);
    pcow_buffer_spill(&records->definition, spill);
    pcow_buffer_spill(&records->slot_starts, spill);
    pcow_buffer_spill(&records->value_marks, spill);
    pcow_values_spill(&records->values, spill);
}

void pcow_records_free(pcow_records *records) {
    pcow_buffer_free(&records->repetition);
    pcow_buffer_free(&records->definition);
    pcow_buffer_free(&records->slot_starts);
    pcow_buffer_free(&records->value_marks);
    pcow_values_free(&records->values);
    records->rows = records->slots = 0;
}

pcow_status pcow_records_status(const pcow_records *records, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&records->repetition, error));
    PCOW_TRY(pcow_buffer_status(&records->definition, error));
    return pcow_values_status(&records->values, error);
}

/* Sums that fit in a byte let the compiler count a whole vector at a time. */
enum { BLOCK = 192 };

size_t pcow_count_level(const uint8_t *levels, size_t count, uint8_t level) {
    size_t total = 0, i = 0;
    for (; i + BLOCK <= count; i += BLOCK) {
        uint8_t in_block = 0;
        for (size_t k = 0; k < BLOCK; k++)
            in_block = (uint8_t)(in_block + (levels[i + k] == level));
        total += in_block;
    }
    for (; i < count; i++)
        total += levels[i] == level;
    return total;
}

/* The slot after `rows` rows from `slot` on, in a repeated column. */
static size_t skip_rows(const pcow_records *records, size_t slot, size_t rows) {
    for (; slot + BLOCK <= records->slots && rows > 0; slot += BLOCK) {
        const size_t in_block = pcow_count_level(records->repetition.data + slot, BLOCK, 0);
        if (in_block > rows)
            break;
        rows -= in_block;
    }
    for (; slot < records->slots; slot++)
        if (records->repetition.data[slot] == 0 && rows-- == 0)
            break;
    return slot;
}

pcow_span pcow_records_next(const pcow_records *records, pcow_span before, size_t rows) {
    pcow_span span = {.row = before.row + before.rows,
                      .rows = rows,
                      .slot = before.slot + before.slots,
                      .slots = rows,
                      .value = before.value + before.values};
    if (span.row + rows == records->rows) {
        span.slots = records->slots - span.slot;
        span.values = records->values.count - span.value;
        return span;
    }
    if (records->slots != records->rows)
        span.slots = skip_rows(records, span.slot, rows) - span.slot;
    span.values = span.slots;
    if (records->values.count != records->slots && records->leaf->max_definition)
        span.values = pcow_count_level(records->definition.data + span.slot, span.slots,
                                       records->leaf->max_definition);
    return span;
}

static void find_slot_starts(pcow_records *records) {
    uint32_t *starts =
        (void *)pcow_buffer_extend(&records->slot_starts, (records->rows + 1) * sizeof *starts);
    if (!starts)
        return;
    for (uint32_t slot = 0; slot < records->slots; slot++)
        if (records->repetition.data[slot] == 0)
            *starts++ = slot;
    *starts = (uint32_t)records->slots;
}

static void mark_values(pcow_records *records) {
    const size_t slots = records->slots, count = slots / PCOW_MARKED_SLOTS + 1;
    pcow_value_marks *marks =
        (void *)pcow_buffer_extend(&records->value_marks, count * sizeof *marks);
    const uint8_t *levels = records->definition.data, max = records->leaf->max_definition;
    for (size_t i = 0, values = 0; marks && i < count; i++) {
        const size_t first = i * PCOW_MARKED_SLOTS;
        uint32_t bits = 0;
        for (size_t k = PCOW_MIN(slots - first, (size_t)PCOW_MARKED_SLOTS); k-- > 0;)
            bits = bits << 1 | (levels[first + k] == max);
        marks[i] = (pcow_value_marks){(uint32_t)values, bits};
        values += pcow_count_bits(bits);
    }
}

pcow_status pcow_records_map_rows(pcow_records *records, pcow_error *error) {
    PCOW_TRY(pcow_records_status(records, error));
    if (records->slots > UINT32_MAX)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "a column has over 2^32 values at once");
    pcow_buffer_clear(&records->slot_starts);
    pcow_buffer_clear(&records->value_marks);
    if (records->slots != records->rows)
        find_slot_starts(records);
    if (records->values.count != records->slots && records->leaf->max_definition)
        mark_values(records);
    PCOW_TRY(pcow_buffer_status(&records->slot_starts, error));
    return pcow_buffer_status(&records->value_marks, error);
}

void pcow_records_append_levels(pcow_records *records, const pcow_records *from, pcow_span span) {
    if (span.slots == 0)
        return;
    if (records->leaf->max_repetition)
        pcow_buffer_append(&records->repetition, from->repetition.data + span.slot, span.slots);
    if (records->leaf->max_definition)
        pcow_buffer_append(&records->definition, from->definition.data + span.slot, span.slots);
    records->slots += span.slots;
    records->rows += span.rows;
}

void pcow_records_append(pcow_records *records, const pcow_records *from, pcow_span span,
                         const pcow_values *dictionary) {
    pcow_records_append_levels(records, from, span);
    if (span.values == 0)
        return;
    if (from->is_indexed && !records->is_indexed)
        pcow_values_gather(&records->values, dictionary, pcow_records_indices(from) + span.value,
                           span.values);
    else
        pcow_values_append_range(&records->values, &from->values, span.value, span.values);
}

static inline const pcow_value_marks *marks_of(const pcow_records *records, size_t slot) {
    return PCOW_ITEMS(const pcow_value_marks, records->value_marks) + slot / PCOW_MARKED_SLOTS;
}

void pcow_records_gather(pcow_records *records, const pcow_records *from, uint32_t *rows,
                         size_t count) {
    enum { AHEAD = 48 };
    const uint8_t max = records->leaf->max_definition;
    uint8_t *levels = pcow_buffer_extend(&records->definition, max ? count : 0);
    if (!levels)
        return;
    records->rows += count;
    records->slots += count;
    size_t values = count;
    if (from->value_marks.size) {
        /* Two loops: where a store's place hangs on a cache miss, later loads may wait for it. */
        const pcow_records own = *from;
        for (size_t i = 0; i < count; i++) {
            const size_t row = rows[i];
            __builtin_prefetch(marks_of(&own, rows[PCOW_MIN(i + AHEAD, count - 1)]));
            levels[i] = max > 1 ? own.definition.data[row]
                                : marks_of(&own, row)->has_value >> row % PCOW_MARKED_SLOTS & 1;
            rows[i] = (uint32_t)pcow_records_values_before(&own, row);
        }
        values = 0;
        for (size_t i = 0; i < count; i++) {
            rows[values] = rows[i];
            values += levels[i] == max;
        }
    } else if (max) {
        memset(levels, max, count);
    }
    pcow_values_gather(&records->values, &from->values, rows, values);
}
