#include "dataset/table/merged.h"

#include "arrow/export.h"
#include "arrow/filler.h"
#include "arrow/owned.h"
#include "base/arguments.h"
#include "base/names.h"

static const char *const PARTITION_FORMATS[] = {
    [PCOW_PARTITION_TEXT] = "u", [PCOW_PARTITION_INTEGER] = "l", [PCOW_PARTITION_DATE] = "tdD"};

static size_t count_columns(const pcow_merged *merged) {
    return PCOW_ITEM_COUNT(pcow_merged_column, merged->columns);
}

/* Files mostly agree on the order of their columns, so the search starts at `guess`. */
static pcow_merged_column *find_exactly(const pcow_merged *merged, const char *name, size_t guess) {
    pcow_merged_column *columns = PCOW_ITEMS(pcow_merged_column, merged->columns);
    const size_t count = count_columns(merged);
    for (size_t i = 0; i < count; i++)
        if (strcmp(columns[(guess + i) % count].name, name) == 0)
            return &columns[(guess + i) % count];
    return NULL;
}

/* The column to which a file's `node` belongs, or with no node a partition column. Two columns of
 * one file stay two, however alike their names are. */
static pcow_merged_column *find_column(const pcow_merged *merged, const char *name,
                                       const pcow_schema *schema, const pcow_node *node) {
    pcow_merged_column *columns = PCOW_ITEMS(pcow_merged_column, merged->columns);
    pcow_merged_column *found =
        find_exactly(merged, name, node ? (size_t)(node - schema->root->children) : 0);
    const bool has_other_source = !node || merged->layout_count > 1;
    for (size_t i = 0; !found && has_other_source && i < count_columns(merged); i++)
        if (pcow_same_name(columns[i].name, name) &&
            (!node || pcow_schema_lookup(schema, columns[i].name) == node))
            found = &columns[i];
    return found;
}

/* The number of the file's column that belongs to a merged one, or SIZE_MAX. */
static size_t find_field(const pcow_merged *merged, const struct ArrowSchema *own, size_t index) {
    const pcow_merged_column *column = &PCOW_ITEMS(pcow_merged_column, merged->columns)[index];
    const char *name = column->name;
    const size_t count = (size_t)own->n_children;
    for (size_t i = 0; i < count; i++)
        if (strcmp(own->children[(index + i) % count]->name, name) == 0)
            return (index + i) % count;
    for (size_t i = 0; i < count; i++) {
        const char *given = own->children[i]->name;
        if (pcow_same_name(given, name))
            return find_column(merged, given, NULL, NULL) == column ? i : SIZE_MAX;
    }
    return SIZE_MAX;
}

static void add_layout(pcow_merged *merged, const pcow_layout *layout) {
    merged->layouts[merged->layout_count++] = layout;
    for (size_t i = 0; i < layout->schema->root->child_count; i++) {
        const pcow_node *node = &layout->schema->root->children[i];
        pcow_merged_column *known = find_column(merged, node->name, layout->schema, node);
        const pcow_merged_column column = {.name = known ? known->name : node->name,
                                           .layout = layout,
                                           .node = node,
                                           .partition_column = SIZE_MAX};
        if (!known)
            pcow_buffer_append(&merged->columns, &column, sizeof column);
        else if (pcow_node_says_more(node, known->node) ||
                 (!pcow_node_says_more(known->node, node) &&
                  known->node->repetition == PCOW_REQUIRED))
            *known = column;
    }
}

/* A column that some files store and others leave to their paths is taken from the paths. */
static void add_partition_column(pcow_merged *merged, const pcow_listing *listing, size_t number) {
    const pcow_merged_column column = {.name = listing->partition_columns[number],
                                       .partition_column = number,
                                       .kind = pcow_partition_kind_of(listing, number)};
    pcow_merged_column *known = find_column(merged, column.name, NULL, NULL);
    if (!known)
        pcow_buffer_append(&merged->columns, &column, sizeof column);
    for (size_t i = 0; known && i < merged->layout_count; i++)
        if (!pcow_schema_lookup(merged->layouts[i]->schema, column.name))
            *known = column;
}

pcow_status pcow_merged_make(pcow_merged *merged, pcow_call *call, const bool *wanted,
                             pcow_error *error) {
    *merged = (pcow_merged){
        .layouts = PCOW_NEW(&call->arena, const pcow_layout *, pcow_layout_count(call))};
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    for (size_t i = 0; i < pcow_layout_count(call); i++)
        if (!wanted || wanted[i])
            add_layout(merged, pcow_layout_at(call, i));
    for (size_t i = 0; i < call->listing.partition_column_count; i++)
        add_partition_column(merged, &call->listing, i);
    PCOW_TRY(pcow_buffer_status(&merged->columns, error));
    return pcow_merged_schema(merged, &merged->schema, error);
}

