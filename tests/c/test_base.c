/* Cursors, buffers, arenas, errors, options, base64 and names. */
#include <errno.h>
#include <stdalign.h>

#include "base/base64.h"
#include "base/options.h"
#include "support/forge.h"

static pcow_error error;
static pcow_buffer buffer;

static int free_all(void **state) {
    pcow_buffer_free(&buffer);
    return forge_reset(state);
}

static void sizes_saturate(void **state) {
    (void)state;
    assert_int_equal(pcow_size_add(SIZE_MAX - 1, 2), SIZE_MAX);
    assert_int_equal(pcow_size_multiply((size_t)1 << 32, (size_t)1 << 32), SIZE_MAX);
    assert_int_equal(pcow_size_multiply(6, 7), 42);
    assert_int_equal(pcow_bit_width(0), 0);
    assert_int_equal(pcow_bit_width(8), 4);
    assert_int_equal(pcow_bit_width(UINT64_MAX), 64);
}

static void bytes_order_unsigned_with_a_prefix_first(void **state) {
    (void)state;
    assert_true(pcow_bytes_compare(BYTES(0x7F), BYTES(0x80)) < 0);
    assert_true(pcow_bytes_compare(TEXT("ab"), TEXT("a")) > 0);
    assert_int_equal(pcow_bytes_compare((pcow_bytes){0}, TEXT("")), 0);
}

static void a_cursor_that_ran_out_gives_nothing_more(void **state) {
    (void)state;
    pcow_cursor in = pcow_cursor_of(BYTES(1, 2, 3, 4, 5, 6));
    assert_int_equal(pcow_cursor_u32(&in), 0x04030201);
    assert_false(in.failed);
    assert_int_equal(pcow_cursor_u32(&in), 0);
    assert_int_equal(pcow_cursor_u8(&in), 0);
    assert_true(in.failed);
}

static void varints_are_those_of_protocol_buffers(void **state) {
    (void)state;
    const pcow_bytes wanted =
        BYTES(0x96, 1, 1, 2, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 1);
    pcow_buffer_append_varint(&buffer, 150);
    pcow_buffer_append_zigzag(&buffer, -1);
    pcow_buffer_append_zigzag(&buffer, 1);
    pcow_buffer_append_zigzag(&buffer, INT64_MIN);
    assert_bytes(pcow_buffer_bytes(&buffer), wanted);

    pcow_cursor in = pcow_cursor_of(wanted);
    assert_int_equal(pcow_cursor_varint(&in), 150);
    assert_int_equal(pcow_cursor_zigzag(&in), -1);
    assert_int_equal(pcow_cursor_zigzag(&in), 1);
    assert_int_equal(pcow_cursor_zigzag(&in), INT64_MIN);
    assert_false(in.failed);
}

static void a_varint_that_never_ends_fails(void **state) {
    (void)state;
    pcow_buffer_fill(&buffer, 0x80, 20);
    for (size_t size = 1; size <= buffer.size; size++) {
        pcow_cursor in = pcow_cursor_of(pcow_bytes_of(buffer.data, size));
        pcow_cursor_varint(&in);
        assert_true(in.failed);
    }
}

static void a_buffer_keeps_its_bytes_as_it_grows(void **state) {
    (void)state;
    assert_non_null(pcow_buffer_extend(&buffer, 0));
    for (uint32_t i = 0; i < 10000; i++)
        pcow_buffer_append_u32(&buffer, i);
    assert_int_equal(PCOW_ITEM_COUNT(uint32_t, buffer), 10000);
    for (uint32_t i = 0; i < 10000; i++)
        assert_int_equal(PCOW_ITEMS(uint32_t, buffer)[i], i);
}

static void a_buffer_remembers_failure_until_it_is_cleared(void **state) {
    (void)state;
    pcow_buffer_printf(&buffer, "%d", 12);
    assert_null(pcow_buffer_extend(&buffer, SIZE_MAX - 1));
    pcow_buffer_printf(&buffer, "more");
    assert_bytes(pcow_buffer_bytes(&buffer), TEXT("12"));
    assert_fails(pcow_buffer_status(&buffer, &error), PCOW_NO_MEMORY, "out of memory");

    pcow_buffer_clear(&buffer);
    pcow_buffer_printf(&buffer, "%s", "a");
    pcow_buffer_printf(&buffer, "%s", "b");
    assert_ok(pcow_buffer_status(&buffer, &error));
    assert_string_equal((const char *)buffer.data, "ab");
}

static void an_arena_gives_zeroed_aligned_memory_that_does_not_overlap(void **state) {
    (void)state;
    enum { COUNT = 200 };
    uint8_t *given[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        given[i] = PCOW_NEW(&forge_arena, uint8_t, i * i);
        assert_non_null(given[i]);
        assert_int_equal((uintptr_t)given[i] % alignof(max_align_t), 0);
        for (size_t k = 0; k < i * i; k++)
            given[i][k] += (uint8_t)i;
    }
    for (size_t i = 0; i < COUNT; i++)
        for (size_t k = 0; k < i * i; k++)
            assert_int_equal(given[i][k], i);
}

static void an_arena_refuses_a_size_that_overflows(void **state) {
    (void)state;
    assert_string_equal(pcow_arena_printf(&forge_arena, "%s.%d", "a", 1), "a.1");
    assert_null(PCOW_NEW(&forge_arena, uint64_t, SIZE_MAX / 4));
    assert_fails(pcow_arena_status(&forge_arena, &error), PCOW_NO_MEMORY, "out of memory");
}

