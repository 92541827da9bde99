#include "dataset/table/column.h"

#include "arrow/derive.h"
#include "arrow/text.h"
#include "base/names.h"
#include "parquet_cow/dataset.h"

const char *pcow_input_column_name(const pcow_input *input, size_t column) {
    const char *name = input->schema.children[column]->name;
    return name ? name : "";
}

bool pcow_input_is_untyped(const pcow_input *input, size_t column) {
    return pcow_field_metadata(input->schema.children[column], PCOW_UNTYPED_KEY).data;
}

size_t pcow_input_column(const pcow_input *input, const char *name) {
    const size_t count = (size_t)input->schema.n_children;
    for (size_t i = 0; i < count; i++)
        if (strcmp(pcow_input_column_name(input, i), name) == 0)
            return i;
    size_t alike = SIZE_MAX, alike_count = 0;
    for (size_t i = 0; i < count; i++)
        if (pcow_same_name(pcow_input_column_name(input, i), name) && alike_count++ == 0)
            alike = i;
    return alike_count == 1 ? alike : SIZE_MAX;
}

pcow_status pcow_input_find(const pcow_input *input, const char *name, const char *role,
                            size_t *column, pcow_error *error) {
    *column = pcow_input_column(input, name);
    if (*column != SIZE_MAX)
        return PCOW_OK;
    PCOW_AUTO(pcow_buffer) names = {0};
    for (size_t i = 0; i < (size_t)input->schema.n_children; i++)
        pcow_buffer_printf(&names, "%s\"%s\"", i ? ", " : "", pcow_input_column_name(input, i));
    pcow_error_set(error, PCOW_INVALID_ARGUMENT, "the batch lacks this column, the %s; it has %s",
                   role, names.size && !names.failed ? (const char *)names.data : "none");
    return pcow_in_column(PCOW_INVALID_ARGUMENT, error, name);
}

pcow_status pcow_check_primitive(const pcow_node *node, pcow_error *error) {
    if (node->is_leaf && node->repetition_level == 0)
        return PCOW_OK;
    return PCOW_FAIL_IN_COLUMN(error, node->path, PCOW_INVALID_ARGUMENT,
                               "a column of primitive type is needed here, not a struct, "
                               "list or map");
}

pcow_status pcow_column_read(pcow_column *column, const pcow_input *input, pcow_binding binding,
                             const pcow_schema *schema, const pcow_node *leaf, pcow_error *error) {
    PCOW_TRY(pcow_check_primitive(leaf, error));
    PCOW_TRY(pcow_batch_import(input, &binding, 1, schema, NULL, &column->batch, error));
    column->type = leaf->type;
    column->cells = &column->batch.leaves[leaf->first_leaf];
    pcow_values_spill(&column->widened, input->spill);
    column->values =
        pcow_canonical_values(&leaf->type, &column->cells->records.values, &column->widened);
    return pcow_values_status(&column->widened, error);
}

/* A schema of one optional column. */
typedef struct lone_schema {
    pcow_schema schema;
    pcow_node root;
    pcow_node node;
    pcow_leaf leaf;
} lone_schema;

static void make_schema(lone_schema *made, const char *name, const pcow_type *type) {
    made->root = (pcow_node){
        .name = "", .path = "", .children = &made->node, .child_count = 1, .leaf_count = 1};
    made->node = (pcow_node){.name = name,
                             .path = name,
                             .repetition = PCOW_OPTIONAL,
                             .type = *type,
                             .is_leaf = true,
                             .definition_level = 1,
                             .parent = &made->root,
                             .leaf_count = 1};
    made->leaf = (pcow_leaf){.node = &made->node, .path = name, .type = *type, .max_definition = 1};
    made->schema = (pcow_schema){&made->root, &made->leaf, .leaf_count = 1};
}

/* The type in which a new file would store the column. */
static pcow_status own_type(const struct ArrowSchema *given, pcow_arena *arena, pcow_type *type,
                            pcow_error *error) {
    const bool is_union = strncmp(given->format, "+u", 2) == 0 && given->n_children > 0;
    struct ArrowSchema field = is_union ? *given->children[0] : *given;
    field.name = given->name;
    field.flags |= ARROW_FLAG_NULLABLE;
    struct ArrowSchema *fields[] = {&field};
    const struct ArrowSchema columns = {
        .format = "+s", .name = "", .n_children = 1, .children = fields, .release = given->release};

    pcow_thrift metadata = pcow_thrift_new_struct();
    pcow_schema schema;
    PCOW_TRY(pcow_derive_schema(&columns, arena, &metadata, error));
    PCOW_TRY(pcow_schema_read(&metadata, arena, &schema, error));
    *type = schema.root->children[0].type;
    return pcow_check_primitive(&schema.root->children[0], error);
}

pcow_status pcow_column_read_as(pcow_column *column, const pcow_input *input, size_t number,
                                const pcow_type *type, const uint8_t *ignored, pcow_error *error) {
    pcow_column_free(column);
    pcow_type own;
    if (!type)
        PCOW_TRY(own_type(input->schema.children[number], &column->arena, &own, error));
    lone_schema *made = PCOW_NEW(&column->arena, lone_schema, 1);
    PCOW_TRY_MEMORY(made, error);
    make_schema(made, pcow_input_column_name(input, number), type ? type : &own);
    const pcow_binding binding = {number, &made->node, ignored};
    return pcow_column_read(column, input, binding, &made->schema, &made->node, error);
}

void pcow_column_free(pcow_column *column) {
    pcow_batch_free(&column->batch);
    pcow_values_free(&column->widened);
    pcow_arena_free(&column->arena);
    *column = (pcow_column){0};
}

int pcow_shown_size(pcow_bytes text) {
    enum { MOST = 80 };
    size_t size = 0;
    for (size_t step = 1; step && size < PCOW_MIN(text.size, MOST) && text.data[size] >= ' ';
         size += step)
        step = pcow_utf8_character(pcow_bytes_of(text.data + size, text.size - size));
    return (int)size;
}

pcow_status pcow_column_require_values(const pcow_column *column, const char *cause,
                                       pcow_error *error) {
    const pcow_records *records = &column->cells->records;
    if (column->values->count == records->rows && !column->cells->unchanged)
        return PCOW_OK;
    for (size_t row = 0; row < records->rows; row++) {
        if (pcow_column_value(column, row).data)
            continue;
        const pcow_status status = PCOW_FAIL(error, PCOW_BAD_BATCH, "%s", cause);
        return pcow_in_batch_row(pcow_in_column(status, error, records->leaf->path), error, row);
    }
    return PCOW_OK;
}
