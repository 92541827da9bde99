/* Walks the bounds of a column, to see that they ascend. */
#include "format/fields.h"
#include "format/page_index.h"
#include "index/lanes.h"
#include "page/chunk.h"

/* Fingerprints for fewer rows cost little, and small files would crowd the lanes. */
enum { LEAST_SORTED_ROWS = 256 };

typedef struct walk {
    const pcow_leaf *leaf;
    /* The column is only part of the key, so long stretches of one value would hide the rest. */
    bool must_vary;
    bool ascends;
    size_t steps;
    pcow_buffer last; /* the bounds of the step before: the least, then the greatest */
    size_t last_min_size;
} walk;

static void step(walk *w, const pcow_statistics *statistics, int64_t rows) {
    if (!pcow_has_bounds(statistics)) {
        w->ascends &= rows == 0 || statistics->nulls == rows;
        return;
    }
    const pcow_bytes min = statistics->min.value, max = statistics->max.value;
    if (w->steps++ > 0 && !w->last.failed) {
        const pcow_bytes last_min = pcow_bytes_of(w->last.data, w->last_min_size);
        const pcow_bytes last_max =
            pcow_bytes_of(w->last.data + last_min.size, w->last.size - last_min.size);
        w->ascends &= w->leaf->order->compare(last_max, min) <= 0 &&
                      !(w->must_vary && pcow_bytes_equal(last_min, max));
    }
    w->last.size = 0;
    pcow_buffer_reserve(&w->last, 1);
    pcow_buffer_append(&w->last, min.data, min.size);
    pcow_buffer_append(&w->last, max.data, max.size);
    w->last_min_size = min.size;
}

static pcow_statistics chunk_statistics(const pcow_footer *footer, size_t group, size_t leaf) {
    return pcow_chunk_statistics(footer, &footer->groups[group].chunks[leaf],
                                 &footer->schema.leaves[leaf]);
}

static pcow_status check_values(walk *w, pcow_chunk *chunk, pcow_workspace *workspace,
                                pcow_error *error) {
    PCOW_TRY(pcow_chunk_load_dictionary(chunk, workspace, error));
    PCOW_TRY(pcow_chunk_read(chunk, 0, workspace, error));
    const pcow_records *page = &workspace->page;
    bool varies = false;
    for (size_t i = 1; w->ascends && i < page->values.count; i++) {
        const int order =
            w->leaf->order->compare(pcow_records_value(page, &chunk->dictionary, i - 1),
                                    pcow_records_value(page, &chunk->dictionary, i));
        w->ascends = order <= 0;
        varies |= order < 0;
    }
    w->ascends &= varies || !w->must_vary;
    return PCOW_OK;
}

static pcow_status walk_pages(walk *w, pcow_chunk *chunk, const pcow_statistics *whole,
                              pcow_workspace *workspace, pcow_error *error) {
    if (chunk->page_count == 1) {
        step(w, whole, chunk->rows);
        const bool is_only_page = chunk->rows == chunk->footer->rows;
        return w->ascends && is_only_page ? check_values(w, chunk, workspace, error) : PCOW_OK;
    }
    pcow_column_index listed;
    PCOW_TRY(
        pcow_column_index_read(chunk->source, chunk->meta, w->leaf, &chunk->arena, &listed, error));
    for (size_t i = 0; w->ascends && i < chunk->page_count; i++) {
        const pcow_statistics statistics =
            listed.page_count == chunk->page_count
                ? listed.pages[i].statistics
                : pcow_statistics_read(w->leaf, chunk->pages[i].header.statistics);
        step(w, &statistics, (int64_t)chunk->pages[i].rows);
    }
    return PCOW_OK;
}