/* Whether arrays of one type can pass for the other's. Lists name their elements as they please. */
static bool is_same_type(const struct ArrowSchema *a, const struct ArrowSchema *b) {
    bool is_same = strcmp(a->format, b->format) == 0 && a->n_children == b->n_children;
    for (int64_t i = 0; is_same && i < a->n_children; i++)
        is_same = is_same_type(a->children[i], b->children[i]) &&
                  (a->children[i]->flags & ARROW_FLAG_NULLABLE) >=
                      (b->children[i]->flags & ARROW_FLAG_NULLABLE) &&
                  (strcmp(a->format, "+s") != 0 ||
                   strcmp(a->children[i]->name, b->children[i]->name) == 0);
    return is_same;
}

static pcow_status export_field(const pcow_merged *merged, const pcow_merged_column *column,
                                struct ArrowSchema *field, pcow_error *error) {
    if (!column->node) {
        PCOW_TRY(pcow_owned_schema(field, PARTITION_FORMATS[column->kind], column->name,
                                   pcow_bytes_of(NULL, 0), 0, error));
        field->flags = ARROW_FLAG_NULLABLE;
        return PCOW_OK;
    }
    struct ArrowSchema alone;
    pcow_node named = *column->node;
    named.name = column->name;
    const pcow_export what = {
        .columns = &(const pcow_node *){&named}, .column_count = 1, .in_micros = column->in_micros};
    PCOW_TRY(
        pcow_in_file(pcow_export_schema(&what, &alone, error), error, column->layout->model->path));
    *field = *alone.children[0];
    alone.children[0]->release = NULL;
    alone.release(&alone);
    for (size_t i = 0; merged->layout_count > 1 && i < merged->layout_count; i++) {
        const pcow_node *node = pcow_schema_lookup(merged->layouts[i]->schema, column->name);
        if (!node || node->repetition == PCOW_OPTIONAL)
            field->flags |= ARROW_FLAG_NULLABLE;
    }
    return PCOW_OK;
}

pcow_status pcow_merged_schema(const pcow_merged *merged, struct ArrowSchema *schema,
                               pcow_error *error) {
    *schema = (struct ArrowSchema){0};
    const size_t count = count_columns(merged);
    pcow_status status = pcow_owned_schema(schema, "+s", "", pcow_bytes_of(NULL, 0), count, error);
    for (size_t i = 0; status == PCOW_OK && i < count; i++)
        status = export_field(merged, &PCOW_ITEMS(pcow_merged_column, merged->columns)[i],
                              schema->children[i], error);
    if (status != PCOW_OK && schema->release)
        schema->release(schema);
    return status;
}

/* Lists, in the order of the leaves, whether each is a timestamp in microseconds. */
static bool *list_micros(const struct ArrowSchema *field, bool *next) {
    if (field->format[0] != '+')
        *next++ = pcow_starts_with(field->format, "tsu:");
    for (int64_t i = 0; i < field->n_children; i++)
        next = list_micros(field->children[i], next);
    return next;
}

static void count_in_micros(pcow_merged *merged, const pcow_schema *schema, const pcow_leaf *leaf,
                            pcow_arena *arena) {
    const pcow_node *top = pcow_top_of(leaf->node);
    pcow_merged_column *column = find_column(merged, top->name, schema, top);
    if (!column || !column->node)
        return;
    const pcow_schema *model = column->layout->schema;
    if (!column->in_micros)
        column->in_micros = PCOW_NEW(arena, bool, model->leaf_count);
    for (size_t i = 0; column->in_micros && i < column->node->leaf_count; i++) {
        const size_t number = column->node->first_leaf + i;
        column->in_micros[number] |=
            pcow_same_name(model->leaves[number].node->name, leaf->node->name);
    }
}

pcow_status pcow_merged_fit_int96(pcow_merged *merged, pcow_call *call, const pcow_layout *layout,
                                  const struct ArrowSchema *own, bool *has_any, pcow_error *error) {
    const pcow_schema *schema = layout->schema;
    bool *in_micros = PCOW_NEW(&call->arena, bool, schema->leaf_count);
    if (!in_micros)
        return PCOW_OUT_OF_MEMORY(error);
    list_micros(own, in_micros);
    *has_any = false;
    for (size_t i = 0; i < schema->leaf_count; i++) {
        if (in_micros[i] && schema->leaves[i].type.physical == PCOW_INT96) {
            count_in_micros(merged, schema, &schema->leaves[i], &call->arena);
            *has_any = true;
        }
    }
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    if (!*has_any)
        return PCOW_OK;
    merged->schema.release(&merged->schema);
    return pcow_merged_schema(merged, &merged->schema, error);
}

static pcow_status fill_partition(const pcow_merged_column *column, const pcow_data_file *file,
                                  const struct ArrowSchema *field, size_t rows,
                                  struct ArrowArray *out, pcow_error *error) {
    const char *value = file->partition[column->partition_column];
    if (strcmp(value, PCOW_NULL_PARTITION) == 0)
        return pcow_array_of_nulls(field, rows, out, error);
    if (column->kind == PCOW_PARTITION_TEXT)
        return pcow_array_of_copies(field, pcow_bytes_of_text(value), rows, out, error);
    const int64_t number = pcow_partition_number(column->kind, value);
    const size_t width = pcow_partition_type(column->kind)->width;
    return pcow_array_of_copies(field, pcow_bytes_of(&number, width), rows, out, error);
}