static void an_error_keeps_the_innermost_place(void **state) {
    (void)state;
    pcow_status status = PCOW_FAIL(&error, PCOW_CORRUPT, "bad %d", 7);
    status = pcow_in_page(pcow_in_page(status, &error, 3), &error, 9);
    status = pcow_in_column(pcow_in_column(status, &error, "a.b"), &error, "a");
    status = pcow_in_file(pcow_in_row_group(status, &error, 0), &error, "t.parquet");
    assert_fails(status, PCOW_CORRUPT, "t.parquet: row group 0, column \"a.b\", page 3: bad 7");

    char line[64];
    pcow_error_set(&error, PCOW_BAD_BATCH, "again: %s", error.message);
    assert_string_equal(pcow_error_format(&error, line, sizeof line), "again: bad 7");
}

static void an_error_is_cut_between_characters(void **state) {
    (void)state;
    char line[5];
    pcow_error_set(&error, PCOW_CORRUPT, "ab€cd");
    assert_string_equal(pcow_error_format(&error, line, sizeof line), "ab");
}

static void an_io_error_says_what_the_system_said(void **state) {
    (void)state;
    errno = ENOSPC;
    assert_fails(PCOW_FAIL_ERRNO(&error, "cannot write"), PCOW_IO_ERROR,
                 "cannot write: No space left on device");
}

static void options_of_older_and_newer_callers_are_read(void **state) {
    (void)state;
    size_t ours[3] = {9, 9, 9};
    assert_ok(PCOW_READ_OPTIONS(&ours, ((size_t[]){16, 5}), &error));
    assert_memory_equal(ours, ((size_t[]){24, 5, 0}), sizeof ours);
    assert_ok(PCOW_READ_OPTIONS(&ours, ((size_t[]){32, 6, 7, 0}), &error));
    assert_memory_equal(ours, ((size_t[]){24, 6, 7}), sizeof ours);
    assert_ok(PCOW_READ_OPTIONS(&ours, NULL, &error));
    assert_memory_equal(ours, ((size_t[]){24, 0, 0}), sizeof ours);

    assert_fails(PCOW_READ_OPTIONS(&ours, ((size_t[]){32, 6, 7, 1}), &error), PCOW_UNSUPPORTED,
                 "newer");
    assert_fails(PCOW_READ_OPTIONS(&ours, ((size_t[]){0, 6, 7}), &error), PCOW_INVALID_ARGUMENT,
                 "PCOW_INIT");
}

static void base64_gives_the_vectors_of_rfc_4648(void **state) {
    (void)state;
    const char *const texts[] = {"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    for (size_t size = 0; size < PCOW_COUNT_OF(texts); size++) {
        const pcow_bytes plain = pcow_bytes_of("foobar", size);
        pcow_buffer_clear(&buffer);
        pcow_base64_encode(plain, &buffer);
        assert_bytes(pcow_buffer_bytes(&buffer), pcow_bytes_of_text(texts[size]));
        pcow_buffer_clear(&buffer);
        assert_true(pcow_base64_decode(pcow_bytes_of_text(texts[size]), &buffer));
        assert_bytes(pcow_buffer_bytes(&buffer), plain);
    }
    assert_true(pcow_base64_decode(TEXT("Zg"), &buffer));
    assert_false(pcow_base64_decode(TEXT("Z"), &buffer));
    assert_false(pcow_base64_decode(TEXT("Zm9v\nYg"), &buffer));
    assert_false(pcow_base64_decode(TEXT("Zm\0v"), &buffer));
}

static void names_are_apart_by_their_letters_in_any_case(void **state) {
    (void)state;
    assert_int_equal(pcow_name_distance("kitten", "sitting"), 3);
    assert_int_equal(pcow_name_distance("", "abc"), 3);
    assert_int_equal(pcow_name_distance("GRÖSSE", "grösse"), 0);
    assert_int_equal(pcow_name_distance("größe", "grose"), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(sizes_saturate, free_all),
        cmocka_unit_test_teardown(bytes_order_unsigned_with_a_prefix_first, free_all),
        cmocka_unit_test_teardown(a_cursor_that_ran_out_gives_nothing_more, free_all),
        cmocka_unit_test_teardown(varints_are_those_of_protocol_buffers, free_all),
        cmocka_unit_test_teardown(a_varint_that_never_ends_fails, free_all),
        cmocka_unit_test_teardown(a_buffer_keeps_its_bytes_as_it_grows, free_all),
        cmocka_unit_test_teardown(a_buffer_remembers_failure_until_it_is_cleared, free_all),
        cmocka_unit_test_teardown(an_arena_gives_zeroed_aligned_memory_that_does_not_overlap,
                                  free_all),
        cmocka_unit_test_teardown(an_arena_refuses_a_size_that_overflows, free_all),
        cmocka_unit_test_teardown(an_error_keeps_the_innermost_place, free_all),
        cmocka_unit_test_teardown(an_error_is_cut_between_characters, free_all),
        cmocka_unit_test_teardown(an_io_error_says_what_the_system_said, free_all),
        cmocka_unit_test_teardown(options_of_older_and_newer_callers_are_read, free_all),
        cmocka_unit_test_teardown(base64_gives_the_vectors_of_rfc_4648, free_all),
        cmocka_unit_test(names_are_apart_by_their_letters_in_any_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
