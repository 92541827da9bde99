#include "format/page_index.h"

#include "format/fields.h"
#include "io/source.h"

static pcow_status read_struct(const pcow_source *source, pcow_range range, const char *what,
                               pcow_arena *arena, pcow_thrift *root, pcow_error *error) {
    uint8_t *bytes = PCOW_NEW(arena, uint8_t, range.size);
    PCOW_TRY_MEMORY(bytes, error);
    PCOW_TRY(pcow_source_read(source, range.offset, range.size, bytes, error));
    pcow_cursor in = pcow_cursor_of(pcow_bytes_of(bytes, range.size));
    return pcow_thrift_read(&in, what, arena, root, error);
}

/* The items of a list that has exactly `count`, or else NULL. */
static const pcow_thrift *items_of(const pcow_thrift *parent, int id, pcow_thrift_type type,
                                   size_t count) {
    const pcow_thrift *list = pcow_thrift_list(parent, id, type);
    return list && list->count == count ? list->items : NULL;
}

pcow_status pcow_offset_index_read(const pcow_source *source, const pcow_chunk_meta *chunk,
                                   pcow_arena *arena, pcow_offset_index *index, pcow_error *error) {
    *index = (pcow_offset_index){0};
    if (!chunk->offset_index.offset)
        return PCOW_OK;
    const pcow_thrift *root = &index->thrift;
    PCOW_TRY(
        read_struct(source, chunk->offset_index, "offset index", arena, &index->thrift, error));
    const pcow_thrift *list = pcow_thrift_structs(root, OFFSETS_LOCATIONS);
    if (!list)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the offset index is damaged: it lists no pages");
    const pcow_thrift *sizes =
        items_of(root, OFFSETS_UNENCODED_BYTES, PCOW_THRIFT_I64, list->count);
    index->pages = PCOW_NEW(arena, pcow_page_location, list->count);
    PCOW_TRY_MEMORY(index->pages, error);
    for (size_t i = 0; i < list->count; i++) {
        const pcow_thrift *item = &list->items[i];
        const pcow_page_location page = {
            pcow_thrift_int(item, LOCATION_OFFSET, -1), pcow_thrift_int(item, LOCATION_SIZE, -1),
            pcow_thrift_int(item, LOCATION_FIRST_ROW, -1), sizes ? sizes[i].integer : -1};
        if ((uint64_t)page.offset > source->size || (uint64_t)page.size > source->size ||
            page.first_row < 0)
            return PCOW_FAIL(error, PCOW_CORRUPT,
                             "the offset index is damaged: it places page %zu outside the file", i);
        index->pages[i] = page;
    }
    index->page_count = list->count;
    index->has_unencoded_bytes = sizes != NULL;
    return PCOW_OK;
}

static pcow_thrift new_offset_index(const pcow_offset_index *index, pcow_arena *arena) {
    pcow_thrift root = pcow_thrift_new_struct();
    const size_t count = index->page_count;
    pcow_thrift *items = pcow_thrift_set_structs(arena, &root, OFFSETS_LOCATIONS, count);
    for (size_t i = 0; items && i < count; i++) {
        const pcow_page_location *page = &index->pages[i];
        pcow_thrift_set_i32(arena, &items[i], LOCATION_SIZE, page->size);
        pcow_thrift_set_i64(arena, &items[i], LOCATION_FIRST_ROW, page->first_row);
    }
    if (!index->has_unencoded_bytes)
        return root;
    items = pcow_thrift_set_list(arena, &root, OFFSETS_UNENCODED_BYTES, PCOW_THRIFT_I64, count);
    for (size_t i = 0; items && i < count; i++)
        items[i].integer = index->pages[i].unencoded_bytes;
    return root;
}

