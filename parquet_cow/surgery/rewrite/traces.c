#include "surgery/rewrite/traces.h"

#include <stdlib.h>

/* Rounding a greatest bound up may change its whole last character. */
enum { LONGEST_CHARACTER = 4 };

/* What a longer value starts with, if a bound was cut from it. */
static pcow_bytes stem_of(pcow_side side, pcow_bytes bound) {
    const size_t rounded =
        side == PCOW_GREATEST ? PCOW_MIN(bound.size, (size_t)LONGEST_CHARACTER) : 0;
    return pcow_bytes_of(bound.data, bound.size - rounded);
}

/* Whether `bound` is what a writer may state when `value` is the least or the greatest. */
static bool stands_for(const pcow_order *order, pcow_side side, pcow_bytes bound,
                       pcow_bytes value) {
    if (order->is_nan && pcow_float_is_zero(bound) && pcow_float_is_zero(value))
        return true;
    if (!order->is_bytewise || value.size <= bound.size)
        return order->compare(bound, value) == 0;
    return pcow_bytes_start_with(value, stem_of(side, bound));
}

static bool is_trace(const pcow_order *order, pcow_side side, pcow_bound bound, pcow_bytes value) {
    return (!bound.is_exact || value.size == bound.value.size || !order->is_bytewise) &&
           stands_for(order, side, bound.value, value);
}

bool pcow_bound_is_removed(const pcow_patch *patch, pcow_side side, pcow_bound bound) {
    for (size_t i = 0; bound.value.data && i < patch->stretch_count; i++) {
        const pcow_values *removed = &patch->stretches[i].removed;
        for (size_t k = 0; k < removed->count; k++)
            if (is_trace(patch->leaf->order, side, bound, pcow_values_get(removed, k)))
                return true;
    }
    return false;
}

typedef struct tracer {
    pcow_patch *patch;
    pcow_side side;
    const pcow_buffer *removed; /* pcow_bytes, in the column's order */
    pcow_bytes cleared; /* the bound that a page last bore out, which later ones may repeat */
} tracer;

static int compare_values(const void *a, const void *b, void *order) {
    return ((const pcow_order *)order)->compare(*(const pcow_bytes *)a, *(const pcow_bytes *)b);
}

/* What the copied pages state on one side, or the stems of that, lies between these. */
typedef struct reach {
    pcow_extremes stems;
    size_t shortest;
} reach;

static void widen_reach(reach *r, const pcow_order *order, pcow_side side, pcow_statistics stated) {
    const pcow_bytes bound = pcow_bound_of(&stated, side)->value;
    if (!bound.data)
        return;
    const pcow_bytes stem = order->is_bytewise ? stem_of(side, bound) : bound;
    if (!r->stems.min.data || order->compare(stem, r->stems.min) < 0)
        r->stems.min = stem;
    if (!r->stems.max.data || order->compare(stem, r->stems.max) > 0)
        r->stems.max = stem;
    r->shortest = PCOW_MIN(r->shortest, stem.size);
}

static reach reach_of(const pcow_patch *patch, pcow_side side) {
    const pcow_stored_chunk *stored = &patch->stored;
    reach r = {.shortest = SIZE_MAX};
    for (size_t k = 0; k < patch->stretch_count; k++) {
        const pcow_stretch *stretch = &patch->stretches[k];
        for (size_t i = stretch->first_page; !stretch->is_rewritten && i < stretch->end_page; i++) {
            widen_reach(
                &r, patch->leaf->order, side,
                pcow_statistics_read(patch->leaf, stored->pages.pages[i].header.statistics));
            if (stored->bounds.page_count == stored->pages.page_count)
                widen_reach(&r, patch->leaf->order, side, stored->bounds.pages[i].statistics);
        }
    }
    return r;
}

static bool is_within(const reach *r, const pcow_order *order, pcow_bytes value) {
    const pcow_bytes start =
        order->is_bytewise ? pcow_bytes_of(value.data, PCOW_MIN(value.size, r->shortest)) : value;
    return r->stems.min.data && ((order->compare(value, r->stems.min) >= 0 &&
                                  order->compare(start, r->stems.max) <= 0) ||
                                 (order->is_nan && pcow_float_is_zero(value)));
}

