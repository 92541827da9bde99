/* States in the footer what a new chunk holds. What we do not know of the source's is kept. */
#include "format/fields.h"
#include "surgery/rewrite/new_chunk.h"

/* Encodings are only ever listed by a number below this. */
enum { ENCODING_LIMIT = 64 };

static pcow_thrift new_column_chunk(const pcow_patch *patch, pcow_arena *arena) {
    pcow_thrift chunk = pcow_thrift_new_struct();
    pcow_thrift_set_i64(arena, &chunk, CHUNK_FILE_OFFSET, 0);
    pcow_thrift *meta = pcow_thrift_set_struct(arena, &chunk, CHUNK_META);
    pcow_thrift_set_i32(arena, meta, META_TYPE, patch->leaf->type.physical);
    pcow_thrift_set_i32(arena, meta, META_CODEC, patch->style.pages.codec);
    pcow_chunk_set_path(&patch->edit->file->footer.thrift, patch->leaf->node, arena, meta);
    return chunk;
}

static uint64_t bit_of(pcow_encoding encoding) {
    return (size_t)encoding < ENCODING_LIMIT ? UINT64_C(1) << encoding : 0;
}

static void write_encodings(const pcow_patch *patch, pcow_arena *arena, pcow_thrift *meta) {
    uint64_t used = patch->has_dictionary ? bit_of(patch->dictionary_page.page.header.encoding) : 0;
    for (size_t i = 0; i < patch->page_count; i++) {
        const pcow_page_header *header = &patch->pages[i].page.header;
        used |= bit_of(header->encoding) | bit_of(header->repetition_encoding) |
                bit_of(header->definition_encoding);
    }
    pcow_thrift *items =
        pcow_thrift_set_list(arena, meta, META_ENCODINGS, PCOW_THRIFT_I32, pcow_count_bits(used));
    for (; items && used; used &= used - 1)
        items++->integer = __builtin_ctzll(used);
}

static void count_page(const pcow_page_header *header, pcow_arena *arena, pcow_thrift *list) {
    pcow_thrift *item = list->items;
    while (item < list->items + list->count &&
           (pcow_thrift_int(item, ENCODING_STATS_PAGE_TYPE, -1) != header->type ||
            pcow_thrift_int(item, ENCODING_STATS_ENCODING, -1) != header->encoding))
        item++;
    if (item == list->items + list->count) {
        pcow_thrift *more = PCOW_NEW(arena, pcow_thrift, list->count + 1);
        if (!more)
            return;
        list->items = memcpy(more, list->items, list->count * sizeof *more);
        item = &list->items[list->count++];
        *item = pcow_thrift_new_struct();
        pcow_thrift_set_i32(arena, item, ENCODING_STATS_PAGE_TYPE, header->type);
        pcow_thrift_set_i32(arena, item, ENCODING_STATS_ENCODING, header->encoding);
    }
    pcow_thrift_set_i32(arena, item, ENCODING_STATS_COUNT,
                        pcow_thrift_int(item, ENCODING_STATS_COUNT, 0) + 1);
}

static void write_encoding_statistics(const pcow_patch *patch, pcow_arena *arena,
                                      pcow_thrift *meta) {
    if (!pcow_thrift_set_structs(arena, meta, META_ENCODING_STATS, 0))
        return;
    pcow_thrift *list = pcow_thrift_structs(meta, META_ENCODING_STATS);
    if (patch->has_dictionary)
        count_page(&patch->dictionary_page.page.header, arena, list);
    for (size_t i = 0; i < patch->page_count; i++)
        count_page(&patch->pages[i].page.header, arena, list);
}

/* Writers leave a histogram empty where other counts tell as much. */
static void write_histogram(const pcow_thrift *stored, int id, const int64_t *counts, uint8_t max,
                            pcow_arena *arena, pcow_thrift *sizes) {
    const pcow_thrift *list = pcow_thrift_list(stored, id, PCOW_THRIFT_I64);
    const size_t count = (list ? list->count > 0 : !stored && max > 0) && counts ? max + 1U : 0;
    pcow_thrift *items =
        list || count ? pcow_thrift_set_list(arena, sizes, id, PCOW_THRIFT_I64, count) : NULL;
    for (size_t i = 0; items && i < count; i++)
        items[i].integer = counts[i];
}

static void write_size_statistics(const pcow_patch *patch, pcow_arena *arena, pcow_thrift *meta) {
    const pcow_summary *summary = &patch->summary;
    const pcow_chunk_meta *source = patch->stored.pages.meta;
    const pcow_thrift *stored =
        source ? pcow_thrift_struct(source->meta, META_SIZE_STATISTICS) : NULL;
    pcow_thrift *sizes = pcow_thrift_set_struct(arena, meta, META_SIZE_STATISTICS);
    if (patch->leaf->type.width == 0 && summary->unencoded_bytes >= 0)
        pcow_thrift_set_i64(arena, sizes, SIZES_UNENCODED_BYTES, summary->unencoded_bytes);
    write_histogram(stored, SIZES_REPETITION_HISTOGRAM, summary->repetition_histogram,
                    patch->leaf->max_repetition, arena, sizes);
    write_histogram(stored, SIZES_DEFINITION_HISTOGRAM, summary->definition_histogram,
                    patch->leaf->max_definition, arena, sizes);
}