pcow_status pcow_offset_index_write(const pcow_offset_index *index, int64_t shift, pcow_buffer *out,
                                    pcow_error *error) {
    pcow_arena arena = {0};
    const pcow_thrift root = index->thrift.type ? pcow_thrift_clone(&arena, &index->thrift)
                                                : new_offset_index(index, &arena);
    pcow_thrift *list = pcow_thrift_structs(&root, OFFSETS_LOCATIONS);
    for (size_t i = 0; list && i < list->count; i++)
        pcow_thrift_set_i64(&arena, &list->items[i], LOCATION_OFFSET,
                            index->pages[i].offset + shift);
    return pcow_thrift_finish(&root, &arena, out, error);
}

static void read_counts(const pcow_thrift *root, const pcow_leaf *leaf, pcow_arena *arena,
                        pcow_column_index *index) {
    const size_t count = index->page_count;
    const size_t repetitions = leaf->max_repetition + 1U, definitions = leaf->max_definition + 1U;
    const pcow_thrift *nulls = items_of(root, INDEX_NULL_COUNTS, PCOW_THRIFT_I64, count);
    const pcow_thrift *nans = items_of(root, INDEX_NAN_COUNTS, PCOW_THRIFT_I64, count);
    const int64_t *repeated =
        pcow_thrift_integers(root, INDEX_REPETITION_HISTOGRAMS, count * repetitions, arena);
    const int64_t *defined =
        pcow_thrift_integers(root, INDEX_DEFINITION_HISTOGRAMS, count * definitions, arena);
    index->form =
        (pcow_column_index_form){nulls != NULL, nans != NULL, repeated != NULL, defined != NULL};
    for (size_t i = 0; i < count; i++) {
        pcow_page_entry *page = &index->pages[i];
        page->statistics.nulls = nulls ? PCOW_MAX(nulls[i].integer, -1) : -1;
        page->statistics.nans = nans ? PCOW_MAX(nans[i].integer, -1) : -1;
        page->repetition_histogram = repeated ? repeated + i * repetitions : NULL;
        page->definition_histogram = defined ? defined + i * definitions : NULL;
    }
}

pcow_status pcow_column_index_read(const pcow_source *source, const pcow_chunk_meta *chunk,
                                   const pcow_leaf *leaf, pcow_arena *arena,
                                   pcow_column_index *index, pcow_error *error) {
    *index = (pcow_column_index){0};
    if (!chunk->column_index.offset)
        return PCOW_OK;
    pcow_thrift root;
    PCOW_TRY(read_struct(source, chunk->column_index, "column index", arena, &root, error));
    const pcow_thrift *null_pages = pcow_thrift_list(&root, INDEX_NULL_PAGES, PCOW_THRIFT_BOOL);
    const size_t count = null_pages ? null_pages->count : 0;
    const pcow_thrift *mins = items_of(&root, INDEX_MINS, PCOW_THRIFT_BINARY, count);
    const pcow_thrift *maxes = items_of(&root, INDEX_MAXES, PCOW_THRIFT_BINARY, count);
    if (!null_pages || !mins || !maxes)
        return PCOW_OK;
    index->pages = PCOW_NEW(arena, pcow_page_entry, count);
    PCOW_TRY_MEMORY(index->pages, error);
    index->page_count = count;
    const int64_t order = pcow_thrift_int(&root, INDEX_BOUNDARY_ORDER, PCOW_UNORDERED);
    if (order == PCOW_ASCENDING || order == PCOW_DESCENDING)
        index->boundary_order = (pcow_boundary_order)order;
    read_counts(&root, leaf, arena, index);
    /* A column index does not say whether it has cut a byte array. */
    const bool is_exact = leaf->order && !leaf->order->is_bytewise;
    for (size_t i = 0; i < count; i++) {
        pcow_page_entry *page = &index->pages[i];
        page->is_null_page = null_pages->items[i].integer != 0;
        if (!page->is_null_page)
            pcow_statistics_adopt(&page->statistics, leaf,
                                  (pcow_bound){pcow_thrift_bytes(&mins[i]), is_exact},
                                  (pcow_bound){pcow_thrift_bytes(&maxes[i]), is_exact});
    }
    return pcow_arena_status(arena, error);
}

