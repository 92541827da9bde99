#include "page/encode.h"

double pcow_old_ratio(const pcow_page *pages, size_t count, size_t values, size_t new_values) {
    enum { FEW = 16 };
    size_t packed = 0, plain = 0;
    for (size_t i = 0; i < count; i++) {
        packed += pages[i].header.compressed_size;
        plain += pages[i].header.uncompressed_size;
    }
    return packed < plain && new_values <= values / FEW ? (double)packed / (double)plain : 0;
}

/* Returns how many bytes it appended. */
static size_t append_levels(const pcow_page_style *style, uint8_t max, const pcow_buffer *levels,
                            pcow_span span, pcow_buffer *body) {
    if (max == 0)
        return 0;
    const bool has_length = style->type == PCOW_DATA_PAGE;
    const size_t start = body->size;
    if (has_length)
        pcow_buffer_append_u32(body, 0);
    pcow_encode_levels(max, levels->data + span.slot, span.slots, body);
    if (has_length && !body->failed)
        pcow_store_u32(body->data + start, (uint32_t)(body->size - start - sizeof(uint32_t)));
    return body->size - start;
}

static pcow_status append_values(pcow_encoding encoding, const pcow_records *records,
                                 pcow_span span, pcow_buffer *body, pcow_error *error) {
    if (!records->is_indexed)
        return pcow_encode_values(encoding, records->leaf->type.physical, &records->values,
                                  span.value, span.values, body, error);
    pcow_encode_indices(span.values ? pcow_records_indices(records) + span.value : NULL,
                        span.values, body);
    return pcow_buffer_status(body, error);
}

/* Tells what the body, whose values start at `levels`, keeps of the page that the workspace has
 * read. Only the compressed part of either counts. */
static bool find_kept(const pcow_page_style *style, size_t levels, pcow_workspace *workspace,
                      pcow_edited *old) {
    const pcow_bytes text = pcow_buffer_bytes(&workspace->inflated);
    const size_t old_start = (uintptr_t)workspace->page.values.borrowed.data - (uintptr_t)text.data;
    const size_t new_start = style->type == PCOW_DATA_PAGE ? levels : 0;
    if (old_start >= text.size || workspace->stream.size == 0 || workspace->kept.failed)
        return false;
    pcow_buffer *kept = &workspace->scratch;
    pcow_buffer_clear(kept);
    if (old_start == new_start && memcmp(text.data, workspace->body.data, new_start) == 0)
        pcow_kept_add(kept, 0, 0, new_start);
    PCOW_EACH (const pcow_kept, range, workspace->kept)
        pcow_kept_add(kept, old_start + range->old_start, new_start + range->new_start,
                      range->size);
    *old = (pcow_edited){workspace->stream, text.size, PCOW_ITEMS(const pcow_kept, *kept),
                         PCOW_ITEM_COUNT(pcow_kept, *kept), .was_expected = true};
    return !kept->failed;
}

/* The worst ratio at which an edited page need not meet the compressor. Losses must not add up
 * over many edits, so for a worn page this is the next mark on a fixed scale. */
static double tolerated_ratio(const pcow_page_style *style, const pcow_edited *edited) {
    const double old = (double)edited->stream.size / (double)edited->size;
    double mark = style->is_worn ? 1.0 / 1024 : old * PCOW_TOLERATED_WEAR;
    while (mark <= old)
        mark *= PCOW_TOLERATED_WEAR;
    return mark;
}

/* Whether it appended a good enough stream. A stated level may do better than the stored one did,
 * so the old stream serves only once a page of the chunk has shown that it does not. */
static bool edit_stream(const pcow_page_style *style, pcow_heritage old, pcow_bytes plain,
                        pcow_workspace *workspace) {
    pcow_buffer *packed = &workspace->packed;
    const size_t start = packed->size;
    if (!old.edited || style->compresses_afresh ||
        (style->level && style->level != *old.found_level) ||
        !pcow_compress_edited(&workspace->codecs, style->codec, old.edited, plain, packed))
        return false;
    if ((double)(packed->size - start) <= tolerated_ratio(style, old.edited) * (double)plain.size)
        return true;
    packed->size = start;
    return false;
}

/* Appends a new stream to the packed body, which holds what is not to be compressed. */
static pcow_status compress_afresh(const pcow_page_style *style, pcow_heritage old,
                                   pcow_bytes plain, pcow_workspace *workspace, pcow_error *error) {
    pcow_buffer *packed = &workspace->packed;
    const size_t start = packed->size;
    const double like_old = old.ratio * (double)(start + plain.size);
    const size_t goal = (size_t)(like_old * PCOW_TOLERATED_WEAR);
    int level = style->level ? style->level : *old.found_level;
    PCOW_TRY(pcow_compress(&workspace->codecs, style->codec, style->framing, level, plain, packed,
                           error));
    if (goal <= start)
        return PCOW_OK;
    if (!style->level)
        PCOW_TRY(pcow_compress_harder(&workspace->codecs, style->codec, plain, goal - start, start,
                                      &level, packed, error));
    if (style->level ? (double)packed->size * PCOW_TOLERATED_WEAR >= like_old
                     : packed->size <= goal)
        *old.found_level = level;
    return PCOW_OK;
}

