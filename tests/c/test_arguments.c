/* Every public call, with NULL for each pointer that it needs. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/check.h"
#include "support/people.h"

static const char *const ID[] = {"id"}, *const NO_NAME[] = {NULL};
static const pcow_key_options BY_ID = {sizeof BY_ID, ID, .key_count = 1};
static const int64_t FIRST[] = {0};
static const char PATH[] = "people.parquet";

static char directory[] = "arguments-XXXXXX";
static people some;
static pcow_error error;
static pcow_file *file;
static pcow_edit *edit;
static pcow_dataset *dataset;
static pcow_index *ids;

#define assert_invalid(call, words) assert_fails(call, PCOW_INVALID_ARGUMENT, words)
#define assert_needs(name, call) assert_invalid(call, "\"" #name "\" is NULL")
/* For a call that is given `batch()`. */
#define assert_releases(assertion) ((assertion), assert_null(some.stream.release))

static struct ArrowArrayStream *batch(void) {
    return people_stream(&some, 0, 1, 1, 0);
}

static int open_all(void **state) {
    (void)state;
    const pcow_index_options options = {.struct_size = sizeof options, .key = ID, .key_count = 1};
    return !mkdtemp(directory) || chdir(directory) || people_save(batch(), "none", PATH, NULL) ||
           pcow_file_open(PATH, NULL, &file, NULL) || pcow_edit_new(file, &edit, NULL) ||
           pcow_dataset_open(PATH, NULL, &dataset, NULL) ||
           pcow_index_open("index", &options, &ids, NULL);
}

/* The directory goes only if no call has left anything in it. */
static int close_all(void **state) {
    (void)state;
    pcow_index_close(ids);
    pcow_dataset_close(dataset);
    pcow_edit_free(edit);
    pcow_file_close(file);
    return remove(PATH) || chdir("..") || rmdir(directory);
}

#define UNCALLED(name, type)                                                      \
    static pcow_status name(void *context, const type *shown, pcow_error *said) { \
        (void)context, (void)shown, (void)said;                                   \
        fail();                                                                   \
        return PCOW_CANCELLED;                                                    \
    }
UNCALLED(on_path, char)
UNCALLED(on_positions, pcow_positions)
UNCALLED(on_location, pcow_location)
UNCALLED(on_candidate, pcow_candidate)
UNCALLED(on_object, pcow_object)

static void files_refuse_null(void **state) {
    (void)state;
    pcow_file *other;
    pcow_file_info *info;
    struct ArrowSchema schema;
    struct ArrowArrayStream rows;
    assert_needs(path, pcow_file_open(NULL, NULL, &other, &error));
    assert_needs(file, pcow_file_open(PATH, NULL, NULL, &error));
    assert_needs(source, pcow_file_open_source(NULL, NULL, &other, &error));
    assert_needs(schema, pcow_file_create(NULL, NULL, &other, &error));
    assert_needs(file, pcow_file_create(&people_schema, NULL, NULL, &error));
    assert_needs(file, pcow_file_schema(NULL, &schema, &error));
    assert_needs(schema, pcow_file_schema(file, NULL, &error));
    assert_needs(file, pcow_file_read(NULL, NULL, &rows, &error));
    assert_needs(rows, pcow_file_read(file, NULL, NULL, &error));
    assert_needs(rows, pcow_rows_as_json(NULL, on_path, NULL, &error));
    assert_releases(assert_needs(on_row, pcow_rows_as_json(batch(), NULL, NULL, &error)));
    assert_needs(rows, pcow_rows_rename(NULL, ID, ID, 1, &error));
    assert_needs(rows, pcow_rows_save(NULL, "a.csv", NULL, &(int64_t){0}, &error));
    assert_releases(assert_needs(path, pcow_rows_save(batch(), NULL, NULL, NULL, &error)));
    assert_needs(file, pcow_file_verify(NULL, NULL, NULL, NULL, &error));
    assert_needs(file, pcow_file_describe(NULL, PCOW_DESCRIBE_FOOTER, &info, &error));
    assert_needs(info, pcow_file_describe(file, PCOW_DESCRIBE_FOOTER, NULL, &error));
}

