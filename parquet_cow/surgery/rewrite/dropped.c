/* Drops a page that loses all its rows without decoding it, where it states all that the later
 * steps need.
 *
 * Its stated bounds stand in for its values. No other can be a bound of the chunk, or one that a
 * careless writer has repeated in another page. Any entry of the dictionary may have been one. */
#include "surgery/rewrite/patch.h"

static pcow_statistics stated_of(const pcow_patch *patch, size_t page) {
    const pcow_stored_chunk *stored = &patch->stored;
    if (stored->bounds.page_count == stored->pages.page_count)
        return stored->bounds.pages[page].statistics;
    return pcow_statistics_read(patch->leaf, stored->pages.pages[page].header.statistics);
}

/* False if a count that the chunk states is not known of the page. */
static bool count_stated(const pcow_patch *patch, pcow_stretch *stretch, pcow_statistics stated) {
    const pcow_leaf *leaf = patch->leaf;
    const pcow_stored_chunk *stored = &patch->stored;
    const int64_t slots = (int64_t)stored->pages.pages[stretch->first_page].header.num_values;
    const int64_t nulls = leaf->max_definition ? stated.nulls : 0;
    const int64_t nans = leaf->order->is_nan ? stated.nans : 0;
    int64_t bytes = leaf->type.width ? 0 : -1;
    if (bytes < 0 && stored->offsets.page_count == stored->pages.page_count)
        bytes = stored->offsets.pages[stretch->first_page].unencoded_bytes;
    if (nulls < 0 || nulls >= slots ||
        (nulls > 0 && stored->pages.footer->quirks.misstates_page_nulls) ||
        (patch->style.needs.nans && nans < 0) || (patch->style.needs.unencoded_bytes && bytes < 0))
        return false;
    pcow_summary *before = &stretch->before;
    *before = pcow_summary_empty(leaf, &stretch->arena);
    if (stretch->arena.failed)
        return false;
    before->statistics.nulls = before->definition_histogram[0] = nulls;
    before->definition_histogram[leaf->max_definition] = slots - nulls;
    before->repetition_histogram[0] = slots;
    before->statistics.nans = patch->style.needs.nans ? nans : -1;
    before->unencoded_bytes = patch->style.needs.unencoded_bytes ? bytes : -1;
    return true;
}

static bool is_whole(const pcow_leaf *leaf, const pcow_statistics *statistics) {
    const size_t width = leaf->type.width;
    return !width || (statistics->min.value.size == width && statistics->max.value.size == width);
}

/* A page's bound may be cut short where the chunk's is not. */
static void list_bounds(const pcow_leaf *leaf, pcow_statistics page, pcow_statistics chunk,
                        pcow_values *removed) {
    pcow_values_reset(removed, leaf->type.width);
    pcow_values_append(removed, page.min.value);
    pcow_values_append(removed, page.max.value);
    if (!pcow_has_bounds(&chunk))
        return;
    if (leaf->order->compare(page.min.value, chunk.min.value) <= 0)
        pcow_values_append(removed, chunk.min.value);
    if (leaf->order->compare(page.max.value, chunk.max.value) >= 0 ||
        (leaf->order->is_bytewise && pcow_bytes_start_with(chunk.max.value, page.max.value)))
        pcow_values_append(removed, chunk.max.value);
}

static bool goes_whole(const pcow_patch *patch, const pcow_stretch *stretch) {
    if (!stretch->is_touched || stretch->must_rewrite ||
        stretch->end_page != stretch->first_page + 1)
        return false;
    const pcow_page *page = &patch->stored.pages.pages[stretch->first_page];
    return pcow_count_deletes(patch->group, page->first_row, (int64_t)page->rows) == page->rows;
}

pcow_status pcow_drop_unread_pages(pcow_patch *patch, pcow_error *error) {
    const pcow_leaf *leaf = patch->leaf;
    const pcow_chunk *chunk = &patch->stored.pages;
    /* Categories keep the entries that no row used, so it matters which the page did. */
    if (patch->group->delete_count == 0 || leaf->max_repetition || leaf->node->parent->parent ||
        !pcow_footer_vouches_for_bounds(chunk->footer, leaf) ||
        pcow_conventions_categories(patch->edit->conventions, patch->leaf_number))
        return PCOW_OK;
    const pcow_statistics of_chunk = pcow_chunk_statistics(chunk->footer, chunk->meta, leaf);
    if (pcow_has_bounds(&of_chunk) && !is_whole(leaf, &of_chunk))
        return PCOW_OK;
    for (size_t i = 0; i < patch->stretch_count; i++) {
        pcow_stretch *stretch = &patch->stretches[i];
        if (!goes_whole(patch, stretch))
            continue;
        const pcow_statistics stated = stated_of(patch, stretch->first_page);
        if (pcow_has_bounds(&stated) && is_whole(leaf, &stated) &&
            count_stated(patch, stretch, stated)) {
            list_bounds(leaf, stated, of_chunk, &stretch->removed);
            patch->drops_unread = stretch->is_changed = stretch->is_rewritten = true;
        }
        PCOW_TRY(pcow_arena_status(&stretch->arena, error));
        PCOW_TRY(pcow_values_status(&stretch->removed, error));
    }
    return PCOW_OK;
}