/* Gives a body as the file stores it. The levels of a V2 page stay as they are. */
static pcow_status pack(const pcow_page_style *style, pcow_heritage old, pcow_bytes body,
                        pcow_workspace *workspace, pcow_page_header *header, pcow_bytes *stored,
                        pcow_error *error) {
    const bool is_v2 = header->type == PCOW_DATA_PAGE_V2;
    const size_t levels = is_v2 ? header->repetition_size + header->definition_size : 0;
    pcow_buffer *packed = &workspace->packed;
    header->uncompressed_size = body.size;
    header->is_compressed = style->always_compresses;
    *stored = body;
    if (style->codec == PCOW_UNCOMPRESSED)
        return PCOW_OK;
    pcow_buffer_clear(packed);
    pcow_buffer_append(packed, body.data, levels);
    const pcow_bytes rest = {levels ? body.data + levels : body.data, body.size - levels};
    if (!edit_stream(style, old, rest, workspace))
        PCOW_TRY(compress_afresh(style, old, rest, workspace, error));
    header->is_compressed |= !is_v2 || packed->size < body.size;
    if (header->is_compressed)
        *stored = pcow_buffer_bytes(packed);
    return PCOW_OK;
}

/* A huge page takes the buffer that it lies in, so that it is not held twice. */
static void append_stored(pcow_bytes stored, pcow_buffer *packed, pcow_buffer *out) {
    const size_t before = out->size;
    if (stored.data != packed->data || stored.size < PCOW_HUGE_BUFFER || before > stored.size) {
        pcow_buffer_append(out, stored.data, stored.size);
        return;
    }
    if (pcow_buffer_extend(packed, before)) {
        memmove(packed->data + before, packed->data, stored.size);
        memcpy(packed->data, out->data, before);
    }
    pcow_buffer_free(out);
    *out = *packed;
    *packed = (pcow_buffer){0};
}

static pcow_status finish(const pcow_page_style *style, pcow_heritage old, pcow_bytes body,
                          pcow_workspace *workspace, pcow_buffer *out, pcow_page *page,
                          pcow_error *error) {
    pcow_page_header *header = &page->header;
    pcow_bytes stored;
    PCOW_TRY(pack(style, old, body, workspace, header, &stored, error));
    header->compressed_size = stored.size;
    header->has_crc = style->has_crc;
    header->crc = style->has_crc ? pcow_crc32(stored) : 0;
    page->offset = out->size;
    PCOW_TRY(pcow_page_header_write(header, out, error));
    page->header_size = out->size - page->offset;
    append_stored(stored, &workspace->packed, out);
    return pcow_buffer_status(out, error);
}

pcow_status pcow_encode_page(const pcow_page_style *style, const pcow_page_content *content,
                             pcow_workspace *workspace, pcow_buffer *out, pcow_page *page,
                             pcow_error *error) {
    const pcow_records *records = content->records;
    const pcow_span span = content->span;
    const pcow_leaf *leaf = records->leaf;
    pcow_buffer *body = &workspace->body;
    *page = (pcow_page){.header = {.type = style->type,
                                   .encoding = content->encoding,
                                   .repetition_encoding = PCOW_RLE,
                                   .definition_encoding = PCOW_RLE,
                                   .num_values = span.slots,
                                   .num_nulls = span.slots - span.values,
                                   .num_rows = span.rows,
                                   .statistics = content->statistics},
                        .rows = span.rows};
    pcow_buffer_clear(body);
    page->header.repetition_size =
        append_levels(style, leaf->max_repetition, &records->repetition, span, body);
    page->header.definition_size =
        append_levels(style, leaf->max_definition, &records->definition, span, body);
    const size_t levels = body->size;
    PCOW_TRY(append_values(content->encoding, records, span, body, error));
    pcow_edited edited;
    pcow_heritage old = content->old;
    old.edited =
        content->is_edited && find_kept(style, levels, workspace, &edited) ? &edited : NULL;
    return finish(style, old, pcow_buffer_bytes(body), workspace, out, page, error);
}

pcow_status pcow_encode_dictionary(const pcow_page_style *style, pcow_physical type,
                                   const pcow_values *entries, pcow_heritage old,
                                   pcow_workspace *workspace, pcow_buffer *out, pcow_page *page,
                                   pcow_error *error) {
    page->header.type = PCOW_DICTIONARY_PAGE;
    page->header.num_values = entries->count;
    if (type != PCOW_BOOLEAN)
        return finish(style, old, pcow_values_bytes(entries), workspace, out, page, error);
    pcow_buffer_clear(&workspace->body);
    PCOW_TRY(
        pcow_encode_values(PCOW_PLAIN, type, entries, 0, entries->count, &workspace->body, error));
    return finish(style, old, pcow_buffer_bytes(&workspace->body), workspace, out, page, error);
}
