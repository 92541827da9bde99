/* What only callers in C can ask of an edit's columns. */
#include "support/check.h"
#include "support/people.h"

#include "io/source.h"
#include "surgery/columns/columns.h"

enum { ROWS = 100, GROUP_ROWS = 64 };

static const char *const NAMES[] = {"id", "email", "score"};
static people rows;
static pcow_error error;

static pcow_status collect(void *context, const void *data, size_t size, pcow_error *fault) {
    pcow_buffer_append(context, data, size);
    return pcow_buffer_status(context, fault);
}

/* Frees the edit, and opens and verifies what it writes. */
static pcow_file *result_of(pcow_edit *edit) {
    pcow_buffer bytes = {0};
    const pcow_sink sink = {.struct_size = sizeof sink, .context = &bytes, .write = collect};
    pcow_source source;
    pcow_file *file;
    assert_ok(pcow_edit_write(edit, &sink, NULL, NULL, &error));
    pcow_edit_free(edit);
    assert_ok(pcow_source_from_memory(&bytes, "result", &source, &error));
    assert_ok(pcow_file_open_source(&source, NULL, &file, &error));
    assert_ok(pcow_file_verify(file, NULL, NULL, NULL, &error));
    return file;
}

static pcow_edit *edit_of(const pcow_file *file) {
    pcow_edit *edit;
    assert_ok(pcow_edit_new(file, &edit, &error));
    return edit;
}

/* Its "score" is required. */
static pcow_file *file_of_people(void) {
    struct ArrowSchema score = *people_schema.children[2], schema = people_schema;
    struct ArrowSchema *columns[] = {schema.children[0], schema.children[1], &score};
    score.flags = 0;
    schema.children = columns;
    const pcow_create_options options = {.struct_size = sizeof options,
                                         .row_group_rows = GROUP_ROWS};
    pcow_file *empty;
    assert_ok(pcow_file_create(&schema, &options, &empty, &error));
    pcow_edit *edit = edit_of(empty);
    assert_ok(pcow_edit_append(edit, people_stream(&rows, 0, 1, ROWS, 7), &error));
    pcow_file *file = result_of(edit);
    pcow_file_close(empty);
    return file;
}

static void an_older_file_takes_the_columns_of_a_newer_one_as_nulls(void **state) {
    (void)state;
    pcow_file *newer = file_of_people();
    pcow_edit *edit = edit_of(newer);
    assert_ok(pcow_edit_drop_columns(edit, NAMES + 1, 2, &error));
    pcow_file *older = result_of(edit);

    const pcow_node *columns = newer->footer.schema.root->children;
    const pcow_node *root = older->footer.schema.root;
    edit = edit_of(older);
    assert_ok(pcow_edit_graft(edit, root, &newer->footer, &columns[2], &error));
    assert_ok(pcow_edit_graft(edit, root, &newer->footer, &columns[1], &error));
    assert_fails(pcow_edit_graft(edit, root, &newer->footer, &columns[2], &error),
                 PCOW_INVALID_ARGUMENT, "there is a column \"score\" already");
    pcow_file_close(newer);
    assert_ok(pcow_edit_update(edit, &(int64_t){70}, 1, people_stream(&rows, 70, 1, 1, 9), &error));
    pcow_file *widened = result_of(edit);

    pcow_file_info *info;
    assert_ok(pcow_file_describe(widened, PCOW_DESCRIBE_FOOTER, &info, &error));
    assert_int_equal(info->column_count, 3);
    assert_string_equal(info->columns[1]->path, "score");
    assert_string_equal(info->columns[2]->path, "email");
    assert_int_equal(info->columns[1]->statistics->nulls, ROWS - 1);
    assert_int_equal(info->columns[2]->statistics->nulls, ROWS - 1);
    pcow_file_info_free(info);
    pcow_file_close(widened);
    pcow_file_close(older);
}

static void bad_arguments_are_refused_and_a_batch_is_released(void **state) {
    (void)state;
    pcow_file *file = file_of_people();
    pcow_edit *edit = edit_of(file);
    const pcow_status invalid = PCOW_INVALID_ARGUMENT;
    struct ArrowArrayStream *batch = people_stream(&rows, 0, 1, 1, 0);
    assert_fails(pcow_edit_add_columns(NULL, batch, &error), invalid, "\"edit\" is NULL");
    assert_null(batch->release);
    assert_fails(pcow_edit_replace_columns(edit, NULL, &error), invalid, "the batch is NULL");
    assert_fails(pcow_edit_drop_columns(edit, NULL, 1, &error), invalid, "is NULL");
    assert_fails(pcow_edit_rename_columns(edit, NAMES, NULL, 1, &error), invalid, "is NULL");
    assert_fails(pcow_edit_set_field_ids(edit, NULL, &error), invalid, "\"schema\" is NULL");
    const char *const twice[] = {"id", "id"}, *const fresh[] = {"a", "\xFF"};
    assert_fails(pcow_edit_rename_columns(edit, twice, fresh, 2, &error), invalid, "renamed twice");
    assert_fails(pcow_edit_rename_columns(edit, NAMES, fresh, 2, &error), invalid, "UTF-8");
    assert_ptr_equal(edit->file, file);
    pcow_edit_free(edit);
    pcow_file_close(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_older_file_takes_the_columns_of_a_newer_one_as_nulls),
        cmocka_unit_test(bad_arguments_are_refused_and_a_batch_is_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
