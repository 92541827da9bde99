#include "dataset/erase/hits.h"

#include "page/chunk.h"

typedef struct reading {
    pcow_hit_search search;
    pcow_workspaces *workspaces;
    pcow_chunk chunk;
    int64_t first_row;
    pcow_buffer entries; /* the uint32_t id of each dictionary entry */
    size_t entries_found;
    pcow_buffer *hits; /* by page, in the chunk's arena */
} reading;

static pcow_buffer hits_of(const reading *r, size_t page, const pcow_records *records,
                           const uint32_t *ids) {
    pcow_buffer hits = {0};
    int64_t row = r->first_row + r->chunk.pages[page].first_row - 1;
    for (size_t slot = 0, value = 0; slot < records->slots; slot++) {
        row += pcow_records_repetition(records, slot) == 0;
        if (pcow_records_definition(records, slot) != records->leaf->max_definition)
            continue;
        const uint32_t id = ids[records->is_indexed ? pcow_records_indices(records)[value] : value];
        value++;
        if (id != PCOW_NONE)
            pcow_buffer_append(&hits, &(pcow_match){row, id}, sizeof(pcow_match));
    }
    return hits;
}

/* Indices cannot stand for a value that the dictionary lacks. */
static bool may_hold_any(const reading *r, size_t first) {
    for (size_t i = first, end = pcow_chunk_run_end(&r->chunk, first); i < end; i++)
        if (!r->chunk.has_dictionary || !pcow_uses_dictionary(r->chunk.pages[i].header.encoding))
            return true;
    return r->entries_found > 0;
}

static pcow_status read_page(void *context, size_t page, pcow_error *error) {
    reading *r = context;
    if (r->chunk.pages[page].joined || !may_hold_any(r, page))
        return PCOW_OK;
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(r->workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    if (r->search.sign && pcow_chunk_run_end(&r->chunk, page) == page + 1 &&
        r->chunk.leaf->type.physical == PCOW_BYTE_ARRAY &&
        pcow_chunk_page_lacks(&r->chunk, page, r->search.sign, workspace))
        return PCOW_OK;
    PCOW_TRY(pcow_chunk_read(&r->chunk, page, workspace, error));
    const pcow_records *records = &workspace->page;
    pcow_lookup lookup = {r->chunk.leaf, &records->values, workspace,
                          records->is_indexed ? &r->entries : &workspace->scratch,
                          r->entries_found};
    if (!records->is_indexed)
        PCOW_TRY(r->search.identify(r->search.context, &lookup, error));
    if (lookup.found > 0)
        r->hits[page] = hits_of(r, page, records, PCOW_ITEMS(const uint32_t, *lookup.ids));
    return PCOW_OK;
}

static pcow_status map_chunk(reading *r, pcow_site at, pcow_error *error) {
    const pcow_footer *footer = &at.file->footer;
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(r->workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    pcow_chunk_expect(&at.file->source, &footer->groups[at.group].chunks[at.leaf]);
    PCOW_TRY(pcow_chunk_open(&r->chunk, &at.file->source, footer, at.group, at.leaf, error));
    PCOW_TRY(pcow_chunk_find_rows(&r->chunk, NULL, 0, workspace, error));
    PCOW_TRY(pcow_chunk_load_dictionary(&r->chunk, workspace, error));
    pcow_lookup lookup = {r->chunk.leaf, &r->chunk.dictionary, workspace, &r->entries, 0};
    PCOW_TRY(r->search.identify(r->search.context, &lookup, error));
    r->entries_found = lookup.found;
    const uint32_t *ids = PCOW_ITEMS(const uint32_t, r->entries);
    for (size_t i = 0; r->search.entries && lookup.found && i < lookup.stored->count; i++)
        if (ids[i] != PCOW_NONE)
            pcow_add_subject(r->search.entries, ids[i]);
    r->hits = PCOW_NEW(&r->chunk.arena, pcow_buffer, r->chunk.page_count);
    return r->hits ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
}

pcow_status pcow_find_hits(pcow_site at, pcow_hit_search search, pcow_buffer *hits,
                           pcow_error *error) {
    pcow_call *call = at.inquiry->call;
    const pcow_footer *footer = &at.file->footer;
    reading r = {search, &call->workspaces, .first_row = footer->groups[at.group].first_row};
    PCOW_TRY(pcow_pool_progress(call->pool, "checking rows", (uint64_t)r.first_row,
                                (uint64_t)footer->rows, error));
    pcow_status status = map_chunk(&r, at, error);
    if (status == PCOW_OK)
        status = pcow_pool_for(call->pool, r.chunk.page_count, read_page, &r, error);
    at.inquiry->pages_decoded += search.counts_pages ? r.chunk.pages_decoded : 0;
    for (size_t i = 0; r.hits && i < r.chunk.page_count; i++) {
        pcow_buffer_append(hits, r.hits[i].data, r.hits[i].size);
        hits->failed |= r.hits[i].failed;
        pcow_buffer_free(&r.hits[i]);
    }
    pcow_buffer_free(&r.entries);
    pcow_chunk_close(&r.chunk);
    return status == PCOW_OK ? pcow_buffer_status(hits, error) : status;
}

const pcow_match *pcow_match_at(const pcow_buffer *matches, size_t *at, int64_t row) {
    const pcow_match *items = PCOW_ITEMS(const pcow_match, *matches);
    const size_t count = PCOW_ITEM_COUNT(pcow_match, *matches);
    while (*at < count && items[*at].row < row)
        ++*at;
    return *at < count && items[*at].row == row ? &items[*at] : NULL;
}

bool pcow_next_group(const pcow_file *file, const pcow_buffer *all, pcow_group_matches *some) {
    uint8_t *start = some->matches.data ? some->matches.data + some->matches.size : all->data;
    if (all->size == 0 || start == all->data + all->size)
        return false;
    const pcow_match *first = (const void *)start;
    const size_t group = pcow_footer_group_of(&file->footer, first->row);
    const pcow_row_group *rows = &file->footer.groups[group];
    size_t end = (size_t)(start - all->data) / sizeof *first;
    (void)pcow_match_at(all, &end, rows->first_row + rows->rows);
    const size_t size = (size_t)(all->data + end * sizeof *first - start);
    *some = (pcow_group_matches){group, {start, .size = size}};
    return true;
}
