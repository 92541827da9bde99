/* A caller's own storage carries a dataset, and a costly source gets merged reads. */
#include <stdio.h>
#include <string.h>

#include "support/keys.h"
#include "support/memory.h"
#include "support/people.h"

#define DATA "mem://lake/people"

enum { FILES = 3, ROWS = 200, OLD_SCORE = 1, NEW_SCORE = 2 };

static const char *const KEY[] = {"id"};
static const pcow_change_options CHANGE = {sizeof CHANGE, KEY, .key_count = 1};
static const pcow_key_options BY_KEY = {.struct_size = sizeof BY_KEY, .key = KEY, .key_count = 1};

static people rows;
static memory lake, other;
static pcow_run_options run = {.struct_size = sizeof run};
static pcow_dataset *dataset;

static void save(const char *path, int64_t first, int64_t count) {
    pcow_error error;
    const pcow_create_options options = {.struct_size = sizeof options,
                                         .codec = "uncompressed",
                                         .row_group_rows = 64,
                                         .page_rows = 16};
    pcow_file *file;
    pcow_edit *edit;
    assert_ok(pcow_file_create(&people_schema, &options, &file, &error));
    assert_ok(pcow_edit_new(file, &edit, &error));
    assert_ok(pcow_edit_append(edit, people_stream(&rows, first, 1, count, OLD_SCORE), &error));
    assert_ok(pcow_edit_save(edit, path, &run, NULL, &error));
    pcow_edit_free(edit);
    pcow_file_close(file);
}

static void open_lake(bool renames, const char *index_directory) {
    pcow_error error;
    memory_open(&lake, "mem", renames);
    memory_open(&other, "other", renames);
    const pcow_storage_calls *own[] = {&lake.calls, &other.calls};
    const pcow_storage_options settings = {sizeof settings, .own = own, .own_count = 2};
    assert_ok(pcow_storage_new(&settings, &run.storage, &error));
    for (int i = 0; i < FILES; i++) {
        char path[64];
        (void)snprintf(path, sizeof path, DATA "/%d.parquet", i);
        save(path, (int64_t)i * ROWS, ROWS);
    }
    const pcow_dataset_options options = {sizeof options, &run, index_directory, .no_wait = true};
    const pcow_index_build_options index = {sizeof index, KEY, .key_count = 1};
    assert_ok(pcow_dataset_open(DATA, &options, &dataset, &error));
    assert_ok(pcow_dataset_index_build(dataset, &index, NULL, &error));
}

static void close_lake(void) {
    pcow_dataset_close(dataset);
    pcow_storage_free(run.storage);
    memory_close(&lake);
    memory_close(&other);
}

/* The sum of the scores of all who are there. */
static int64_t total_score(void) {
    pcow_error error;
    struct ArrowArrayStream found;
    assert_ok(
        pcow_dataset_get(dataset, people_stream(&rows, 0, 1, 1000, 0), &BY_KEY, &found, &error));
    int64_t total = 0;
    for (struct ArrowArray batch; found.get_next(&found, &batch) == 0 && batch.release;
         batch.release(&batch))
        for (int64_t i = 0; i < batch.length; i++)
            total += ((const int64_t *)batch.children[2]
                          ->buffers[1])[batch.offset + batch.children[2]->offset + i];
    found.release(&found);
    return total;
}

/* Ids 0, 100 and so on: six are there, in every file, and two are new. */
static pcow_status upsert(pcow_error *error) {
    return pcow_dataset_upsert(dataset, people_stream(&rows, 0, 100, 8, NEW_SCORE), &CHANGE, NULL,
                               error);
}

enum { BEFORE = FILES * ROWS * OLD_SCORE, AFTER = BEFORE - 6 * OLD_SCORE + 8 * NEW_SCORE };

static pcow_status count_path(void *count, const char *path, pcow_error *error) {
    (void)error;
    *(size_t *)count += memory_find(&lake, path) != NULL;
    return PCOW_OK;
}

