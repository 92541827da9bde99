/* Orders, bounds, the page index and Bloom filters. */
#include <math.h>

#include "format/bloom.h"
#include "format/page_index.h"
#include "support/forge.h"

static pcow_error error;
static pcow_buffer buffer;

static int free_all(void **state) {
    pcow_buffer_free(&buffer);
    return forge_reset(state);
}

static const pcow_type int32 = {.physical = PCOW_INT32, .width = 4};
static const pcow_type uint32 = {
    .physical = PCOW_INT32, .width = 4, .logical = PCOW_LOGICAL_INTEGER, .is_unsigned = true};
static const pcow_type real = {.physical = PCOW_DOUBLE, .width = 8};
static const pcow_type half = {
    .physical = PCOW_FIXED_LEN_BYTE_ARRAY, .width = 2, .logical = PCOW_LOGICAL_FLOAT16};
static const pcow_type binary = {.physical = PCOW_BYTE_ARRAY};
static const pcow_type text = {.physical = PCOW_BYTE_ARRAY, .logical = PCOW_LOGICAL_STRING};
static const pcow_type decimal = {.physical = PCOW_BYTE_ARRAY, .logical = PCOW_LOGICAL_DECIMAL};

static const pcow_leaf *leaf_of(pcow_type type) {
    pcow_leaf *leaf = PCOW_NEW(&forge_arena, pcow_leaf, 1);
    *leaf = (pcow_leaf){.type = type, .order = pcow_order_of(&type, COLUMN_ORDER_TYPE)};
    return leaf;
}

static bool is_below(pcow_type type, pcow_bytes a, pcow_bytes b) {
    const pcow_order *order = leaf_of(type)->order;
    return order->compare(a, b) < 0 && order->compare(b, a) > 0;
}

static pcow_statistics bounds(pcow_bytes min, pcow_bytes max) {
    return (pcow_statistics){.min = {pcow_arena_copy(&forge_arena, min), true},
                             .max = {pcow_arena_copy(&forge_arena, max), true}};
}

static void values_follow_the_logical_types_order(void **state) {
    (void)state;
    assert_true(is_below(int32, VALUE(int32_t, -1), VALUE(int32_t, 1)));
    assert_true(is_below(uint32, VALUE(uint32_t, 1), VALUE(uint32_t, UINT32_MAX)));
    assert_true(is_below(real, VALUE(double, -2), VALUE(double, -1)));
    assert_true(is_below(half, BYTES(0x00, 0xC0), BYTES(0x00, 0x3C))); /* -2 and 1 */
    assert_true(is_below(decimal, BYTES(0xFF, 0x00), BYTES(0x80)));    /* -256 and -128 */
    assert_true(is_below(decimal, BYTES(0x7F), BYTES(0x00, 0x80)));    /* 127 and 128 */
    assert_true(is_below(text, TEXT("zzzzzzzzz"), TEXT("éééééé")));
    assert_null(leaf_of((pcow_type){.physical = PCOW_INT96, .width = 12})->order);
}

static void extremes_leave_out_nans(void **state) {
    (void)state;
    const double numbers[] = {NAN, 3, -INFINITY, -NAN, 7, 5};
    const pcow_values values = {
        .width = 8, .count = 6, .borrowed = pcow_bytes_of(numbers, sizeof numbers)};
    const pcow_order *order = leaf_of(real)->order;
    const pcow_extremes all = order->extremes(order, &values, 0, 6);
    assert_bytes(all.min, VALUE(double, -INFINITY));
    assert_bytes(all.max, VALUE(double, 7));
    assert_null(order->extremes(order, &values, 3, 1).min.data);
}

