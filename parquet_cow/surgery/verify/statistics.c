/* Checks what page headers, the column index and the footer state about values.
 *
 * A bound may be loose unless it is marked exact. Where there are NaNs, old writers give bounds
 * that mean nothing; readers ignore those, and so does this. */
#include "arrow/text.h"
#include "format/fields.h"
#include "surgery/verify/checks.h"

#include <stdio.h>

int pcow_verify_compare(const pcow_leaf *leaf, pcow_bytes a, pcow_bytes b) {
    const pcow_order *order = leaf->order;
    if (order->is_nan && !order->is_total && pcow_float_is_zero(a) && pcow_float_is_zero(b))
        return 0;
    return order->compare(a, b);
}

typedef struct claim {
    const char *where;
    const pcow_leaf *leaf;
    const pcow_tally *tally;
    pcow_faults *faults;
} claim;

static void verify_bound(const claim *self, const char *name, pcow_bound bound, bool is_max) {
    const pcow_tally *tally = self->tally;
    const pcow_bytes real = is_max ? tally->extremes.max : tally->extremes.min;
    if (pcow_type_is_text(&self->leaf->type) && !tally->has_bad_text && !pcow_is_utf8(bound.value))
        pcow_faults_add(self->faults, "%s gives a %s that is not valid UTF-8", self->where, name);
    if (!real.data && tally->nans > 0)
        return;
    const int order = real.data ? pcow_verify_compare(self->leaf, bound.value, real) : 0;
    if (is_max ? order < 0 : order > 0)
        pcow_faults_add(self->faults, "%s gives a %s that is %s a value", self->where, name,
                        is_max ? "below" : "above");
    else if (bound.is_exact && (order != 0 || !real.data))
        pcow_faults_add(self->faults, "%s marks its %s exact, but no row holds it", self->where,
                        name);
}

/* `has_pair` tells that the file gives bounds, which `stated` lacks if they make no sense. */
static void verify_bounds(const claim *self, const pcow_statistics *stated, bool has_pair,
                          const char *min_name, const char *max_name) {
    if (pcow_has_bounds(stated)) {
        verify_bound(self, min_name, stated->min, false);
        verify_bound(self, max_name, stated->max, true);
    } else if (has_pair && self->tally->extremes.min.data && self->tally->nans == 0) {
        pcow_faults_add(self->faults,
                        "%s gives a %s above its %s, or one that is not of the column's type",
                        self->where, min_name, max_name);
    }
}

/* The nulls inside the innermost list, which leaves out the slots of empty and null lists. */
static int64_t null_elements(const pcow_leaf *leaf, const pcow_tally *tally) {
    const pcow_node *list = leaf->node;
    while (list->repetition != PCOW_REPEATED)
        list = list->parent;
    int64_t nulls = 0;
    for (size_t level = list->definition_level; level < leaf->max_definition; level++)
        nulls += tally->definitions[level];
    return nulls;
}

static void verify_counts(const claim *self, const pcow_statistics *stated) {
    const pcow_tally *tally = self->tally;
    /* A chunk whose pages count in both ways lies between the two, which misleads no reader. */
    const int64_t most = tally->slots - tally->values;
    const int64_t least = tally->may_count_elements ? null_elements(self->leaf, tally) : most;
    if (stated->nulls < least || stated->nulls > most)
        pcow_faults_compare(self->faults, self->where, "null_count", stated->nulls, most);
    if (self->leaf->order && self->leaf->order->is_nan)
        pcow_faults_compare(self->faults, self->where, "nan_count", stated->nans, tally->nans);
}

static void verify_pair(const claim *self, pcow_bound min, pcow_bound max, const char *min_name,
                        const char *max_name) {
    pcow_statistics stated = {0};
    pcow_statistics_adopt(&stated, self->leaf, min, max);
    verify_bounds(self, &stated, min.value.data && max.value.data, min_name, max_name);
}

static pcow_bound read_bound(const pcow_thrift *statistics, int id, int exactness_id) {
    return (pcow_bound){pcow_thrift_binary(statistics, id),
                        pcow_thrift_bool(statistics, exactness_id, false)};
}

void pcow_verify_statistics(const pcow_thrift *statistics, const char *where, const pcow_leaf *leaf,
                            const pcow_tally *tally, pcow_faults *faults) {
    const claim self = {where, leaf, tally, faults};
    const pcow_statistics counts = pcow_statistics_read(leaf, statistics);
    verify_counts(&self, &counts);
    verify_pair(&self, read_bound(statistics, STATS_MIN, STATS_MIN_IS_EXACT),
                read_bound(statistics, STATS_MAX, STATS_MAX_IS_EXACT), "minimum", "maximum");
    /* Older readers take the legacy pair even where both stand. */
    if (leaf->order && leaf->order->is_signed)
        verify_pair(&self, (pcow_bound){pcow_thrift_binary(statistics, STATS_LEGACY_MIN), false},
                    (pcow_bound){pcow_thrift_binary(statistics, STATS_LEGACY_MAX), false},
                    "legacy minimum", "legacy maximum");
}

