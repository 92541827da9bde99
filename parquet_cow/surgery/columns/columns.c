/* The calls that change an edit's columns. Each checks its arguments and makes a plan of them. */
#include "surgery/columns/columns.h"

#include <inttypes.h>

#include "arrow/array.h"
#include "arrow/derive.h"
#include "arrow/stored_schema.h"
#include "arrow/text.h"
#include "base/arguments.h"
#include "base/name_table.h"
#include "format/fields.h"
#include "surgery/columns/plan.h"

pcow_status pcow_plan_begin(pcow_column_plan *plan, pcow_edit *edit, size_t more,
                            pcow_error *error) {
    *plan = (pcow_column_plan){.edit = edit};
    if (edit->updates.size > 0 || edit->appends.size > 0 || edit->scrubs)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "the edit has updates or appends already: change its columns first");
    plan->old = &edit->file->footer;
    const pcow_node *root = plan->old->schema.root;
    plan->columns = PCOW_NEW(&plan->arena, pcow_planned_column, root->child_count + more);
    PCOW_TRY_MEMORY(plan->columns, error);
    for (const pcow_node *node = root->children; plan->count < root->child_count; node++)
        plan->columns[plan->count++] = (pcow_planned_column){.old = node, .name = node->name};
    return PCOW_OK;
}

static pcow_status carry_out(pcow_column_plan *plan, pcow_error *error) {
    pcow_buffer *extension = &plan->edit->view.extension.bytes;
    const size_t size = extension->size;
    pcow_status status = plan->fresh ? pcow_encode_fresh_columns(plan, error) : PCOW_OK;
    if (status == PCOW_OK)
        status = pcow_apply_column_plan(plan, error);
    if (status != PCOW_OK) {
        extension->size = size;
        extension->failed = false;
    }
    return status;
}

pcow_status pcow_plan_end(pcow_column_plan *plan, pcow_status status, pcow_error *error) {
    if (status == PCOW_OK)
        status = carry_out(plan, error);
    for (size_t leaf = 0; plan->categories && leaf < plan->fresh->footer.schema.leaf_count; leaf++)
        pcow_values_free(&plan->categories[leaf]);
    pcow_batch_free(&plan->values);
    pcow_file_close(plan->fresh);
    pcow_arena_free(&plan->arena);
    return plan->edit ? pcow_in_file(status, error, plan->edit->origin->name) : status;
}

/* The plan must still have the file's columns in their places. */
static pcow_status find(pcow_column_plan *plan, const char *name, pcow_planned_column **column,
                        pcow_error *error) {
    const pcow_node *node;
    if (!name)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the name of a column is NULL");
    PCOW_TRY(pcow_schema_find(&plan->old->schema, name, &node, error));
    if (node->parent->parent)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "\"%s\" is a field, not a top-level column: replace the column around it",
                         name);
    *column = &plan->columns[pcow_column_position(node)];
    return PCOW_OK;
}

static pcow_status check_name(const pcow_column_plan *plan, pcow_name_table names,
                              const pcow_planned_column *column, pcow_error *error) {
    if (!column->name[0] || !pcow_is_utf8(pcow_bytes_of_text(column->name)))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "the name of a column must be UTF-8, and not empty");
    PCOW_EACH_NAMESAKE (at, names, column->name)
        if (&plan->columns[at.number] != column &&
            strcmp(plan->columns[at.number].name, column->name) == 0)
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "there is a column \"%s\" already",
                             column->name);
    return PCOW_OK;
}

pcow_status pcow_plan_check_names(pcow_column_plan *plan, pcow_error *error) {
    const pcow_name_table names = pcow_name_table_new(plan->count, &plan->arena);
    for (size_t i = 0; i < plan->count; i++)
        pcow_name_table_add(names, i, plan->columns[i].name);
    for (const pcow_planned_column *at = plan->columns; at < plan->columns + plan->count; at++)
        if (!at->old || strcmp(at->name, at->old->name) != 0)
            PCOW_TRY(check_name(plan, names, at, error));
    return pcow_arena_status(&plan->arena, error);
}

/* Its writer and entries are those of the edit's file, because readers will hold the new columns to
 * them. */
pcow_status pcow_plan_open_fresh(pcow_column_plan *plan, pcow_thrift *described,
                                 const struct ArrowSchema *given, pcow_error *error) {
    pcow_arena *arena = &plan->arena;
    pcow_key_values_copy(arena, &plan->old->thrift, described);
    pcow_key_value_remove(described, PCOW_STORED_SCHEMA_KEY);
    if (given)
        PCOW_TRY(pcow_describe_given(plan, given, described, error));
    pcow_thrift_set_binary(arena, described, FILE_CREATED_BY,
                           pcow_bytes_of_text(plan->old->created_by));
    pcow_thrift_set_structs(arena, described, FILE_ROW_GROUPS, 0);
    PCOW_TRY(pcow_arena_status(arena, error));
    return pcow_view_open_file(plan->edit, described, &plan->fresh, error);
}

