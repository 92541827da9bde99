/* Brings a chunk's statistics and column index up to date, and decodes a copied page for that only
 * when what the source states about it does not do. */
#include "format/fields.h"
#include "surgery/rewrite/traces.h"

/* Two runs of levels, and an encoding's header for no values. */
enum { LARGEST_NULL_PAGE = 32 };

/* Above 0 when `a` lies further out than `b`. */
static int beyond(const pcow_patch *patch, pcow_side side, pcow_bytes a, pcow_bytes b) {
    const int order = patch->leaf->order->compare(a, b);
    return side * ((order > 0) - (order < 0));
}

static bool is_all_null(const pcow_new_page *page) {
    return page->summary.statistics.nulls == (int64_t)page->page.header.num_values;
}

static pcow_status measure(pcow_patch *patch, pcow_new_page *page, pcow_error *error) {
    page->is_measured = true;
    return pcow_patch_measure_page(patch, page->stored_page, &page->summary, error);
}

/* False when the column index says nothing to rely on of the page, or what cannot be so. */
static bool take_index_entry(const pcow_patch *patch, pcow_new_page *page) {
    if (patch->stored.bounds.page_count != patch->stored.pages.page_count ||
        !pcow_footer_vouches_for_bounds(patch->stored.pages.footer, patch->leaf))
        return false;
    const pcow_page_entry *entry = &patch->stored.bounds.pages[page->stored_page];
    const pcow_column_index_form form = patch->style.column_index;
    const int64_t slots = (int64_t)page->page.header.num_values, nulls = entry->statistics.nulls;
    page->summary.statistics = entry->statistics;
    page->summary.repetition_histogram = (int64_t *)entry->repetition_histogram;
    page->summary.definition_histogram = (int64_t *)entry->definition_histogram;
    if ((form.nulls && (nulls < 0 || nulls > slots || entry->is_null_page != (nulls == slots))) ||
        (form.nans && entry->statistics.nans < 0))
        return false;
    if (entry->is_null_page)
        page->summary.statistics.nulls = slots;
    return entry->is_null_page ? patch->leaf->max_definition > 0
                               : pcow_has_bounds(&entry->statistics);
}

static pcow_status describe_copied(pcow_patch *patch, pcow_new_page *page, pcow_error *error) {
    const pcow_offset_index *offsets = &patch->stored.offsets;
    page->summary = (pcow_summary){
        .statistics = pcow_statistics_read(patch->leaf, page->page.header.statistics),
        .unencoded_bytes = offsets->page_count == patch->stored.pages.page_count
                               ? offsets->pages[page->stored_page].unencoded_bytes
                               : -1};
    const bool lacks_entry =
        patch->style.has_column_index && patch->leaf->order && !take_index_entry(patch, page);
    const bool lacks_size = patch->style.has_unencoded_bytes && page->summary.unencoded_bytes < 0;
    /* Some writers call a page null when they have no bounds for it. */
    const bool is_doubtful =
        is_all_null(page) && page->page.header.uncompressed_size > LARGEST_NULL_PAGE;
    return lacks_entry || lacks_size || is_doubtful ? measure(patch, page, error) : PCOW_OK;
}

static pcow_summary stored_summary(pcow_patch *patch) {
    const pcow_leaf *leaf = patch->leaf;
    const pcow_thrift *meta = patch->stored.pages.meta->meta;
    const pcow_thrift *sizes = pcow_thrift_struct(meta, META_SIZE_STATISTICS);
    return (pcow_summary){
        pcow_chunk_statistics(patch->stored.pages.footer, patch->stored.pages.meta, leaf),
        pcow_thrift_int(sizes, SIZES_UNENCODED_BYTES, -1),
        pcow_thrift_integers(sizes, SIZES_REPETITION_HISTOGRAM, leaf->max_repetition + 1U,
                             &patch->arena),
        pcow_thrift_integers(sizes, SIZES_DEFINITION_HISTOGRAM, leaf->max_definition + 1U,
                             &patch->arena)};
}

static void take_if_beyond(const pcow_patch *patch, pcow_side side, pcow_bound *best,
                           pcow_bound other) {
    const int order = !other.value.data  ? -1
                      : best->value.data ? beyond(patch, side, other.value, best->value)
                                         : 1;
    if (order > 0 || (order == 0 && other.is_exact))
        *best = other;
}