static void verify_histogram(const char *where, const char *kind, const int64_t *stated,
                             const int64_t *real, uint8_t max, pcow_faults *faults) {
    for (size_t level = 0; stated && level <= max; level++) {
        if (stated[level] != real[level]) {
            char what[64];
            (void)snprintf(what, sizeof what, "the count of %s level %zu", kind, level);
            pcow_faults_compare(faults, where, what, stated[level], real[level]);
        }
    }
}

static void verify_listed_histogram(const pcow_thrift *list, const char *kind, const int64_t *real,
                                    uint8_t max, pcow_faults *faults) {
    /* Some writers give an empty list for one that they leave out. */
    if (!list || list->count == 0)
        return;
    if (list->count != max + 1U) {
        pcow_faults_add(faults, "the footer counts %u %s levels, but the column has %u",
                        list->count, kind, max + 1U);
        return;
    }
    int64_t stated[UINT8_MAX + 1];
    for (size_t level = 0; level <= max; level++)
        stated[level] = list->items[level].integer;
    verify_histogram("the footer", kind, stated, real, max, faults);
}

void pcow_verify_size_statistics(const pcow_thrift *sizes, const pcow_leaf *leaf,
                                 const pcow_tally *tally, pcow_faults *faults) {
    if (leaf->type.physical == PCOW_BYTE_ARRAY)
        pcow_faults_compare(faults, "the footer", "unencoded_byte_array_data_bytes",
                            pcow_thrift_int(sizes, SIZES_UNENCODED_BYTES, -1), tally->value_bytes);
    verify_listed_histogram(pcow_thrift_list(sizes, SIZES_REPETITION_HISTOGRAM, PCOW_THRIFT_I64),
                            "repetition", tally->repetitions, leaf->max_repetition, faults);
    verify_listed_histogram(pcow_thrift_list(sizes, SIZES_DEFINITION_HISTOGRAM, PCOW_THRIFT_I64),
                            "definition", tally->definitions, leaf->max_definition, faults);
}

void pcow_verify_page_entry(const pcow_page_entry *entry, const pcow_leaf *leaf,
                            const pcow_tally *tally, pcow_faults *faults) {
    const claim self = {"the column index", leaf, tally, faults};
    if (entry->is_null_page && tally->values > 0)
        pcow_faults_add(faults, "the column index marks the page all null, but it holds values");
    pcow_statistics stated = entry->statistics;
    stated.min.is_exact = stated.max.is_exact = false;
    verify_counts(&self, &stated);
    verify_bounds(&self, &stated, !entry->is_null_page, "minimum", "maximum");
    verify_histogram(self.where, "repetition", entry->repetition_histogram, tally->repetitions,
                     leaf->max_repetition, faults);
    verify_histogram(self.where, "definition", entry->definition_histogram, tally->definitions,
                     leaf->max_definition, faults);
}

void pcow_verify_boundary_order(const pcow_column_index *index, const pcow_leaf *leaf,
                                pcow_faults *faults) {
    const bool ascends = index->boundary_order == PCOW_ASCENDING;
    if (!ascends && index->boundary_order != PCOW_DESCENDING)
        return;
    const pcow_statistics *before = NULL;
    for (size_t page = 0; page < index->page_count; page++) {
        const pcow_statistics *bounds = &index->pages[page].statistics;
        if (index->pages[page].is_null_page || !pcow_has_bounds(bounds))
            continue;
        const pcow_statistics *low = ascends ? before : bounds;
        const pcow_statistics *high = ascends ? bounds : before;
        if (before && (pcow_verify_compare(leaf, low->min.value, high->min.value) > 0 ||
                       pcow_verify_compare(leaf, low->max.value, high->max.value) > 0)) {
            pcow_faults_add(faults,
                            "the column index gives boundary_order as %s, but page %zu breaks it",
                            ascends ? "ASCENDING" : "DESCENDING", page);
            return;
        }
        before = bounds;
    }
}

void pcow_verify_extent(const pcow_thrift *statistics, const pcow_geometry_extent *real,
                        pcow_faults *faults) {
    pcow_geometry_extent stated = {0};
    pcow_geometry_extent_read(statistics, &stated);
    for (size_t axis = 0; axis < PCOW_AXIS_COUNT; axis++) {
        const pcow_axis *outer = &stated.axes[axis];
        const pcow_axis *inner = &real->axes[axis];
        /* The extremes of the values cannot tell whether they keep to a range that wraps. */
        if (outer->state == PCOW_AXIS_BOUNDED && inner->state == PCOW_AXIS_BOUNDED &&
            outer->min <= outer->max && (inner->min < outer->min || inner->max > outer->max))
            pcow_faults_add(faults,
                            "the bounding box spans %c from %g to %g, but the values span "
                            "%g to %g",
                            "xyzm"[axis], outer -> min, outer -> max, inner -> min, inner -> max);
    }
    uint32_t unlisted = 0;
    for (size_t dimensions = 0; dimensions < PCOW_WKB_DIMENSIONS; dimensions++)
        unlisted |= real->shapes[dimensions] & ~stated.shapes[dimensions];
    if (unlisted && !stated.shapes_unknown)
        pcow_faults_add(faults, "geospatial_types leaves out a type that the chunk holds");
}