pcow_status pcow_plan_add_fresh(pcow_column_plan *plan, pcow_error *error) {
    const pcow_node *root = plan->fresh->footer.schema.root;
    for (size_t i = 0; i < root->child_count; i++)
        plan->columns[plan->count++] =
            (pcow_planned_column){.fresh = &root->children[i], .name = root->children[i].name};
    return pcow_plan_check_names(plan, error);
}

static pcow_status replace_by_fresh(pcow_column_plan *plan, pcow_error *error) {
    const pcow_node *root = plan->fresh->footer.schema.root;
    for (size_t i = 0; i < root->child_count; i++) {
        pcow_planned_column *column;
        PCOW_TRY(find(plan, root->children[i].name, &column, error));
        column->fresh = &root->children[i];
        column->ids = column->old;
    }
    return PCOW_OK;
}

static void add_categories(const pcow_array *dictionary, pcow_values *categories) {
    for (size_t i = 0; i < dictionary->length; i++) {
        size_t index = i;
        const pcow_array *holder = pcow_array_follow(dictionary, &index);
        if (holder)
            pcow_values_append(categories, pcow_array_bytes(holder, index));
    }
}

/* Readers take the order of categories from the dictionary page. */
static pcow_status list_categories(pcow_column_plan *plan, const pcow_input *input,
                                   pcow_error *error) {
    const pcow_schema *schema = &plan->fresh->footer.schema;
    plan->categories = PCOW_NEW(&plan->arena, pcow_values, schema->leaf_count);
    PCOW_TRY(pcow_arena_status(&plan->arena, error));
    for (size_t i = 0; i < schema->root->child_count; i++) {
        const pcow_node *node = &schema->root->children[i];
        if (!pcow_orders_categories(input->schema.children[i], node))
            continue;
        pcow_values *categories = &plan->categories[node->first_leaf];
        pcow_values_reset(categories, 0);
        for (size_t n = 0; n < input->array_count; n++) {
            pcow_array column;
            PCOW_TRY(pcow_array_open(input->schema.children[i], input->arrays[n].children[i],
                                     &plan->arena, &column, error));
            /* The chunks of a table mostly share one dictionary. */
            const struct ArrowArray *own = input->arrays[n].children[i]->dictionary;
            const struct ArrowArray *last = input->arrays[n ? n - 1 : 0].children[i]->dictionary;
            if (n == 0 || own->length != last->length || own->offset != last->offset ||
                own->buffers[1] != last->buffers[1])
                add_categories(column.dictionary, categories);
        }
        PCOW_TRY(pcow_values_status(categories, error));
    }
    return PCOW_OK;
}

typedef pcow_status (*place_fn)(pcow_column_plan *plan, pcow_error *error);

static pcow_status plan_table(pcow_column_plan *plan, const pcow_input *input, place_fn place,
                              pcow_error *error) {
    if (input->rows != (size_t)plan->old->rows && input->rows != 1)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "the batch has %zu rows for the file's %" PRId64 ": give as many, or one",
                         input->rows, plan->old->rows);
    pcow_thrift described = pcow_thrift_new_struct();
    PCOW_TRY(pcow_derive_schema(&input->schema, &plan->arena, &described, error));
    PCOW_TRY(pcow_plan_open_fresh(plan, &described, &input->schema, error));
    PCOW_TRY(place(plan, error));
    PCOW_TRY(list_categories(plan, input, error));
    const pcow_schema *schema = &plan->fresh->footer.schema;
    const size_t count = schema->root->child_count;
    pcow_binding *bindings = PCOW_NEW(&plan->arena, pcow_binding, count);
    PCOW_TRY_MEMORY(bindings, error);
    for (size_t i = 0; i < count; i++)
        bindings[i] = (pcow_binding){.column = i, .node = &schema->root->children[i]};
    return pcow_batch_import(input, bindings, count, schema, NULL, &plan->values, error);
}

static pcow_status take_columns(pcow_edit *edit, struct ArrowArrayStream *batch, place_fn place,
                                pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(edit, batch, error);
    pcow_input input;
    pcow_column_plan plan = {.edit = edit};
    pcow_status status = pcow_input_collect(batch, &input, error);
    if (status == PCOW_OK)
        status = pcow_plan_begin(&plan, edit, (size_t)input.schema.n_children, error);
    if (status == PCOW_OK)
        status = plan_table(&plan, &input, place, error);
    pcow_input_free(&input);
    return pcow_plan_end(&plan, status, error);
}

pcow_status pcow_edit_add_columns(pcow_edit *edit, struct ArrowArrayStream *batch,
                                  pcow_error *error) {
    return take_columns(edit, batch, pcow_plan_add_fresh, error);
}

pcow_status pcow_edit_replace_columns(pcow_edit *edit, struct ArrowArrayStream *batch,
                                      pcow_error *error) {
    return take_columns(edit, batch, replace_by_fresh, error);
}

