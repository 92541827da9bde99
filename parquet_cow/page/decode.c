/* Reads the body of a page, checks it, and decodes its levels and values. */
#include "codec/snappy_search.h"
#include "io/source.h"
#include "page/chunk.h"

typedef struct page_sections {
    pcow_bytes repetition;
    pcow_bytes definition;
    pcow_bytes values;
} page_sections;

static pcow_status check_size(const pcow_chunk *chunk, const pcow_page_header *header,
                              pcow_error *error) {
    const size_t size = PCOW_MAX(PCOW_MAX(header->compressed_size, header->uncompressed_size),
                                 header->num_values * sizeof(uint32_t));
    return PCOW_CHECK_LIMIT(chunk->footer->limits, page_size, "the page needs", size, "bytes",
                            error);
}

static pcow_status load_body(pcow_chunk *chunk, const pcow_page *page, pcow_workspace *workspace,
                             pcow_cursor *body, pcow_error *error) {
    const pcow_page_header *header = &page->header;
    PCOW_TRY(check_size(chunk, header, error));
    PCOW_TRY(pcow_source_load(chunk->source, page->offset + page->header_size,
                              header->compressed_size, &workspace->stored, error));
    const pcow_bytes stored = pcow_buffer_bytes(&workspace->stored);
    if (header->has_crc && pcow_crc32(stored) != header->crc)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the %s is damaged: its checksum does not match",
                         header->type == PCOW_DICTIONARY_PAGE ? "dictionary page" : "page");
    chunk->pages_decoded++;
    *body = pcow_cursor_of(stored);
    return PCOW_OK;
}

/* Makes `body` read the `size` bytes that the rest of it inflates to. */
static pcow_status inflate(pcow_chunk *chunk, pcow_cursor *body, size_t size,
                           pcow_workspace *workspace, pcow_error *error) {
    if (chunk->meta->codec == PCOW_UNCOMPRESSED || (size == 0 && body->left == 0))
        return PCOW_OK;
    pcow_lz4_framing framing = (pcow_lz4_framing)chunk->lz4_framing;
    pcow_buffer_clear(&workspace->inflated);
    workspace->stream = pcow_cursor_rest(body);
    PCOW_TRY(pcow_decompress(&workspace->codecs, chunk->meta->codec, workspace->stream, size,
                             &workspace->inflated, &framing, error));
    chunk->lz4_framing = (int)framing;
    *body = pcow_cursor_of(pcow_buffer_bytes(&workspace->inflated));
    return PCOW_OK;
}

/* For when all of the body is inflated. A huge page is split, and so never edited. */
static void drop_huge_stream(const pcow_chunk *chunk, pcow_workspace *workspace) {
    if (chunk->meta->codec == PCOW_UNCOMPRESSED || workspace->stored.size < PCOW_HUGE_BUFFER)
        return;
    pcow_buffer_free(&workspace->stored);
    workspace->stream = (pcow_bytes){0};
}

static pcow_bytes take_v1_levels(pcow_cursor *body, pcow_encoding encoding, uint8_t max,
                                 size_t count) {
    if (max == 0)
        return (pcow_bytes){0};
    if (encoding == PCOW_BIT_PACKED)
        return pcow_cursor_take(body, (count * pcow_bit_width(max) + 7) / 8);
    return pcow_cursor_take(body, pcow_cursor_u32(body));
}