/* Of the pages that were not decoded, the one whose stated bound most exceeds `best`. */
static pcow_new_page *most_promising(const pcow_patch *patch, pcow_side side, pcow_bytes best) {
    pcow_new_page *found = NULL;
    for (size_t i = 0; i < patch->page_count; i++) {
        const pcow_bytes claim = pcow_bound_of(&patch->pages[i].summary.statistics, side)->value;
        if (claim.data && !patch->pages[i].is_measured &&
            (!best.data || beyond(patch, side, claim, best) > 0)) {
            best = claim;
            found = &patch->pages[i];
        }
    }
    return found;
}

static void take_page(pcow_patch *patch, pcow_side side, pcow_bound *best,
                      const pcow_new_page *page) {
    pcow_statistics with_both_zeros =
        pcow_statistics_for_storage(page->summary.statistics, patch->leaf, SIZE_MAX, &patch->arena);
    take_if_beyond(patch, side, best, *pcow_bound_of(&with_both_zeros, side));
}

/* Finds a bound anew. What a page states may be loose, and only tells where to look. No copied
 * page goes beyond `limit`, so the search ends on reaching it. */
static pcow_status search_bound(pcow_patch *patch, pcow_side side, pcow_bytes limit,
                                pcow_bound *best, pcow_error *error) {
    for (size_t i = 0; i < patch->page_count; i++) {
        pcow_new_page *page = &patch->pages[i];
        if (best->value.data && beyond(patch, side, best->value, limit) >= 0)
            return PCOW_OK;
        if (!pcow_has_bounds(&page->summary.statistics) && !page->is_measured && !is_all_null(page))
            PCOW_TRY(measure(patch, page, error));
        if (page->is_measured)
            take_page(patch, side, best, page);
    }
    for (pcow_new_page *page; (page = most_promising(patch, side, best->value)) != NULL;) {
        PCOW_TRY(measure(patch, page, error));
        take_page(patch, side, best, page);
    }
    return PCOW_OK;
}

/* Widens the bounds of the rewritten pages by those of the copied ones. */
static pcow_status add_copied_bounds(pcow_patch *patch, pcow_statistics stored,
                                     pcow_statistics *bounds, pcow_error *error) {
    if (!pcow_has_bounds(&stored)) {
        if (stored.nulls != patch->stored.pages.meta->num_values)
            bounds->min = bounds->max = (pcow_bound){0};
        return PCOW_OK;
    }
    static const pcow_side sides[] = {PCOW_LEAST, PCOW_GREATEST};
    for (size_t i = 0; i < PCOW_COUNT_OF(sides); i++) {
        const pcow_bound old = *pcow_bound_of(&stored, sides[i]);
        pcow_bound *best = pcow_bound_of(bounds, sides[i]);
        if (pcow_bound_is_removed(patch, sides[i], old))
            PCOW_TRY(search_bound(patch, sides[i], old.value, best, error));
        else
            take_if_beyond(patch, sides[i], best, old);
    }
    if (!bounds->min.value.data || !bounds->max.value.data)
        bounds->min = bounds->max = (pcow_bound){0};
    return PCOW_OK;
}

/* Writers miscount the nulls of nested columns, and a count that is too low could reach 0 as rows
 * go, and then hide the rest. So the levels' histogram and the pages come before the footer. */
static int64_t best_null_count(const pcow_patch *patch) {
    const pcow_summary *total = &patch->summary;
    int64_t slots = 0, nulls = 0;
    for (size_t i = 0; i < patch->page_count; i++) {
        const int64_t in_page = patch->pages[i].summary.statistics.nulls;
        const int64_t page_slots = (int64_t)patch->pages[i].page.header.num_values;
        slots += page_slots;
        nulls = nulls < 0 || in_page < 0 || in_page > page_slots ? -1 : nulls + in_page;
    }
    if (total->definition_histogram &&
        total->definition_histogram[patch->leaf->max_definition] <= slots)
        return slots - total->definition_histogram[patch->leaf->max_definition];
    const bool is_miscounted =
        patch->leaf->max_repetition && patch->edit->file->footer.quirks.counts_null_elements;
    return nulls >= 0 || is_miscounted ? nulls : total->statistics.nulls;
}