static pcow_boundary_order boundary_order(const pcow_column_index *index, const pcow_leaf *leaf) {
    bool ascends = true, descends = true;
    const pcow_statistics *before = NULL;
    for (size_t i = 0; i < index->page_count; i++) {
        const pcow_statistics *page = &index->pages[i].statistics;
        if (index->pages[i].is_null_page)
            continue;
        if (before) {
            const int of_min = leaf->order->compare(before->min.value, page->min.value);
            const int of_max = leaf->order->compare(before->max.value, page->max.value);
            ascends &= of_min <= 0 && of_max <= 0;
            descends &= of_min >= 0 && of_max >= 0;
        }
        before = page;
    }
    return ascends ? PCOW_ASCENDING : descends ? PCOW_DESCENDING : PCOW_UNORDERED;
}

static void put_bytes(pcow_thrift *item, pcow_bytes bytes) {
    item->bytes = bytes.data;
    item->count = (uint32_t)bytes.size;
}

static void write_bounds(const pcow_column_index *index, pcow_arena *arena, pcow_thrift *root) {
    const size_t count = index->page_count;
    pcow_thrift *nulls =
        pcow_thrift_set_list(arena, root, INDEX_NULL_PAGES, PCOW_THRIFT_BOOL, count);
    pcow_thrift *mins = pcow_thrift_set_list(arena, root, INDEX_MINS, PCOW_THRIFT_BINARY, count);
    pcow_thrift *maxes = pcow_thrift_set_list(arena, root, INDEX_MAXES, PCOW_THRIFT_BINARY, count);
    for (size_t i = 0; nulls && mins && maxes && i < count; i++) {
        nulls[i].integer = index->pages[i].is_null_page;
        put_bytes(&mins[i], index->pages[i].statistics.min.value);
        put_bytes(&maxes[i], index->pages[i].statistics.max.value);
    }
}

static void write_counts(const pcow_column_index *index, int id, size_t each, pcow_arena *arena,
                         pcow_thrift *root) {
    pcow_thrift *items =
        pcow_thrift_set_list(arena, root, id, PCOW_THRIFT_I64, index->page_count * each);
    for (size_t i = 0; items && i < index->page_count; i++) {
        const pcow_page_entry *page = &index->pages[i];
        const int64_t *counts = id == INDEX_NULL_COUNTS             ? &page->statistics.nulls
                                : id == INDEX_NAN_COUNTS            ? &page->statistics.nans
                                : id == INDEX_REPETITION_HISTOGRAMS ? page->repetition_histogram
                                                                    : page->definition_histogram;
        for (size_t k = 0; k < each; k++)
            items[i * each + k].integer = counts[k];
    }
}

pcow_status pcow_column_index_write(const pcow_column_index *index, const pcow_leaf *leaf,
                                    pcow_buffer *out, pcow_error *error) {
    pcow_arena arena = {0};
    pcow_thrift root = pcow_thrift_new_struct();
    write_bounds(index, &arena, &root);
    pcow_thrift_set_i32(&arena, &root, INDEX_BOUNDARY_ORDER, boundary_order(index, leaf));
    if (index->form.nulls)
        write_counts(index, INDEX_NULL_COUNTS, 1, &arena, &root);
    if (index->form.repetition_histograms)
        write_counts(index, INDEX_REPETITION_HISTOGRAMS, leaf->max_repetition + 1U, &arena, &root);
    if (index->form.definition_histograms)
        write_counts(index, INDEX_DEFINITION_HISTOGRAMS, leaf->max_definition + 1U, &arena, &root);
    if (index->form.nans)
        write_counts(index, INDEX_NAN_COUNTS, 1, &arena, &root);
    return pcow_thrift_finish(&root, &arena, out, error);
}