static pcow_status open_page(pcow_chunk *chunk, const pcow_page *page, pcow_workspace *workspace,
                             page_sections *sections, pcow_error *error) {
    const pcow_page_header *header = &page->header;
    pcow_cursor body;
    PCOW_TRY(load_body(chunk, page, workspace, &body, error));
    if (header->type == PCOW_DATA_PAGE_V2) {
        sections->repetition = pcow_cursor_take(&body, header->repetition_size);
        sections->definition = pcow_cursor_take(&body, header->definition_size);
        const size_t levels = header->repetition_size + header->definition_size;
        if (header->is_compressed || chunk->footer->quirks.always_compresses_v2)
            PCOW_TRY(inflate(chunk, &body, header->uncompressed_size - levels, workspace, error));
    } else {
        PCOW_TRY(inflate(chunk, &body, header->uncompressed_size, workspace, error));
        drop_huge_stream(chunk, workspace);
        sections->repetition = take_v1_levels(&body, header->repetition_encoding,
                                              chunk->leaf->max_repetition, header->num_values);
        sections->definition = take_v1_levels(&body, header->definition_encoding,
                                              chunk->leaf->max_definition, header->num_values);
    }
    sections->values = pcow_cursor_rest(&body);
    if (body.failed)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the page is damaged: it ends inside its levels");
    return PCOW_OK;
}

/* Appends the levels to `out`, and counts those that equal `counted`. */
static pcow_status decode_levels(const pcow_chunk *chunk, pcow_encoding encoding,
                                 pcow_bytes encoded, uint8_t max, size_t count, pcow_buffer *out,
                                 uint8_t counted, size_t *found, pcow_error *error) {
    *found = count;
    if (max == 0)
        return PCOW_OK;
    uint8_t *levels = pcow_buffer_extend(out, count);
    PCOW_TRY_MEMORY(levels, error);
    if (encoding == PCOW_BIT_PACKED && chunk->footer->quirks.packs_low_bit_first)
        PCOW_TRY(pcow_decode_low_first_levels(encoded, max, levels, count, error));
    else
        PCOW_TRY(pcow_decode_levels(encoding, encoded, max, levels, count, error));
    *found = pcow_count_level(levels, count, counted);
    return PCOW_OK;
}

static pcow_status decode_indices(const pcow_chunk *chunk, pcow_bytes encoded, size_t count,
                                  pcow_workspace *workspace, pcow_error *error) {
    pcow_records *out = &workspace->page;
    if (!chunk->has_dictionary)
        return PCOW_FAIL(error, PCOW_CORRUPT,
                         "the page needs a dictionary, and the chunk has none");
    pcow_buffer_clear(&workspace->scratch);
    void *indices = out->is_indexed
                        ? pcow_values_extend(&out->values, count)
                        : pcow_buffer_extend(&workspace->scratch, count * sizeof(uint32_t));
    PCOW_TRY_MEMORY(indices, error);
    PCOW_TRY(pcow_decode_indices(encoded, chunk->dictionary_page.header.num_values, indices, count,
                                 error));
    if (!out->is_indexed)
        pcow_values_gather(&out->values, &chunk->dictionary, indices, count);
    return pcow_values_status(&out->values, error);
}

static pcow_status decode_page(pcow_chunk *chunk, const pcow_page *page, pcow_workspace *workspace,
                               pcow_error *error) {
    const pcow_page_header *header = &page->header;
    const pcow_leaf *leaf = chunk->leaf;
    pcow_records *out = &workspace->page;
    if (header->num_values == 0)
        return PCOW_OK;
    /* Values of an earlier page may lie in the buffers that this one is about to fill. */
    pcow_values_own(&out->values);
    PCOW_TRY(pcow_values_status(&out->values, error));
    page_sections sections;
    size_t rows, values;
    PCOW_TRY(open_page(chunk, page, workspace, &sections, error));
    PCOW_TRY(decode_levels(chunk, header->repetition_encoding, sections.repetition,
                           leaf->max_repetition, header->num_values, &out->repetition, 0, &rows,
                           error));
    PCOW_TRY(decode_levels(chunk, header->definition_encoding, sections.definition,
                           leaf->max_definition, header->num_values, &out->definition,
                           leaf->max_definition, &values, error));
    out->slots += header->num_values;
    out->rows += rows;
    if (values == 0)
        return PCOW_OK;
    if (pcow_uses_dictionary(header->encoding))
        return decode_indices(chunk, sections.values, values, workspace, error);
    return pcow_decode_values(header->encoding, leaf->type.physical, sections.values, values,
                              &out->values, error);
}