static void count_close(void *count) {
    ++*(int *)count;
}

static void a_refused_source_is_closed(void **state) {
    (void)state;
    int closes = 0;
    const pcow_source source = {
        .struct_size = sizeof source, .context = &closes, .close = count_close};
    assert_needs(file, pcow_file_open_source(&source, NULL, NULL, &error));
    assert_int_equal(closes, 1);
}

static void edits_refuse_null(void **state) {
    (void)state;
    pcow_edit *other;
    const pcow_sink sink = PCOW_INIT(pcow_sink);
    assert_needs(file, pcow_edit_new(NULL, &other, &error));
    assert_needs(edit, pcow_edit_new(file, NULL, &error));
    assert_releases(assert_needs(edit, pcow_edit_update(NULL, FIRST, 1, batch(), &error)));
    assert_releases(assert_needs(rows, pcow_edit_update(edit, NULL, 1, batch(), &error)));
    assert_needs(edit, pcow_edit_delete(NULL, FIRST, 1, &error));
    assert_needs(rows, pcow_edit_delete(edit, NULL, 1, &error));
    assert_releases(assert_needs(edit, pcow_edit_append(NULL, batch(), &error)));
    assert_releases(assert_needs(edit, pcow_edit_add_columns(NULL, batch(), &error)));
    assert_releases(assert_needs(edit, pcow_edit_replace_columns(NULL, batch(), &error)));
    assert_needs(edit, pcow_edit_drop_columns(NULL, ID, 1, &error));
    assert_needs(edit, pcow_edit_rename_columns(NULL, ID, ID, 1, &error));
    assert_needs(edit, pcow_edit_set_field_ids(NULL, &people_schema, &error));
    assert_needs(schema, pcow_edit_set_field_ids(edit, NULL, &error));
    assert_needs(edit, pcow_edit_drop_metadata(NULL, "pandas", &error));
    assert_needs(key, pcow_edit_drop_metadata(edit, NULL, &error));
    assert_needs(edit, pcow_edit_plan(NULL, NULL, NULL, &error));
    assert_needs(edit, pcow_edit_write(NULL, &sink, NULL, NULL, &error));
    assert_needs(sink, pcow_edit_write(edit, NULL, NULL, NULL, &error));
    assert_needs(edit, pcow_edit_save(NULL, PATH, NULL, NULL, &error));
    assert_needs(path, pcow_edit_save(edit, NULL, NULL, NULL, &error));
}

static void datasets_refuse_null(void **state) {
    (void)state;
    pcow_dataset *other;
    pcow_snapshot *snapshot;
    pcow_index_report *report;
    struct ArrowSchema schema;
    assert_invalid(pcow_dataset_open(NULL, NULL, &other, &error), "needs a path");
    assert_needs(dataset, pcow_dataset_open(PATH, NULL, NULL, &error));
    assert_needs(dataset, pcow_dataset_schema(NULL, &schema, &error));
    assert_needs(schema, pcow_dataset_schema(dataset, NULL, &error));
    assert_needs(dataset, pcow_dataset_list(NULL, on_path, NULL, &error));
    assert_needs(on_file, pcow_dataset_list(dataset, NULL, NULL, &error));
    assert_needs(dataset, pcow_dataset_apply(NULL, edit, NULL, NULL, &error));
    assert_needs(edit, pcow_dataset_apply(dataset, NULL, NULL, NULL, &error));
    assert_needs(dataset, pcow_dataset_recover(NULL, NULL, &error));
    assert_needs(dataset, pcow_dataset_snapshot(NULL, &snapshot, &error));
    assert_needs(snapshot, pcow_dataset_snapshot(dataset, NULL, &error));
    assert_needs(dataset, pcow_dataset_commit(NULL, NULL, &error));
    assert_invalid(pcow_dataset_commit(dataset, NULL, &error), "needs a snapshot's version");
    assert_needs(dataset, pcow_dataset_index_build(NULL, NULL, &report, &error));
    assert_needs(dataset, pcow_dataset_index_status(NULL, NULL, &report, &error));
    assert_needs(report, pcow_dataset_index_status(dataset, NULL, NULL, &error));
}

