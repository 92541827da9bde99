#include "arrow/arrange.h"

#include "arrow/copy.h"

enum {
    SHARES = 16,       /* a column of a slice may take one such of the budget */
    USUAL_SLICES = 32, /* smaller ones suit the caches, and fewer ones the writer */
    GATHERED_AT_ONCE = 4096
};

static pcow_status weigh_largest_column(const pcow_input *input, size_t *largest,
                                        pcow_error *error) {
    PCOW_AUTO(pcow_arena) outer = {0};
    size_t *sizes = PCOW_NEW(&outer, size_t, (size_t)input->schema.n_children);
    PCOW_TRY_MEMORY(sizes, error);
    for (size_t i = 0; i < input->array_count; i++) {
        PCOW_AUTO(pcow_arena) arena = {0};
        pcow_array rows;
        PCOW_TRY(pcow_array_open(&input->schema, &input->arrays[i], &arena, &rows, error));
        pcow_spill_relieve(input->spill);
        for (size_t c = 0; c < rows.child_count; c++) {
            const pcow_precedent itself = {.array =
                                               &rows.children[c]}; /* so no dictionary counts */
            sizes[c] += pcow_array_copy(&rows.children[c], itself, NULL);
            *largest = PCOW_MAX(*largest, sizes[c]);
        }
    }
    return PCOW_OK;
}

pcow_status pcow_arrangement_begin(pcow_arrangement *arrangement, const pcow_input *input,
                                   pcow_arena *arena, pcow_error *error) {
    size_t largest = 0;
    PCOW_TRY(weigh_largest_column(input, &largest, error));
    const size_t rows = input->rows, share = pcow_spill_budget(input->spill) / SHARES + 1;
    const unsigned bits =
        pcow_bit_width(rows / PCOW_MAX(largest / share, (size_t)USUAL_SLICES) | 2);
    *arrangement = (pcow_arrangement){rows, bits, PCOW_NEW(arena, uint32_t, rows),
                                      PCOW_NEW(arena, uint32_t, rows),
                                      PCOW_NEW(arena, uint32_t, (rows >> bits) + 1)};
    return pcow_arena_status(arena, error);
}

static inline void place(const pcow_arrangement *a, uint32_t row) {
    if (a->places[row])
        return;
    const size_t slice = (size_t)row >> a->slice_bits;
    const uint32_t at = (uint32_t)(slice << a->slice_bits) + a->taken[slice]++;
    a->origins[at] = row;
    a->places[row] = at + 1;
}

void pcow_arrangement_add(pcow_arrangement *arrangement, const uint32_t *rows, size_t count) {
    enum { AHEAD = 32 };
    const pcow_arrangement own = *arrangement;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&own.places[rows[PCOW_MIN(i + AHEAD, count - 1)]]);
        place(&own, rows[i]);
    }
}

bool pcow_arrangement_finish(pcow_arrangement *arrangement) {
    bool moves = false;
    for (uint32_t row = 0; row < arrangement->rows; row++) {
        place(arrangement, row);
        moves |= --arrangement->places[row] != row;
    }
    return moves;
}

/* One slice of one leaf. */
typedef struct slice {
    size_t first;
    pcow_parts parts;
    pcow_buffer arrays; /* pcow_array, for those */
    size_t next_array;  /* of the whole batch, */
    size_t next_row;    /* and in that */
    pcow_cells cells;   /* in the batch's order */
} slice;

static void slice_free(slice *s) {
    pcow_buffer_free(&s->arrays);
    pcow_cells_free(&s->cells);
}

