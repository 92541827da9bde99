#include "page/encode.h"

#include "codec/snappy_edit.h"

/* A page may compress worse than the one that it replaces by this factor. */
#define TOLERATED_WEAR 1.025

/* What is known of the pages that a new one replaces. */
typedef struct heritage {
    size_t edited; /* the size of the new values if it is an edited page, and else 0 */
    double ratio;
} heritage;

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

static double stored_ratio(const pcow_workspace *workspace) {
    return (double)workspace->stream.size / (double)workspace->inflated.size;
}

/* Matches whose sources are lost become literals, which costs most where they saved most. */
static bool is_worth_editing(const pcow_workspace *workspace, double lost_share) {
    const double bytes_spoiled_by_one = 1.5, tolerated = TOLERATED_WEAR - 1;
    const double wear = bytes_spoiled_by_one * lost_share * (1 / stored_ratio(workspace) - 1);
    return lost_share <= 2 * tolerated && wear <= tolerated;
}

/* The worst ratio at which an edited page need not meet the compressor. Losses must not add up
 * over many edits, so for a worn page this is the next mark on a fixed scale. */
static double tolerated_ratio(const pcow_page_style *style, const pcow_workspace *workspace) {
    const double old = stored_ratio(workspace);
    double mark = style->is_worn ? 1.0 / 32 : old * TOLERATED_WEAR;
    while (mark <= old)
        mark *= TOLERATED_WEAR;
    return mark;
}

/* Whether it appended a good enough stream for `plain`, whose last `size` bytes are values. */
static bool edit_stream(const pcow_page_style *style, pcow_bytes plain, size_t size,
                        pcow_workspace *workspace) {
    const uintptr_t old_start =
        (uintptr_t)workspace->page.values.borrowed.data - (uintptr_t)workspace->inflated.data;
    if (style->codec != PCOW_SNAPPY || old_start >= workspace->inflated.size ||
        plain.size > INT32_MAX || workspace->kept.failed)
        return false;
    pcow_kept *kept = PCOW_ITEMS(pcow_kept, workspace->kept);
    const size_t count = PCOW_ITEM_COUNT(pcow_kept, workspace->kept);
    size_t kept_size = 0;
    for (size_t i = 0; i < count; i++) {
        kept[i].old_start += (uint32_t)old_start;
        kept[i].new_start += (uint32_t)(plain.size - size);
        kept_size += kept[i].size;
    }
    const double kept_share =
        (double)kept_size / (double)PCOW_MAX(size, workspace->page.values.borrowed.size);
    if (!is_worth_editing(workspace, 1 - kept_share))
        return false;
    pcow_buffer *packed = &workspace->packed;
    const size_t start = packed->size;
    pcow_snappy_edit(workspace->stream, kept, count, plain, &workspace->scratch, packed);
    if (!packed->failed &&
        (double)(packed->size - start) <= tolerated_ratio(style, workspace) * (double)plain.size)
        return true;
    packed->size = start;
    return false;
}

/* Gives the workspace's body as the file stores it. The levels of a V2 page stay as they are. */
static pcow_status pack(const pcow_page_style *style, heritage old, pcow_workspace *workspace,
                        pcow_page_header *header, pcow_bytes *stored, pcow_error *error) {
    const bool is_v2 = header->type == PCOW_DATA_PAGE_V2;
    const size_t levels = is_v2 ? header->repetition_size + header->definition_size : 0;
    const pcow_bytes body = pcow_buffer_bytes(&workspace->body);
    pcow_buffer *packed = &workspace->packed;
    header->uncompressed_size = body.size;
    header->is_compressed = style->always_compresses;
    *stored = body;
    if (style->codec == PCOW_UNCOMPRESSED)
        return PCOW_OK;
    pcow_buffer_clear(packed);
    pcow_buffer_append(packed, body.data, levels);
    const pcow_bytes rest = {levels ? body.data + levels : body.data, body.size - levels};
    if (!old.edited || !edit_stream(style, rest, old.edited, workspace))
        PCOW_TRY(pcow_compress(&workspace->codecs, style->codec, style->framing, style->level, rest,
                               packed, error));
    const size_t goal = (size_t)(old.ratio * TOLERATED_WEAR * (double)body.size);
    if (goal > levels && !style->level)
        PCOW_TRY(pcow_compress_harder(&workspace->codecs, style->codec, rest, goal - levels, levels,
                                      packed, error));
    header->is_compressed |= !is_v2 || packed->size < body.size;
    if (header->is_compressed)
        *stored = pcow_buffer_bytes(packed);
    return PCOW_OK;
}

static pcow_status finish(const pcow_page_style *style, heritage old, pcow_workspace *workspace,
                          pcow_buffer *out, pcow_page *page, pcow_error *error) {
    pcow_page_header *header = &page->header;
    pcow_bytes stored;
    PCOW_TRY(pack(style, old, workspace, header, &stored, error));
    header->compressed_size = stored.size;
    header->has_crc = style->has_crc;
    header->crc = style->has_crc ? pcow_crc32(stored) : 0;
    page->offset = out->size;
    PCOW_TRY(pcow_page_header_write(header, out, error));
    page->header_size = out->size - page->offset;
    pcow_buffer_append(out, stored.data, stored.size);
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
    const heritage old = {content->is_edited ? body->size - levels : 0, content->old_ratio};
    return finish(style, old, workspace, out, page, error);
}

pcow_status pcow_encode_dictionary(const pcow_page_style *style, pcow_physical type,
                                   const pcow_values *entries, double old_ratio,
                                   pcow_workspace *workspace, pcow_buffer *out, pcow_page *page,
                                   pcow_error *error) {
    page->header.type = PCOW_DICTIONARY_PAGE;
    page->header.num_values = entries->count;
    pcow_buffer_clear(&workspace->body);
    PCOW_TRY(
        pcow_encode_values(PCOW_PLAIN, type, entries, 0, entries->count, &workspace->body, error));
    return finish(style, (heritage){.ratio = old_ratio}, workspace, out, page, error);
}