static pcow_status summarize_chunk(pcow_patch *patch, bool copies, bool has_nan,
                                   pcow_error *error) {
    const pcow_leaf *leaf = patch->leaf;
    pcow_summary *total = &patch->summary;
    *total = copies ? stored_summary(patch) : pcow_summary_empty(leaf, &patch->arena);
    const pcow_statistics stored = total->statistics;
    pcow_statistics bounds = {0};
    for (size_t i = 0; i < patch->page_count; i++) {
        if (patch->pages[i].bytes) {
            pcow_summary_count(total, leaf, &patch->pages[i].summary, 1);
            pcow_statistics_widen(&bounds, leaf, &patch->pages[i].summary.statistics);
        }
    }
    for (size_t i = 0; copies && i < patch->stretch_count; i++)
        if (patch->stretches[i].is_rewritten)
            pcow_summary_count(total, leaf, &patch->stretches[i].before, -1);
    total->statistics.nulls = best_null_count(patch);
    if (has_nan || !patch->style.has_statistics)
        bounds = (pcow_statistics){0};
    else if (copies)
        PCOW_TRY(add_copied_bounds(patch, stored, &bounds, error));
    total->statistics.min = bounds.min;
    total->statistics.max = bounds.max;
    return PCOW_OK;
}

/* A page that has values and no bounds, as one of NaNs does, rules a column index out. */
static pcow_status write_column_index(pcow_patch *patch, pcow_error *error) {
    const pcow_column_index index = {
        .pages = PCOW_NEW(&patch->arena, pcow_page_entry, patch->page_count),
        .page_count = patch->page_count,
        .form = patch->style.column_index};
    for (size_t i = 0; index.pages && i < patch->page_count; i++) {
        const pcow_new_page *page = &patch->pages[i];
        const pcow_summary *summary = &page->summary;
        if (!is_all_null(page) && !pcow_has_bounds(&summary->statistics))
            return PCOW_OK;
        const size_t limit = page->bytes ? PCOW_INDEX_BOUND_SIZE : PCOW_STATISTICS_BOUND_SIZE;
        index.pages[i] = (pcow_page_entry){
            is_all_null(page),
            pcow_statistics_for_storage(summary->statistics, patch->leaf, limit, &patch->arena),
            summary->repetition_histogram, summary->definition_histogram};
    }
    PCOW_TRY(pcow_arena_status(&patch->arena, error));
    return pcow_column_index_write(&index, patch->leaf, &patch->column_index, error);
}

static pcow_status find_extent(pcow_patch *patch, bool copies, pcow_error *error) {
    bool may_shrink = false;
    for (size_t i = 0; i < patch->stretch_count; i++) {
        pcow_geometry_extent_merge(&patch->extent, &patch->stretches[i].extent);
        may_shrink |= patch->stretches[i].removed.count > 0;
    }
    if (copies && !may_shrink) {
        pcow_geometry_extent stored;
        pcow_geometry_extent_read(
            pcow_thrift_struct(patch->stored.pages.meta->meta, META_GEOSPATIAL_STATISTICS),
            &stored);
        pcow_geometry_extent_merge(&patch->extent, &stored);
        return PCOW_OK;
    }
    const pcow_records *records = &patch->workspace->page;
    for (size_t i = 0; i < patch->page_count; i++) {
        if (patch->pages[i].bytes)
            continue;
        PCOW_TRY(pcow_patch_read_page(patch, patch->pages[i].stored_page, error));
        for (size_t k = 0; k < records->values.count; k++)
            pcow_geometry_extent_add(
                &patch->extent, &patch->leaf->type,
                pcow_records_value(records, &patch->stored.pages.dictionary, k));
    }
    return PCOW_OK;
}

pcow_status pcow_settle_statistics(pcow_patch *patch, pcow_error *error) {
    const pcow_style *style = &patch->style;
    bool copies = false, has_nan = false;
    for (size_t i = 0; i < patch->page_count; i++) {
        pcow_new_page *page = &patch->pages[i];
        if (!page->bytes)
            PCOW_TRY(describe_copied(patch, page, error));
        copies |= !page->bytes;
        has_nan |= style->nan_voids_bounds && page->summary.statistics.nans > 0;
    }
    if (style->has_column_index && patch->leaf->order && !has_nan)
        PCOW_TRY(write_column_index(patch, error));
    PCOW_TRY(summarize_chunk(patch, copies, has_nan, error));
    if (style->has_geometry_statistics)
        PCOW_TRY(find_extent(patch, copies, error));
    return pcow_arena_status(&patch->arena, error);
}