/* Few values lie where bounds do, and only those are worth sorting. */
static pcow_status sort_removed(pcow_patch *patch, pcow_buffer *sorted, pcow_error *error) {
    PCOW_TRY(pcow_patch_list_removed(patch, error));
    const pcow_order *order = patch->leaf->order;
    const reach least = reach_of(patch, PCOW_LEAST), greatest = reach_of(patch, PCOW_GREATEST);
    for (size_t i = 0; i < patch->removed.entries.count; i++) {
        const pcow_bytes value = pcow_values_get(&patch->removed.entries, i);
        if (is_within(&least, order, value) || is_within(&greatest, order, value))
            pcow_buffer_append(sorted, &value, sizeof value);
    }
    if (sorted->size > 0)
        qsort_r(sorted->data, PCOW_ITEM_COUNT(pcow_bytes, *sorted), sizeof(pcow_bytes),
                compare_values, (void *)patch->leaf->order);
    return pcow_buffer_status(sorted, error);
}

/* pcow_bound_is_removed, for as many bounds as there are pages. */
static bool is_among_removed(const tracer *self, pcow_bound bound) {
    const pcow_order *order = self->patch->leaf->order;
    const pcow_bytes *values = PCOW_ITEMS(const pcow_bytes, *self->removed);
    const size_t count = PCOW_ITEM_COUNT(pcow_bytes, *self->removed);
    const bool may_be_cut = order->is_bytewise && !bound.is_exact;
    const pcow_bytes stem = may_be_cut ? stem_of(self->side, bound.value) : bound.value;
    size_t first = 0;
    for (size_t end = count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (order->compare(values[middle], stem) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    /* The value before may be the other zero. */
    for (size_t i = first - (first > 0);
         i < count && (i <= first || (may_be_cut && pcow_bytes_start_with(values[i], stem))); i++)
        if (is_trace(order, self->side, bound, values[i]))
            return true;
    return false;
}

/* A bound may stay when the page itself holds a value that it stands for. */
static pcow_status check_bound(tracer *self, size_t page, pcow_statistics stated, bool *is_stale,
                               pcow_error *error) {
    pcow_patch *patch = self->patch;
    const pcow_bound bound = *pcow_bound_of(&stated, self->side);
    if (*is_stale || !bound.value.data ||
        (self->cleared.data && pcow_bytes_equal(bound.value, self->cleared)) ||
        !is_among_removed(self, bound))
        return PCOW_OK;
    pcow_summary truth;
    PCOW_TRY(pcow_patch_measure_page(patch, page, &truth, error));
    const pcow_bytes value = pcow_bound_of(&truth.statistics, self->side)->value;
    *is_stale = !value.data || !stands_for(patch->leaf->order, self->side, bound.value, value);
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

static pcow_status check_bounds(pcow_patch *patch, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) removed = {0};
    tracer sides[] = {{.patch = patch, .side = PCOW_LEAST, .removed = &removed},
                      {.patch = patch, .side = PCOW_GREATEST, .removed = &removed}};
    bool is_sorted = false;
    for (size_t i = 0; i < patch->stretch_count; i++) {
        if (patch->stretches[i].is_rewritten)
            continue;
        if (!is_sorted)
            PCOW_TRY(sort_removed(patch, &removed, error));
        is_sorted = true;
        for (size_t k = 0; k < PCOW_COUNT_OF(sides); k++)
            PCOW_TRY(check_stretch(&sides[k], &patch->stretches[i], error));
    }
    return PCOW_OK;
}

pcow_status pcow_rewrite_misstated(pcow_patch *patch, pcow_error *error) {
    const bool misstates_nulls = patch->edit->file->footer.quirks.misstates_page_nulls;
    for (size_t i = 0; misstates_nulls && i < patch->stretch_count; i++)
        if (!patch->stretches[i].is_rewritten)
            PCOW_TRY(check_nulls(patch, &patch->stretches[i], error));
    if (patch->erases && patch->leaf->order)
        PCOW_TRY(check_bounds(patch, error));
    return pcow_splice_stretches(patch, error);
}