static size_t files_that_hold(const char *text) {
    size_t count = 0;
    for (const memory_file *file = lake.files; file < lake.files + MOST_MEMORY_FILES; file++)
        count += file->data && memmem(file->data, file->size, text, strlen(text));
    return count;
}

static void check_forget(void) {
    pcow_error error;
    char email[EMAIL_SIZE + 1] = "";
    struct ArrowArrayStream *subject = people_stream(&rows, 345, 1, 1, 0);
    memcpy(email, rows.emails, (size_t)rows.offsets[1]);
    assert_int_equal(files_that_hold(email), 1);
    const pcow_forget_options options = {sizeof options, KEY, 1,
                                         .receipt_path = "other://receipts/345.json"};
    pcow_forget_report *report;
    assert_ok(pcow_dataset_forget(dataset, subject, &options, &report, &error));
    assert_int_equal(report->audit->trace_count, 0);
    pcow_forget_report_free(report);
    assert_int_equal(files_that_hold(email), 0);
    assert_non_null(memory_find(&other, options.receipt_path));
    assert_int_equal(total_score(), AFTER - OLD_SCORE);
}

static void a_dataset_is_listed_indexed_changed_and_erased_wherever_its_index_lies(void **state) {
    (void)state;
    pcow_error error;
    const char *const places[] = {NULL, "other://state/people", "on-disk"};
    for (size_t i = 0; i < 6; i++) {
        open_lake(i < 3, places[i % 3]);
        assert_int_equal(memory_count(&lake, "/manifest"), i % 3 == 0);
        assert_int_equal(memory_count(&other, "/manifest"), i % 3 == 1);
        size_t listed = 0;
        assert_ok(pcow_dataset_list(dataset, count_path, &listed, &error));
        assert_int_equal(listed, FILES);
        assert_int_equal(total_score(), BEFORE);
        assert_ok(upsert(&error));
        assert_int_equal(total_score(), AFTER);
        assert_true(lake.bytes_copied > 0 && lake.opens_of_known_size >= FILES);
        check_forget();
        assert_int_equal(memory_count(&lake, "/staged/") + memory_count(&lake, "/lock"), 0);
        close_lake();
    }
}

static void a_change_that_is_cut_off_at_any_write_is_recovered_whole_or_not_at_all(void **state) {
    (void)state;
    pcow_error error;
    for (int renames = 0; renames < 2; renames++) {
        size_t seen[3] = {0};
        for (size_t writes = 0, is_done = false; !is_done; writes++) {
            open_lake(renames, NULL);
            lake.writes_left = writes;
            const pcow_status status = upsert(&error);
            is_done = lake.writes_left > 0;
            lake.writes_left = SIZE_MAX;
            pcow_recovery recovery;
            assert_ok(pcow_dataset_recover(dataset, &recovery, &error));
            seen[recovery]++;
            const int64_t total = total_score();
            assert_true(total == AFTER || (total == BEFORE && status != PCOW_OK));
            assert_true(total == BEFORE || status == PCOW_OK || status == PCOW_COMMIT_UNKNOWN);
            assert_int_equal(memory_count(&lake, "/staged/") + memory_count(&lake, "/journal"), 0);
            close_lake();
        }
        assert_true(seen[PCOW_RECOVERY_UNDONE] > 0 && seen[PCOW_RECOVERY_FINISHED] >= FILES);
    }
}

static void a_writer_heeds_the_lock_and_a_save_the_version(void **state) {
    (void)state;
    pcow_error error;
    open_lake(true, NULL);
    void *held = NULL;
    assert_ok(lake.calls.lock(&lake, DATA ".pcow/lock", &held, &error));
    assert_fails(upsert(&error), PCOW_CONFLICT, "another writer is at work");
    lake.calls.unlock(held);

    pcow_file *file;
    pcow_edit *edit;
    assert_ok(pcow_file_open(DATA "/0.parquet", &run, &file, &error));
    assert_ok(pcow_edit_new(file, &edit, &error));
    assert_ok(pcow_edit_append(edit, people_stream(&rows, 900, 1, 1, OLD_SCORE), &error));
    assert_ok(upsert(&error));
    assert_fails(pcow_edit_save(edit, DATA "/0.parquet", NULL, NULL, &error), PCOW_CONFLICT,
                 "0.parquet");
    assert_int_equal(total_score(), AFTER);
    pcow_edit_free(edit);
    pcow_file_close(file);
    close_lake();
}

