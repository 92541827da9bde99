/* The thread pool, on one thread and on several. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "base/pool.h"
#include "support/check.h"

enum { ITEMS = 500, INNER_ITEMS = 7, WEIGHT = 10 };

/* Tasks run on other threads, where cmocka cannot assert: they count here instead. */
typedef struct tally {
    pcow_pool *pool;
    atomic_int runs[ITEMS];
    atomic_size_t consumed;
    atomic_size_t surprises;
    size_t most_ahead;
    size_t first_failure;
    pthread_t owner;
} tally;

static pcow_error error;

static void on_each_pool(void (*check)(tally *)) {
    for (size_t threads = 1; threads <= 8; threads *= 2) {
        tally counted = {.first_failure = SIZE_MAX, .owner = pthread_self()};
        const pcow_run_options options = {.struct_size = sizeof options, .threads = threads};
        assert_ok(pcow_pool_new(&options, &counted.pool, &error));
        check(&counted);
        pcow_pool_free(counted.pool);
    }
}

static pcow_status count(void *context, size_t index, pcow_error *failure) {
    tally *counted = context;
    counted->runs[index]++;
    sched_yield();
    if (index >= counted->first_failure)
        return PCOW_FAIL(failure, PCOW_CORRUPT, "item %zu.", index);
    return PCOW_OK;
}

static pcow_status count_inner(void *context, size_t index, pcow_error *failure) {
    (void)index;
    return pcow_pool_for(((tally *)context)->pool, INNER_ITEMS, count, context, failure);
}

static pcow_status produce(void *context, size_t index, pcow_error *failure) {
    tally *counted = context;
    counted->surprises += index >= counted->consumed + counted->most_ahead;
    return count(context, index, failure);
}

static pcow_status consume(void *context, size_t index, pcow_error *failure) {
    (void)failure;
    tally *counted = context;
    counted->surprises += index != counted->consumed++ || counted->runs[index] != 1 ||
                          !pthread_equal(pthread_self(), counted->owner);
    return PCOW_OK;
}

static size_t weigh(void *context, size_t index) {
    (void)context, (void)index;
    return WEIGHT;
}

static pcow_status run_pipeline(tally *counted, size_t budget, size_t most_ahead) {
    counted->most_ahead = most_ahead;
    const pcow_pipeline pipeline = {ITEMS, counted, produce, consume, weigh, budget};
    return pcow_pool_pipeline(counted->pool, &pipeline, &error);
}

static void check_each_once(tally *counted) {
    assert_ok(pcow_pool_for(counted->pool, ITEMS, count, counted, &error));
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(counted->runs[i], 1);
}

static void every_task_runs_once(void **state) {
    (void)state;
    on_each_pool(check_each_once);
}

static void check_nested(tally *counted) {
    assert_ok(pcow_pool_for(counted->pool, ITEMS, count_inner, counted, &error));
    for (size_t i = 0; i < INNER_ITEMS; i++)
        assert_int_equal(counted->runs[i], ITEMS);
}

static void a_task_may_start_work_of_its_own(void **state) {
    (void)state;
    on_each_pool(check_nested);
}

static void check_lowest_failure(tally *counted) {
    counted->first_failure = 40;
    assert_fails(pcow_pool_for(counted->pool, ITEMS, count, counted, &error), PCOW_CORRUPT,
                 "item 40.");
    assert_int_equal(counted->runs[ITEMS - 1], 0);
}

static void the_lowest_failure_is_reported_and_ends_the_work(void **state) {
    (void)state;
    on_each_pool(check_lowest_failure);
}

static void check_budget(tally *counted) {
    assert_ok(run_pipeline(counted, 3 * WEIGHT, 3 + 1));
    assert_int_equal(counted->consumed, ITEMS);
    assert_int_equal(counted->surprises, 0);
}

static void a_pipeline_consumes_in_order_and_within_its_budget(void **state) {
    (void)state;
    on_each_pool(check_budget);
}

static void check_heavy_failure(tally *counted) {
    counted->first_failure = 40;
    assert_fails(run_pipeline(counted, WEIGHT - 1, 1), PCOW_CORRUPT, "item 40.");
    assert_int_equal(counted->consumed, 40);
    assert_int_equal(counted->surprises, 0);
}

static void items_over_the_budget_go_one_by_one_until_one_fails(void **state) {
    (void)state;
    on_each_pool(check_heavy_failure);
}

static pcow_status await_successor(void *context, size_t index, pcow_error *failure) {
    enum { PATIENCE = 30 }; /* in seconds, so that a fault is no hang */
    const tally *counted = context;
    const time_t start = time(NULL);
    while (index == 0 && counted->runs[1] == 0) {
        if (time(NULL) - start > PATIENCE)
            return PCOW_FAIL(failure, PCOW_CANCELLED, "the next item did not start");
        sched_yield();
    }
    return consume(context, index, failure);
}

static void an_item_is_consumed_while_the_next_is_produced(void **state) {
    (void)state;
    tally counted = {.most_ahead = 2, .first_failure = SIZE_MAX, .owner = pthread_self()};
    const pcow_run_options options = {.struct_size = sizeof options, .threads = 4};
    const pcow_pipeline pipeline = {ITEMS, &counted, produce, await_successor, weigh, WEIGHT};
    assert_ok(pcow_pool_new(&options, &counted.pool, &error));
    assert_ok(pcow_pool_pipeline(counted.pool, &pipeline, &error));
    pcow_pool_free(counted.pool);
    assert_int_equal(counted.consumed, ITEMS);
    assert_int_equal(counted.surprises, 0);
}

static pcow_status stop_at_two(void *context, const char *stage, uint64_t done, uint64_t total,
                               pcow_error *failure) {
    (void)stage, (void)total, (void)failure;
    ++*(int *)context;
    return done < 2 ? PCOW_OK : PCOW_CANCELLED;
}

static void cancelling_lasts(void **state) {
    (void)state;
    int calls = 0;
    const pcow_run_options options = {
        .struct_size = sizeof options, .progress = stop_at_two, .progress_context = &calls};
    pcow_pool *pool = NULL;
    assert_ok(pcow_pool_new(&options, &pool, &error));
    assert_ok(pcow_pool_progress(pool, "work", 1, 3, &error));
    assert_fails(pcow_pool_progress(pool, "work", 2, 3, &error), PCOW_CANCELLED, "cancelled");
    assert_fails(pcow_pool_progress(pool, "more", 0, 3, &error), PCOW_CANCELLED, "cancelled");
    assert_int_equal(calls, 2);
    pcow_pool_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once),
        cmocka_unit_test(a_task_may_start_work_of_its_own),
        cmocka_unit_test(the_lowest_failure_is_reported_and_ends_the_work),
        cmocka_unit_test(a_pipeline_consumes_in_order_and_within_its_budget),
        cmocka_unit_test(items_over_the_budget_go_one_by_one_until_one_fails),
        cmocka_unit_test(an_item_is_consumed_while_the_next_is_produced),
        cmocka_unit_test(cancelling_lasts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
