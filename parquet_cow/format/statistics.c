#include "format/statistics.h"

#include "format/fields.h"

static bool is_nan(const pcow_leaf *leaf, pcow_bytes value) {
    return leaf->order->is_nan && leaf->order->is_nan(value);
}

bool pcow_float_is_zero(pcow_bytes value) {
    for (size_t i = 0; i + 1 < value.size; i++)
        if (value.data[i])
            return false;
    return (value.data[value.size - 1] & 0x7F) == 0;
}

/* A zero of `size` bytes, with its sign. */
static pcow_bytes signed_zero(size_t size, bool is_negative) {
    static const uint8_t zeros[2][8] = {{0}, {[7] = 0x80}};
    return pcow_bytes_of(zeros[is_negative] + sizeof zeros[0] - size, size);
}

/* Unless the order is total, a bound of zero stands for both zeros. */
static void widen_zeros(pcow_statistics *statistics, const pcow_leaf *leaf) {
    if (!leaf->order->is_nan || leaf->order->is_total)
        return;
    if (pcow_float_is_zero(statistics->min.value))
        statistics->min.value = signed_zero(leaf->type.width, true);
    if (pcow_float_is_zero(statistics->max.value))
        statistics->max.value = signed_zero(leaf->type.width, false);
}

static bool is_usable(const pcow_leaf *leaf, pcow_bytes bound) {
    const bool any_size = leaf->order->is_bytewise || leaf->type.width == 0;
    return bound.data && (any_size || bound.size == leaf->type.width) && !is_nan(leaf, bound);
}

void pcow_statistics_adopt(pcow_statistics *statistics, const pcow_leaf *leaf, pcow_bound min,
                           pcow_bound max) {
    if (!leaf->order || !is_usable(leaf, min.value) || !is_usable(leaf, max.value))
        return;
    pcow_statistics adopted = {min, max, statistics->nulls, statistics->nans};
    widen_zeros(&adopted, leaf);
    if (leaf->order->compare(adopted.min.value, adopted.max.value) <= 0)
        *statistics = adopted;
}

static pcow_bound read_bound(const pcow_leaf *leaf, const pcow_thrift *thrift, int id,
                             int exactness_id) {
    const bool may_be_cut = leaf->type.physical >= PCOW_BYTE_ARRAY && leaf->order->is_bytewise;
    return (pcow_bound){pcow_thrift_binary(thrift, id),
                        pcow_thrift_bool(thrift, exactness_id, !may_be_cut)};
}

pcow_statistics pcow_statistics_read(const pcow_leaf *leaf, const pcow_thrift *thrift) {
    pcow_statistics statistics = {
        .nulls = PCOW_MAX(pcow_thrift_int(thrift, STATS_NULL_COUNT, -1), -1),
        .nans = PCOW_MAX(pcow_thrift_int(thrift, STATS_NAN_COUNT, -1), -1)};
    if (!leaf->order)
        return statistics;
    const bool is_legacy = leaf->order->is_signed && !pcow_thrift_binary(thrift, STATS_MIN).data;
    pcow_statistics_adopt(
        &statistics, leaf,
        read_bound(leaf, thrift, is_legacy ? STATS_LEGACY_MIN : STATS_MIN, STATS_MIN_IS_EXACT),
        read_bound(leaf, thrift, is_legacy ? STATS_LEGACY_MAX : STATS_MAX, STATS_MAX_IS_EXACT));
    return statistics;
}

/* `direction` is -1 for a minimum and 1 for a maximum. */
static void widen_bound(pcow_bound *bound, const pcow_leaf *leaf, pcow_bound other, int direction) {
    const int order =
        bound->value.data ? leaf->order->compare(other.value, bound->value) : direction;
    if (order == 0)
        bound->is_exact |= other.is_exact;
    else if ((order > 0) == (direction > 0))
        *bound = other;
}

void pcow_statistics_widen(pcow_statistics *statistics, const pcow_leaf *leaf,
                           const pcow_statistics *more) {
    if (!pcow_has_bounds(more))
        return;
    widen_bound(&statistics->min, leaf, more->min, -1);
    widen_bound(&statistics->max, leaf, more->max, 1);
}

static bool continues_character(uint8_t byte) {
    return (byte & 0xC0) == 0x80;
}

