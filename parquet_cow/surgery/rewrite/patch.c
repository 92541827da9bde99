/* Takes a chunk through the steps of a patch. */
#include "surgery/rewrite/patch.h"

#include "surgery/rewrite/traces.h"

pcow_status pcow_patch_list_removed(pcow_patch *patch, pcow_error *error) {
    if (patch->removed.set.slots)
        return PCOW_OK;
    PCOW_TRY(pcow_dictionary_open(&patch->removed, &(pcow_values){.width = patch->leaf->type.width},
                                  error));
    for (size_t i = 0; i < patch->stretch_count; i++)
        PCOW_TRY(pcow_dictionary_add(&patch->removed, &patch->stretches[i].removed, NULL, error));
    return PCOW_OK;
}

pcow_status pcow_patch_read_page(pcow_patch *patch, size_t page, pcow_error *error) {
    pcow_chunk *chunk = &patch->stored.pages;
    const bool is_indexed = pcow_page_is_indexed(&chunk->pages[page]);
    size_t first = page;
    /* Such a page takes its first prefix from the pages before it. */
    while (chunk->footer->quirks.chains_delta_pages && chunk->pages[first].joined &&
           chunk->pages[first - 1].header.encoding == PCOW_DELTA_BYTE_ARRAY && !is_indexed)
        first--;
    if (is_indexed)
        PCOW_TRY(pcow_chunk_load_dictionary(chunk, patch->workspace, error));
    pcow_records *records = &patch->workspace->page, *earlier = &patch->workspace->patched;
    pcow_records_reset(records, patch->leaf, is_indexed);
    for (size_t i = first; i < page; i++)
        PCOW_TRY(pcow_chunk_read_page(chunk, i, patch->workspace, error));
    const pcow_span before = pcow_records_all(records);
    PCOW_TRY(pcow_chunk_read_page(chunk, page, patch->workspace, error));
    if (first == page)
        return PCOW_OK;
    const pcow_records whole = *records;
    *records = *earlier;
    *earlier = whole;
    pcow_records_reset(records, patch->leaf, false);
    pcow_records_append(records, earlier,
                        pcow_records_next(earlier, before, earlier->rows - before.rows), NULL);
    return pcow_records_status(records, error);
}

pcow_status pcow_patch_measure_page(pcow_patch *patch, size_t page, pcow_summary *summary,
                                    pcow_error *error) {
    const pcow_records *records = &patch->workspace->page;
    PCOW_TRY(pcow_patch_read_page(patch, page, error));
    return pcow_summarize(records, pcow_records_all(records), &patch->stored.pages.dictionary,
                          patch->style.needs, patch->workspace, &patch->arena, summary, error);
}

static pcow_status find_page_rows(pcow_patch *patch, const pcow_chunk *chunk, pcow_error *error) {
    const pcow_file *file = patch->edit->file;
    const size_t model = patch->context->model_group;
    patch->page_rows = patch->context->stamp.page_rows[patch->leaf_number];
    if (patch->page_rows == 0)
        patch->page_rows = pcow_usual_page_rows(chunk);
    if (patch->page_rows == 0 && model != chunk->group) {
        PCOW_SCOPED_CHUNK other = {0};
        PCOW_TRY(pcow_chunk_open(&other, &file->source, &file->footer, model, patch->leaf_number,
                                 error));
        patch->page_rows = pcow_usual_page_rows(&other);
    }
    if (patch->page_rows == 0)
        patch->page_rows = PCOW_MAX(file->footer.groups[model].rows, PCOW_DEFAULT_PAGE_ROWS);
    return PCOW_OK;
}

static pcow_status follow(pcow_patch *patch, pcow_stored_chunk *chunk, size_t group,
                          pcow_error *error) {
    const pcow_file *file = patch->edit->file;
    PCOW_TRY(pcow_stored_chunk_open(chunk, &file->source, &file->footer, group, patch->leaf_number,
                                    error));
    PCOW_TRY(pcow_style_of(chunk, patch->workspace, &patch->style, error));
    if (patch->group->delete_count == 0 && patch->group->appended == 0)
        return PCOW_OK;
    return find_page_rows(patch, &chunk->pages, error);
}

static void take_default_style(pcow_patch *patch) {
    const pcow_stamp *stamp = &patch->context->stamp;
    const int64_t page_rows = stamp->page_rows[patch->leaf_number];
    const pcow_style *styles = patch->context->styles;
    patch->style = styles ? styles[patch->leaf_number]
                          : pcow_default_style(patch->leaf, stamp->codec,
                                               patch->edit->file->footer.quirks, true);
    patch->page_rows = page_rows ? page_rows : PCOW_DEFAULT_PAGE_ROWS;
}

static pcow_status open_chunk(pcow_patch *patch, pcow_error *error) {
    const pcow_footer *footer = &patch->edit->file->footer;
    if (patch->group->source)
        return follow(patch, &patch->stored, patch->group->number, error);
    pcow_values_reset(&patch->stored.pages.dictionary, patch->leaf->type.width);
    if (footer->rows == 0) {
        take_default_style(patch);
        return PCOW_OK;
    }
    pcow_stored_chunk neighbour = {0};
    const pcow_status status = follow(patch, &neighbour, patch->context->model_group, error);
    pcow_chunk_close(&neighbour.pages);
    return status;
}

