/* Fails the Nth allocation and the Nth I/O call of a job, for every N. Each time there must be a
 * clean error or none, no leak, and data that is all old or all new, with an index that agrees. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "inject.h"
#include "parquet_cow/columns.h"
#include "site.h"
#include "support/check.h"
#include "support/people.h"
#include "surgery/pandas.h"

#define FIRST_FILE DATA "/a.parquet"

/* Two files hold the even ids below 2 * ROWS and the odd ones, each falling. */
enum { ROWS = 40, ALL_IDS = 4 * ROWS };

typedef struct job {
    const char *name;
    pcow_status (*run)(pcow_dataset *dataset);
    int64_t rows_after;
} job;

static pcow_error error;
static people rows;
static const char *index_directory;
static pcow_run_options running = {.struct_size = sizeof running, .threads = 1};
static const char *const key[] = {"id"};
static const pcow_change_options by_id = {.struct_size = sizeof by_id, .key = key, .key_count = 1};

static pcow_status edit_one_file(pcow_dataset *dataset) {
    (void)dataset;
    pcow_file *file = NULL;
    pcow_edit *edit = NULL;
    pcow_edit_report *report = NULL;
    const bool done =
        pcow_file_open(FIRST_FILE, NULL, &file, &error) == PCOW_OK &&
        pcow_edit_new(file, &edit, &error) == PCOW_OK &&
        pcow_edit_update(edit, (int64_t[]){3}, 1, people_stream(&rows, 100, 1, 1, 7), &error) ==
            PCOW_OK &&
        pcow_edit_delete(edit, (int64_t[]){20}, 1, &error) == PCOW_OK &&
        pcow_edit_append(edit, people_stream(&rows, 101, 1, 30, 8), &error) == PCOW_OK &&
        pcow_edit_save(edit, FIRST_FILE, &running, &report, &error) == PCOW_OK;
    pcow_edit_report_free(report);
    pcow_edit_free(edit);
    pcow_file_close(file);
    return done ? PCOW_OK : error.status;
}

/* Gives it every kind of JSON entry that an edit keeps true, but for the first few. */
static void describe_file(const char *path, size_t skipped) {
    static const char *const entries[][2] = {
        {"pandas",
         "{\"index_columns\": [{\"kind\": \"range\", \"name\": \"a long name \\u00e9\", "
         "\"start\": 0, \"stop\": 40, \"step\": 1}], \"columns\": [{\"name\": \"score\"}]}"},
        {"geo", "{\"columns\": {\"email\": {\"bbox\": [0, 0, 0.30000000000000004, 1]}}}"},
        {"org.apache.spark.sql.parquet.row.metadata",
         "{\"fields\": [{\"name\": \"id\"}, {\"name\": \"email\"}, {\"name\": \"score\"}]}"}};
    pcow_file *file = NULL;
    pcow_edit *edit = NULL;
    assert_ok(pcow_file_open(path, NULL, &file, &error));
    assert_ok(pcow_edit_new(file, &edit, &error));
    for (size_t i = skipped; i < PCOW_COUNT_OF(entries); i++)
        assert_ok(pcow_edit_set_key_value(edit, entries[i][0], pcow_bytes_of_text(entries[i][1]),
                                          &error));
    assert_ok(pcow_edit_save(edit, path, NULL, NULL, &error));
    pcow_edit_free(edit);
    pcow_file_close(file);
}

static pcow_status change_columns(pcow_dataset *dataset) {
    (void)dataset;
    const char *const names[] = {"score", "points"};
    pcow_file *file = NULL;
    pcow_edit *edit = NULL;
    const bool done = pcow_file_open(FIRST_FILE, NULL, &file, &error) == PCOW_OK &&
                      pcow_edit_new(file, &edit, &error) == PCOW_OK &&
                      pcow_edit_delete(edit, (int64_t[]){20}, 1, &error) == PCOW_OK &&
                      pcow_edit_free_labels(edit, PCOW_LABELS_STORED, &error) == PCOW_OK &&
                      pcow_edit_rename_columns(edit, names, names + 1, 1, &error) == PCOW_OK &&
                      pcow_edit_save(edit, FIRST_FILE, &running, NULL, &error) == PCOW_OK;
    pcow_edit_free(edit);
    pcow_file_close(file);
    return done ? PCOW_OK : error.status;
}