static void assert_extremes_match_comparing(pcow_type type, const pcow_values *values,
                                            size_t first) {
    const pcow_order *order = leaf_of(type)->order;
    pcow_extremes model = {0};
    for (size_t i = first; i < values->count; i++) {
        const pcow_bytes value = pcow_values_get(values, i);
        if (order->is_nan && order->is_nan(value))
            continue;
        if (!model.min.data || order->compare(value, model.min) < 0)
            model.min = value;
        if (!model.max.data || order->compare(value, model.max) > 0)
            model.max = value;
    }
    const pcow_extremes found = order->extremes(order, values, first, values->count - first);
    assert_bytes(found.min, model.min);
    assert_bytes(found.max, model.max);
}

/* The runs are long enough for the vector loop, and the model takes one value at a time. */
static void extremes_of_long_runs_match_comparing_each_value(void **state) {
    (void)state;
    enum { COUNT = 300 };
    const pcow_type types[] = {
        real, {.physical = PCOW_INT64, .width = 8}, {.physical = PCOW_FLOAT, .width = 4}, int32};
    const double odd[] = {NAN, -NAN, 0.0, -0.0, INFINITY, -INFINITY};
    for (uint64_t seed = 1, next = 1; seed <= 800; seed++) {
        const pcow_type type = types[seed % PCOW_COUNT_OF(types)];
        PCOW_AUTO(pcow_values) values = {.width = type.width};
        for (size_t i = 0; i < COUNT; i++) {
            const double number =
                next_random(&next) % 200 == 0
                    ? odd[next_random(&next) % PCOW_COUNT_OF(odd)]
                    : (double)(next_random(&next) % 1000) - 500.0 * (double)(seed % 3);
            pcow_values_append(&values, type.width == 8 ? VALUE(double, number)
                                                        : VALUE(float, (float)number));
        }
        assert_extremes_match_comparing(type, &values, seed % 7);
    }
}

/* With so few letters, many values share their first eight bytes, or differ in trailing zeros. */
static void extremes_of_byte_arrays_match_comparing_each_value(void **state) {
    (void)state;
    for (uint64_t seed = 1, next = 1; seed <= 400; seed++) {
        PCOW_AUTO(pcow_values) values = {0};
        while (values.count < 10 + seed / 4) {
            uint8_t bytes[12];
            for (size_t i = 0; i < sizeof bytes; i++)
                bytes[i] = (next_random(&next) % 5 == 0) == seed % 2 ? 0 : 0xFF;
            const size_t cut = next_random(&next) % (1 + seed % (sizeof bytes + 1));
            pcow_values_append(&values, pcow_bytes_of(bytes, sizeof bytes - cut));
        }
        assert_extremes_match_comparing(text, &values, seed % 7);
    }
}

static bool trusts(pcow_type type, bool is_legacy, pcow_bytes min, pcow_bytes max) {
    pcow_thrift stated = pcow_thrift_new_struct();
    set_bytes(&stated, is_legacy ? STATS_LEGACY_MIN : STATS_MIN, min);
    set_bytes(&stated, is_legacy ? STATS_LEGACY_MAX : STATS_MAX, max);
    const pcow_statistics read = pcow_statistics_read(leaf_of(type), &stated);
    return pcow_has_bounds(&read);
}

static void bounds_that_may_be_wrong_are_not_trusted(void **state) {
    (void)state;
    assert_true(trusts(int32, true, VALUE(int32_t, 1), VALUE(int32_t, 2)));
    assert_true(trusts(text, false, TEXT(""), TEXT("b")));
    assert_false(trusts(text, true, TEXT("a"), TEXT("b")));
    assert_false(trusts(uint32, true, VALUE(int32_t, 1), VALUE(int32_t, 2)));
    assert_false(trusts(int32, false, VALUE(int32_t, 2), VALUE(int32_t, 1)));
    assert_false(trusts(int32, false, BYTES(1), BYTES(2)));
    assert_false(trusts(real, false, VALUE(double, 1), VALUE(double, NAN)));
}

static void a_zero_bound_stands_for_both_zeros(void **state) {
    (void)state;
    const pcow_leaf *leaf = leaf_of(real);
    const pcow_statistics zeros = bounds(VALUE(double, 0.0), VALUE(double, 0.0));
    const pcow_statistics stored = pcow_statistics_for_storage(zeros, leaf, 64, &forge_arena);
    assert_bytes(stored.min.value, VALUE(double, -0.0));
    assert_bytes(stored.max.value, VALUE(double, 0.0));
}