static void what_a_storage_cannot_do_is_refused_by_name(void **state) {
    (void)state;
    pcow_error error;
    open_lake(true, NULL);
    pcow_storage_calls calls = lake.calls;
    const pcow_storage_options settings = {
        sizeof settings, .own = &(const pcow_storage_calls *){&calls}, .own_count = 1};
    pcow_storage *storage;
    calls.publish = NULL;
    assert_fails(pcow_storage_new(&settings, &storage, &error), PCOW_INVALID_ARGUMENT, "publish");
    calls.create = NULL;
    assert_ok(pcow_storage_new(&settings, &storage, &error));
    assert_fails(pcow_storage_create(storage, "mem://lake/new", "x", 1, &error), PCOW_UNSUPPORTED,
                 "can create");
    assert_fails(pcow_storage_remove(storage, "gs://lake/new", &error), PCOW_UNSUPPORTED,
                 "\"gs:\"");
    assert_fails(pcow_storage_remove(storage, "mem://", &error), PCOW_INVALID_ARGUMENT,
                 "mem://bucket/key");
    pcow_storage_free(storage);
    calls.scheme = "a/b";
    assert_fails(pcow_storage_new(&settings, &storage, &error), PCOW_INVALID_ARGUMENT, "no scheme");
    close_lake();
}

static pcow_status discard(void *size, const void *data, size_t more, pcow_error *error) {
    (void)data, (void)error;
    *(size_t *)size += more;
    return PCOW_OK;
}

/* Deletes a row from every row group through a bare source, and gives the size of the result. */
static size_t edit_bare_source(const char *path, uint64_t request_cost) {
    pcow_error error;
    pcow_source source = PCOW_INIT(pcow_source);
    assert_ok(lake.calls.open(&lake, path, PCOW_UNKNOWN_SIZE, &source, &(bool){false}, &error));
    source.request_cost = request_cost;
    lake.reads = 0;
    int64_t positions[MOST_PEOPLE / 64];
    for (int64_t i = 0; i < MOST_PEOPLE / 64; i++)
        positions[i] = i * 64;
    size_t size = 0;
    pcow_file *file;
    pcow_edit *edit;
    assert_ok(pcow_file_open_source(&source, NULL, &file, &error));
    assert_ok(pcow_edit_new(file, &edit, &error));
    assert_ok(pcow_edit_delete(edit, positions, MOST_PEOPLE / 64, &error));
    assert_ok(pcow_edit_write(edit, &(pcow_sink){sizeof(pcow_sink), &size, .write = discard}, NULL,
                              NULL, &error));
    pcow_edit_free(edit);
    pcow_file_close(file);
    return size;
}

static void costly_reads_are_merged_and_kept(void **state) {
    (void)state;
    pcow_error error;
    open_lake(true, NULL);
    save("mem://lake/large.parquet", 0, MOST_PEOPLE);
    const size_t size = edit_bare_source("mem://lake/large.parquet", 0);
    assert_true(lake.reads > 3 * MOST_PEOPLE / 64);
    assert_int_equal(edit_bare_source("mem://lake/large.parquet", 64 << 10), size);
    assert_in_range(lake.reads, 1, 8);

    lake.reads = 0;
    assert_ok(upsert(&error));
    assert_in_range(lake.reads, 1, 10 * FILES);
    close_lake();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dataset_is_listed_indexed_changed_and_erased_wherever_its_index_lies),
        cmocka_unit_test(a_change_that_is_cut_off_at_any_write_is_recovered_whole_or_not_at_all),
        cmocka_unit_test(a_writer_heeds_the_lock_and_a_save_the_version),
        cmocka_unit_test(what_a_storage_cannot_do_is_refused_by_name),
        cmocka_unit_test(costly_reads_are_merged_and_kept),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
