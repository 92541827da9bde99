/* Lays out the pages of a patched chunk, or finds where those of an untouched one lie. */
#include "surgery/rewrite/new_chunk.h"

#include "format/bloom.h"
#include "format/fields.h"
#include "io/source.h"

enum { BOOKKEEPING = 64 << 10, APPENDED_CELL = 16 }; /* in bytes of memory */

static void add_piece(pcow_new_chunk *chunk, pcow_piece piece) {
    const size_t count = PCOW_ITEM_COUNT(pcow_piece, chunk->pieces);
    pcow_piece *last = count ? PCOW_ITEMS(pcow_piece, chunk->pieces) + count - 1 : NULL;
    chunk->size += piece.size;
    if (last && !last->bytes && !piece.bytes && last->offset + last->size == piece.offset)
        last->size += piece.size;
    else
        pcow_buffer_append(&chunk->pieces, &piece, sizeof piece);
}

static void add_page(pcow_new_chunk *chunk, const pcow_page *page, const uint8_t *bytes) {
    const pcow_range range = pcow_page_range(page);
    add_piece(chunk, (pcow_piece){bytes ? bytes + range.offset : NULL, range.offset, range.size});
    chunk->uncompressed_size += (int64_t)(page->header_size + page->header.uncompressed_size);
    *(bytes ? &chunk->pages_rewritten : &chunk->pages_copied) += 1;
}

static pcow_status lay_out_patched(pcow_new_chunk *chunk, pcow_error *error) {
    pcow_patch *patch = &chunk->patch;
    pcow_page_location *locations = PCOW_NEW(&patch->arena, pcow_page_location, patch->page_count);
    PCOW_TRY_MEMORY(locations, error);
    if (patch->has_dictionary)
        add_page(chunk, &patch->dictionary_page.page, patch->dictionary_page.bytes);
    chunk->data_offset = (int64_t)chunk->size;
    int64_t row = 0;
    for (size_t i = 0; i < patch->page_count; i++) {
        const pcow_new_page *page = &patch->pages[i];
        locations[i] =
            (pcow_page_location){(int64_t)chunk->size, (int64_t)pcow_page_range(&page->page).size,
                                 row, page->summary.unencoded_bytes};
        add_page(chunk, &page->page, page->bytes);
        row += (int64_t)page->page.rows;
    }
    if (patch->style.has_offset_index)
        chunk->offsets =
            (pcow_offset_index){.pages = locations,
                                .page_count = patch->page_count,
                                .has_unencoded_bytes = patch->style.has_unencoded_bytes};
    chunk->column_index = patch->column_index;
    patch->column_index = (pcow_buffer){0};
    chunk->bloom = (pcow_piece){.bytes = patch->bloom.data, .size = patch->bloom.size};
    return PCOW_OK;
}

/* Whether something is known to start at `offset`, which is the end of the chunk of `leaf`. */
static bool is_boundary(const pcow_footer *footer, size_t group, size_t leaf, uint64_t offset) {
    const pcow_chunk_meta *chunks = footer->groups[group].chunks;
    const pcow_chunk_meta *first = footer->groups[0].chunks;
    if (leaf + 1 < footer->schema.leaf_count)
        return offset == chunks[leaf + 1].pages.offset;
    if (group + 1 < footer->group_count && offset == footer->groups[group + 1].chunks->pages.offset)
        return true;
    return offset == footer->offset || offset == chunks->bloom_offset ||
           offset == first->column_index.offset || offset == first->offset_index.offset;
}

/* The pages of a chunk whose size in the footer is borne out; 0 when its headers must tell. */
static int64_t count_vouched_pages(const pcow_new_chunk *chunk, const pcow_chunk_meta *meta) {
    const pcow_patch *patch = &chunk->patch;
    const pcow_offset_index *offsets = &chunk->offsets;
    const uint64_t end = meta->pages.offset + meta->pages.size;
    if (offsets->page_count > 0) {
        const pcow_page_location *last = &offsets->pages[offsets->page_count - 1];
        if ((uint64_t)(last->offset + last->size) != end)
            return 0;
        return (int64_t)offsets->page_count +
               (offsets->pages->offset > (int64_t)meta->pages.offset);
    }
    const size_t leaf = pcow_edit_origin_leaf(patch->edit, patch->leaf_number);
    if (leaf != PCOW_NEW_LEAF &&
        !is_boundary(&patch->edit->origin->footer, patch->group->number, leaf, end))
        return 0;
    const pcow_thrift *list = pcow_thrift_structs(meta->meta, META_ENCODING_STATS);
    int64_t pages = 0;
    for (size_t i = 0; list && i < list->count; i++)
        pages += (uint32_t)pcow_thrift_int(&list->items[i], ENCODING_STATS_COUNT, 0);
    return pages;
}