static void write_contents(const pcow_patch *patch, pcow_arena *arena, pcow_thrift *meta) {
    const pcow_style *style = &patch->style;
    int64_t slots = 0;
    for (size_t i = 0; i < patch->page_count; i++)
        slots += (int64_t)patch->pages[i].page.header.num_values;
    pcow_thrift_set_i64(arena, meta, META_NUM_VALUES, slots);
    write_encodings(patch, arena, meta);
    if (style->has_encoding_statistics)
        write_encoding_statistics(patch, arena, meta);
    if (style->has_size_statistics)
        write_size_statistics(patch, arena, meta);
    if (style->has_geometry_statistics)
        pcow_geometry_extent_write(&patch->extent, arena,
                                   pcow_thrift_set_struct(arena, meta, META_GEOSPATIAL_STATISTICS));
    if (style->has_statistics) {
        const pcow_statistics statistics = pcow_statistics_for_storage(
            patch->summary.statistics, patch->leaf, PCOW_STATISTICS_BOUND_SIZE, arena);
        pcow_statistics_write(&statistics, patch->leaf, style->statistics, arena,
                              pcow_thrift_set_struct(arena, meta, META_STATISTICS));
    }
}

static void write_place(const pcow_new_chunk *chunk, int64_t offset, pcow_arena *arena,
                        pcow_thrift *meta) {
    static const int offsets[] = {META_DATA_PAGE_OFFSET, META_DICTIONARY_PAGE_OFFSET};
    pcow_thrift_remove(meta, META_INDEX_PAGE_OFFSET);
    if (chunk->data_offset < 0) {
        for (size_t i = 0; i < PCOW_COUNT_OF(offsets); i++) {
            const uint64_t within =
                (uint64_t)pcow_thrift_int(meta, offsets[i], 0) - chunk->offsets_origin;
            if (within < chunk->size)
                pcow_thrift_set_i64(arena, meta, offsets[i], offset + (int64_t)within);
        }
        return;
    }
    pcow_thrift_set_i64(arena, meta, META_COMPRESSED_SIZE, (int64_t)chunk->size);
    pcow_thrift_set_i64(arena, meta, META_UNCOMPRESSED_SIZE, chunk->uncompressed_size);
    pcow_thrift_set_i64(arena, meta, META_DATA_PAGE_OFFSET, offset + chunk->data_offset);
    if (chunk->data_offset > 0)
        pcow_thrift_set_i64(arena, meta, META_DICTIONARY_PAGE_OFFSET, offset);
    else
        pcow_thrift_remove(meta, META_DICTIONARY_PAGE_OFFSET);
}

pcow_thrift pcow_new_chunk_metadata(const pcow_new_chunk *chunk, uint64_t offset,
                                    pcow_arena *arena) {
    const pcow_patch *patch = &chunk->patch;
    const pcow_row_group *source = patch->group->source;
    pcow_thrift outer = source ? pcow_thrift_clone(arena, source->chunks[patch->leaf_number].chunk)
                               : new_column_chunk(patch, arena);
    if (pcow_thrift_int(&outer, CHUNK_FILE_OFFSET, 0) != 0)
        pcow_thrift_set_i64(arena, &outer, CHUNK_FILE_OFFSET, (int64_t)offset);
    for (int id = CHUNK_OFFSET_INDEX_OFFSET; id <= CHUNK_COLUMN_INDEX_LENGTH; id++)
        pcow_thrift_remove(&outer, id);
    pcow_thrift *meta = pcow_thrift_struct(&outer, CHUNK_META);
    if (!meta)
        return outer;
    if (patch->is_rewritten)
        write_contents(patch, arena, meta);
    write_place(chunk, (int64_t)offset, arena, meta);
    pcow_thrift_remove(meta, META_BLOOM_OFFSET);
    pcow_thrift_remove(meta, META_BLOOM_LENGTH);
    return outer;
}

void pcow_note_range(pcow_arena *arena, pcow_thrift *parent, int id, uint64_t offset,
                     uint64_t size) {
    if (size > 0)
        pcow_thrift_set_i64(arena, parent, id, (int64_t)offset);
    if (size > 0 && size <= INT32_MAX)
        pcow_thrift_set_i32(arena, parent, id + 1, (int64_t)size);
}

pcow_status pcow_new_chunk_add_indexes(const pcow_new_chunk *chunk, uint64_t offset, uint64_t base,
                                       pcow_buffer *bounds, pcow_buffer *offsets, pcow_arena *arena,
                                       pcow_thrift *thrift, pcow_error *error) {
    pcow_note_range(arena, thrift, CHUNK_COLUMN_INDEX_OFFSET, base + bounds->size,
                    chunk->column_index.size);
    pcow_buffer_append(bounds, chunk->column_index.data, chunk->column_index.size);
    const size_t start = offsets->size;
    if (chunk->offsets.page_count > 0)
        PCOW_TRY(pcow_offset_index_write(
            &chunk->offsets, (int64_t)offset - (int64_t)chunk->offsets_origin, offsets, error));
    pcow_note_range(arena, thrift, CHUNK_OFFSET_INDEX_OFFSET, base + start, offsets->size - start);
    return pcow_buffer_status(bounds, error);
}
