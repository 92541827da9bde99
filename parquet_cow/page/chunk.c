/* Maps the pages of a chunk from their headers. */
#include "page/chunk.h"

#include <inttypes.h>

#include "base/sort.h"
#include "format/page_index.h"
#include "io/remote.h"
#include "io/source.h"

enum { HEADER_WINDOW = 1024, SMALL_CHUNK = 2 << 20, FEW_PAGES = 2, LONGEST_HEADER = 32 << 20 };

/* Bytes of the file that were read ahead, so that small pages do not cost a read each. */
typedef struct window {
    pcow_buffer bytes;
    uint64_t offset;
    bool is_prepared; /* a far-away source has been told what the walk will read */
} window;

static pcow_status read_header(pcow_chunk *chunk, window *ahead, pcow_page *page,
                               pcow_error *error) {
    const uint64_t offset = page->offset, left = chunk->footer->offset - offset;
    for (size_t wanted = HEADER_WINDOW;; wanted *= 8) {
        if (offset < ahead->offset + ahead->bytes.size) {
            pcow_cursor in = pcow_cursor_of(pcow_buffer_bytes(&ahead->bytes));
            pcow_cursor_take(&in, offset - ahead->offset);
            const size_t before = in.left;
            const pcow_status status =
                pcow_page_header_read(&in, &chunk->arena, &page->header, error);
            page->header_size = before - in.left;
            if (!in.failed || before == left)
                return status;
            if (before >= LONGEST_HEADER)
                return PCOW_FAIL(error, PCOW_CORRUPT, "the page header is damaged: it never ends");
        } else if (left == 0) {
            return PCOW_FAIL(error, PCOW_CORRUPT, "the chunk's pages run into the footer");
        }
        ahead->offset = offset;
        PCOW_TRY(
            pcow_source_load(chunk->source, offset, PCOW_MIN(wanted, left), &ahead->bytes, error));
    }
}

static pcow_status add_page(pcow_chunk *chunk, const pcow_page *page, pcow_error *error) {
    const pcow_page_type type = page->header.type;
    if (pcow_page_range(page).size > chunk->footer->offset - page->offset)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the page runs into the footer");
    if (type == PCOW_DICTIONARY_PAGE) {
        if (chunk->range.size > 0)
            return PCOW_FAIL(error, PCOW_CORRUPT, "a dictionary page is not the chunk's first");
        chunk->has_dictionary = true;
        chunk->dictionary_page = *page;
    } else if (type == PCOW_DATA_PAGE || type == PCOW_DATA_PAGE_V2) {
        pcow_buffer_append(&chunk->page_list, page, sizeof *page);
        PCOW_TRY(pcow_buffer_status(&chunk->page_list, error));
        chunk->pages = PCOW_ITEMS(pcow_page, chunk->page_list);
        chunk->page_count++;
    } else {
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "a page of type %s (%d) is not supported",
                         pcow_page_type_name(type), (int)type);
    }
    chunk->range.size += pcow_page_range(page).size;
    return PCOW_OK;
}

/* The count of values tells where the chunk ends, because some writers get its size wrong. */
static pcow_status walk_headers(pcow_chunk *chunk, window *ahead, pcow_error *error) {
    const pcow_chunk_meta *meta = chunk->meta;
    int64_t slots = 0;
    while (slots < meta->num_values || (slots == 0 && chunk->range.size < meta->pages.size)) {
        pcow_page page = {.offset = chunk->range.offset + chunk->range.size};
        /* With no index, a chunk that proves to have many pages is fetched whole. */
        if (chunk->page_count == FEW_PAGES && !ahead->is_prepared)
            pcow_chunk_expect(chunk->source, meta);
        pcow_status status = read_header(chunk, ahead, &page, error);
        if (status == PCOW_OK)
            status = add_page(chunk, &page, error);
        PCOW_TRY(pcow_in_page(status, error, chunk->page_count));
        if (page.header.type != PCOW_DICTIONARY_PAGE)
            slots += (int64_t)page.header.num_values;
    }
    if (slots != meta->num_values || (!chunk->leaf->max_repetition && slots != chunk->rows))
        return PCOW_FAIL(error, PCOW_CORRUPT,
                         "the pages hold %" PRId64 " values, but the footer counts %" PRId64
                         " in %" PRId64 " rows",
                         slots, meta->num_values, chunk->rows);
    return PCOW_OK;
}

