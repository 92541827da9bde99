/* Collects the changes of an edit. */
#include "surgery/edit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/arguments.h"
#include "base/sort.h"

pcow_status pcow_edit_new(const pcow_file *file, pcow_edit **edit, pcow_error *error) {
    PCOW_REQUIRE(file, error);
    PCOW_REQUIRE(edit, error);
    pcow_edit *made = calloc(1, sizeof *made);
    PCOW_TRY_MEMORY(made, error);
    made->origin = made->file = file;
    made->view.extension.base = &file->source;
    const pcow_status status =
        pcow_conventions_read(&file->footer, &made->arena, &made->conventions, error);
    if (status == PCOW_OK)
        *edit = made;
    else
        pcow_edit_free(made);
    return pcow_in_file(status, error, file->name);
}

void pcow_edit_free_batches(pcow_edit *edit) {
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_batch *, edit->batches); i++)
        pcow_batch_free(PCOW_ITEMS(pcow_batch *, edit->batches)[i]);
    pcow_buffer_free(&edit->batches);
}

void pcow_edit_free(pcow_edit *edit) {
    if (!edit)
        return;
    pcow_edit_free_batches(edit);
    pcow_file_close(edit->view.file);
    pcow_buffer_free(&edit->view.extension.bytes);
    pcow_buffer_free(&edit->updates);
    pcow_buffer_free(&edit->appends);
    pcow_buffer_free(&edit->deletes);
    pcow_buffer_free(&edit->key_values);
    pcow_arena_free(&edit->arena);
    free(edit);
}

/* A list stays usable when memory runs out, because the edit does. */
static pcow_status add_item(pcow_buffer *list, const void *item, size_t size, pcow_error *error) {
    pcow_buffer_append(list, item, size);
    const pcow_status status = pcow_buffer_status(list, error);
    list->failed = false;
    return status;
}

pcow_status pcow_edit_add_update(pcow_edit *edit, pcow_update update, pcow_error *error) {
    return update.count ? add_item(&edit->updates, &update, sizeof update, error) : PCOW_OK;
}

pcow_status pcow_edit_add_append(pcow_edit *edit, pcow_append append, pcow_error *error) {
    PCOW_TRY(add_item(&edit->appends, &append, sizeof append, error));
    edit->appended_rows += append.count;
    return PCOW_OK;
}

pcow_status pcow_edit_scrub(pcow_edit *edit, size_t group, size_t leaf, pcow_error *error) {
    const pcow_footer *footer = &edit->file->footer;
    if (!edit->scrubs)
        edit->scrubs =
            PCOW_NEW(&edit->arena, bool, footer->group_count * footer->schema.leaf_count);
    PCOW_TRY_MEMORY(edit->scrubs, error);
    edit->scrubs[group * footer->schema.leaf_count + leaf] = true;
    edit->must_rewrite = true;
    return PCOW_OK;
}

pcow_status pcow_edit_set_key_value(pcow_edit *edit, const char *key, pcow_bytes value,
                                    pcow_error *error) {
    const pcow_key_value_change change = {pcow_arena_string(&edit->arena, key),
                                          value.data ? pcow_arena_copy(&edit->arena, value)
                                                     : value};
    if (!change.key || (value.data && !change.value.data))
        return PCOW_OUT_OF_MEMORY(error);
    PCOW_TRY(add_item(&edit->key_values, &change, sizeof change, error));
    edit->must_rewrite = true;
    return PCOW_OK;
}

bool pcow_edit_changes(const pcow_edit *edit, const bool *changed_leaves, const pcow_node *node) {
    bool changes = edit->starts_empty || edit->appended_rows > 0 || edit->deletes.size > 0;
    for (size_t i = 0; i < node->leaf_count; i++)
        changes |= changed_leaves[node->first_leaf + i];
    return changes;
}

pcow_status pcow_edit_take_after(pcow_edit *edit, const char *like, pcow_error *error) {
    PCOW_REQUIRE(edit, error);
    edit->like = like ? pcow_arena_string(&edit->arena, like) : NULL;
    return like && !edit->like ? PCOW_OUT_OF_MEMORY(error) : PCOW_OK;
}