static pcow_status in_page(pcow_status status, pcow_error *error, const pcow_chunk *chunk,
                           size_t page) {
    return pcow_in_chunk(pcow_in_page(status, error, page), error, chunk);
}

pcow_status pcow_chunk_read_page(pcow_chunk *chunk, size_t page, pcow_workspace *workspace,
                                 pcow_error *error) {
    return in_page(decode_page(chunk, &chunk->pages[page], workspace, error), error, chunk, page);
}

pcow_status pcow_chunk_read_slots(pcow_chunk *chunk, size_t first, pcow_workspace *workspace,
                                  pcow_error *error) {
    const size_t end = pcow_chunk_run_end(chunk, first);
    bool is_indexed = true;
    for (size_t i = first; i < end; i++)
        is_indexed &= pcow_uses_dictionary(chunk->pages[i].header.encoding);
    pcow_records_reset(&workspace->page, chunk->leaf, is_indexed);
    for (size_t i = first; i < end; i++)
        PCOW_TRY(pcow_chunk_read_page(chunk, i, workspace, error));
    return PCOW_OK;
}

pcow_status pcow_chunk_read(pcow_chunk *chunk, size_t first, pcow_workspace *workspace,
                            pcow_error *error) {
    PCOW_TRY(pcow_chunk_read_slots(chunk, first, workspace, error));
    const size_t end = pcow_chunk_run_end(chunk, first);
    size_t rows = 0;
    for (size_t i = first; i < end; i++)
        rows += chunk->pages[i].rows;
    const pcow_records *read = &workspace->page;
    if (read->rows == rows && (read->slots == 0 || pcow_records_repetition(read, 0) == 0))
        return PCOW_OK;
    pcow_error_set(error, PCOW_CORRUPT, "the page should hold %zu whole rows, and does not", rows);
    return in_page(PCOW_CORRUPT, error, chunk, first);
}

bool pcow_chunk_page_lacks(pcow_chunk *chunk, size_t page, uint8_t byte,
                           pcow_workspace *workspace) {
    const pcow_page_header *header = &chunk->pages[page].header;
    const bool is_v2 = header->type == PCOW_DATA_PAGE_V2;
    pcow_cursor body;
    if (chunk->meta->codec != PCOW_SNAPPY || (is_v2 && !header->is_compressed) ||
        pcow_uses_dictionary(header->encoding) ||
        load_body(chunk, &chunk->pages[page], workspace, &body, NULL) != PCOW_OK)
        return false;
    (void)pcow_cursor_take(&body, is_v2 ? header->repetition_size + header->definition_size : 0);
    const bool lacks = !body.failed && pcow_snappy_lacks(pcow_cursor_rest(&body), byte);
    chunk->pages_decoded -= !lacks;
    return lacks;
}

/* Whether the first part of a large V1 page was enough to give them. A checksum covers all of it.
 */
static bool peek_at_repetition(pcow_chunk *chunk, const pcow_page *page, pcow_workspace *workspace,
                               page_sections *sections) {
    enum { BLOCK = 128 << 10, PLAIN_PART = BLOCK - 1, STORED_PART = BLOCK + 1024 };
    const pcow_page_header *header = &page->header;
    pcow_cursor body;
    if (chunk->meta->codec != PCOW_ZSTD || header->uncompressed_size < 2 * (size_t)BLOCK)
        return false;
    pcow_page part = *page;
    if (!header->has_crc)
        part.header.compressed_size = PCOW_MIN(header->compressed_size, (size_t)STORED_PART);
    if (load_body(chunk, &part, workspace, &body, NULL) != PCOW_OK)
        return false;
    pcow_buffer_clear(&workspace->inflated);
    (void)pcow_decompress_start(&workspace->codecs, PCOW_ZSTD, pcow_cursor_rest(&body), PLAIN_PART,
                                &workspace->inflated);
    body = pcow_cursor_of(pcow_buffer_bytes(&workspace->inflated));
    sections->repetition = take_v1_levels(&body, header->repetition_encoding,
                                          chunk->leaf->max_repetition, header->num_values);
    chunk->pages_decoded -= body.failed;
    return !body.failed;
}