static pcow_status upsert(pcow_dataset *dataset) {
    return pcow_dataset_upsert(dataset, people_stream(&rows, 4, 41, 3, 9), &by_id, NULL, &error);
}

static pcow_status delete_two(pcow_dataset *dataset) {
    pcow_change_report *report = NULL;
    const pcow_status status =
        pcow_dataset_delete(dataset, people_stream(&rows, 4, 41, 2, 0), &by_id, &report, &error);
    pcow_change_report_free(report);
    return status;
}

static pcow_status forget(pcow_dataset *dataset) {
    const pcow_forget_options options = {.struct_size = sizeof options,
                                         .key = (const char *const[]){"email"},
                                         .key_count = 1,
                                         .receipt = true};
    pcow_forget_report *report = NULL;
    const pcow_status status =
        pcow_dataset_forget(dataset, people_stream(&rows, 14, 41, 2, 0), &options, &report, &error);
    pcow_forget_report_free(report);
    return status;
}

/* Gives the rows that it is shown ids that no row has. */
static pcow_status renumber(void *context, struct ArrowArrayStream *shown,
                            struct ArrowArrayStream *results, pcow_error *failure) {
    (void)context, (void)failure;
    int64_t count = 0;
    for (struct ArrowArray some; shown->get_next(shown, &some) == 0 && some.release;) {
        assert_int_equal(some.n_children, 1);
        count += some.length;
        some.release(&some);
    }
    *results = *people_stream(&rows, 2 * ROWS, 1, count, 9);
    return PCOW_OK;
}

static const pcow_comparison late = {sizeof late, "id", PCOW_GREATER, "45.5", 4};
static const pcow_comparison in_first = {sizeof in_first, "score", PCOW_EQUAL, "1", 1};
static const pcow_comparison *const comparisons[] = {&late, &in_first};

static pcow_status update_where(pcow_dataset *dataset) {
    const pcow_where where = {sizeof where, .comparisons = comparisons, .comparison_count = 2};
    const pcow_expression computed = {sizeof computed, .columns = key, .column_count = 1,
                                      .evaluate = renumber};
    const pcow_new_values values = {sizeof values, .computed = &computed};
    return pcow_dataset_update_where(dataset, &where, &values, NULL, NULL, &error);
}

static pcow_status compact(pcow_dataset *dataset) {
    pcow_change_report *report = NULL;
    const pcow_status status = pcow_dataset_compact(dataset, NULL, &report, &error);
    assert_true(status != PCOW_OK || report->files_removed == 1);
    pcow_change_report_free(report);
    return status;
}

static pcow_status build_index(pcow_dataset *dataset) {
    const pcow_index_build_options options = {
        .struct_size = sizeof options, .key = key, .key_count = 1};
    return pcow_dataset_index_build(dataset, &options, NULL, &error);
}

static pcow_status recover(pcow_dataset *dataset) {
    return pcow_dataset_recover(dataset, NULL, &error);
}

static int64_t rows_found;

static pcow_status count_location(void *context, const pcow_location *location,
                                  pcow_error *failure) {
    (void)context, (void)location, (void)failure;
    rows_found++;
    return PCOW_OK;
}

static pcow_status look_up_all(pcow_dataset *dataset) {
    const pcow_key_options options = {sizeof options, key, .key_count = 1};
    rows_found = 0;
    return pcow_dataset_index_lookup(dataset, people_stream(&rows, 0, 1, ALL_IDS, 0), &options,
                                     count_location, NULL, &error);
}

static pcow_status on_dataset(pcow_status (*run)(pcow_dataset *)) {
    const pcow_dataset_options options = {
        .struct_size = sizeof options, .run = &running, .index_directory = index_directory};
    pcow_dataset *dataset = NULL;
    pcow_status status = pcow_dataset_open(DATA, &options, &dataset, &error);
    if (status == PCOW_OK)
        status = run(dataset);
    pcow_dataset_close(dataset);
    return status;
}

static int make_site(void **state) {
    index_directory = NULL;
    assert_int_equal(site_open(state), 0);
    assert_ok(
        people_save(people_stream(&rows, 2 * ROWS - 2, -2, ROWS, 1), "snappy", FIRST_FILE, &error));
    assert_ok(people_save(people_stream(&rows, 2 * ROWS - 1, -2, ROWS, 2), "zstd",
                          DATA "/b.parquet", &error));
    assert_ok(on_dataset(build_index));
    site_keep();
    running.threads = 1;
    return 0;
}

