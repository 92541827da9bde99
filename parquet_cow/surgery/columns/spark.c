/* Spark's own schema, which it prefers to Parquet's. Only that has user-defined types, lengths of
 * strings and comments, so it is kept for as long as every column can be named in it. */
#include "arrow/shape.h"
#include "arrow/text.h"
#include "surgery/columns/plan.h"

enum { MOST_DIGITS = 38 };

static const char *integer_name(const pcow_type *type) {
    static const char *const names[] = {"byte", "short", "integer", "long", "decimal(20,0)"};
    return names[__builtin_ctz(type->bits / 8U) + type->is_unsigned];
}

static const char *primitive_name(const pcow_type *type) {
    static const char *const plain[] = {
        [PCOW_BOOLEAN] = "boolean",   [PCOW_INT32] = "integer",
        [PCOW_INT64] = "long",        [PCOW_INT96] = "timestamp",
        [PCOW_FLOAT] = "float",       [PCOW_DOUBLE] = "double",
        [PCOW_BYTE_ARRAY] = "binary", [PCOW_FIXED_LEN_BYTE_ARRAY] = "binary"};
    if (type->logical == PCOW_LOGICAL_NONE)
        return plain[type->physical];
    if (type->logical == PCOW_LOGICAL_INTEGER)
        return integer_name(type);
    if (type->logical == PCOW_LOGICAL_TIMESTAMP && type->unit != PCOW_NANOS)
        return type->is_utc ? "timestamp" : "timestamp_ntz";
    if (type->logical == PCOW_LOGICAL_DATE)
        return "date";
    return pcow_type_is_text(type) ? "string" : NULL;
}

/* These two are false when there is a type that we have no name for. */

static bool add_type(pcow_json *parent, const char *key, const pcow_shape *shape);

static bool add_field(pcow_json *fields, const pcow_shape *shape) {
    pcow_json *field = pcow_json_add(fields, NULL, PCOW_JSON_OBJECT);
    pcow_json_add_text(field, "name", shape->node->name);
    const bool is_known = add_type(field, "type", shape);
    pcow_json_add_boolean(field, "nullable", shape->is_nullable);
    pcow_json_add(field, "metadata", PCOW_JSON_OBJECT);
    return is_known && pcow_is_utf8(pcow_bytes_of_text(shape->node->name));
}

static bool add_type(pcow_json *parent, const char *key, const pcow_shape *shape) {
    const pcow_type *type = &shape->node->type;
    if (shape->kind == PCOW_SHAPE_PRIMITIVE) {
        const char *name = primitive_name(type);
        if (parent && type->logical == PCOW_LOGICAL_DECIMAL && type->precision <= MOST_DIGITS)
            name = pcow_arena_printf(parent->arena, "decimal(%d,%d)", type->precision, type->scale);
        pcow_json_add_text(parent, key, name);
        return name != NULL;
    }
    pcow_json *group = pcow_json_add(parent, key, PCOW_JSON_OBJECT);
    if (shape->kind == PCOW_SHAPE_STRUCT) {
        pcow_json_add_text(group, "type", "struct");
        pcow_json *fields = pcow_json_add(group, "fields", PCOW_JSON_ARRAY);
        bool is_known = type->logical == PCOW_LOGICAL_NONE;
        for (size_t i = 0; is_known && i < pcow_shape_child_count(shape); i++) {
            const pcow_shape field = pcow_shape_child(shape, i);
            is_known = add_field(fields, &field);
        }
        return is_known;
    }
    const pcow_shape item = pcow_shape_child(shape, 0);
    if (shape->kind == PCOW_SHAPE_LIST) {
        pcow_json_add_text(group, "type", "array");
        pcow_json_add_boolean(group, "containsNull", item.is_nullable);
        return add_type(group, "elementType", &item);
    }
    const pcow_shape keys = pcow_shape_child(&item, 0), values = pcow_shape_child(&item, 1);
    pcow_json_add_text(group, "type", "map");
    pcow_json_add_boolean(group, "valueContainsNull", values.is_nullable);
    return add_type(group, "keyType", &keys) && add_type(group, "valueType", &values);
}

/* Spark can be set to find fields by these, and finds them by name where they are missing. */
static void remove_ids(pcow_json *part) {
    pcow_json *metadata = pcow_json_get(part, "metadata");
    pcow_json_remove(metadata, "parquet.field.id");
    pcow_json_remove(metadata, "parquet.field.nested.ids");
    for (size_t i = 0; i < part->count; i++)
        remove_ids(part->items[i]);
}

static void keep_field(pcow_json *fields, const pcow_planned_column *column,
                       const pcow_json *stored) {
    pcow_json *field = pcow_json_at(stored, pcow_column_position(column->old));
    if (column->ids)
        remove_ids(field);
    pcow_json_add_text(field, "name", column->name);
    pcow_json_add_copy(fields, NULL, field);
}

static bool describes(const pcow_json *fields, const pcow_node *root) {
    bool is_right =
        pcow_json_is(fields, PCOW_JSON_ARRAY) && pcow_json_count(fields) == root->child_count;
    for (size_t i = 0; is_right && i < root->child_count; i++) {
        const char *name = pcow_json_text(pcow_json_get(pcow_json_at(fields, i), "name"));
        is_right = name && strcmp(name, root->children[i].name) == 0;
    }
    return is_right;
}

void pcow_reshape_spark(const pcow_column_plan *plan, const pcow_node *root, pcow_json *document) {
    const pcow_json *stored = pcow_json_get(document, "fields");
    bool is_known = describes(stored, plan->old->schema.root);
    pcow_json *fields = is_known ? pcow_json_new(document->arena, PCOW_JSON_ARRAY) : NULL;
    for (size_t i = 0; is_known && i < plan->count; i++) {
        const pcow_shape shape = pcow_shape_of(&root->children[i]);
        if (pcow_column_is_kept(&plan->columns[i]))
            keep_field(fields, &plan->columns[i], stored);
        else
            is_known = add_field(fields, &shape);
    }
    if (is_known)
        pcow_json_add_copy(document, "fields", fields);
    else
        pcow_json_clear(document);
}
