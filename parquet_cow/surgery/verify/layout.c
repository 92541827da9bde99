/* Checks the sizes, offsets and encodings in the footer against the page headers. */
#include "format/fields.h"
#include "surgery/verify/checks.h"

/* Above any encoding's number. */
enum { ENCODING_LIMIT = 32 };

/* Pages by encoding. V1 and V2 count as one, because Arrow lists both as DATA_PAGE. */
typedef struct page_counts {
    uint64_t data[ENCODING_LIMIT];
    uint64_t dictionary[ENCODING_LIMIT];
} page_counts;

static void count_pages(page_counts *counts, int64_t type, int64_t encoding, int64_t pages) {
    uint64_t *of_type = type == PCOW_DICTIONARY_PAGE ? counts->dictionary : counts->data;
    if (type != PCOW_INDEX_PAGE && encoding >= 0 && encoding < ENCODING_LIMIT)
        of_type[encoding] += (uint64_t)pages;
}

static bool lists(const pcow_thrift *list, int64_t number) {
    for (size_t i = 0; list && i < list->count; i++)
        if (list->items[i].integer == number)
            return true;
    return false;
}

static void verify_encoding_stats(const pcow_thrift *stats, const page_counts *real,
                                  pcow_faults *faults) {
    page_counts stated = {0};
    for (const pcow_thrift *item = stats->items; item < stats->items + stats->count; item++)
        count_pages(&stated, pcow_thrift_int(item, ENCODING_STATS_PAGE_TYPE, -1),
                    pcow_thrift_int(item, ENCODING_STATS_ENCODING, -1),
                    pcow_thrift_int(item, ENCODING_STATS_COUNT, 0));
    for (size_t encoding = 0; encoding < ENCODING_LIMIT; encoding++) {
        const char *name = pcow_encoding_name((pcow_encoding)encoding);
        if (stated.data[encoding] != real->data[encoding])
            pcow_faults_add(faults, "encoding_stats count %zu %s data pages, but there are %zu",
                            (size_t)stated.data[encoding], name, (size_t)real->data[encoding]);
        if (stated.dictionary[encoding] != real->dictionary[encoding])
            pcow_faults_add(faults, "encoding_stats count %zu %s dictionaries, but there are %zu",
                            (size_t)stated.dictionary[encoding], name,
                            (size_t)real->dictionary[encoding]);
    }
}

static void verify_encodings(const pcow_chunk *chunk, pcow_faults *faults) {
    page_counts real = {0};
    if (chunk->has_dictionary)
        count_pages(&real, PCOW_DICTIONARY_PAGE, chunk->dictionary_page.header.encoding, 1);
    for (size_t page = 0; page < chunk->page_count; page++)
        count_pages(&real, PCOW_DATA_PAGE, chunk->pages[page].header.encoding, 1);

    const pcow_thrift *meta = chunk->meta->meta;
    const pcow_thrift *encodings = pcow_thrift_list(meta, META_ENCODINGS, PCOW_THRIFT_I64);
    for (int encoding = 0; encoding < ENCODING_LIMIT; encoding++)
        if (real.data[encoding] > 0 && !lists(encodings, encoding))
            pcow_faults_add(faults, "the footer does not list %s among the chunk's encodings",
                            pcow_encoding_name((pcow_encoding)encoding));
    const pcow_thrift *stats = pcow_thrift_structs(meta, META_ENCODING_STATS);
    if (stats && stats->count > 0)
        verify_encoding_stats(stats, &real, faults);
}

static void verify_totals(const pcow_chunk *chunk, pcow_faults *faults) {
    const pcow_thrift *meta = chunk->meta->meta;
    const pcow_page *dictionary = &chunk->dictionary_page;
    size_t uncompressed =
        chunk->has_dictionary ? dictionary->header_size + dictionary->header.uncompressed_size : 0;
    for (size_t page = 0; page < chunk->page_count; page++) {
        uncompressed +=
            chunk->pages[page].header_size + chunk->pages[page].header.uncompressed_size;
    }
    pcow_faults_compare(faults, "the footer", "total_compressed_size",
                        pcow_thrift_int(meta, META_COMPRESSED_SIZE, -1),
                        (int64_t)chunk->range.size);
    pcow_faults_compare(faults, "the footer", "total_uncompressed_size",
                        pcow_thrift_int(meta, META_UNCOMPRESSED_SIZE, -1), (int64_t)uncompressed);
    /* With no dictionary offset, data_page_offset is where the chunk starts, whatever is there. */
    if (chunk->page_count > 0 && pcow_thrift_int(meta, META_DICTIONARY_PAGE_OFFSET, 0) > 0)
        pcow_faults_compare(faults, "the footer", "data_page_offset",
                            pcow_thrift_int(meta, META_DATA_PAGE_OFFSET, -1),
                            (int64_t)chunk->pages[0].offset);
}