/* What a job does when nothing fails. */
typedef struct outcome {
    uint64_t old_data;
    uint64_t new_data;
    size_t descriptors;
} outcome;

static outcome rehearse(const job *work) {
    site_restore();
    outcome seen = {.old_data = site_digest(DATA), .descriptors = site_open_descriptors()};
    assert_ok(on_dataset(work->run));
    seen.new_data = site_digest(DATA);
    return seen;
}

static bool names_cause(fault_kind kind) {
    if (kind == FAULT_MEMORY)
        return strstr(error.message, "memory") != NULL;
    return strstr(error.message, strerror(EIO)) || strstr(error.message, strerror(ENOSPC));
}

/* Opening the dataset, which knows of no subjects, may name it. */
static bool names_path(void) {
    return (error.file[0] && strcmp(error.file, DATA) != 0) || strstr(error.message, DATA);
}

/* Returns what is wrong after a job has ended with `status`, or NULL. */
static const char *judge(const job *work, const outcome *wanted, fault_kind kind,
                         pcow_status status) {
    if (status != PCOW_OK && (kind == FAULT_SHORT || error.status != status || !error.message[0]))
        return "the error is not right";
    if (status != PCOW_OK && !names_cause(kind))
        return "the error has another cause";
    if (status != PCOW_OK && kind == FAULT_MEMORY && work->run == forget && names_path())
        return "the error has a path that could not be masked";
    if (site_open_descriptors() != wanted->descriptors)
        return "a descriptor leaked";
    const bool is_unfinished = status != PCOW_OK && strstr(error.message, "the change is decided");
    const bool is_made = status == PCOW_OK || strstr(error.message, "the change is made") ||
                         (strstr(error.message, "is in place") && strstr(error.file, FIRST_FILE));
    if (status != PCOW_OK && (status == PCOW_COMMIT_UNKNOWN) != (is_made || is_unfinished))
        return "the status does not tell whether the change may stand";
    if (!is_unfinished && site_digest(DATA) != (is_made ? wanted->new_data : wanted->old_data))
        return is_made ? "the data is not new" : "the data is not old";
    if (on_dataset(recover) != PCOW_OK || on_dataset(look_up_all) != PCOW_OK)
        return "the dataset cannot be used";
    const bool is_new = is_made || is_unfinished;
    if (site_digest(DATA) != (is_new ? wanted->new_data : wanted->old_data))
        return "recovery gave other data";
    return rows_found == (is_new ? work->rows_after : 2 * ROWS) ? NULL : "the index is wrong";
}

static size_t count_wrong_endings(const job *work, fault_plan planned) {
    const outcome wanted = rehearse(work);
    for (size_t wrong = 0;; planned.at++) {
        site_restore();
        error = (pcow_error){0};
        fault_arm(planned);
        const pcow_status status = on_dataset(work->run);
        const char *call = fault_disarm();
        char said[sizeof error];
        pcow_error_format(&error, said, sizeof said);
        const char *verdict = judge(work, &wanted, planned.kind, status);
        if (verdict)
            print_error("%s, call %zu (%s): %s. Status %d: %s\n", work->name, planned.at,
                        call ? call : "none", verdict, status, status ? said : "");
        wrong += verdict != NULL;
        if (!call || planned.kind == FAULT_SHORT) {
            assert_true(call || planned.at > 0);
            return wrong;
        }
    }
}

static const job jobs[] = {
    {"edit", edit_one_file, 2 * ROWS + 29}, {"upsert", upsert, 2 * ROWS + 1},
    {"delete", delete_two, 2 * ROWS - 2},   {"forget", forget, 2 * ROWS - 2},
    {"index", build_index, 2 * ROWS},       {"compact", compact, 2 * ROWS},
};

static void strike_every_job(fault_plan planned) {
    size_t wrong = 0;
    for (size_t i = 0; i < PCOW_COUNT_OF(jobs); i++)
        wrong += count_wrong_endings(&jobs[i], planned);
    assert_int_equal(wrong, 0);
}

static void any_one_allocation_may_fail(void **state) {
    (void)state;
    strike_every_job((fault_plan){.kind = FAULT_MEMORY});
}