static pcow_statistics cut(pcow_type type, pcow_bytes value, size_t limit) {
    return pcow_statistics_for_storage(bounds(value, value), leaf_of(type), limit, &forge_arena);
}

static void a_cut_bound_is_still_a_bound_and_still_text(void **state) {
    (void)state;
    const pcow_statistics of_text = cut(text, TEXT("aé€z"), 4);
    assert_bytes(of_text.min.value, TEXT("aé"));
    assert_bytes(of_text.max.value, TEXT("aê"));
    assert_false(of_text.min.is_exact || of_text.max.is_exact);
    assert_bytes(cut(binary, BYTES(1, 0xFF, 9), 2).max.value, BYTES(2));
    assert_bytes(cut(binary, BYTES(0xFF, 0xFF, 9), 2).max.value, BYTES(0xFF, 0xFF, 9));
    assert_bytes(cut(decimal, BYTES(1, 2, 3), 2).max.value, BYTES(1, 2, 3));
}

static void a_loose_bound_is_marked_and_never_legacy(void **state) {
    (void)state;
    pcow_statistics loose = bounds(VALUE(int32_t, 1), VALUE(int32_t, 2));
    loose.max.is_exact = false;
    pcow_thrift written = pcow_thrift_new_struct();
    pcow_statistics_write(&loose, leaf_of(int32), (pcow_statistics_form){.legacy_bounds = true},
                          &forge_arena, &written);
    assert_null(pcow_thrift_binary(&written, STATS_LEGACY_MAX).data);
    assert_bytes(pcow_thrift_binary(&written, STATS_MAX), VALUE(int32_t, 2));
    assert_false(pcow_thrift_bool(&written, STATS_MAX_IS_EXACT, true));
}

/* Holds `buffer` from offset 4 on. */
static const pcow_source *source_of_buffer(void) {
    return forge_source(forge_join(TEXT(PCOW_MAGIC), pcow_buffer_bytes(&buffer)));
}

static pcow_boundary_order order_of_pages(const char *first, const char *last) {
    const pcow_leaf *leaf = leaf_of(text);
    pcow_page_entry pages[] = {
        {.statistics = bounds(pcow_bytes_of(first, 1), pcow_bytes_of(first + 1, 1))},
        {.is_null_page = true, .statistics.nulls = 5},
        {.statistics = bounds(pcow_bytes_of(last, 1), pcow_bytes_of(last + 1, 1))}};
    pcow_column_index index = {.pages = pages, .page_count = 3, .form.nulls = true};
    pcow_buffer_clear(&buffer);
    assert_ok(pcow_column_index_write(&index, leaf, &buffer, &error));
    const pcow_chunk_meta chunk = {.column_index = {4, buffer.size}};
    assert_ok(
        pcow_column_index_read(source_of_buffer(), &chunk, leaf, &forge_arena, &index, &error));
    assert_int_equal(index.pages[1].statistics.nulls, 5);
    assert_bytes(index.pages[2].statistics.max.value, pcow_bytes_of(last + 1, 1));
    return index.boundary_order;
}

static void boundary_order_needs_both_bounds_to_agree(void **state) {
    (void)state;
    assert_int_equal(order_of_pages("ac", "bd"), PCOW_ASCENDING);
    assert_int_equal(order_of_pages("bd", "ac"), PCOW_DESCENDING);
    assert_int_equal(order_of_pages("ad", "bc"), PCOW_UNORDERED);
}