static pcow_bound cut_min(pcow_bound min, bool is_text, size_t limit) {
    if (min.value.size <= limit)
        return min;
    while (is_text && limit > 0 && continues_character(min.value.data[limit]))
        limit--;
    return (pcow_bound){pcow_bytes_of(min.value.data, limit), false};
}

/* Whether the prefix that ends with byte `last` can be raised by adding one to that byte. Text
 * stays valid when the byte ends a character, and is not the last of its range. */
static bool can_raise(pcow_bytes value, size_t last, bool is_text) {
    const uint8_t byte = value.data[last];
    if (!is_text)
        return byte < 0xFF;
    return !continues_character(value.data[last + 1]) && byte < 0xBF && byte != 0x7F;
}

static pcow_bound cut_max(pcow_bound max, bool is_text, size_t limit, pcow_arena *arena) {
    if (max.value.size <= limit)
        return max;
    while (limit > 0 && !can_raise(max.value, limit - 1, is_text))
        limit--;
    char *raised = limit ? pcow_arena_text(arena, pcow_bytes_of(max.value.data, limit)) : NULL;
    if (!raised)
        return max;
    ((uint8_t *)raised)[limit - 1]++;
    return (pcow_bound){pcow_bytes_of(raised, limit), false};
}

pcow_statistics pcow_statistics_for_storage(pcow_statistics statistics, const pcow_leaf *leaf,
                                            size_t limit, pcow_arena *arena) {
    if (!pcow_has_bounds(&statistics))
        return statistics;
    widen_zeros(&statistics, leaf);
    /* A cut JSON or BSON document would not be a value of its type. */
    const pcow_logical logical = leaf->type.logical;
    if (leaf->type.width == 0 && leaf->order->is_bytewise && logical != PCOW_LOGICAL_JSON &&
        logical != PCOW_LOGICAL_BSON) {
        const bool is_text = pcow_type_is_text(&leaf->type);
        statistics.min = cut_min(statistics.min, is_text, limit);
        statistics.max = cut_max(statistics.max, is_text, limit, arena);
    }
    return statistics;
}

void pcow_statistics_form_add(pcow_statistics_form *form, const pcow_thrift *thrift) {
    form->bounds |= pcow_thrift_binary(thrift, STATS_MIN).data != NULL;
    form->legacy_bounds |= pcow_thrift_binary(thrift, STATS_LEGACY_MIN).data != NULL;
    form->exactness |= pcow_thrift_field(thrift, STATS_MIN_IS_EXACT, PCOW_THRIFT_BOOL) != NULL;
    form->nulls |= pcow_thrift_int(thrift, STATS_NULL_COUNT, -1) >= 0;
    form->nans |= pcow_thrift_int(thrift, STATS_NAN_COUNT, -1) >= 0;
}

void pcow_statistics_write(const pcow_statistics *statistics, const pcow_leaf *leaf,
                           pcow_statistics_form form, pcow_arena *arena, pcow_thrift *thrift) {
    if (form.nulls && statistics->nulls >= 0)
        pcow_thrift_set_i64(arena, thrift, STATS_NULL_COUNT, statistics->nulls);
    if (form.nans && statistics->nans >= 0)
        pcow_thrift_set_i64(arena, thrift, STATS_NAN_COUNT, statistics->nans);
    if (!pcow_has_bounds(statistics) || !(form.bounds || form.legacy_bounds))
        return;
    const pcow_bound min = statistics->min, max = statistics->max;
    const bool is_exact = min.is_exact && max.is_exact;
    /* The legacy pair cannot say that it is loose, and is trusted only in a signed order. */
    const bool legacy = form.legacy_bounds && leaf->order->is_signed && is_exact;
    if (legacy) {
        pcow_thrift_set_binary(arena, thrift, STATS_LEGACY_MAX, max.value);
        pcow_thrift_set_binary(arena, thrift, STATS_LEGACY_MIN, min.value);
    }
    if (legacy && !form.bounds)
        return;
    pcow_thrift_set_binary(arena, thrift, STATS_MAX, max.value);
    pcow_thrift_set_binary(arena, thrift, STATS_MIN, min.value);
    if (form.exactness || !is_exact) {
        pcow_thrift_set_bool(arena, thrift, STATS_MAX_IS_EXACT, max.is_exact);
        pcow_thrift_set_bool(arena, thrift, STATS_MIN_IS_EXACT, min.is_exact);
    }
}