static void memory_may_run_out_for_good(void **state) {
    (void)state;
    strike_every_job((fault_plan){.kind = FAULT_MEMORY, .lasts = true});
}

static void any_one_io_call_may_fail(void **state) {
    (void)state;
    strike_every_job((fault_plan){.kind = FAULT_IO});
}

static void the_disk_may_fail_for_good(void **state) {
    (void)state;
    strike_every_job((fault_plan){.kind = FAULT_IO, .lasts = true});
}

static void short_and_interrupted_transfers_are_carried_on(void **state) {
    (void)state;
    strike_every_job((fault_plan){.kind = FAULT_SHORT, .lasts = true});
}

static void an_allocation_may_fail_on_any_thread(void **state) {
    (void)state;
    running.threads = 4;
    assert_int_equal(count_wrong_endings(&jobs[0], (fault_plan){.kind = FAULT_MEMORY}), 0);
}

static pcow_status delete_in_order(pcow_dataset *dataset, int64_t first) {
    pcow_change_options options = by_id;
    options.order_by = "score";
    return pcow_dataset_delete(dataset, people_stream(&rows, first, 41, 2, 7), &options, NULL,
                               &error);
}

static pcow_status delete_two_in_order(pcow_dataset *dataset) {
    return delete_in_order(dataset, 4);
}

static pcow_status delete_absent_in_order(pcow_dataset *dataset) {
    return delete_in_order(dataset, 2 * ROWS);
}

static void any_call_may_fail_while_deletes_are_remembered(void **state) {
    (void)state;
    assert_ok(on_dataset(delete_absent_in_order));
    site_keep();
    const job merging = {"ordered delete", delete_two_in_order, 2 * ROWS - 2};
    for (fault_kind kind = FAULT_MEMORY; kind <= FAULT_IO; kind++) {
        assert_int_equal(count_wrong_endings(&merging, (fault_plan){.kind = kind}), 0);
        assert_int_equal(count_wrong_endings(&jobs[3], (fault_plan){.kind = kind}), 0);
    }
}

static void any_call_may_fail_with_the_journal_in_an_index_directory(void **state) {
    (void)state;
    index_directory = "site/state";
    assert_ok(on_dataset(build_index));
    site_keep();
    for (fault_kind kind = FAULT_MEMORY; kind <= FAULT_IO; kind++)
        assert_int_equal(count_wrong_endings(&jobs[2], (fault_plan){.kind = kind}), 0);
}

static void any_allocation_may_fail_while_json_entries_are_kept_true(void **state) {
    (void)state;
    describe_file(FIRST_FILE, 0);
    site_keep();
    const job work = {"columns", change_columns, 2 * ROWS - 1};
    assert_int_equal(count_wrong_endings(&work, (fault_plan){.kind = FAULT_MEMORY}), 0);
    assert_int_equal(count_wrong_endings(&work, (fault_plan){.kind = FAULT_MEMORY, .lasts = true}),
                     0);
}

static pcow_status add_column(pcow_dataset *dataset) {
    struct ArrowSchema column = {.format = "g", .name = "tip"};
    const struct ArrowSchema columns = {
        .format = "+s", .n_children = 1, .children = &(struct ArrowSchema *){&column}};
    return pcow_dataset_add_columns(dataset, &columns, NULL, NULL, &error);
}

static pcow_status drop_column(pcow_dataset *dataset) {
    return pcow_dataset_drop_columns(dataset, (const char *[]){"email"}, 1, NULL, NULL, &error);
}

static void any_allocation_may_fail_while_the_columns_of_all_files_change(void **state) {
    (void)state;
    const job work[] = {{"add", add_column, 2 * ROWS}, {"drop", drop_column, 2 * ROWS}};
    for (size_t i = 0; i < sizeof work / sizeof *work; i++)
        assert_int_equal(count_wrong_endings(&work[i], (fault_plan){.kind = FAULT_MEMORY}), 0);
}

