/* The Arrow schema of a file's columns. */
#include <inttypes.h>
#include <stdio.h>

#include "arrow/export_values.h"
#include "arrow/owned.h"
#include "arrow/shape.h"

static void append_text(pcow_buffer *metadata, const char *text) {
    pcow_buffer_append_u32(metadata, (uint32_t)strlen(text));
    pcow_buffer_append(metadata, text, strlen(text));
}

const char *pcow_export_extension(const pcow_shape *shape) {
    const pcow_logical logical = shape->node->type.logical;
    if (shape->kind != PCOW_SHAPE_PRIMITIVE)
        return NULL;
    return logical == PCOW_LOGICAL_UUID   ? "arrow.uuid"
           : logical == PCOW_LOGICAL_JSON ? "arrow.json"
                                          : NULL;
}

static void write_metadata(const pcow_shape *shape, bool has_id, pcow_buffer *metadata) {
    const char *extension = pcow_export_extension(shape);
    if (has_id || extension)
        pcow_buffer_append_u32(metadata, has_id + (extension ? 2U : 0));
    if (has_id) {
        char id[16];
        (void)snprintf(id, sizeof id, "%" PRId32, shape->node->field_id);
        append_text(metadata, "PARQUET:field_id");
        append_text(metadata, id);
    }
    if (extension) {
        append_text(metadata, "ARROW:extension:name");
        append_text(metadata, extension);
        append_text(metadata, "ARROW:extension:metadata");
        append_text(metadata, "");
    }
}

static pcow_status describe(const pcow_export *what, const pcow_shape *shape, bool has_id,
                            struct ArrowSchema *field, pcow_error *error) {
    static const char *const nested_formats[] = {
        [PCOW_SHAPE_STRUCT] = "+s", [PCOW_SHAPE_LIST] = "+l", [PCOW_SHAPE_MAP] = "+m"};
    const pcow_node *node = shape->node;
    if (node->leaf_count == 0)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "a group with no fields cannot be read");
    char format[PCOW_FORMAT_SIZE];
    const pcow_type type = pcow_exported_type(what, node);
    if (shape->kind == PCOW_SHAPE_PRIMITIVE)
        PCOW_TRY(pcow_export_format(&type, format, error));
    PCOW_AUTO(pcow_buffer) metadata = {0};
    write_metadata(shape, has_id, &metadata);
    PCOW_TRY(pcow_buffer_status(&metadata, error));
    PCOW_TRY(pcow_owned_schema(
        field, shape->kind == PCOW_SHAPE_PRIMITIVE ? format : nested_formats[shape->kind],
        node->name, pcow_buffer_bytes(&metadata), pcow_shape_child_count(shape), error));
    field->flags = shape->is_nullable ? ARROW_FLAG_NULLABLE : 0;
    return PCOW_OK;
}

/* A repeated node that is both a list and its element gives its field id to the list. */
static pcow_status export_field(const pcow_export *what, const pcow_shape *shape,
                                const pcow_node *above, struct ArrowSchema *field,
                                pcow_error *error) {
    const pcow_node *node = shape->node;
    PCOW_TRY(
        pcow_in_column(describe(what, shape, node->has_field_id && node != above, field, error),
                       error, node->path));
    for (size_t i = 0; i < pcow_shape_child_count(shape); i++) {
        const pcow_shape child = pcow_shape_child(shape, i);
        PCOW_TRY(export_field(what, &child, node, field->children[i], error));
    }
    return PCOW_OK;
}

pcow_status pcow_export_schema(const pcow_export *what, struct ArrowSchema *schema,
                               pcow_error *error) {
    *schema = (struct ArrowSchema){0};
    pcow_status status =
        pcow_owned_schema(schema, "+s", "", pcow_bytes_of(NULL, 0), what->column_count, error);
    for (size_t i = 0; status == PCOW_OK && i < what->column_count; i++) {
        const pcow_shape shape = pcow_shape_of(what->columns[i]);
        status = export_field(what, &shape, NULL, schema->children[i], error);
    }
    if (status != PCOW_OK && schema->release)
        schema->release(schema);
    return status;
}