/* Casts one column of a file's rows by way of the merged column's own records. */
static pcow_status convert(const pcow_merged_column *column, const pcow_input *input, size_t number,
                           struct ArrowArray *out, pcow_error *error) {
    const pcow_schema *schema = column->layout->schema;
    const pcow_binding binding = {number, column->node, NULL};
    pcow_batch batch;
    PCOW_TRY(pcow_batch_import(input, &binding, 1, schema, NULL, &batch, error));
    pcow_arena arena = {0};
    const pcow_records **leaves = PCOW_NEW(&arena, const pcow_records *, schema->leaf_count);
    pcow_status status = pcow_arena_status(&arena, error);
    for (size_t i = 0; status == PCOW_OK && i < schema->leaf_count; i++) {
        const pcow_cells *cells = &batch.leaves[i];
        leaves[i] = &cells->records;
        if (cells->kind == PCOW_CELLS_BESIDE && cells->lacking->repetition == PCOW_REQUIRED)
            status = PCOW_FAIL(error, PCOW_UNSUPPORTED, "it lacks \"%s\", which others require",
                               cells->lacking->path);
    }
    struct ArrowArray alone;
    const pcow_export what = {
        .columns = &column->node, .column_count = 1, .in_micros = column->in_micros};
    if (status == PCOW_OK)
        status = pcow_export_rows(&what, leaves, input->rows, NULL, &alone, error);
    if (status == PCOW_OK) {
        *out = *alone.children[0];
        alone.children[0]->release = NULL;
        alone.release(&alone);
    }
    pcow_arena_free(&arena);
    pcow_batch_free(&batch);
    return status;
}

static pcow_status take_column(const pcow_merged *merged, size_t index, const pcow_data_file *file,
                               const pcow_input *input, struct ArrowArray *out, pcow_error *error) {
    const pcow_merged_column *column = &PCOW_ITEMS(pcow_merged_column, merged->columns)[index];
    const struct ArrowSchema *field = merged->schema.children[index];
    if (!column->node)
        return fill_partition(column, file, field, input->rows, out, error);
    const size_t number = find_field(merged, &input->schema, index);
    if (number == SIZE_MAX)
        return pcow_array_of_nulls(field, input->rows, out, error);
    if (!is_same_type(field, input->schema.children[number]))
        return convert(column, input, number, out, error);
    /* The emptied place keeps its pointers, which a later conversion of its neighbours checks. */
    *out = *input->arrays->children[number];
    input->arrays->children[number]->release = NULL;
    return PCOW_OK;
}

pcow_status pcow_merged_rows(const pcow_merged *merged, const pcow_data_file *file,
                             const struct ArrowSchema *own, struct ArrowArray *rows,
                             struct ArrowArray *out, pcow_error *error) {
    const pcow_input input = {*own, rows, 1, (size_t)rows->length};
    *out = (struct ArrowArray){0};
    pcow_status status = pcow_owned_array(out, count_columns(merged), error);
    out->length = rows->length;
    out->n_buffers = 1;
    for (size_t i = 0; status == PCOW_OK && i < count_columns(merged); i++)
        status = pcow_in_column(take_column(merged, i, file, &input, out->children[i], error),
                                error, merged->schema.children[i]->name);
    if (status != PCOW_OK && out->release)
        out->release(out);
    return status;
}

void pcow_merged_free(pcow_merged *merged) {
    if (merged->schema.release)
        merged->schema.release(&merged->schema);
    pcow_buffer_free(&merged->columns);
    *merged = (pcow_merged){0};
}

static pcow_status read_schema(const pcow_dataset *dataset, pcow_purpose purpose,
                               struct ArrowSchema *schema, pcow_error *error) {
    pcow_call call;
    pcow_merged merged = {0};
    pcow_status status = pcow_call_begin(&call, dataset, purpose, error);
    if (status == PCOW_OK && !call.listing.format)
        status = pcow_survey(&call, NULL, error);
    if (status == PCOW_OK)
        status = pcow_merged_make(&merged, &call, NULL, error);
    if (status == PCOW_OK) {
        *schema = merged.schema;
        merged.schema.release = NULL;
    }
    pcow_merged_free(&merged);
    pcow_call_end(&call);
    return status;
}

pcow_status pcow_dataset_schema(pcow_dataset *dataset, struct ArrowSchema *schema,
                                pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_REQUIRE(schema, error);
    const pcow_status status = read_schema(dataset, PCOW_TO_GLANCE, schema, error);
    return pcow_lost_to_writer(dataset, status) ? read_schema(dataset, PCOW_TO_INDEX, schema, error)
                                                : status;
}
