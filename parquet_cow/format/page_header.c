#include "format/page_header.h"

#include "format/fields.h"

const char *pcow_page_type_name(pcow_page_type type) {
    static const char *const names[] = {"DATA_PAGE", "INDEX_PAGE", "DICTIONARY_PAGE",
                                        "DATA_PAGE_V2"};
    return (size_t)type < PCOW_COUNT_OF(names) ? names[type] : "UNKNOWN";
}

/* A field that must be there, and be a 32-bit count. */
static size_t need(const pcow_thrift *parent, int id, bool *is_whole) {
    const int64_t value = pcow_thrift_int(parent, id, -1);
    const bool fits = value >= 0 && value <= INT32_MAX;
    *is_whole &= fits;
    return fits ? (size_t)value : 0;
}

static void read_v1(const pcow_thrift *v1, pcow_page_header *header, bool *is_whole) {
    header->num_values = need(v1, V1_NUM_VALUES, is_whole);
    header->encoding = (pcow_encoding)need(v1, V1_ENCODING, is_whole);
    header->definition_encoding = (pcow_encoding)need(v1, V1_DEFINITION_ENCODING, is_whole);
    header->repetition_encoding = (pcow_encoding)need(v1, V1_REPETITION_ENCODING, is_whole);
    header->statistics = pcow_thrift_struct(v1, V1_STATISTICS);
}

static void read_v2(const pcow_thrift *v2, pcow_page_header *header, bool *is_whole) {
    header->num_values = need(v2, V2_NUM_VALUES, is_whole);
    header->num_nulls = need(v2, V2_NUM_NULLS, is_whole);
    header->num_rows = need(v2, V2_NUM_ROWS, is_whole);
    header->encoding = (pcow_encoding)need(v2, V2_ENCODING, is_whole);
    header->definition_size = need(v2, V2_DEFINITION_SIZE, is_whole);
    header->repetition_size = need(v2, V2_REPETITION_SIZE, is_whole);
    header->is_compressed = pcow_thrift_bool(v2, V2_IS_COMPRESSED, true);
    header->statistics = pcow_thrift_struct(v2, V2_STATISTICS);
    const size_t levels = header->definition_size + header->repetition_size;
    *is_whole &= levels <= header->compressed_size && levels <= header->uncompressed_size;
}

static void read_dictionary(const pcow_thrift *dictionary, pcow_page_header *header,
                            bool *is_whole) {
    header->num_values = need(dictionary, DICTIONARY_NUM_VALUES, is_whole);
    header->encoding = (pcow_encoding)need(dictionary, DICTIONARY_ENCODING, is_whole);
    header->is_sorted = pcow_thrift_bool(dictionary, DICTIONARY_IS_SORTED, false);
}

static pcow_status read_fields(const pcow_thrift *root, pcow_page_header *header,
                               pcow_error *error) {
    bool is_whole = true;
    header->type = (pcow_page_type)need(root, PAGE_TYPE, &is_whole);
    header->uncompressed_size = need(root, PAGE_UNCOMPRESSED_SIZE, &is_whole);
    header->compressed_size = need(root, PAGE_COMPRESSED_SIZE, &is_whole);
    header->has_crc = pcow_thrift_field(root, PAGE_CRC, PCOW_THRIFT_I32) != NULL;
    header->crc = (uint32_t)pcow_thrift_int(root, PAGE_CRC, 0);
    if (header->type == PCOW_DATA_PAGE)
        read_v1(pcow_thrift_struct(root, PAGE_V1), header, &is_whole);
    else if (header->type == PCOW_DATA_PAGE_V2)
        read_v2(pcow_thrift_struct(root, PAGE_V2), header, &is_whole);
    else if (header->type == PCOW_DICTIONARY_PAGE)
        read_dictionary(pcow_thrift_struct(root, PAGE_DICTIONARY), header, &is_whole);
    if (!is_whole)
        return PCOW_FAIL(error, PCOW_CORRUPT,
                         "the page header is damaged: a field is missing or out of range");
    return PCOW_OK;
}

