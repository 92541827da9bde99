#include "page/summary.h"

pcow_summary pcow_summary_empty(const pcow_leaf *leaf, pcow_arena *arena) {
    return (pcow_summary){
        .repetition_histogram = PCOW_NEW(arena, int64_t, leaf->max_repetition + 1U),
        .definition_histogram = PCOW_NEW(arena, int64_t, leaf->max_definition + 1U)};
}

/* `at_max` slots are known to be at the highest level, when it is not SIZE_MAX. */
static void count_levels(const pcow_buffer *levels, pcow_span span, uint8_t max, size_t at_max,
                         int64_t *histogram) {
    size_t left = span.slots;
    for (uint8_t level = max; level > 0 && left > 0; level--) {
        const size_t count = level == max && at_max != SIZE_MAX
                                 ? at_max
                                 : pcow_count_level(levels->data + span.slot, span.slots, level);
        histogram[level] = (int64_t)count;
        left -= count;
    }
    histogram[0] = (int64_t)left;
}

static size_t count_unencoded_bytes(const pcow_records *records, pcow_span span,
                                    const pcow_values *dictionary) {
    if (!records->is_indexed)
        return pcow_values_offset(&records->values, span.value + span.values) -
               pcow_values_offset(&records->values, span.value) - span.values * sizeof(uint32_t);
    const uint32_t *indices = pcow_records_indices(records) + span.value;
    size_t total = 0;
    for (size_t i = 0; i < span.values; i++)
        total += pcow_values_get(dictionary, indices[i]).size;
    return total;
}

/* Finds the extremes among long entries where they lie, since copies would cost more. */
static void gather_extremes(const uint32_t *indices, size_t count, const pcow_values *dictionary,
                            const pcow_order *order, pcow_values *out) {
    uint32_t least = indices[0], greatest = least;
    for (size_t i = 1; i < count; i++) {
        const pcow_bytes value = pcow_values_get(dictionary, indices[i]);
        if (indices[i] == least || indices[i] == greatest)
            continue;
        if (order->compare(value, pcow_values_get(dictionary, least)) < 0)
            least = indices[i];
        else if (order->compare(value, pcow_values_get(dictionary, greatest)) > 0)
            greatest = indices[i];
    }
    pcow_values_gather(out, dictionary, (const uint32_t[]){least, greatest}, 2);
}

/* Gathers entries that some indices use, the extremes among them: each once, where that saves work.
 */
static pcow_status gather_used(const uint32_t *indices, size_t count, const pcow_values *dictionary,
                               const pcow_order *order, pcow_workspace *workspace,
                               pcow_error *error) {
    enum { LONG_ENTRY = 256 };
    pcow_values *used = &workspace->gathered;
    pcow_values_reset(used, dictionary->width);
    if (pcow_values_bytes(dictionary).size > LONG_ENTRY * dictionary->count) {
        gather_extremes(indices, count, dictionary, order, used);
        return pcow_values_status(used, error);
    }
    if (dictionary->count > (dictionary->width ? count / 8 : count)) {
        pcow_values_gather(used, dictionary, indices, count);
        return pcow_values_status(used, error);
    }
    pcow_buffer_clear(&workspace->scratch);
    pcow_buffer_fill(&workspace->scratch, 0, dictionary->count);
    PCOW_TRY(pcow_buffer_status(&workspace->scratch, error));
    uint8_t *is_used = workspace->scratch.data;
    for (size_t i = 0; i < count; i++)
        is_used[indices[i]] = 1;
    for (size_t entry = 0; entry < dictionary->count; entry++)
        if (is_used[entry])
            pcow_values_append(used, pcow_values_get(dictionary, entry));
    return pcow_values_status(used, error);
}

static pcow_status find_bounds(const pcow_records *records, pcow_span span,
                               const pcow_values *dictionary, pcow_workspace *workspace,
                               pcow_arena *arena, pcow_statistics *statistics, pcow_error *error) {
    const pcow_order *order = records->leaf->order;
    const pcow_values *values = &records->values;
    if (records->is_indexed) {
        PCOW_TRY(gather_used(pcow_records_indices(records) + span.value, span.values, dictionary,
                             order, workspace, error));
        values = &workspace->gathered;
        span = (pcow_span){.values = values->count};
    }
    const pcow_extremes found = order->extremes(order, values, span.value, span.values);
    if (found.min.data) {
        statistics->min = (pcow_bound){pcow_arena_copy(arena, found.min), true};
        statistics->max = found.max.data == found.min.data
                              ? statistics->min
                              : (pcow_bound){pcow_arena_copy(arena, found.max), true};
    }
    return pcow_arena_status(arena, error);
}

static int64_t count_nans(const pcow_records *records, pcow_span span,
                          const pcow_values *dictionary) {
    bool (*const is_nan)(pcow_bytes) = records->leaf->order->is_nan;
    int64_t nans = 0;
    for (size_t i = span.value; i < span.value + span.values; i++)
        nans += is_nan(pcow_records_value(records, dictionary, i));
    return nans;
}

pcow_status pcow_summarize(const pcow_records *records, pcow_span span,
                           const pcow_values *dictionary, pcow_summary_needs needs,
                           pcow_workspace *workspace, pcow_arena *arena, pcow_summary *summary,
                           pcow_error *error) {
    const pcow_leaf *leaf = records->leaf;
    *summary = pcow_summary_empty(leaf, arena);
    PCOW_TRY(pcow_arena_status(arena, error));
    count_levels(&records->repetition, span, leaf->max_repetition, SIZE_MAX,
                 summary->repetition_histogram);
    count_levels(&records->definition, span, leaf->max_definition, span.values,
                 summary->definition_histogram);
    summary->statistics.nulls = (int64_t)(span.slots - span.values);
    if (!needs.nans)
        summary->statistics.nans = -1;
    else if (leaf->order && leaf->order->is_nan)
        summary->statistics.nans = count_nans(records, span, dictionary);
    if (!needs.unencoded_bytes)
        summary->unencoded_bytes = -1;
    else if (leaf->type.width == 0 && span.values > 0)
        summary->unencoded_bytes = (int64_t)count_unencoded_bytes(records, span, dictionary);
    if (!needs.bounds || !leaf->order || span.values == 0)
        return PCOW_OK;
    return find_bounds(records, span, dictionary, workspace, arena, &summary->statistics, error);
}

static int64_t add_count(int64_t total, int64_t part, int sign) {
    int64_t sum;
    if (total < 0 || part < 0 || __builtin_add_overflow(total, sign * part, &sum) || sum < 0)
        return -1;
    return sum;
}

static int64_t *add_histogram(int64_t *total, const int64_t *part, uint8_t max, int sign) {
    if (!total || !part)
        return NULL;
    for (size_t level = 0; level <= max; level++) {
        total[level] = add_count(total[level], part[level], sign);
        if (total[level] < 0)
            return NULL;
    }
    return total;
}

void pcow_summary_count(pcow_summary *total, const pcow_leaf *leaf, const pcow_summary *part,
                        int sign) {
    total->statistics.nulls = add_count(total->statistics.nulls, part->statistics.nulls, sign);
    total->statistics.nans = add_count(total->statistics.nans, part->statistics.nans, sign);
    total->unencoded_bytes = add_count(total->unencoded_bytes, part->unencoded_bytes, sign);
    total->repetition_histogram = add_histogram(
        total->repetition_histogram, part->repetition_histogram, leaf->max_repetition, sign);
    total->definition_histogram = add_histogram(
        total->definition_histogram, part->definition_histogram, leaf->max_definition, sign);
}
