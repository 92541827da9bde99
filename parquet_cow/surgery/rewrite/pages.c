/* Turns the rows of a stretch into pages. */
#include "format/bloom.h"
#include "surgery/rewrite/patch.h"

/* A stored page keeps its own encoding, unless it gains or loses the dictionary. */
static pcow_encoding choose_encoding(const pcow_patch *patch, const pcow_stretch *stretch,
                                     bool is_indexed) {
    if (stretch->first_page < stretch->end_page) {
        const pcow_page *stored = &patch->stored.pages.pages[stretch->first_page];
        if (pcow_page_is_indexed(stored) == is_indexed)
            return stored->header.encoding;
    }
    return is_indexed ? patch->style.index_encoding : patch->style.value_encoding;
}

static size_t choose_page_count(const pcow_records *records, const pcow_values *dictionary) {
    const size_t size = records->is_indexed
                            ? records->values.count * pcow_bit_width(dictionary->count) / 8
                            : pcow_values_bytes(&records->values).size;
    if (size <= 2 * (size_t)PCOW_PAGE_SIZE || pcow_records_repetition(records, 0) != 0)
        return 1;
    return PCOW_MIN(size / PCOW_PAGE_SIZE + 1, records->rows);
}

/* NULL when the page header is to have none. */
static const pcow_thrift *header_statistics(const pcow_patch *patch, pcow_statistics statistics,
                                            pcow_arena *arena, pcow_thrift *thrift) {
    if (!patch->style.has_page_statistics)
        return NULL;
    if (patch->style.nan_voids_bounds && statistics.nans > 0)
        statistics.min = statistics.max = (pcow_bound){0};
    statistics =
        pcow_statistics_for_storage(statistics, patch->leaf, PCOW_STATISTICS_BOUND_SIZE, arena);
    *thrift = pcow_thrift_new_struct();
    pcow_statistics_write(&statistics, patch->leaf, patch->style.page_statistics, arena, thrift);
    return thrift;
}

static double old_ratio(const pcow_patch *patch, const pcow_stretch *stretch,
                        const pcow_records *records) {
    if (stretch->first_page == stretch->end_page)
        return 0;
    const pcow_page *pages = patch->stored.pages.pages + stretch->first_page;
    if (pcow_page_is_indexed(pages) != records->is_indexed)
        return 0;
    return pcow_old_ratio(pages, stretch->end_page - stretch->first_page, records->values.count,
                          records->values.count + stretch->removed.count - stretch->stored_values);
}

static pcow_status add_page(const pcow_patch *patch, pcow_stretch *stretch,
                            const pcow_records *records, pcow_span span,
                            const pcow_values *dictionary, pcow_workspace *workspace,
                            pcow_error *error) {
    pcow_new_page page = {.is_measured = true};
    pcow_thrift thrift;
    PCOW_TRY(pcow_summarize(records, span, dictionary, patch->style.needs, workspace,
                            &stretch->arena, &page.summary, error));
    const pcow_thrift *statistics =
        header_statistics(patch, page.summary.statistics, &stretch->arena, &thrift);
    PCOW_TRY(pcow_arena_status(&stretch->arena, error));
    const pcow_page_content content = {
        choose_encoding(patch, stretch, records->is_indexed),
        records,
        span,
        statistics,
        stretch->is_edited && span.slots == records->slots,
        {NULL, old_ratio(patch, stretch, records), &stretch->found_level}};
    PCOW_TRY(pcow_encode_page(&patch->style.pages, &content, workspace, &stretch->bytes, &page.page,
                              error));
    page.page.header.statistics = NULL;
    pcow_buffer_append(&stretch->pages, &page, sizeof page);
    return pcow_buffer_status(&stretch->pages, error);
}

pcow_status pcow_encode_stretch(const pcow_patch *patch, pcow_stretch *stretch,
                                const pcow_records *records, const pcow_values *dictionary,
                                pcow_workspace *workspace, pcow_error *error) {
    if (records->slots == 0)
        return PCOW_OK;
    pcow_span span = {0};
    stretch->found_level = patch->found_level;
    for (size_t left = choose_page_count(records, dictionary); left > 0; left--) {
        span = pcow_records_next(records, span, (records->rows - span.row - span.rows) / left);
        PCOW_TRY(add_page(patch, stretch, records, span, dictionary, workspace, error));
    }
    for (size_t i = 0; patch->style.has_geometry_statistics && i < records->values.count; i++)
        pcow_geometry_extent_add(&stretch->extent, &patch->leaf->type,
                                 pcow_records_value(records, dictionary, i));
    if (patch->style.bloom_size > 0 && !records->is_indexed)
        pcow_bloom_hash_all(&records->values, &stretch->hashes);
    return pcow_buffer_status(&stretch->hashes, error);
}

typedef struct followers {
    size_t leader;
    pcow_task_fn task;
    void *context;
} followers;

static pcow_status follow_task(void *context, size_t index, pcow_error *error) {
    const followers *self = context;
    return index == self->leader ? PCOW_OK : self->task(self->context, index, error);
}

pcow_status pcow_for_each_stretch(pcow_patch *patch, bool (*compresses)(const pcow_stretch *),
                                  pcow_task_fn task, void *context, pcow_error *error) {
    enum { SEVERAL = 4 };
    followers others = {SIZE_MAX, task, context};
    size_t first = 0, count = 0;
    for (size_t i = 0; patch->style.pages.codec == PCOW_ZSTD && i < patch->stretch_count; i++)
        if (compresses(&patch->stretches[i]) && count++ == 0)
            first = i;
    if (count >= SEVERAL && !patch->found_level) {
        PCOW_TRY(task(context, others.leader = first, error));
        patch->found_level = patch->stretches[first].found_level;
    }
    return pcow_pool_for(patch->context->pool, patch->stretch_count, follow_task, &others, error);
}