static void calls_by_key_refuse_null_and_release_their_batch(void **state) {
    (void)state;
    pcow_audit_report *audit;
    pcow_forget_report *forgotten;
    struct ArrowArrayStream rows;
    assert_releases(assert_needs(dataset, pcow_dataset_update(NULL, batch(), NULL, NULL, &error)));
    assert_releases(assert_needs(dataset, pcow_dataset_upsert(NULL, batch(), NULL, NULL, &error)));
    assert_releases(assert_needs(dataset, pcow_dataset_delete(NULL, batch(), NULL, NULL, &error)));
    assert_releases(assert_needs(dataset, pcow_dataset_get(NULL, batch(), &BY_ID, &rows, &error)));
    assert_releases(assert_needs(rows, pcow_dataset_get(dataset, batch(), &BY_ID, NULL, &error)));
    assert_releases(assert_needs(
        dataset, pcow_dataset_locate(NULL, batch(), &BY_ID, on_positions, NULL, &error)));
    assert_releases(
        assert_needs(on_file, pcow_dataset_locate(dataset, batch(), &BY_ID, NULL, NULL, &error)));
    assert_releases(assert_needs(
        dataset, pcow_dataset_index_lookup(NULL, batch(), &BY_ID, on_location, NULL, &error)));
    assert_releases(assert_needs(
        on_location, pcow_dataset_index_lookup(dataset, batch(), &BY_ID, NULL, NULL, &error)));
    assert_releases(
        assert_needs(dataset, pcow_dataset_audit(NULL, batch(), &BY_ID, &audit, &error)));
    assert_releases(
        assert_needs(report, pcow_dataset_audit(dataset, batch(), &BY_ID, NULL, &error)));
    assert_releases(
        assert_needs(dataset, pcow_dataset_forget(NULL, batch(), NULL, &forgotten, &error)));
    assert_releases(
        assert_needs(report, pcow_dataset_forget(dataset, batch(), NULL, NULL, &error)));
}

static void calls_by_condition_refuse_null(void **state) {
    (void)state;
    const pcow_where where = {sizeof where, (const pcow_comparison *[]){NULL},
                              .comparison_count = 1};
    const pcow_new_values values = {sizeof values, .constants = batch()};
    struct ArrowArrayStream rows;
    pcow_forget_report *forgotten;
    assert_releases(
        assert_needs(where, pcow_dataset_update_where(dataset, NULL, &values, NULL, NULL, &error)));
    assert_needs(values, pcow_dataset_update_where(dataset, &where, NULL, NULL, NULL, &error));
    assert_needs(dataset, pcow_dataset_delete_where(NULL, &where, NULL, NULL, &error));
    assert_needs(rows, pcow_dataset_get_where(dataset, &where, NULL, &error));
    assert_needs(report, pcow_dataset_forget_where(dataset, &where, NULL, NULL, &error));
    assert_invalid(pcow_dataset_get_where(dataset, &where, &rows, &error), "needs a column");
    assert_invalid(pcow_dataset_forget_where(dataset, &where, NULL, &forgotten, &error),
                   "needs a column");
    const pcow_dataset_options creating = {.struct_size = sizeof creating, .create = true};
    pcow_dataset *absent = NULL;
    assert_ok(pcow_dataset_open("absent.parquet", &creating, &absent, &error));
    assert_invalid(pcow_dataset_get_where(absent, &where, &rows, &error), "does not exist");
    pcow_dataset_close(absent);
}

