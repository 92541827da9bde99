#include "surgery/rewrite/traces.h"

/* Rounding a greatest bound up may change its whole last character. */
enum { LONGEST_CHARACTER = 4 };

/* Whether `bound` is what a writer may state when `value` is the least or the greatest. */
static bool stands_for(const pcow_order *order, pcow_side side, pcow_bytes bound,
                       pcow_bytes value) {
    if (order->is_nan && pcow_float_is_zero(bound) && pcow_float_is_zero(value))
        return true;
    if (!order->is_bytewise || value.size <= bound.size)
        return order->compare(bound, value) == 0;
    const size_t rounded =
        side == PCOW_GREATEST ? PCOW_MIN(bound.size, (size_t)LONGEST_CHARACTER) : 0;
    return memcmp(bound.data, value.data, bound.size - rounded) == 0;
}

static bool is_trace(const pcow_order *order, pcow_side side, pcow_bound bound, pcow_bytes value) {
    return (!bound.is_exact || value.size == bound.value.size || !order->is_bytewise) &&
           stands_for(order, side, bound.value, value);
}

/* Looks in the stretches from `first` to before `end`. */
static bool is_removed_in(const pcow_patch *patch, size_t first, size_t end, pcow_side side,
                          pcow_bound bound) {
    for (size_t i = first; bound.value.data && i < end; i++) {
        const pcow_values *removed = &patch->stretches[i].removed;
        for (size_t k = 0; k < removed->count; k++)
            if (is_trace(patch->leaf->order, side, bound, pcow_values_get(removed, k)))
                return true;
    }
    return false;
}

bool pcow_bound_is_removed(const pcow_patch *patch, pcow_side side, pcow_bound bound) {
    return is_removed_in(patch, 0, patch->stretch_count, side, bound);
}

typedef struct tracer {
    pcow_patch *patch;
    pcow_side side;
    size_t first; /* no stretch before this, or from `end` on, has removed values */
    size_t end;
    pcow_bytes cleared; /* the bound last found to be no trace, which the next page may repeat */
} tracer;

/* A bound may stay when the page itself holds a value that it stands for. */
static pcow_status check_bound(tracer *self, size_t page, pcow_statistics stated, bool *is_stale,
                               pcow_error *error) {
    pcow_patch *patch = self->patch;
    const pcow_bound bound = *pcow_bound_of(&stated, self->side);
    if (*is_stale || !bound.value.data ||
        (self->cleared.data && pcow_bytes_equal(bound.value, self->cleared)))
        return PCOW_OK;
    if (is_removed_in(patch, self->first, self->end, self->side, bound)) {
        pcow_summary truth;
        PCOW_TRY(pcow_patch_measure_page(patch, page, &truth, error));
        const pcow_bytes value = pcow_bound_of(&truth.statistics, self->side)->value;
        *is_stale = !value.data || !stands_for(patch->leaf->order, self->side, bound.value, value);
    }
    if (!*is_stale)
        self->cleared = bound.value;
    return PCOW_OK;
}

static pcow_status check_stretch(tracer *self, pcow_stretch *stretch, pcow_error *error) {
    const pcow_stored_chunk *stored = &self->patch->stored;
    for (size_t i = stretch->first_page; i < stretch->end_page; i++) {
        PCOW_TRY(check_bound(
            self, i,
            pcow_statistics_read(self->patch->leaf, stored->pages.pages[i].header.statistics),
            &stretch->must_rewrite, error));
        if (stored->bounds.page_count == stored->pages.page_count)
            PCOW_TRY(check_bound(self, i, stored->bounds.pages[i].statistics,
                                 &stretch->must_rewrite, error));
    }
    return PCOW_OK;
}

static pcow_status check_count(pcow_patch *patch, size_t page, int64_t stated, bool *is_wrong,
                               pcow_error *error) {
    const bool may_be_wrong =
        patch->leaf->max_repetition ||
        (stated > 0 && pcow_page_is_indexed(&patch->stored.pages.pages[page]));
    if (*is_wrong || stated < 0 || !may_be_wrong)
        return PCOW_OK;
    PCOW_TRY(pcow_patch_read_page(patch, page, error));
    const pcow_records *records = &patch->workspace->page;
    *is_wrong = (size_t)stated != records->slots - records->values.count;
    return PCOW_OK;
}

/* A page's nulls are stated in its header, and again in the column index. */
static pcow_status check_nulls(pcow_patch *patch, pcow_stretch *stretch, pcow_error *error) {
    const pcow_column_index *index = &patch->stored.bounds;
    for (size_t i = stretch->first_page; i < stretch->end_page; i++) {
        const pcow_page *page = &patch->stored.pages.pages[i];
        const int64_t stated = pcow_statistics_read(patch->leaf, page->header.statistics).nulls;
        PCOW_TRY(check_count(patch, i, stated, &stretch->must_rewrite, error));
        if (index->page_count == patch->stored.pages.page_count &&
            index->pages[i].statistics.nulls != stated)
            PCOW_TRY(check_count(patch, i, index->pages[i].statistics.nulls, &stretch->must_rewrite,
                                 error));
    }
    return PCOW_OK;
}

pcow_status pcow_rewrite_misstated(pcow_patch *patch, pcow_error *error) {
    size_t first = 0, end = patch->stretch_count;
    while (first < end && patch->stretches[first].removed.count == 0)
        first++;
    while (first < end && patch->stretches[end - 1].removed.count == 0)
        end--;
    tracer sides[] = {{.patch = patch, .side = PCOW_LEAST, .first = first, .end = end},
                      {.patch = patch, .side = PCOW_GREATEST, .first = first, .end = end}};
    for (size_t i = 0; i < patch->stretch_count; i++) {
        pcow_stretch *stretch = &patch->stretches[i];
        if (stretch->is_rewritten)
            continue;
        if (patch->edit->file->footer.quirks.misstates_page_nulls)
            PCOW_TRY(check_nulls(patch, stretch, error));
        for (size_t k = 0; k < PCOW_COUNT_OF(sides) && patch->erases; k++)
            PCOW_TRY(check_stretch(&sides[k], stretch, error));
    }
    return pcow_splice_stretches(patch, error);
}
