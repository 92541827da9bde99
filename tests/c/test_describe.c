/* How the statistics of a column's chunks merge into those of the file. */
#include "support/forge.h"
#include "surgery/file.h"

enum { ROWS = 10, UNSTATED = -1 };

/* What the footer says of one chunk of ROWS slots. */
typedef struct stated {
    int64_t nulls;
    const char *min;
    const char *max;
    bool is_exact;
} stated;

static pcow_error error;
static pcow_file_info *info;

static int free_all(void **state) {
    pcow_file_info_free(info);
    info = NULL;
    return forge_reset(state);
}

static void add_chunk(pcow_thrift *root, uint64_t offset, stated chunk) {
    pcow_thrift *meta = add_row_group(root, PCOW_BYTE_ARRAY, ROWS, ROWS, (pcow_range){offset, 100});
    pcow_thrift *statistics = set_struct(meta, META_STATISTICS);
    if (chunk.nulls != UNSTATED)
        set_i64(statistics, STATS_NULL_COUNT, chunk.nulls);
    set_text(statistics, STATS_MIN, chunk.min);
    set_text(statistics, STATS_MAX, chunk.max);
    set_bool(statistics, STATS_MIN_IS_EXACT, chunk.is_exact);
    set_bool(statistics, STATS_MAX_IS_EXACT, chunk.is_exact);
}

/* Describes a footer of one optional binary column in two row groups, and frees the footer. */
static const pcow_statistics_info *merge(stated first, stated second) {
    pcow_thrift root = pcow_thrift_new_struct();
    add_group(&root, "schema", PCOW_REQUIRED, 1);
    add_leaf(&root, "city", PCOW_OPTIONAL, PCOW_BYTE_ARRAY);
    set_struct(add_struct(&root, FILE_COLUMN_ORDERS), COLUMN_ORDER_TYPE);
    add_chunk(&root, 4, first);
    add_chunk(&root, 104, second);

    pcow_footer footer = {0};
    assert_ok(pcow_footer_parse(forge_thrift(&root), 204, &footer, &error));
    assert_ok(pcow_describe_footer(&footer, &info, &error));
    pcow_footer_free(&footer);
    return info->columns[0]->statistics;
}

static void assert_bounds(const pcow_statistics_info *merged, const char *min, const char *max) {
    assert_true(
        pcow_bytes_equal(pcow_bytes_of(merged->min, merged->min_size), pcow_bytes_of_text(min)));
    assert_true(
        pcow_bytes_equal(pcow_bytes_of(merged->max, merged->max_size), pcow_bytes_of_text(max)));
}

static void counts_add_up_and_each_bound_keeps_its_exactness(void **state) {
    (void)state;
    const pcow_statistics_info *merged =
        merge((stated){1, "Bern", "Oslo", true}, (stated){2, "Lima", "S", false});
    assert_int_equal(merged->values, 2 * ROWS);
    assert_int_equal(merged->nulls, 3);
    assert_bounds(merged, "Bern", "S");
    assert_true(merged->min_is_exact);
    assert_false(merged->max_is_exact);
    assert_string_equal(info->columns[0]->path, "city");
    assert_int_equal(info->columns[0]->size, 200);
    assert_int_equal(info->row_groups[1]->offset, 104);
    assert_int_equal(info->row_groups[1]->first_row, ROWS);
}

static void a_chunk_of_nulls_needs_no_bounds(void **state) {
    (void)state;
    const pcow_statistics_info *merged =
        merge((stated){.nulls = ROWS}, (stated){0, "", "Oslo", true});
    assert_non_null(merged->min);
    assert_bounds(merged, "", "Oslo");
}

static void a_chunk_of_values_without_bounds_voids_them(void **state) {
    (void)state;
    const pcow_statistics_info *merged =
        merge((stated){.nulls = ROWS - 1}, (stated){0, "Bern", "Oslo", true});
    assert_null(merged->min);
    assert_null(merged->max);
    assert_int_equal(merged->nulls, ROWS - 1);
}

static void a_chunk_without_a_null_count_voids_it(void **state) {
    (void)state;
    const pcow_statistics_info *merged =
        merge((stated){UNSTATED, "Bern", "Oslo", true}, (stated){2, "Bern", "Rome", true});
    assert_int_equal(merged->nulls, -1);
    assert_bounds(merged, "Bern", "Rome");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(counts_add_up_and_each_bound_keeps_its_exactness, free_all),
        cmocka_unit_test_teardown(a_chunk_of_nulls_needs_no_bounds, free_all),
        cmocka_unit_test_teardown(a_chunk_of_values_without_bounds_voids_them, free_all),
        cmocka_unit_test_teardown(a_chunk_without_a_null_count_voids_it, free_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