static void a_null_batch_is_refused(void **state) {
    (void)state;
    const char *words = "the batch is NULL";
    pcow_audit_report *audit;
    pcow_forget_report *forgotten;
    struct ArrowArrayStream rows;
    assert_invalid(pcow_edit_update(edit, FIRST, 1, NULL, &error), words);
    assert_invalid(pcow_edit_append(edit, NULL, &error), words);
    assert_invalid(pcow_edit_add_columns(edit, NULL, &error), words);
    assert_invalid(pcow_dataset_upsert(dataset, NULL, NULL, NULL, &error), words);
    assert_invalid(pcow_dataset_get(dataset, NULL, &BY_ID, &rows, &error), words);
    assert_invalid(pcow_dataset_locate(dataset, NULL, &BY_ID, on_positions, NULL, &error), words);
    assert_invalid(pcow_dataset_index_lookup(dataset, NULL, &BY_ID, on_location, NULL, &error),
                   words);
    assert_invalid(pcow_dataset_audit(dataset, NULL, &BY_ID, &audit, &error), words);
    assert_invalid(pcow_dataset_forget(dataset, NULL, NULL, &forgotten, &error), words);
    assert_invalid(pcow_index_lookup(ids, NULL, NULL, on_candidate, NULL, &error), words);
    assert_needs(edit, pcow_edit_append(NULL, NULL, &error));
}

static void refuse_names(const char *const *names) {
    const pcow_key_options key = {sizeof key, names, .key_count = 1};
    const pcow_change_options change = {.struct_size = sizeof change, .key = names, .key_count = 1};
    const pcow_index_build_options build = {sizeof build, names, 1, 0};
    pcow_forget_options forget = {.struct_size = sizeof forget, .key = names, .key_count = 1};
    pcow_audit_report *audit;
    pcow_forget_report *forgotten;
    struct ArrowArrayStream rows;
    assert_invalid(pcow_dataset_delete(dataset, batch(), &change, NULL, &error), "key");
    assert_invalid(pcow_dataset_get(dataset, batch(), &key, &rows, &error), "key");
    assert_invalid(pcow_dataset_locate(dataset, batch(), &key, on_positions, NULL, &error), "key");
    assert_invalid(pcow_dataset_index_lookup(dataset, batch(), &key, on_location, NULL, &error),
                   "key");
    assert_invalid(pcow_dataset_index_build(dataset, &build, NULL, &error), "key");
    assert_invalid(pcow_dataset_audit(dataset, batch(), &key, &audit, &error), "key");
    assert_invalid(pcow_dataset_forget(dataset, batch(), &forget, &forgotten, &error), "key");
    forget.key = ID;
    forget.redact = names;
    forget.redact_count = 1;
    assert_invalid(pcow_dataset_forget(dataset, batch(), &forget, &forgotten, &error), "redact");
}

static void a_null_list_of_names_is_refused(void **state) {
    (void)state;
    refuse_names(NULL);
}

static void a_null_name_in_a_list_is_refused(void **state) {
    (void)state;
    const pcow_read_options read = {
        .struct_size = sizeof read, .columns = NO_NAME, .column_count = 1};
    const pcow_index_options index = {.struct_size = sizeof index, .key = NO_NAME, .key_count = 1};
    pcow_index *other;
    struct ArrowArrayStream rows;
    refuse_names(NO_NAME);
    assert_invalid(pcow_file_read(file, &read, &rows, &error), "column");
    assert_invalid(pcow_index_open("index", &index, &other, &error), "key");
}