static pcow_status check_rows(const pcow_edit *edit, const int64_t *rows, size_t count,
                              pcow_error *error) {
    const int64_t limit = edit->file->footer.rows;
    if (count > 0)
        PCOW_REQUIRE(rows, error);
    for (size_t i = 0; i < count; i++)
        if (rows[i] < 0 || rows[i] >= limit)
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                             "there is no row %" PRId64 ": the file has %" PRId64
                             " rows, counted from 0",
                             rows[i], limit);
    return PCOW_OK;
}

pcow_status pcow_edit_new_batch(pcow_edit *edit, pcow_batch **batch, pcow_error *error) {
    *batch = PCOW_NEW(&edit->arena, pcow_batch, 1);
    return *batch ? add_item(&edit->batches, batch, sizeof(pcow_batch *), error)
                  : PCOW_OUT_OF_MEMORY(error);
}

/* Releases the stream. The edit owns the batch. */
static pcow_status import(pcow_edit *edit, struct ArrowArrayStream *stream, pcow_batch **batch,
                          pcow_error *error) {
    PCOW_AUTO(pcow_input) input = {0};
    PCOW_TRY(pcow_input_collect(stream, &input, error));
    const pcow_schema *schema = &edit->file->footer.schema;
    pcow_binding *bindings = PCOW_NEW(&edit->arena, pcow_binding, (size_t)input.schema.n_children);
    PCOW_TRY_MEMORY(bindings, error);
    PCOW_TRY(pcow_edit_new_batch(edit, batch, error));
    size_t bound;
    PCOW_TRY(pcow_bind_by_name(&input, schema, bindings, &bound, error));
    return pcow_batch_import(&input, bindings, bound, schema, NULL, *batch, error);
}

static int compare_matches(const void *left, const void *right) {
    const pcow_match *a = left, *b = right;
    return a->row != b->row ? PCOW_COMPARE(a->row, b->row)
                            : PCOW_COMPARE(a->batch_row, b->batch_row);
}

static pcow_status update(pcow_edit *edit, const int64_t *rows, size_t count,
                          struct ArrowArrayStream *stream, pcow_error *error) {
    pcow_batch *batch;
    PCOW_TRY(import(edit, stream, &batch, error));
    PCOW_TRY(check_rows(edit, rows, count, error));
    if (batch->rows != count && batch->rows != 1)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "the batch has %zu rows for %zu positions: give as many, or one",
                         batch->rows, count);
    pcow_match *matches = PCOW_NEW(&edit->arena, pcow_match, count);
    PCOW_TRY_MEMORY(matches, error);
    bool ascend = true;
    for (size_t i = 0; i < count; i++) {
        matches[i] = (pcow_match){rows[i], batch->rows == 1 ? 0 : i};
        ascend &= i == 0 || rows[i - 1] <= rows[i];
    }
    if (!ascend)
        qsort(matches, count, sizeof *matches, compare_matches);
    return pcow_edit_add_update(edit, (pcow_update){batch, matches, count}, error);
}

pcow_status pcow_edit_update(pcow_edit *edit, const int64_t *rows, size_t count,
                             struct ArrowArrayStream *batch, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(edit, batch, error);
    return pcow_in_file(update(edit, rows, count, batch, error), error, edit->file->name);
}

pcow_status pcow_edit_delete(pcow_edit *edit, const int64_t *rows, size_t count,
                             pcow_error *error) {
    PCOW_REQUIRE(edit, error);
    PCOW_TRY(pcow_in_file(check_rows(edit, rows, count, error), error, edit->file->name));
    PCOW_TRY(add_item(&edit->deletes, rows, count * sizeof *rows, error));
    edit->deletes.size = pcow_sort_unique(PCOW_ITEMS(int64_t, edit->deletes),
                                          PCOW_ITEM_COUNT(int64_t, edit->deletes)) *
                         sizeof *rows;
    return PCOW_OK;
}

pcow_status pcow_edit_append(pcow_edit *edit, struct ArrowArrayStream *batch, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(edit, batch, error);
    pcow_batch *rows;
    PCOW_TRY(pcow_in_file(import(edit, batch, &rows, error), error, edit->file->name));
    return pcow_edit_add_append(edit, (pcow_append){rows, NULL, rows->rows}, error);
}