static pcow_status plan_range(pcow_column_plan *plan, pcow_edit *edit, const char *name,
                              int64_t start, int64_t step, pcow_error *error) {
    PCOW_TRY(pcow_plan_begin(plan, edit, 1, error));
    const size_t rows = (size_t)plan->old->rows;
    uint64_t *values = PCOW_NEW(&plan->arena, uint64_t, rows);
    PCOW_TRY_MEMORY(values, error);
    for (size_t row = 0; row < rows; row++)
        values[row] = (uint64_t)start + row * (uint64_t)step;
    struct ArrowSchema field = {.format = "l", .name = name, .flags = ARROW_FLAG_NULLABLE};
    struct ArrowArray column = {
        .length = plan->old->rows, .n_buffers = 2, .buffers = (const void *[]){NULL, values}};
    struct ArrowArray batch = {.length = column.length,
                               .n_buffers = 1,
                               .buffers = (const void *[]){NULL},
                               .n_children = 1,
                               .children = (struct ArrowArray *[]){&column}};
    const pcow_input input = {
        {.format = "+s", .n_children = 1, .children = (struct ArrowSchema *[]){&field}},
        &batch,
        1,
        .rows = rows};
    return plan_table(plan, &input, pcow_plan_add_fresh, error);
}

pcow_status pcow_edit_add_range_column(pcow_edit *edit, const char *name, int64_t start,
                                       int64_t step, pcow_error *error) {
    pcow_column_plan plan;
    return pcow_plan_end(&plan, plan_range(&plan, edit, name, start, step, error), error);
}

static pcow_status plan_drops(pcow_column_plan *plan, pcow_edit *edit, const char *const *names,
                              size_t count, pcow_error *error) {
    PCOW_TRY(pcow_plan_begin(plan, edit, 0, error));
    for (size_t i = 0; i < count; i++) {
        pcow_planned_column *column;
        PCOW_TRY(find(plan, names ? names[i] : NULL, &column, error));
        column->old = NULL;
    }
    size_t kept = 0;
    for (size_t i = 0; i < plan->count; i++)
        if (plan->columns[i].old)
            plan->columns[kept++] = plan->columns[i];
    plan->count = kept;
    return PCOW_OK;
}

pcow_status pcow_edit_drop_columns(pcow_edit *edit, const char *const *names, size_t count,
                                   pcow_error *error) {
    PCOW_REQUIRE(edit, error);
    pcow_column_plan plan;
    return pcow_plan_end(&plan, plan_drops(&plan, edit, names, count, error), error);
}

static pcow_status plan_names(pcow_column_plan *plan, pcow_edit *edit, const char *const *names,
                              const char *const *new_names, size_t count, pcow_error *error) {
    PCOW_TRY(pcow_plan_begin(plan, edit, 0, error));
    for (size_t i = 0; i < count; i++) {
        pcow_planned_column *column;
        PCOW_TRY(find(plan, names ? names[i] : NULL, &column, error));
        if (!new_names || !new_names[i])
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the new name of a column is NULL");
        if (column->name != column->old->name)
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "\"%s\" is renamed twice", names[i]);
        column->name = new_names[i];
    }
    return pcow_plan_check_names(plan, error);
}

pcow_status pcow_edit_rename_columns(pcow_edit *edit, const char *const *names,
                                     const char *const *new_names, size_t count,
                                     pcow_error *error) {
    PCOW_REQUIRE(edit, error);
    pcow_column_plan plan;
    return pcow_plan_end(&plan, plan_names(&plan, edit, names, new_names, count, error), error);
}

static pcow_status plan_ids(pcow_column_plan *plan, pcow_edit *edit,
                            const struct ArrowSchema *schema, pcow_error *error) {
    PCOW_TRY(pcow_plan_begin(plan, edit, 0, error));
    pcow_thrift described = pcow_thrift_new_struct();
    pcow_schema given;
    if (schema->n_children == 0 && schema->format && strcmp(schema->format, "+s") == 0)
        return PCOW_OK;
    PCOW_TRY(pcow_derive_schema(schema, &plan->arena, &described, error));
    PCOW_TRY(pcow_schema_read(&described, &plan->arena, &given, error));
    for (size_t i = 0; i < given.root->child_count; i++) {
        pcow_planned_column *column;
        PCOW_TRY(find(plan, given.root->children[i].name, &column, error));
        column->ids = &given.root->children[i];
    }
    return PCOW_OK;
}

pcow_status pcow_edit_set_field_ids(pcow_edit *edit, const struct ArrowSchema *schema,
                                    pcow_error *error) {
    PCOW_REQUIRE(edit, error);
    PCOW_REQUIRE(schema, error);
    pcow_column_plan plan;
    return pcow_plan_end(&plan, plan_ids(&plan, edit, schema, error), error);
}

pcow_status pcow_edit_drop_metadata(pcow_edit *edit, const char *key, pcow_error *error) {
    PCOW_REQUIRE(edit, error);
    PCOW_REQUIRE(key, error);
    return pcow_edit_replace_entry(edit, key, (pcow_bytes){0}, error);
}

pcow_status pcow_edit_replace_entry(pcow_edit *edit, const char *key, pcow_bytes value,
                                    pcow_error *error) {
    pcow_column_plan plan;
    const pcow_status status = pcow_plan_begin(&plan, edit, 0, error);
    plan.entry = (pcow_key_value_change){key, value};
    return pcow_plan_end(&plan, status, error);
}
