/* Mapping and reading the pages of a chunk, whose bodies are spelled out here byte by byte. */
#include "page/chunk.h"
#include "support/forge.h"

#define INTS(...) pcow_bytes_of((const int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__}))
#define ROWS(...) (const int64_t[]){__VA_ARGS__}, PCOW_COUNT_OF(((int64_t[]){__VA_ARGS__}))

/* Up to eight levels of one bit, the first lowest, as a V1 page holds them. */
#define LEVELS(bits) 2, 0, 0, 0, 3, bits

static pcow_error error;
static pcow_buffer pages;
static pcow_footer footer;
static pcow_chunk chunk;
static pcow_workspace workspace;
static pcow_records taken;
static const char *created_by;

static int free_all(void **state) {
    pcow_records_free(&taken);
    pcow_workspace_free(&workspace);
    pcow_chunk_close(&chunk);
    pcow_footer_free(&footer);
    pcow_buffer_free(&pages);
    created_by = NULL;
    return forge_reset(state);
}

static void add(pcow_page_header header, pcow_bytes body) {
    header.compressed_size = header.uncompressed_size = body.size;
    if (!header.definition_encoding)
        header.definition_encoding = header.repetition_encoding = PCOW_RLE;
    assert_ok(pcow_page_header_write(&header, &pages, &error));
    pcow_buffer_append(&pages, body.data, body.size);
}

static void add_v1(pcow_encoding encoding, size_t values, pcow_bytes body) {
    add((pcow_page_header){.encoding = encoding, .num_values = values}, body);
}

static void add_dictionary(pcow_bytes ints) {
    add((pcow_page_header){.type = PCOW_DICTIONARY_PAGE, .num_values = ints.size / 4}, ints);
}

static pcow_status open_typed(pcow_physical type, pcow_repetition repetition, int64_t rows,
                              int64_t values) {
    pcow_thrift root = pcow_thrift_new_struct();
    set_text(&root, FILE_CREATED_BY, created_by);
    add_group(&root, "schema", PCOW_REQUIRED, 1);
    add_leaf(&root, "n", repetition, type);
    add_row_group(&root, type, rows, values, (pcow_range){4, pages.size});
    const pcow_source *source = forge_source(forge_file(pcow_buffer_bytes(&pages), &root));
    pcow_chunk_close(&chunk);
    pcow_footer_free(&footer);
    assert_ok(pcow_footer_read(source, NULL, &footer, &error));
    return pcow_chunk_open(&chunk, source, &footer, 0, 0, &error);
}

static pcow_status open_chunk(pcow_repetition repetition, int64_t rows, int64_t values) {
    return open_typed(PCOW_INT32, repetition, rows, values);
}

static pcow_status take(const int64_t *rows, size_t count) {
    pcow_records_reset(&taken, chunk.leaf, false);
    return pcow_chunk_take(&chunk, rows, count, &workspace, &taken, &error);
}

static void a_page_header_is_read_and_written_as_the_format_lays_it_out(void **state) {
    (void)state;
    /* A V1 page of 10 bytes from 20, with CRC -1, and 3 values in RLE_DICTIONARY. */
    const pcow_bytes stated = BYTES(0x15, 0, 0x15, 40, 0x15, 20, 0x15, 1, 0x1C, 0x15, 6, 0x15, 16,
                                    0x15, 6, 0x15, 8, 0, 0);
    pcow_cursor in = pcow_cursor_of(stated);
    pcow_page_header header;
    assert_ok(pcow_page_header_read(&in, &forge_arena, &header, &error));
    assert_int_equal(header.uncompressed_size, 20);
    assert_int_equal(header.compressed_size, 10);
    assert_int_equal(header.crc, UINT32_MAX);
    assert_int_equal(header.num_values, 3);
    assert_int_equal(header.encoding, PCOW_RLE_DICTIONARY);
    assert_int_equal(header.repetition_encoding, PCOW_BIT_PACKED);
    assert_ok(pcow_page_header_write(&header, &pages, &error));
    assert_bytes(pcow_buffer_bytes(&pages), stated);

    in = pcow_cursor_of(BYTES(0x15, 0, 0x15, 40, 0x15, 20, 0));
    assert_fails(pcow_page_header_read(&in, &forge_arena, &header, &error), PCOW_CORRUPT,
                 "missing");
}