/* Copies the plain fields, which are all that Statistics has. */
static const pcow_thrift *keep_statistics(const pcow_thrift *statistics, pcow_arena *arena) {
    pcow_thrift *kept = PCOW_NEW(arena, pcow_thrift, statistics->count + 1);
    if (!kept)
        return NULL;
    *kept = (pcow_thrift){.type = PCOW_THRIFT_STRUCT, .items = kept + 1};
    for (uint32_t i = 0; i < statistics->count; i++) {
        pcow_thrift field = statistics->items[i];
        if (field.type == PCOW_THRIFT_BINARY)
            field.bytes = pcow_arena_copy(arena, pcow_thrift_bytes(&field)).data;
        if (field.type <= PCOW_THRIFT_BINARY)
            kept->items[kept->count++] = field;
    }
    return kept;
}

pcow_status pcow_page_header_read(pcow_cursor *in, pcow_arena *arena, pcow_page_header *header,
                                  pcow_error *error) {
    *header = (pcow_page_header){
        .repetition_encoding = PCOW_RLE, .definition_encoding = PCOW_RLE, .is_compressed = true};
    PCOW_AUTO(pcow_arena) scratch = {0};
    pcow_thrift root;
    PCOW_TRY(pcow_thrift_read(in, "page header", &scratch, &root, error));
    const pcow_status status = read_fields(&root, header, error);
    if (header->statistics)
        header->statistics = keep_statistics(header->statistics, arena);
    return status == PCOW_OK ? pcow_arena_status(arena, error) : status;
}

static void put(pcow_arena *arena, pcow_thrift *parent, int id, size_t value) {
    pcow_thrift_set_i32(arena, parent, id, (int64_t)value);
}

static void write_v1(const pcow_page_header *header, pcow_arena *arena, pcow_thrift *v1) {
    put(arena, v1, V1_NUM_VALUES, header->num_values);
    put(arena, v1, V1_ENCODING, header->encoding);
    put(arena, v1, V1_DEFINITION_ENCODING, header->definition_encoding);
    put(arena, v1, V1_REPETITION_ENCODING, header->repetition_encoding);
    if (header->statistics)
        pcow_thrift_set(arena, v1, V1_STATISTICS, *header->statistics);
}

static void write_v2(const pcow_page_header *header, pcow_arena *arena, pcow_thrift *v2) {
    put(arena, v2, V2_NUM_VALUES, header->num_values);
    put(arena, v2, V2_NUM_NULLS, header->num_nulls);
    put(arena, v2, V2_NUM_ROWS, header->num_rows);
    put(arena, v2, V2_ENCODING, header->encoding);
    put(arena, v2, V2_DEFINITION_SIZE, header->definition_size);
    put(arena, v2, V2_REPETITION_SIZE, header->repetition_size);
    pcow_thrift_set_bool(arena, v2, V2_IS_COMPRESSED, header->is_compressed);
    if (header->statistics)
        pcow_thrift_set(arena, v2, V2_STATISTICS, *header->statistics);
}

static void write_dictionary(const pcow_page_header *header, pcow_arena *arena,
                             pcow_thrift *dictionary) {
    put(arena, dictionary, DICTIONARY_NUM_VALUES, header->num_values);
    put(arena, dictionary, DICTIONARY_ENCODING, header->encoding);
    if (header->is_sorted)
        pcow_thrift_set_bool(arena, dictionary, DICTIONARY_IS_SORTED, true);
}

pcow_status pcow_page_header_write(const pcow_page_header *header, pcow_buffer *out,
                                   pcow_error *error) {
    if (header->uncompressed_size > INT32_MAX || header->compressed_size > INT32_MAX ||
        header->num_values > INT32_MAX)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "a page would pass Parquet's limit of 2 GiB");
    pcow_arena arena = {0};
    pcow_thrift root = pcow_thrift_new_struct();
    put(&arena, &root, PAGE_TYPE, header->type);
    put(&arena, &root, PAGE_UNCOMPRESSED_SIZE, header->uncompressed_size);
    put(&arena, &root, PAGE_COMPRESSED_SIZE, header->compressed_size);
    if (header->has_crc)
        pcow_thrift_set_i32(&arena, &root, PAGE_CRC, (int32_t)header->crc);
    if (header->type == PCOW_DATA_PAGE)
        write_v1(header, &arena, pcow_thrift_set_struct(&arena, &root, PAGE_V1));
    else if (header->type == PCOW_DATA_PAGE_V2)
        write_v2(header, &arena, pcow_thrift_set_struct(&arena, &root, PAGE_V2));
    else
        write_dictionary(header, &arena, pcow_thrift_set_struct(&arena, &root, PAGE_DICTIONARY));
    return pcow_thrift_finish(&root, &arena, out, error);
}