/* Where each read is a request, the walk must not wait for one header after another. An offset
 * index tells where they all are. */
static pcow_status prepare_walk(const pcow_chunk *chunk, window *ahead, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_offset_index index;
    if (!pcow_source_is_remote(chunk->source) ||
        pcow_offset_index_read(chunk->source, chunk->meta, &arena, &index, NULL) != PCOW_OK ||
        index.page_count == 0)
        return PCOW_OK;
    ahead->is_prepared = true;
    if (chunk->meta->pages.size <= SMALL_CHUNK) {
        pcow_chunk_expect(chunk->source, chunk->meta);
        return PCOW_OK;
    }
    pcow_byte_span *headers = PCOW_NEW(&arena, pcow_byte_span, index.page_count + 1);
    PCOW_TRY_MEMORY(headers, error);
    headers[0] = (pcow_byte_span){chunk->range.offset, HEADER_WINDOW};
    for (size_t i = 0; i < index.page_count; i++)
        headers[i + 1] = (pcow_byte_span){(uint64_t)index.pages[i].offset, HEADER_WINDOW};
    return pcow_source_prefetch(chunk->source, headers, index.page_count + 1, error);
}

void pcow_chunk_expect(const pcow_source *source, const pcow_chunk_meta *meta) {
    pcow_source_expect(source, meta->pages.offset, meta->pages.size + HEADER_WINDOW);
}

/* Takes the headers' word for the rows, which is certain unless the column is repeated. */
static void count_rows(pcow_chunk *chunk) {
    const bool is_flat = chunk->meta->num_values == chunk->rows;
    int64_t row = 0;
    for (size_t i = 0; i < chunk->page_count; i++) {
        pcow_page *page = &chunk->pages[i];
        page->first_row = row;
        page->rows = is_flat ? page->header.num_values : page->header.num_rows;
        page->joined = i > 0 && chunk->footer->quirks.chains_delta_pages &&
                       page->header.encoding == PCOW_DELTA_BYTE_ARRAY &&
                       page[-1].header.encoding == PCOW_DELTA_BYTE_ARRAY;
        row += (int64_t)page->rows;
    }
    chunk->rows_are_certain = is_flat;
}

pcow_status pcow_chunk_open(pcow_chunk *chunk, const pcow_source *source, const pcow_footer *footer,
                            size_t group, size_t leaf, pcow_error *error) {
    const pcow_chunk_meta *meta = &footer->groups[group].chunks[leaf];
    *chunk = (pcow_chunk){.source = source,
                          .footer = footer,
                          .meta = meta,
                          .leaf = &footer->schema.leaves[leaf],
                          .group = group,
                          .rows = footer->groups[group].rows,
                          .range = {meta->pages.offset, 0}};
    pcow_values_reset(&chunk->dictionary, chunk->leaf->type.width);
    window ahead = {0};
    pcow_status status = prepare_walk(chunk, &ahead, error);
    if (status == PCOW_OK)
        status = walk_headers(chunk, &ahead, error);
    pcow_buffer_free(&ahead.bytes);
    count_rows(chunk);
    return pcow_in_chunk(status, error, chunk);
}

void pcow_chunk_close(pcow_chunk *chunk) {
    pcow_chunk_unload_dictionary(chunk);
    pcow_buffer_free(&chunk->page_list);
    pcow_arena_free(&chunk->arena);
    chunk->pages = NULL;
    chunk->page_count = 0;
}

size_t pcow_chunk_run_of(const pcow_chunk *chunk, int64_t row) {
    if (chunk->page_count == 0)
        return 0;
    size_t page = pcow_count_before(&chunk->pages[1].first_row, sizeof(pcow_page),
                                    chunk->page_count - 1, row + 1);
    while (page > 0 && chunk->pages[page].joined)
        page--;
    return page;
}

size_t pcow_chunk_run_end(const pcow_chunk *chunk, size_t first) {
    size_t end = first + 1;
    while (end < chunk->page_count && chunk->pages[end].joined)
        end++;
    return end;
}