static void verify_body_size(const pcow_chunk *chunk, const pcow_page_header *header,
                             pcow_faults *faults) {
    const bool is_stored_plain = header->type == PCOW_DATA_PAGE_V2 && !header->is_compressed &&
                                 !chunk->footer->quirks.always_compresses_v2;
    if (is_stored_plain || chunk->meta->codec == PCOW_UNCOMPRESSED)
        pcow_faults_compare(faults,
                            header->type == PCOW_DICTIONARY_PAGE ? "the dictionary's header"
                                                                 : "the page header",
                            "uncompressed_page_size", (int64_t)header->uncompressed_size,
                            (int64_t)header->compressed_size);
}

static void verify_headers(const pcow_chunk *chunk, pcow_faults *faults) {
    if (chunk->has_dictionary)
        verify_body_size(chunk, &chunk->dictionary_page.header, faults);
    for (size_t page = 0; page < chunk->page_count; page++) {
        const pcow_page_header *header = &chunk->pages[page].header;
        const pcow_encoding before = chunk->pages[page ? page - 1 : 0].header.encoding;
        faults->page = (int64_t)page;
        verify_body_size(chunk, header, faults);
        /* The format allows both of these, and readers get them wrong. */
        if (pcow_uses_dictionary(header->encoding) && !pcow_uses_dictionary(before))
            pcow_faults_add(faults,
                            "a dictionary-encoded page follows a %s one, which Spark misreads",
                            pcow_encoding_name(before));
        if (header->num_values == 0 && chunk->meta->num_values > 0)
            pcow_faults_add(faults, "the page is empty, which parquet-java and pyarrow misread");
    }
    faults->page = PCOW_NO_PAGE;
}

void pcow_verify_chunk_layout(const pcow_chunk *chunk, pcow_faults *faults) {
    verify_totals(chunk, faults);
    verify_encodings(chunk, faults);
    verify_headers(chunk, faults);
}

void pcow_verify_group_layout(const pcow_footer *footer, size_t number, pcow_faults *faults) {
    const pcow_row_group *group = &footer->groups[number];
    if (group->rows == 0 || footer->schema.leaf_count == 0)
        return;
    uint64_t compressed = 0;
    uint64_t uncompressed = 0;
    uint64_t start = UINT64_MAX;
    for (size_t leaf = 0; leaf < footer->schema.leaf_count; leaf++) {
        const pcow_chunk_meta *chunk = &group->chunks[leaf];
        compressed += (uint64_t)pcow_thrift_int(chunk->meta, META_COMPRESSED_SIZE, 0);
        uncompressed += (uint64_t)pcow_thrift_int(chunk->meta, META_UNCOMPRESSED_SIZE, 0);
        start = PCOW_MIN(start, chunk->pages.offset);
    }
    const char *where = "the row group";
    const int64_t total = pcow_thrift_int(group->thrift, GROUP_TOTAL_BYTE_SIZE, -1);
    /* Older writers take this total for the compressed one. */
    if (total != (int64_t)compressed)
        pcow_faults_compare(faults, where, "total_byte_size", total, (int64_t)uncompressed);
    pcow_faults_compare(faults, where, "total_compressed_size",
                        pcow_thrift_int(group->thrift, GROUP_COMPRESSED_SIZE, -1),
                        (int64_t)compressed);
    /* Older releases of Arrow leave this 0, or copy the first chunk's obsolete file_offset. */
    const int64_t offset = pcow_thrift_int(group->thrift, GROUP_FILE_OFFSET, 0);
    if (offset != 0 && offset != pcow_thrift_int(group->chunks[0].chunk, CHUNK_FILE_OFFSET, 0))
        pcow_faults_compare(faults, where, "file_offset", offset, (int64_t)start);
    if (number <= INT16_MAX)
        pcow_faults_compare(faults, where, "ordinal",
                            pcow_thrift_int(group->thrift, GROUP_ORDINAL, -1), (int64_t)number);
}