static pcow_status list_pages(pcow_patch *patch, pcow_error *error) {
    const pcow_chunk *chunk = &patch->stored.pages;
    size_t most = chunk->page_count;
    for (size_t i = 0; i < patch->stretch_count; i++)
        most += PCOW_ITEM_COUNT(pcow_new_page, patch->stretches[i].pages);
    patch->pages = PCOW_NEW(&patch->arena, pcow_new_page, most);
    PCOW_TRY_MEMORY(patch->pages, error);
    for (size_t i = 0; i < patch->stretch_count; i++) {
        const pcow_stretch *stretch = &patch->stretches[i];
        for (size_t k = stretch->first_page; !stretch->is_rewritten && k < stretch->end_page; k++)
            if (chunk->pages[k].header.num_values > 0)
                patch->pages[patch->page_count++] =
                    (pcow_new_page){.page = chunk->pages[k], .stored_page = k};
        for (size_t k = 0; k < PCOW_ITEM_COUNT(pcow_new_page, stretch->pages); k++) {
            patch->pages[patch->page_count] = PCOW_ITEMS(const pcow_new_page, stretch->pages)[k];
            patch->pages[patch->page_count++].bytes = stretch->bytes.data;
        }
    }
    return PCOW_OK;
}

/* The caller's goes before the table's. */
static int stated_level(const pcow_patch *patch) {
    const pcow_codec codec = patch->style.pages.codec;
    const pcow_codec_level of_table = patch->edit->origin->level;
    const int64_t asked = pcow_pool_compression_level(patch->context->pool);
    if (!pcow_codec_has_levels(codec))
        return 0;
    if (asked)
        return (int)PCOW_MAX(PCOW_MIN(asked, INT16_MAX), INT16_MIN);
    return codec == of_table.codec ? of_table.number : 0;
}

static pcow_status run(pcow_patch *patch, pcow_error *error) {
    const pcow_group_plan *group = patch->group;
    patch->is_scrubbed =
        group->source && pcow_edit_scrubs(patch->edit, group->number, patch->leaf_number);
    patch->erases = patch->is_scrubbed;
    PCOW_TRY(open_chunk(patch, error));
    patch->style.pages.level = stated_level(patch);
    patch->style.pages.compresses_afresh = patch->is_scrubbed || patch->edit->compresses_afresh;
    patch->stored.pages.keeps_dictionary_stream = true;
    if (!patch->context->styles)
        patch->page_rows = pcow_page_rows_for(&patch->edit->file->footer, patch->page_rows,
                                              (int64_t)patch->edit->appended_rows);
    patch->style.pages.is_worn = patch->context->stamp.is_present;
    PCOW_TRY(pcow_plan_stretches(patch, error));
    PCOW_TRY(pcow_drop_unread_pages(patch, error));
    PCOW_TRY(pcow_splice_stretches(patch, error));
    for (size_t i = 0; i < patch->stretch_count; i++) {
        patch->is_rewritten |= patch->stretches[i].is_rewritten;
        patch->is_changed |= patch->stretches[i].is_changed;
        patch->erases |= patch->stretches[i].removed.count > 0;
    }
    if (!patch->is_rewritten)
        return PCOW_OK;
    PCOW_TRY(pcow_rewrite_misstated(patch, error));
    PCOW_TRY(pcow_settle_dictionary(patch, error));
    PCOW_TRY(list_pages(patch, error));
    PCOW_TRY(pcow_settle_statistics(patch, error));
    return pcow_settle_bloom(patch, error);
}

/* What only the steps need does not wait for the chunk's turn. */
static void free_values(pcow_patch *patch) {
    for (size_t i = 0; i < patch->stretch_count; i++) {
        pcow_stretch *stretch = &patch->stretches[i];
        pcow_records_free(&stretch->held);
        pcow_values_free(&stretch->fresh);
        pcow_values_free(&stretch->removed);
        pcow_buffer_free(&stretch->hashes);
    }
    pcow_dictionary_close(&patch->removed);
    pcow_chunk_unload_dictionary(&patch->stored.pages);
    pcow_values_free(&patch->dictionary);
}

pcow_status pcow_patch_run(pcow_patch *patch, pcow_error *error) {
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(patch->context->workspaces);
    patch->workspace = workspace;
    const pcow_status status = workspace ? run(patch, error) : PCOW_OUT_OF_MEMORY(error);
    patch->workspace = NULL;
    free_values(patch);
    return status;
}

pcow_status pcow_patch_foresee_entries(const pcow_patch *patch, const pcow_group_plan *group,
                                       pcow_dictionary *entries, pcow_error *error) {
    PCOW_AUTO(pcow_patch)
    other = {.context = patch->context,
             .edit = patch->edit,
             .group = group,
             .leaf_number = patch->leaf_number,
             .leaf = patch->leaf,
             .workspace = patch->workspace};
    PCOW_TRY(run(&other, error));
    PCOW_TRY(pcow_chunk_load_dictionary(&other.stored.pages, other.workspace, error));
    return pcow_dictionary_open(entries, pcow_patch_entries(&other), error);
}

void pcow_patch_free(pcow_patch *patch) {
    free_values(patch);
    for (size_t i = 0; i < patch->stretch_count; i++) {
        pcow_stretch *stretch = &patch->stretches[i];
        pcow_buffer_free(&stretch->bytes);
        pcow_buffer_free(&stretch->pages);
        pcow_arena_free(&stretch->arena);
    }
    pcow_chunk_close(&patch->stored.pages);
    pcow_buffer_free(&patch->dictionary_bytes);
    pcow_buffer_free(&patch->column_index);
    pcow_buffer_free(&patch->bloom);
    pcow_arena_free(&patch->arena);
}