static void only_the_pages_that_hold_the_rows_are_decoded(void **state) {
    (void)state;
    add_dictionary(INTS(10, 20));
    add_v1(PCOW_RLE_DICTIONARY, 3, BYTES(1, 3, 0x5));
    add_v1(PCOW_PLAIN, 2, INTS(30, 40));
    add_v1(PCOW_PLAIN, 2, INTS(50, 60));
    assert_ok(open_chunk(PCOW_REQUIRED, 7, 7));
    assert_int_equal(chunk.pages_decoded, 0);
    assert_ok(take(ROWS(5, 5, 6)));
    assert_bytes(pcow_values_bytes(&taken.values), INTS(50, 50, 60));
    assert_int_equal(chunk.pages_decoded, 1);
    assert_ok(take(NULL, 0));
    assert_bytes(pcow_values_bytes(&taken.values), INTS(20, 10, 20, 30, 40, 50, 60));
    assert_fails(take(ROWS(7)), PCOW_INVALID_ARGUMENT, "there is no row 7");
}

static void nulls_are_read_from_every_form_of_levels(void **state) {
    (void)state;
    add_v1(PCOW_PLAIN, 2, forge_join(BYTES(LEVELS(0x2)), INTS(1)));
    add((pcow_page_header){.num_values = 2, .definition_encoding = PCOW_BIT_PACKED},
        forge_join(BYTES(0x80), INTS(2)));
    const pcow_page_header v2 = {
        .type = PCOW_DATA_PAGE_V2, .num_values = 2, .num_rows = 2, .definition_size = 2};
    add(v2, forge_join(BYTES(4, 1), INTS(3, 4)));
    add(v2, BYTES(4, 0));
    assert_ok(open_chunk(PCOW_OPTIONAL, 8, 8));
    assert_ok(take(NULL, 0));
    assert_bytes(pcow_buffer_bytes(&taken.definition), BYTES(0, 1, 1, 0, 1, 1, 0, 0));
    assert_bytes(pcow_values_bytes(&taken.values), INTS(1, 2, 3, 4));
}

/* [1] [2 | 3 4] [] | [5] */
static void add_spanning_rows(void) {
    add_v1(PCOW_PLAIN, 2, forge_join(BYTES(LEVELS(0x0), LEVELS(0x3)), INTS(1, 2)));
    add_v1(PCOW_PLAIN, 3, forge_join(BYTES(LEVELS(0x3), LEVELS(0x3)), INTS(3, 4)));
    add_v1(PCOW_PLAIN, 1, forge_join(BYTES(LEVELS(0x0), LEVELS(0x1)), INTS(5)));
}

static void a_row_may_span_pages(void **state) {
    (void)state;
    add_spanning_rows();
    assert_ok(open_chunk(PCOW_REPEATED, 4, 6));
    assert_ok(take(ROWS(1, 2)));
    assert_bytes(pcow_buffer_bytes(&taken.repetition), BYTES(0, 1, 1, 0));
    assert_bytes(pcow_values_bytes(&taken.values), INTS(2, 3, 4));
    assert_int_equal(pcow_chunk_run_of(&chunk, 2), 0);
    assert_int_equal(pcow_chunk_run_end(&chunk, 0), 2);

    assert_ok(take(NULL, 0));
    assert_ok(pcow_records_map_rows(&taken, &error));
    const pcow_span last = pcow_records_row(&taken, 3);
    assert_memory_equal(&last, (&(pcow_span){3, 1, 5, 1, 4, 1}), sizeof last);
}

static void old_delta_pages_take_a_prefix_from_the_page_before(void **state) {
    (void)state;
    /* A DELTA_BINARY_PACKED run of one value is its header alone. */
    add_v1(PCOW_DELTA_BYTE_ARRAY, 1, BYTES(0x80, 1, 4, 1, 0, 0x80, 1, 4, 1, 4, 'a', 'b'));
    add_v1(PCOW_DELTA_BYTE_ARRAY, 1, BYTES(0x80, 1, 4, 1, 4, 0x80, 1, 4, 1, 2, 'c'));
    created_by = "parquet-mr version 1.7.0";
    assert_ok(open_typed(PCOW_BYTE_ARRAY, PCOW_REQUIRED, 2, 2));
    assert_ok(take(ROWS(1)));
    assert_bytes(pcow_values_get(&taken.values, 0), TEXT("abc"));
    created_by = "parquet-mr version 1.8.0";
    assert_ok(open_typed(PCOW_BYTE_ARRAY, PCOW_REQUIRED, 2, 2));
    assert_fails(take(ROWS(1)), PCOW_CORRUPT, "page 1");
}