/* A maximum that was cut and not rounded up would leave the last keys outside the file's range. */
static pcow_status check_maximum(walk *w, pcow_chunk *chunk, pcow_bytes max,
                                 pcow_workspace *workspace, pcow_error *error) {
    PCOW_TRY(
        pcow_chunk_read_run(chunk, pcow_chunk_run_of(chunk, chunk->rows - 1), workspace, error));
    const pcow_records *page = &workspace->page;
    for (size_t i = 0; w->ascends && i < page->values.count; i++)
        w->ascends =
            w->leaf->order->compare(pcow_records_value(page, &chunk->dictionary, i), max) <= 0;
    return PCOW_OK;
}

static pcow_status walk_column(walk *w, const pcow_file *file, size_t leaf,
                               pcow_workspace *workspace, pcow_error *error) {
    const pcow_footer *footer = &file->footer;
    for (size_t group = 0; w->ascends && group < footer->group_count; group++) {
        const pcow_statistics whole = chunk_statistics(footer, group, leaf);
        step(w, &whole, footer->groups[group].rows);
    }
    w->ascends &= w->steps > 0;
    w->steps = 0;
    for (size_t group = 0; w->ascends && group < footer->group_count; group++) {
        const pcow_statistics whole = chunk_statistics(footer, group, leaf);
        PCOW_SCOPED_CHUNK chunk = {0};
        PCOW_TRY(pcow_chunk_open(&chunk, &file->source, footer, group, leaf, error));
        PCOW_TRY(pcow_in_chunk(walk_pages(w, &chunk, &whole, workspace, error), error, &chunk));
        if (w->ascends && w->leaf->order->is_bytewise && pcow_has_bounds(&whole) &&
            chunk.rows > 0 && footer->groups[group].first_row + chunk.rows == footer->rows)
            PCOW_TRY(check_maximum(w, &chunk, whole.max.value, workspace, error));
    }
    return pcow_buffer_status(&w->last, error);
}

pcow_status pcow_sorted_column(const pcow_key_source *source, pcow_workspaces *workspaces,
                               size_t *column, pcow_error *error) {
    *column = PCOW_UNSORTED;
    if (source->file->footer.rows < LEAST_SORTED_ROWS)
        return PCOW_OK;
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    pcow_status status = PCOW_OK;
    for (size_t i = 0; status == PCOW_OK && *column == PCOW_UNSORTED && i < source->count; i++) {
        const pcow_leaf *leaf = &source->file->footer.schema.leaves[source->leaves[i]];
        walk w = {
            .leaf = leaf, .must_vary = source->count > 1, .ascends = pcow_key_is_ordered(leaf)};
        status = walk_column(&w, source->file, source->leaves[i], workspace, error);
        if (w.ascends)
            *column = i;
        pcow_buffer_free(&w.last);
    }
    return status;
}

static pcow_bytes keep_ordinal(const pcow_leaf *leaf, pcow_bytes value, pcow_arena *arena) {
    uint8_t space[PCOW_ORDINAL_SIZE];
    return pcow_arena_copy(arena, pcow_key_ordinal(&leaf->type, value, space));
}

pcow_key_range pcow_range_of(const pcow_footer *footer, size_t leaf, pcow_arena *arena) {
    const pcow_key_range none = {0};
    if (leaf >= footer->schema.leaf_count || !pcow_key_is_ordered(&footer->schema.leaves[leaf]))
        return none;
    const pcow_leaf *column = &footer->schema.leaves[leaf];
    pcow_statistics all = {0};
    for (size_t group = 0; group < footer->group_count; group++) {
        const pcow_thrift *meta = footer->groups[group].chunks[leaf].meta;
        const pcow_statistics one =
            pcow_statistics_read(column, pcow_thrift_struct(meta, META_STATISTICS));
        const int64_t rows = footer->groups[group].rows;
        if (!pcow_has_bounds(&one) && rows > 0 && one.nulls != rows)
            return none;
        pcow_statistics_widen(&all, column, &one);
    }
    if (!pcow_has_bounds(&all))
        return none;
    return (pcow_key_range){keep_ordinal(column, all.min.value, arena),
                            keep_ordinal(column, all.max.value, arena)};
}