static pcow_status lay_out_by_headers(pcow_new_chunk *chunk, pcow_error *error) {
    pcow_patch *patch = &chunk->patch;
    const pcow_file *file = patch->edit->file;
    pcow_chunk *pages = &patch->stored.pages;
    if (!pages->meta)
        PCOW_TRY(pcow_chunk_open(pages, &file->source, &file->footer, patch->group->number,
                                 patch->leaf_number, error));
    if (pages->has_dictionary)
        add_page(chunk, &pages->dictionary_page, NULL);
    chunk->data_offset = (int64_t)chunk->size;
    for (size_t i = 0; i < pages->page_count; i++)
        add_page(chunk, &pages->pages[i], NULL);
    return PCOW_OK;
}

static pcow_status lay_out_copied(pcow_new_chunk *chunk, pcow_error *error) {
    pcow_patch *patch = &chunk->patch;
    const pcow_file *file = patch->edit->file;
    const pcow_chunk_meta *meta = &patch->group->source->chunks[patch->leaf_number];
    PCOW_TRY(pcow_offset_index_read(&file->source, meta, &patch->arena, &chunk->offsets, error));
    chunk->offsets_origin = meta->pages.offset;
    chunk->pages_copied = count_vouched_pages(chunk, meta);
    if (chunk->pages_copied > 0) {
        add_piece(chunk, (pcow_piece){NULL, meta->pages.offset, meta->pages.size});
        chunk->uncompressed_size = chunk->data_offset = -1;
    } else {
        PCOW_TRY(lay_out_by_headers(chunk, error));
    }
    pcow_bloom_place bloom;
    PCOW_TRY(pcow_bloom_locate(&file->source, &file->footer, meta, &bloom, error));
    chunk->bloom = (pcow_piece){NULL, bloom.whole.offset, bloom.whole.size};
    return pcow_source_load(&file->source, meta->column_index.offset, meta->column_index.size,
                            &chunk->column_index, error);
}

static size_t count_changes(const pcow_group_plan *group, size_t leaf) {
    return group->appended +
           (group->source ? pcow_count_changes(group, leaf, 0, group->source->rows) : 0);
}

/* What a new column keeps of its stored chunk lies in memory, and so is written, not copied. */
static void take_from_memory(pcow_new_chunk *chunk) {
    const pcow_source *source = &chunk->patch.edit->file->source;
    PCOW_EACH (pcow_piece, piece, chunk->pieces)
        if (!piece->bytes)
            piece->bytes = pcow_extension_at(source, piece->offset);
    if (!chunk->bloom.bytes)
        chunk->bloom.bytes = pcow_extension_at(source, chunk->bloom.offset);
    chunk->pages_rewritten += chunk->pages_copied;
    chunk->pages_copied = 0;
}

static pcow_status make(pcow_new_chunk *chunk, pcow_error *error) {
    pcow_patch *patch = &chunk->patch;
    if (count_changes(patch->group, patch->leaf_number) > 0 ||
        pcow_edit_scrubs(patch->edit, patch->group->number, patch->leaf_number))
        PCOW_TRY(pcow_patch_run(patch, error));
    PCOW_TRY(patch->is_rewritten ? lay_out_patched(chunk, error) : lay_out_copied(chunk, error));
    if (pcow_edit_origin_leaf(patch->edit, patch->leaf_number) == PCOW_NEW_LEAF)
        take_from_memory(chunk);
    return pcow_buffer_status(&chunk->pieces, error);
}

pcow_status pcow_new_chunk_make(pcow_new_chunk *chunk, const pcow_rewrite_context *context,
                                const pcow_group_plan *group, size_t leaf, pcow_error *error) {
    const pcow_file *file = context->edit->file;
    chunk->patch = (pcow_patch){.context = context,
                                .edit = context->edit,
                                .group = group,
                                .leaf_number = leaf,
                                .leaf = &file->footer.schema.leaves[leaf]};
    const pcow_status status = make(chunk, error);
    if (status != PCOW_BAD_BATCH)
        pcow_in_row_group(status, error, group->number);
    return pcow_in_file(pcow_in_column(status, error, chunk->patch.leaf->path), error, file->name);
}

size_t pcow_new_chunk_weight(const pcow_edit *edit, const pcow_group_plan *group, size_t leaf) {
    const size_t stored = group->source ? group->source->chunks[leaf].pages.size : 0;
    const size_t touched = group->source && pcow_edit_scrubs(edit, group->number, leaf)
                               ? stored
                               : pcow_size_multiply(count_changes(group, leaf), PCOW_PAGE_SIZE);
    return BOOKKEEPING + PCOW_MIN(stored, touched) + group->appended * APPENDED_CELL;
}

size_t pcow_new_chunk_memory(const pcow_new_chunk *chunk) {
    const pcow_patch *patch = &chunk->patch;
    size_t size = BOOKKEEPING + patch->dictionary_bytes.capacity + patch->bloom.capacity +
                  patch->stored.pages.page_count * (sizeof(pcow_stretch) + sizeof(pcow_page));
    for (size_t i = 0; i < patch->stretch_count; i++)
        size += patch->stretches[i].bytes.capacity;
    return size;
}

void pcow_new_chunk_free(pcow_new_chunk *chunk) {
    pcow_patch_free(&chunk->patch);
    pcow_buffer_free(&chunk->pieces);
    pcow_buffer_free(&chunk->column_index);
}