/* A V2 page has them first, and never compressed. */
static pcow_status open_repetition(pcow_chunk *chunk, const pcow_page *page,
                                   pcow_workspace *workspace, page_sections *sections,
                                   pcow_error *error) {
    if (page->header.type != PCOW_DATA_PAGE_V2)
        return peek_at_repetition(chunk, page, workspace, sections)
                   ? PCOW_OK
                   : open_page(chunk, page, workspace, sections, error);
    PCOW_TRY(check_size(chunk, &page->header, error));
    PCOW_TRY(pcow_source_load(chunk->source, page->offset + page->header_size,
                              page->header.repetition_size, &workspace->stored, error));
    sections->repetition = pcow_buffer_bytes(&workspace->stored);
    return PCOW_OK;
}

pcow_status pcow_chunk_read_repetition(pcow_chunk *chunk, size_t page, pcow_workspace *workspace,
                                       pcow_error *error) {
    const pcow_page_header *header = &chunk->pages[page].header;
    pcow_buffer_clear(&workspace->scratch);
    if (header->num_values == 0)
        return PCOW_OK;
    page_sections sections;
    size_t rows;
    pcow_status status = open_repetition(chunk, &chunk->pages[page], workspace, &sections, error);
    if (status == PCOW_OK)
        status = decode_levels(chunk, header->repetition_encoding, sections.repetition,
                               chunk->leaf->max_repetition, header->num_values, &workspace->scratch,
                               0, &rows, error);
    return in_page(status, error, chunk, page);
}

static pcow_status decode_dictionary(pcow_chunk *chunk, pcow_workspace *workspace,
                                     pcow_error *error) {
    const pcow_page_header *header = &chunk->dictionary_page.header;
    if (header->encoding != PCOW_PLAIN && header->encoding != PCOW_PLAIN_DICTIONARY)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "a dictionary in encoding %s is not supported",
                         pcow_encoding_name(header->encoding));
    pcow_cursor body;
    PCOW_TRY(load_body(chunk, &chunk->dictionary_page, workspace, &body, error));
    PCOW_TRY(inflate(chunk, &body, header->uncompressed_size, workspace, error));
    pcow_values_reset(&chunk->dictionary, chunk->leaf->type.width);
    PCOW_TRY(pcow_decode_values(PCOW_PLAIN, chunk->leaf->type.physical, pcow_cursor_rest(&body),
                                header->num_values, &chunk->dictionary, error));
    const bool is_compressed = chunk->meta->codec != PCOW_UNCOMPRESSED;
    pcow_buffer *plain = is_compressed ? &workspace->inflated : &workspace->stored;
    if (plain->size >= PCOW_HUGE_BUFFER)
        pcow_values_take(&chunk->dictionary, plain);
    pcow_values_own(&chunk->dictionary);
    drop_huge_stream(chunk, workspace);
    if (chunk->keeps_dictionary_stream && is_compressed)
        pcow_buffer_append(&chunk->dictionary_stream, workspace->stored.data,
                           workspace->stored.size);
    PCOW_TRY(pcow_buffer_status(&chunk->dictionary_stream, error));
    return pcow_values_status(&chunk->dictionary, error);
}

pcow_status pcow_chunk_load_dictionary(pcow_chunk *chunk, pcow_workspace *workspace,
                                       pcow_error *error) {
    if (!chunk->has_dictionary || chunk->dictionary_is_loaded)
        return PCOW_OK;
    PCOW_TRY(pcow_in_chunk(decode_dictionary(chunk, workspace, error), error, chunk));
    chunk->dictionary_is_loaded = true;
    return PCOW_OK;
}

void pcow_chunk_unload_dictionary(pcow_chunk *chunk) {
    pcow_values_free(&chunk->dictionary);
    pcow_buffer_free(&chunk->dictionary_stream);
    chunk->dictionary_is_loaded = false;
}