static pcow_status cut_next(slice *s, const pcow_parts *whole, size_t rows, pcow_error *error) {
    s->arrays.size = 0;
    for (size_t left = rows; left > 0;) {
        pcow_array part = whole->arrays[s->next_array];
        const size_t rest = part.length - s->next_row;
        part.offset += s->next_row;
        part.length = PCOW_MIN(rest, left);
        pcow_buffer_append(&s->arrays, &part, sizeof part);
        left -= part.length;
        s->next_array += part.length == rest;
        s->next_row = part.length == rest ? 0 : s->next_row + part.length;
    }
    s->parts = *whole;
    s->parts.arrays = PCOW_ITEMS(pcow_array, s->arrays);
    s->parts.count = PCOW_ITEM_COUNT(pcow_array, s->arrays);
    s->parts.rows = rows;
    return pcow_buffer_status(&s->arrays, error);
}

static pcow_status shred_slice(slice *s, pcow_binding binding, pcow_error *error) {
    pcow_records_reset(&s->cells.records, s->cells.records.leaf, false);
    if (s->cells.unchanged)
        memset(s->cells.unchanged, 0, s->parts.rows);
    if (binding.unchanged)
        binding.unchanged += s->first;
    const pcow_status status = pcow_shred(&s->parts, binding, &s->cells, error);
    if (status != PCOW_OK && error && error->batch_row >= 0)
        error->batch_row += (int64_t)s->first;
    PCOW_TRY(status);
    return pcow_records_map_rows(&s->cells.records, error);
}

/* It overwrites `rows`. */
static void gather(pcow_records *to, const pcow_cells *from, uint32_t *rows, size_t count) {
    if (from->kind == PCOW_CELLS_GIVEN && !to->leaf->max_repetition) {
        pcow_records_gather(to, &from->records, rows, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        pcow_span span = pcow_records_row(&from->records, rows[i]);
        span.values = from->kind == PCOW_CELLS_GIVEN ? span.values : 0;
        pcow_records_append(to, &from->records, span, NULL);
    }
}

static pcow_status move_slice(const slice *s, const pcow_arrangement *arrangement, pcow_cells *to,
                              pcow_error *error) {
    const uint32_t *origins = arrangement->origins + s->first;
    const uint8_t *unchanged = s->cells.unchanged;
    if (unchanged)
        PCOW_TRY(pcow_cells_allow_unchanged(to, arrangement->rows, error));
    for (size_t i = 0; unchanged && i < s->parts.rows; i++)
        to->unchanged[s->first + i] = unchanged[origins[i] - s->first];
    for (size_t done = 0; done < s->parts.rows; done += GATHERED_AT_ONCE) {
        uint32_t rows[GATHERED_AT_ONCE];
        const size_t count = PCOW_MIN(s->parts.rows - done, (size_t)GATHERED_AT_ONCE);
        for (size_t i = 0; i < count; i++)
            rows[i] = origins[done + i] - (uint32_t)s->first;
        gather(&to->records, &s->cells, rows, count);
    }
    to->kind = s->cells.kind;
    to->lacking = s->cells.lacking;
    return pcow_records_status(&to->records, error);
}

/* Takes the first slice for a sample of the others, to spare the records most of their moves. */
static void reserve(pcow_records *records, const pcow_records *sample, size_t rows) {
    const size_t times = rows / sample->rows + 1;
    pcow_buffer_reserve(&records->definition, sample->definition.size ? rows : 0);
    pcow_buffer_reserve(&records->values.starts, sample->values.starts.size * times);
    pcow_buffer_reserve(&records->values.storage, sample->values.storage.size * times / 2);
}

pcow_status pcow_shred_arranged(const pcow_parts *parts, pcow_binding binding,
                                const pcow_arrangement *arrangement, pcow_cells *cells,
                                pcow_error *error) {
    const size_t most = (size_t)1 << arrangement->slice_bits;
    PCOW_AUTO(slice) s = {.cells.records.leaf = cells->records.leaf};
    for (; s.first < parts->rows; s.first += most) {
        PCOW_TRY(cut_next(&s, parts, PCOW_MIN(most, parts->rows - s.first), error));
        PCOW_TRY(shred_slice(&s, binding, error));
        if (s.first == 0)
            reserve(&cells->records, &s.cells.records, parts->rows);
        PCOW_TRY(move_slice(&s, arrangement, cells, error));
    }
    return PCOW_OK;
}
