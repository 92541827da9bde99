#include "dataset/change/arrange.h"

enum {
    SHARES = 16,       /* a column of a slice may take one such of the budget */
    USUAL_SLICES = 32, /* smaller ones suit the caches, and fewer ones the writer */
    GATHERED_AT_ONCE = 4096
};

pcow_status pcow_arrangement_begin(pcow_arrangement *arrangement, const pcow_batch *batch,
                                   pcow_arena *arena, pcow_error *error) {
    size_t largest = 0;
    for (size_t i = 0; i < batch->schema->leaf_count; i++) {
        const pcow_records *records = &batch->leaves[i].records;
        largest = PCOW_MAX(largest, records->values.storage.size + records->values.starts.size +
                                        records->repetition.size + records->definition.size);
    }
    const size_t slices =
        PCOW_MAX(largest / (pcow_spill_budget(arena->spill) / SHARES + 1), (size_t)USUAL_SLICES);
    const unsigned bits = (unsigned)pcow_bit_width(batch->rows / slices | 2);
    *arrangement = (pcow_arrangement){batch->rows, bits, PCOW_NEW(arena, uint32_t, batch->rows),
                                      PCOW_NEW(arena, uint32_t, batch->rows),
                                      PCOW_NEW(arena, uint32_t, (batch->rows >> bits) + 1)};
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

static void gather(pcow_records *to, const pcow_cells *from, const uint32_t *rows, size_t count) {
    if (from->kind == PCOW_CELLS_GIVEN && !to->leaf->max_repetition) {
        uint32_t own[GATHERED_AT_ONCE];
        pcow_records_gather(to, &from->records, memcpy(own, rows, count * sizeof *rows), count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        pcow_span span = pcow_records_row(&from->records, rows[i]);
        span.values = from->kind == PCOW_CELLS_GIVEN ? span.values : 0;
        pcow_records_append(to, &from->records, span, NULL);
    }
}

typedef struct moving {
    const pcow_arrangement *arrangement;
    pcow_batch *batch;
    pcow_pool *pool;
} moving;

static pcow_status move_rows(const moving *m, const pcow_cells *from, pcow_cells *to,
                             pcow_error *error) {
    const size_t rows = m->batch->rows;
    if (from->unchanged)
        PCOW_TRY(pcow_cells_allow_unchanged(to, rows, error));
    for (size_t i = 0; from->unchanged && i < rows; i++)
        to->unchanged[i] = from->unchanged[to->origins[i]];
    pcow_values_reserve_like(&to->records.values, &from->records.values);
    pcow_buffer_reserve(&to->records.definition, from->records.definition.size);
    for (size_t done = 0; done < rows; done += GATHERED_AT_ONCE)
        gather(&to->records, from, to->origins + done,
               PCOW_MIN(rows - done, (size_t)GATHERED_AT_ONCE));
    return pcow_records_map_rows(&to->records, error);
}

static pcow_status move_leaf(void *context, size_t leaf, pcow_error *error) {
    const moving *m = context;
    PCOW_TRY(pcow_pool_progress(m->pool, "sorting the batch", leaf, m->batch->schema->leaf_count,
                                error));
    pcow_cells *old = &m->batch->leaves[leaf];
    pcow_cells made = {.kind = old->kind,
                       .lacking = old->lacking,
                       .origins = m->arrangement->origins,
                       .places = m->arrangement->places};
    pcow_records_reset(&made.records, old->records.leaf, false);
    pcow_records_spill(&made.records, pcow_records_spill_of(&old->records));
    const pcow_status status =
        old->kind == PCOW_CELLS_ABSENT ? PCOW_OK : move_rows(m, old, &made, error);
    pcow_cells_free(old);
    *old = made;
    return status;
}

pcow_status pcow_arrangement_apply(pcow_arrangement *arrangement, pcow_batch *batch,
                                   pcow_pool *pool, pcow_error *error) {
    bool moves = false;
    for (uint32_t row = 0; row < arrangement->rows; row++) {
        place(arrangement, row);
        moves |= --arrangement->places[row] != row;
    }
    moving m = {arrangement, batch, pool};
    return moves ? pcow_pool_for(pool, batch->schema->leaf_count, move_leaf, &m, error) : PCOW_OK;
}