static void a_header_may_be_longer_than_the_first_read(void **state) {
    (void)state;
    pcow_thrift statistics = pcow_thrift_new_struct();
    set_text(&statistics, STATS_MAX, pcow_arena_printf(&forge_arena, "%20000s", "z"));
    add((pcow_page_header){.num_values = 1, .statistics = &statistics}, INTS(1));
    add_v1(PCOW_PLAIN, 1, INTS(2));
    assert_ok(open_chunk(PCOW_REQUIRED, 2, 2));
    assert_ok(take(NULL, 0));
    assert_bytes(pcow_values_bytes(&taken.values), INTS(1, 2));
}

static void a_wrong_checksum_names_its_page(void **state) {
    (void)state;
    const pcow_page_header header = {.num_values = 2, .has_crc = true, .crc = 0x9AE0DAAF};
    add(header, TEXT("12345678"));
    add(header, TEXT("12345679"));
    assert_ok(open_chunk(PCOW_REQUIRED, 4, 4));
    assert_ok(take(ROWS(1)));
    assert_fails(take(ROWS(2)), PCOW_CORRUPT,
                 "forged: row group 0, column \"n\", page 1: the page is damaged: its checksum");
}

static void counts_that_the_pages_do_not_bear_out_are_refused(void **state) {
    (void)state;
    add_spanning_rows();
    assert_fails(open_chunk(PCOW_REPEATED, 4, 7), PCOW_CORRUPT, "run into the footer");
    assert_fails(open_chunk(PCOW_REPEATED, 4, 4), PCOW_CORRUPT, "the pages hold 5 values");
    assert_ok(open_chunk(PCOW_REPEATED, 5, 6));
    assert_fails(take(NULL, 0), PCOW_CORRUPT, "the pages hold 4 rows");
}

static void a_dictionary_must_come_first_and_hold_every_index(void **state) {
    (void)state;
    add_v1(PCOW_RLE_DICTIONARY, 1, BYTES(1, 2, 1));
    assert_ok(open_chunk(PCOW_REQUIRED, 1, 1));
    assert_fails(take(NULL, 0), PCOW_CORRUPT, "the chunk has none");
    add_dictionary(INTS(10));
    assert_fails(open_chunk(PCOW_REQUIRED, 2, 2), PCOW_CORRUPT, "not the chunk's first");

    pcow_buffer_clear(&pages);
    add_dictionary(INTS(10));
    add_v1(PCOW_RLE_DICTIONARY, 1, BYTES(1, 2, 1));
    assert_ok(open_chunk(PCOW_REQUIRED, 1, 1));
    assert_fails(take(NULL, 0), PCOW_CORRUPT, "dictionary");
}

static void a_page_that_cannot_be_decoded_spoils_no_other(void **state) {
    (void)state;
    add_v1(PCOW_ALP, 1, forge_join(BYTES(LEVELS(1)), INTS(1)));
    add_v1(PCOW_PLAIN, 1, BYTES(9, 0, 0, 0, 3));
    add_v1(PCOW_PLAIN, 1, BYTES(LEVELS(1), 0, 0));
    add_v1(PCOW_PLAIN, 1, forge_join(BYTES(LEVELS(1)), INTS(4)));
    assert_ok(open_chunk(PCOW_OPTIONAL, 4, 4));
    assert_fails(take(ROWS(0)), PCOW_UNSUPPORTED, "ALP");
    assert_fails(take(ROWS(1)), PCOW_CORRUPT, "ends inside its levels");
    assert_fails(take(ROWS(2)), PCOW_CORRUPT, "page 2");
    assert_ok(take(ROWS(3)));
    assert_bytes(pcow_values_bytes(&taken.values), INTS(4));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_page_header_is_read_and_written_as_the_format_lays_it_out,
                                  free_all),
        cmocka_unit_test_teardown(only_the_pages_that_hold_the_rows_are_decoded, free_all),
        cmocka_unit_test_teardown(nulls_are_read_from_every_form_of_levels, free_all),
        cmocka_unit_test_teardown(a_row_may_span_pages, free_all),
        cmocka_unit_test_teardown(old_delta_pages_take_a_prefix_from_the_page_before, free_all),
        cmocka_unit_test_teardown(a_header_may_be_longer_than_the_first_read, free_all),
        cmocka_unit_test_teardown(a_wrong_checksum_names_its_page, free_all),
        cmocka_unit_test_teardown(counts_that_the_pages_do_not_bear_out_are_refused, free_all),
        cmocka_unit_test_teardown(a_dictionary_must_come_first_and_hold_every_index, free_all),
        cmocka_unit_test_teardown(a_page_that_cannot_be_decoded_spoils_no_other, free_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
