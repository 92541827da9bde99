/* Divides a chunk into stretches, so that pages stay about as full as their writer made them. */
#include "surgery/rewrite/patch.h"

/* Pages are merged once a chunk has more than this many for each that it needs. */
#define TOLERATED_PAGES 1.02

static int64_t stored_rows(const pcow_patch *patch, const pcow_stretch *stretch) {
    int64_t rows = 0;
    for (size_t i = stretch->first_page; i < stretch->end_page; i++)
        rows += (int64_t)patch->stored.pages.pages[i].rows;
    return rows;
}

static int64_t first_row(const pcow_patch *patch, const pcow_stretch *stretch) {
    return patch->stored.pages.pages[stretch->first_page].first_row;
}

static int64_t rows_left(const pcow_patch *patch, const pcow_stretch *stretch) {
    const int64_t rows = stored_rows(patch, stretch);
    return rows - (int64_t)pcow_count_deletes(patch->group, first_row(patch, stretch), rows);
}

static size_t stored_size(const pcow_patch *patch, const pcow_stretch *stretch) {
    size_t size = 0;
    for (size_t i = stretch->first_page; i < stretch->end_page; i++)
        size += patch->stored.pages.pages[i].header.uncompressed_size;
    return size;
}

/* In a repeated column, only the pages' levels tell for certain where a row lies. */
static pcow_status find_changed_rows(pcow_patch *patch, pcow_error *error) {
    pcow_chunk *chunk = &patch->stored.pages;
    const pcow_group_plan *group = patch->group;
    if (chunk->rows_are_certain || patch->is_scrubbed ||
        pcow_count_changes(group, patch->leaf_number, 0, chunk->rows) >= chunk->page_count)
        return pcow_chunk_find_rows(chunk, NULL, 0, patch->workspace, error);
    pcow_buffer *changes = &patch->workspace->changes;
    PCOW_TRY(pcow_list_changes(group, patch->leaf_number, 0, chunk->rows, changes, error));
    size_t count = PCOW_ITEM_COUNT(pcow_change, *changes);
    int64_t *rows = PCOW_NEW(&patch->arena, int64_t, count + 1);
    PCOW_TRY_MEMORY(rows, error);
    for (size_t i = 0; i < count; i++)
        rows[i] = PCOW_ITEMS(const pcow_change, *changes)[i].row;
    if (group->appended > 0)
        rows[count++] = chunk->rows - 1;
    return pcow_chunk_find_rows(chunk, rows, count, patch->workspace, error);
}

size_t pcow_end_of_indexed_pages(const pcow_chunk *chunk) {
    size_t end = chunk->page_count;
    while (end > 0 && !pcow_page_is_indexed(&chunk->pages[end - 1]))
        end--;
    return end;
}

static void list_runs(pcow_patch *patch) {
    const pcow_chunk *chunk = &patch->stored.pages;
    /* No page with values of its own may come before one that uses the dictionary. */
    const size_t indexed_end = pcow_end_of_indexed_pages(chunk);
    for (size_t first = 0; first < chunk->page_count; first = pcow_chunk_run_end(chunk, first)) {
        pcow_stretch run = {.first_page = first,
                            .end_page = pcow_chunk_run_end(chunk, first),
                            .must_rewrite = patch->is_scrubbed};
        run.is_indexed = run.end_page <= indexed_end;
        run.is_touched = pcow_count_changes(patch->group, patch->leaf_number,
                                            first_row(patch, &run), stored_rows(patch, &run)) > 0;
        if (run.end_page > first + 1 || chunk->pages[first].header.num_values > 0)
            patch->stretches[patch->stretch_count++] = run;
    }
}

static bool can_merge(const pcow_patch *patch, const pcow_stretch *a, const pcow_stretch *b) {
    const pcow_page *pages = patch->stored.pages.pages;
    const int64_t in_a = rows_left(patch, a), in_b = rows_left(patch, b);
    const bool loses_rows = in_a < stored_rows(patch, a) || in_b < stored_rows(patch, b);
    return loses_rows && in_a > 0 && in_b > 0 && in_a + in_b < 2 * patch->page_rows &&
           pages[a->first_page].header.encoding == pages[b->first_page].header.encoding &&
           a->is_indexed == b->is_indexed &&
           stored_size(patch, a) + stored_size(patch, b) < 2 * (size_t)PCOW_PAGE_SIZE;
}

/* Joins pages that lose rows to a neighbour, while the chunk has too many. */
static void merge_thin_pages(pcow_patch *patch) {
    pcow_stretch *stretches = patch->stretches;
    const int64_t rows = patch->group->rows - (int64_t)patch->group->appended;
    double excess = -TOLERATED_PAGES * (double)rows / (double)patch->page_rows;
    for (size_t i = 0; i < patch->stretch_count; i++)
        excess += rows_left(patch, &stretches[i]) > 0;
    size_t kept = 0;
    for (size_t i = 0; i < patch->stretch_count; i++) {
        pcow_stretch *last = kept ? &stretches[kept - 1] : NULL;
        if (excess >= 1 && last && can_merge(patch, last, &stretches[i])) {
            last->end_page = stretches[i].end_page;
            last->is_touched = last->must_rewrite = true;
            excess--;
        } else {
            stretches[kept++] = stretches[i];
        }
    }
    patch->stretch_count = kept;
}

/* Appended rows fill the last page, and then pages of their own. */
static void add_appended_rows(pcow_patch *patch) {
    const pcow_group_plan *group = patch->group;
    pcow_stretch *last = patch->stretch_count ? &patch->stretches[patch->stretch_count - 1] : NULL;
    const bool is_indexed = last ? last->is_indexed : patch->style.has_dictionary;
    const size_t end = patch->stored.pages.page_count;
    int64_t room = last && stored_size(patch, last) < PCOW_PAGE_SIZE
                       ? patch->page_rows - rows_left(patch, last)
                       : 0;
    for (size_t done = 0; done < group->appended; done += last->appended, room = 0) {
        if (!last || room <= 0) {
            last = &patch->stretches[patch->stretch_count++];
            *last = (pcow_stretch){.first_page = end, .end_page = end, .is_indexed = is_indexed};
            room = patch->page_rows;
        }
        last->first_appended = group->first_appended + done;
        last->appended = PCOW_MIN(group->appended - done, (size_t)room);
        last->must_rewrite = true;
    }
}

pcow_status pcow_plan_stretches(pcow_patch *patch, pcow_error *error) {
    const pcow_group_plan *group = patch->group;
    const size_t new_pages = group->appended ? group->appended / (size_t)patch->page_rows + 1 : 0;
    patch->stretches =
        PCOW_NEW(&patch->arena, pcow_stretch, patch->stored.pages.page_count + new_pages);
    PCOW_TRY_MEMORY(patch->stretches, error);
    if (group->source) {
        PCOW_TRY(find_changed_rows(patch, error));
        list_runs(patch);
    }
    if (group->delete_count > 0)
        merge_thin_pages(patch);
    add_appended_rows(patch);
    return PCOW_OK;
}