/* Files with geometries keep their row groups, however small. */
static void any_call_may_fail_while_row_groups_are_copied_together(void **state) {
    (void)state;
    assert_ok(people_save(people_stream(&rows, 2 * ROWS - 1, -2, ROWS, 2), "snappy",
                          DATA "/b.parquet", &error));
    describe_file(FIRST_FILE, 1);
    describe_file(DATA "/b.parquet", 1);
    assert_ok(on_dataset(build_index));
    site_keep();
    for (fault_kind kind = FAULT_MEMORY; kind <= FAULT_IO; kind++)
        assert_int_equal(count_wrong_endings(&jobs[5], (fault_plan){.kind = kind}), 0);
}

/* Leaves an upsert that has replaced one file and not the other. */
static void interrupt_upsert(const outcome *whole) {
    for (fault_plan planned = {.kind = FAULT_IO, .lasts = true};; planned.at++) {
        site_restore();
        fault_arm(planned);
        (void)on_dataset(upsert);
        assert_non_null(fault_disarm());
        if (site_digest(DATA) != whole->old_data && site_digest(DATA) != whole->new_data)
            return;
    }
}

static void any_allocation_may_fail_in_a_change_by_condition(void **state) {
    (void)state;
    const job work = {"update where", update_where, 2 * ROWS};
    assert_int_equal(count_wrong_endings(&work, (fault_plan){.kind = FAULT_MEMORY}), 0);
}

static void a_recovery_that_fails_can_be_run_again(void **state) {
    (void)state;
    const outcome whole = rehearse(&jobs[1]);
    interrupt_upsert(&whole);
    site_keep();
    for (fault_kind kind = FAULT_MEMORY; kind <= FAULT_IO; kind++) {
        const char *call = "";
        for (size_t at = 0; call; at++) {
            site_restore();
            fault_arm((fault_plan){.kind = kind, .at = at});
            const pcow_status status = on_dataset(recover);
            call = fault_disarm();
            if (status != PCOW_OK)
                assert_ok(on_dataset(recover));
            assert_int_equal(site_digest(DATA), whole.new_data);
            assert_ok(on_dataset(look_up_all));
            assert_int_equal(rows_found, jobs[1].rows_after);
        }
    }
}

static uint64_t meddled_data;

static void shrink_first_file(void) {
    fault_disarm();
    assert_int_equal(truncate(FIRST_FILE, 100), 0);
    meddled_data = site_digest(DATA);
}

/* Up to the rename, which follows the last look at the source, the edit must notice. */
static void a_source_may_shrink_at_any_moment(void **state) {
    (void)state;
    size_t at = 0;
    for (;; at++) {
        assert_ok(people_save(people_stream(&rows, 0, 2, ROWS, 1), NULL, FIRST_FILE, &error));
        fault_arm((fault_plan){.kind = FAULT_IO, .at = at, .meddle = shrink_first_file});
        const pcow_status status = edit_one_file(NULL);
        const char *call = fault_disarm();
        if (status == PCOW_OK) {
            assert_true(call && (strcmp(call, "rename") == 0 || strcmp(call, "linkat") == 0 ||
                                 strcmp(call, "stat") == 0));
            break;
        }
        assert_true(status == PCOW_CONFLICT || status == PCOW_CORRUPT);
        assert_int_equal(site_digest(DATA), meddled_data);
    }
    assert_true(at > 10);
}

#define FAULT_TEST(test) cmocka_unit_test_setup_teardown(test, make_site, site_close)

int main(void) {
    const struct CMUnitTest tests[] = {
        FAULT_TEST(any_one_allocation_may_fail),
        FAULT_TEST(memory_may_run_out_for_good),
        FAULT_TEST(any_one_io_call_may_fail),
        FAULT_TEST(the_disk_may_fail_for_good),
        FAULT_TEST(short_and_interrupted_transfers_are_carried_on),
        FAULT_TEST(an_allocation_may_fail_on_any_thread),
        FAULT_TEST(any_call_may_fail_while_deletes_are_remembered),
        FAULT_TEST(any_call_may_fail_with_the_journal_in_an_index_directory),
        FAULT_TEST(any_allocation_may_fail_while_json_entries_are_kept_true),
        FAULT_TEST(any_allocation_may_fail_while_the_columns_of_all_files_change),
        FAULT_TEST(any_call_may_fail_while_row_groups_are_copied_together),
        FAULT_TEST(any_allocation_may_fail_in_a_change_by_condition),
        FAULT_TEST(a_recovery_that_fails_can_be_run_again),
        FAULT_TEST(a_source_may_shrink_at_any_moment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