static void a_shifted_offset_index_keeps_unknown_fields(void **state) {
    (void)state;
    /* One page at 4, of 3 bytes, from row 0; and field 9, which is 21. */
    const uint8_t stated[] = {0x19, 0x1C, 0x16, 8, 0x15, 6, 0x16, 0, 0, 0x85, 42, 0};
    pcow_buffer_append(&buffer, stated, sizeof stated);
    const pcow_chunk_meta chunk = {.offset_index = {4, buffer.size}};
    pcow_offset_index index;
    assert_ok(pcow_offset_index_read(source_of_buffer(), &chunk, &forge_arena, &index, &error));
    pcow_buffer_clear(&buffer);
    assert_ok(pcow_offset_index_write(&index, 50, &buffer, &error));
    assert_bytes(pcow_buffer_bytes(&buffer),
                 BYTES(0x19, 0x1C, 0x16, 108, 0x15, 6, 0x16, 0, 0, 0x85, 42, 0));
    assert_fails(pcow_offset_index_read(source_of_buffer(), &chunk, &forge_arena, &index, &error),
                 PCOW_CORRUPT, "places page 0 outside the file");
}

static void a_bloom_filter_holds_what_was_inserted_and_little_else(void **state) {
    (void)state;
    assert_int_equal(pcow_bloom_hash(TEXT("")), 0xEF46DB3751D8E999U); /* XXH64's own vector */
    pcow_buffer_fill(&buffer, 0, 64 * PCOW_BLOOM_BLOCK_SIZE);
    for (int i = 0; i < 1000; i++)
        pcow_bloom_insert(&buffer, pcow_bloom_hash(VALUE(int, i)));
    int found[2] = {0};
    for (int i = 0; i < 2000; i++)
        found[i / 1000] +=
            pcow_bloom_contains(pcow_buffer_bytes(&buffer), pcow_bloom_hash(VALUE(int, i)));
    assert_int_equal(found[0], 1000);
    assert_in_range(found[1], 0, 10);
}

static void a_bloom_filter_is_placed_by_its_header(void **state) {
    (void)state;
    static const uint8_t bits[PCOW_BLOOM_BLOCK_SIZE];
    const pcow_bytes header =
        BYTES(0x15, 64, 0x1C, 0x1C, 0, 0, 0x1C, 0x1C, 0, 0, 0x1C, 0x1C, 0, 0, 0);
    assert_ok(pcow_bloom_write(pcow_bytes_of(bits, sizeof bits), &buffer, &error));
    assert_bytes(pcow_buffer_bytes(&buffer), forge_join(header, pcow_bytes_of(bits, sizeof bits)));

    pcow_footer footer = {.offset = 4 + buffer.size};
    const pcow_chunk_meta chunk = {.bloom_offset = 4};
    pcow_bloom_place place;
    assert_ok(pcow_bloom_locate(source_of_buffer(), &footer, &chunk, &place, &error));
    assert_true(place.is_known);
    assert_int_equal(place.bits.offset, 4 + header.size);
    footer.offset--;
    assert_fails(pcow_bloom_locate(source_of_buffer(), &footer, &chunk, &place, &error),
                 PCOW_CORRUPT, "leaves the file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(values_follow_the_logical_types_order, free_all),
        cmocka_unit_test_teardown(extremes_leave_out_nans, free_all),
        cmocka_unit_test_teardown(extremes_of_long_runs_match_comparing_each_value, free_all),
        cmocka_unit_test_teardown(extremes_of_byte_arrays_match_comparing_each_value, free_all),
        cmocka_unit_test_teardown(bounds_that_may_be_wrong_are_not_trusted, free_all),
        cmocka_unit_test_teardown(a_zero_bound_stands_for_both_zeros, free_all),
        cmocka_unit_test_teardown(a_cut_bound_is_still_a_bound_and_still_text, free_all),
        cmocka_unit_test_teardown(a_loose_bound_is_marked_and_never_legacy, free_all),
        cmocka_unit_test_teardown(boundary_order_needs_both_bounds_to_agree, free_all),
        cmocka_unit_test_teardown(a_shifted_offset_index_keeps_unknown_fields, free_all),
        cmocka_unit_test_teardown(a_bloom_filter_holds_what_was_inserted_and_little_else, free_all),
        cmocka_unit_test_teardown(a_bloom_filter_is_placed_by_its_header, free_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
