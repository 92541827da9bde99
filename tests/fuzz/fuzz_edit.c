/* A whole edit of any file, with the file's own rows as the batches. A file that passed
 * verification must still pass it afterwards.
 *
 *     input:  which changes, as bits | four rows: updated, its source, deleted, appended | file */
#include "fuzz.h"
#include "surgery/columns/columns.h"
#include "surgery/pandas.h"

enum { UPDATE = 1, DELETE = 2, APPEND = 4, DELETE_RUN = 8, RUN = 40 };
enum { DROP_COLUMN = 16, SWAP_NAMES = 32, REPLACE_COLUMNS = 64, ERASE = 128, MOST_ROWS = 1 << 16 };

static pcow_status collect(void *context, const void *data, size_t size, pcow_error *error) {
    pcow_buffer_append(context, data, size);
    return pcow_buffer_status(context, error);
}

static bool take_row(const pcow_file *file, int64_t row, struct ArrowArrayStream *batch) {
    const pcow_read_options options = {
        .struct_size = sizeof options, .rows = &row, .row_count = 1, .threads = 1};
    return pcow_file_read(file, &options, batch, NULL) == PCOW_OK;
}

static void change_columns(const pcow_file *file, pcow_edit *edit, unsigned kinds) {
    const pcow_node *root = file->footer.schema.root;
    if (root->child_count == 0)
        return;
    const char *const names[] = {root->children[0].name, root->children[root->child_count - 1].name,
                                 root->children[0].name};
    struct ArrowArrayStream batch;
    if (kinds & REPLACE_COLUMNS && file->footer.rows <= MOST_ROWS && take_row(file, 0, &batch))
        (void)pcow_edit_replace_columns(edit, &batch, NULL);
    struct ArrowSchema schema;
    if (kinds & SWAP_NAMES && pcow_file_schema(file, &schema, NULL) == PCOW_OK) {
        (void)pcow_edit_set_field_ids(edit, &schema, NULL);
        schema.release(&schema);
    }
    if (kinds & SWAP_NAMES)
        (void)pcow_edit_rename_columns(edit, names, names + 1, 2, NULL);
    if (kinds & DROP_COLUMN)
        (void)pcow_edit_drop_columns(edit, names, 1, NULL);
    if (kinds & DROP_COLUMN && kinds & APPEND && file->footer.rows <= MOST_ROWS)
        (void)pcow_edit_graft(edit, root, &file->footer, root->children, NULL);
}

/* Returns the rows that the result must have. */
static int64_t make_changes(const pcow_file *file, pcow_edit *edit, pcow_cursor choices) {
    const unsigned kinds = pcow_cursor_u8(&choices);
    int64_t rows = file->footer.rows, chosen[4], deleted[RUN];
    for (size_t i = 0; i < PCOW_COUNT_OF(chosen); i++)
        chosen[i] = pcow_cursor_u8(&choices) * rows / 256;
    const int64_t run = kinds & DELETE_RUN ? PCOW_MIN(RUN, rows - chosen[2]) : 1;
    for (int64_t i = 0; i < run; i++)
        deleted[i] = chosen[2] + i;

    change_columns(file, edit, kinds);
    struct ArrowArrayStream batch;
    if (kinds & DELETE && pcow_edit_delete(edit, deleted, (size_t)run, NULL) == PCOW_OK)
        rows -= run;
    if (kinds & ERASE)
        (void)pcow_edit_free_labels(edit, PCOW_LABELS_STORED, NULL);
    if (kinds & UPDATE && take_row(file, chosen[1], &batch))
        (void)pcow_edit_update(edit, chosen, 1, &batch, NULL);
    if (kinds & ERASE && edit->file->footer.group_count && edit->file->footer.schema.leaf_count)
        (void)pcow_edit_scrub(edit, 0, 0, NULL);
    if (kinds & APPEND && take_row(file, chosen[3], &batch))
        rows += pcow_edit_append(edit, &batch, NULL) == PCOW_OK;
    return rows;
}

static void check_result(const pcow_file *source, pcow_bytes bytes, int64_t rows) {
    pcow_error error;
    if (pcow_file_verify(source, &fuzz_one_thread, NULL, NULL, &error) != PCOW_OK)
        return;
    pcow_file *result = fuzz_open(bytes);
    REQUIRE(result && result->footer.rows == rows);
    REQUIRE_OK(pcow_file_verify(result, &fuzz_one_thread, NULL, NULL, &error));
    pcow_file_close(result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pcow_cursor in = pcow_cursor_of(pcow_bytes_of(data, size));
    const pcow_cursor choices = pcow_cursor_of(pcow_cursor_take(&in, 5));
    pcow_file *file = fuzz_open(pcow_cursor_rest(&in));
    pcow_edit *edit = NULL;
    if (file && pcow_edit_new(file, &edit, NULL) == PCOW_OK) {
        const int64_t rows = make_changes(file, edit, choices);
        pcow_buffer bytes = {0};
        const pcow_sink sink = {.struct_size = sizeof sink, .context = &bytes, .write = collect};
        if (pcow_edit_write(edit, &sink, &fuzz_one_thread, NULL, NULL) == PCOW_OK)
            check_result(file, pcow_buffer_bytes(&bytes), rows);
        pcow_buffer_free(&bytes);
    }
    pcow_edit_free(edit);
    pcow_file_close(file);
    return 0;
}
