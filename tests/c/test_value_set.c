/* Each way in which a set finds values is held against a search of them all. */
#include "key/value_set.h"
#include "support/check.h"

static uint32_t search(const pcow_values *values, pcow_bytes wanted) {
    for (uint32_t i = 0; i < values->count; i++)
        if (pcow_bytes_equal(pcow_values_get(values, i), wanted))
            return i;
    return PCOW_NONE;
}

/* Numbers from `start` on, `step` apart, in no order and with repeats. Text has several sizes. */
static pcow_values draw(size_t width, uint64_t start, uint64_t step, size_t choices, size_t count) {
    pcow_values values = {.width = width};
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t choice = i * i * 7919 % choices, number[] = {start + choice * step, 0};
        pcow_values_append(&values, pcow_bytes_of(number, width ? width : 6 + choice % 5));
    }
    return values;
}

static void check_set(size_t width, uint64_t start, uint64_t step, size_t count, bool is_table) {
    enum { PROBES = 1500 };
    pcow_values values = draw(width, start, step, count + 1, count);
    pcow_values probes = draw(width, start - 9 * step, step, 2 * count + 37, PROBES);
    pcow_value_set set;
    assert_int_equal(pcow_value_set_build(&set, &values, NULL), PCOW_OK);
    assert_int_equal(set.table != NULL, is_table);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(set.ids[i], search(&values, pcow_values_get(&values, i)));
        distinct += set.ids[i] == i;
    }
    assert_int_equal(set.distinct, distinct);

    uint32_t ids[PROBES];
    size_t found = pcow_value_set_find_all(&set, &probes, ids);
    for (size_t i = 0; i < PROBES; i++) {
        const pcow_bytes probe = pcow_values_get(&probes, i);
        assert_int_equal(ids[i], search(&values, probe));
        assert_int_equal(pcow_value_set_find(&set, probe), ids[i]);
        found -= ids[i] != PCOW_NONE;
    }
    assert_int_equal(found, 0);
    pcow_value_set_free(&set);
    pcow_values_free(&values);
    pcow_values_free(&probes);
}

static void close_integers_index_a_table(void **state) {
    (void)state;
    check_set(8, 5, 1, 1, true);
    check_set(8, (uint64_t)-300, 2, 700, true);
    check_set(8, (uint64_t)INT64_MIN, 1, 700, true);
    check_set(8, (uint64_t)INT64_MAX - 700, 1, 700, true);
}

static void other_values_are_hashed(void **state) {
    (void)state;
    check_set(8, 0, 1, 0, false);
    check_set(8, 0, 1000, 700, false);
    check_set(8, (uint64_t)INT64_MAX - 300, 1, 700, false);
    check_set(12, 0, 1, 700, false);
    check_set(0, 0, 1, 1, false);
    check_set(0, 0, 1, 700, false);
}

static void a_set_too_large_for_marks_finds_just_its_own(void **state) {
    (void)state;
    enum { COUNT = 600000, STEP = 10 };
    pcow_values values = {.width = 8}, probes = {.width = 8};
    for (uint64_t i = 0; i < COUNT; i++)
        pcow_values_append(&values, pcow_bytes_of(&(uint64_t){i * STEP}, 8));
    uint32_t ids[5000];
    for (uint64_t i = 0; i < PCOW_COUNT_OF(ids); i++)
        pcow_values_append(&probes, pcow_bytes_of(&i, 8));
    pcow_value_set set;
    assert_int_equal(pcow_value_set_build(&set, &values, NULL), PCOW_OK);
    assert_null(set.marks);
    pcow_value_set_find_all(&set, &probes, ids);
    for (uint32_t i = 0; i < PCOW_COUNT_OF(ids); i++)
        assert_int_equal(ids[i], i % STEP ? PCOW_NONE : i / STEP);
    pcow_value_set_free(&set);
    pcow_values_free(&values);
    pcow_values_free(&probes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(close_integers_index_a_table),
        cmocka_unit_test(other_values_are_hashed),
        cmocka_unit_test(a_set_too_large_for_marks_finds_just_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