static void indexes_refuse_null(void **state) {
    (void)state;
    const pcow_index_file entry = {.struct_size = sizeof entry, .name = PATH};
    pcow_index *other;
    pcow_index_info *info;
    assert_needs(directory, pcow_index_open(NULL, NULL, &other, &error));
    assert_needs(index, pcow_index_open("index", NULL, NULL, &error));
    assert_needs(index, pcow_index_add(NULL, &entry, file, &error));
    assert_needs(entry, pcow_index_add(ids, NULL, file, &error));
    assert_needs(file, pcow_index_add(ids, &entry, NULL, &error));
    assert_needs(index, pcow_index_replace(NULL, PATH, edit, &entry, file, &error));
    assert_needs(old_name, pcow_index_replace(ids, NULL, edit, &entry, file, &error));
    assert_needs(edit, pcow_index_replace(ids, PATH, NULL, &entry, file, &error));
    assert_needs(entry, pcow_index_replace(ids, PATH, edit, NULL, file, &error));
    assert_needs(file, pcow_index_replace(ids, PATH, edit, &entry, NULL, &error));
    assert_needs(index, pcow_index_remove(NULL, PATH, &error));
    assert_needs(name, pcow_index_remove(ids, NULL, &error));
    assert_needs(index, pcow_index_commit(NULL, NULL, &error));
    assert_releases(
        assert_needs(index, pcow_index_lookup(NULL, batch(), NULL, on_candidate, NULL, &error)));
    assert_releases(
        assert_needs(on_candidate, pcow_index_lookup(ids, batch(), NULL, NULL, NULL, &error)));
    assert_needs(index, pcow_index_describe(NULL, &info, &error));
    assert_needs(info, pcow_index_describe(ids, NULL, &error));
    assert_needs(index, pcow_index_verify(NULL, &error));
    assert_ok(pcow_index_verify(ids, &error));
}

static void storage_refuses_null(void **state) {
    (void)state;
    pcow_source source = PCOW_INIT(pcow_source);
    assert_needs(storage, pcow_storage_new(NULL, NULL, &error));
    assert_needs(path, pcow_storage_open(NULL, NULL, &source, &error));
    assert_needs(source, pcow_storage_open(NULL, PATH, NULL, &error));
    assert_needs(path, pcow_storage_create(NULL, NULL, "a", 1, &error));
    assert_needs(data, pcow_storage_create(NULL, "a", NULL, 1, &error));
    assert_needs(path, pcow_storage_remove(NULL, NULL, &error));
    assert_needs(from, pcow_storage_move(NULL, NULL, "a", &error));
    assert_needs(to, pcow_storage_move(NULL, PATH, NULL, &error));
    assert_needs(prefix, pcow_storage_list(NULL, NULL, false, on_object, NULL, &error));
    assert_needs(on_object, pcow_storage_list(NULL, "a", false, NULL, NULL, &error));
    assert_needs(path, pcow_storage_old_versions(NULL, NULL, on_object, NULL, &error));
    assert_needs(on_object, pcow_storage_old_versions(NULL, "a", NULL, NULL, &error));
    assert_needs(path, pcow_storage_purge(NULL, NULL, &error));
}

static void calls_without_a_status_take_null(void **state) {
    (void)state;
    char text[] = "stale";
    assert_string_equal(pcow_error_format(NULL, text, sizeof text), "");
    assert_null(pcow_error_format(&error, NULL, sizeof text));
    pcow_file_close(NULL);
    pcow_file_info_free(NULL);
    pcow_edit_free(NULL);
    pcow_edit_report_free(NULL);
    pcow_dataset_close(NULL);
    pcow_change_report_free(NULL);
    pcow_snapshot_free(NULL);
    pcow_index_report_free(NULL);
    pcow_audit_report_free(NULL);
    pcow_forget_report_free(NULL);
    pcow_index_close(NULL);
    pcow_index_info_free(NULL);
    pcow_storage_free(NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_refuse_null),
        cmocka_unit_test(a_refused_source_is_closed),
        cmocka_unit_test(edits_refuse_null),
        cmocka_unit_test(datasets_refuse_null),
        cmocka_unit_test(calls_by_key_refuse_null_and_release_their_batch),
        cmocka_unit_test(calls_by_condition_refuse_null),
        cmocka_unit_test(a_null_batch_is_refused),
        cmocka_unit_test(a_null_list_of_names_is_refused),
        cmocka_unit_test(a_null_name_in_a_list_is_refused),
        cmocka_unit_test(indexes_refuse_null),
        cmocka_unit_test(storage_refuses_null),
        cmocka_unit_test(calls_without_a_status_take_null),
    };
    return cmocka_run_group_tests(tests, open_all, close_all);
}
