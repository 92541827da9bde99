#include "arrow/derive.h"

#include <math.h>
#include <stdlib.h>

#include "arrow/datatype.h"
#include "arrow/number.h"
#include "arrow/text.h"
#include "base/name_table.h"
#include "format/fields.h"
#include "format/schema.h"
#include "parquet_cow/table.h"

typedef struct deriver {
    pcow_arena *arena;
    pcow_buffer *elements; /* pcow_thrift, depth first */
    size_t leaf_count;
    pcow_error *error;
} deriver;

pcow_field_pairs pcow_field_pairs_of(const struct ArrowSchema *field) {
    if (!field->metadata)
        return (pcow_field_pairs){0};
    return (pcow_field_pairs){.next = field->metadata + 4, .left = pcow_load_u32(field->metadata)};
}

bool pcow_field_pairs_next(pcow_field_pairs *pairs) {
    if (pairs->left == 0)
        return false;
    pairs->left--;
    pairs->key = pcow_bytes_of(pairs->next + 4, pcow_load_u32(pairs->next));
    pairs->next += 4 + pairs->key.size;
    pairs->value = pcow_bytes_of(pairs->next + 4, pcow_load_u32(pairs->next));
    pairs->next += 4 + pairs->value.size;
    return true;
}

pcow_bytes pcow_field_metadata(const struct ArrowSchema *field, const char *wanted) {
    for (pcow_field_pairs pairs = pcow_field_pairs_of(field); pcow_field_pairs_next(&pairs);)
        if (pcow_bytes_equal(pairs.key, pcow_bytes_of_text(wanted)))
            return pairs.value;
    return pcow_bytes_of(NULL, 0);
}

bool pcow_field_is_extension(const struct ArrowSchema *field, const char *name) {
    return pcow_bytes_equal(pcow_field_metadata(field, "ARROW:extension:name"),
                            pcow_bytes_of_text(name));
}

static pcow_type derive_decimal(int32_t digits, int32_t scale) {
    return (pcow_type){digits <= 9    ? PCOW_INT32
                       : digits <= 18 ? PCOW_INT64
                                      : PCOW_FIXED_LEN_BYTE_ARRAY,
                       .width = (size_t)ceil((digits * log2(10) + 1) / 8),
                       .logical = PCOW_LOGICAL_DECIMAL, .precision = digits, .scale = scale};
}

/* Parquet has no unit of seconds. */
static pcow_time_unit unit_of(const pcow_datatype *given) {
    return given->per_second <= 1000      ? PCOW_MILLIS
           : given->per_second == 1000000 ? PCOW_MICROS
                                          : PCOW_NANOS;
}

static bool has_parquet_type(const pcow_datatype *given) {
    if (given->kind == PCOW_ARROW_DECIMAL)
        return given->precision >= 1 && given->precision <= PCOW_NUMBER_DIGITS &&
               given->scale >= 0 && given->scale <= given->precision;
    return given->kind > PCOW_ARROW_OTHER && given->kind < PCOW_ARROW_STRUCT &&
           (given->kind != PCOW_ARROW_FIXED_BYTES || given->width > 0);
}

static pcow_type derive_primitive(const pcow_datatype *given, const char *format) {
    const pcow_physical whole = given->width == 8 ? PCOW_INT64 : PCOW_INT32;
    switch (given->kind) {
    case PCOW_ARROW_NULL:
        return (pcow_type){PCOW_INT32, .logical = PCOW_LOGICAL_NULL};
    case PCOW_ARROW_BOOLEAN:
        return (pcow_type){.physical = PCOW_BOOLEAN};
    case PCOW_ARROW_INTEGER:
        if (given->width >= 4 && !given->is_unsigned)
            return (pcow_type){.physical = whole};
        return (pcow_type){whole, .logical = PCOW_LOGICAL_INTEGER,
                           .bits = (uint8_t)(8 * given->width), .is_unsigned = given->is_unsigned};
    case PCOW_ARROW_FLOAT:
        if (given->width > 2)
            return (pcow_type){.physical = given->width == 4 ? PCOW_FLOAT : PCOW_DOUBLE};
        return (pcow_type){PCOW_FIXED_LEN_BYTE_ARRAY, .width = 2, .logical = PCOW_LOGICAL_FLOAT16};
    case PCOW_ARROW_DECIMAL:
        return derive_decimal(given->precision, given->scale);
    case PCOW_ARROW_DATE:
        return (pcow_type){PCOW_INT32, .logical = PCOW_LOGICAL_DATE};
    case PCOW_ARROW_TIME:
        return (pcow_type){whole, .logical = PCOW_LOGICAL_TIME, .unit = unit_of(given)};
    case PCOW_ARROW_TIMESTAMP:
        return (pcow_type){whole, .logical = PCOW_LOGICAL_TIMESTAMP, .unit = unit_of(given),
                           .is_utc = format[strlen("ts?:")] != '\0'};
    case PCOW_ARROW_FIXED_BYTES:
        return (pcow_type){PCOW_FIXED_LEN_BYTE_ARRAY, .width = given->width};
    default:
        return (pcow_type){PCOW_BYTE_ARRAY,
                           .logical = given->is_text ? PCOW_LOGICAL_STRING : PCOW_LOGICAL_NONE};
    }
}

static pcow_thrift new_element(pcow_arena *arena, const char *name, pcow_repetition repetition) {
    pcow_thrift element = pcow_thrift_new_struct();
    pcow_thrift_set_i32(arena, &element, ELEMENT_REPETITION, repetition);
    pcow_thrift_set_binary(arena, &element, ELEMENT_NAME, pcow_bytes_of_text(name));
    return element;
}

static void add_group(deriver *d, pcow_thrift element, pcow_logical logical, int64_t children) {
    pcow_thrift_set_i32(d->arena, &element, ELEMENT_NUM_CHILDREN, children);
    pcow_type_write(&(pcow_type){.logical = logical}, true, d->arena, &element);
    pcow_buffer_append(d->elements, &element, sizeof element);
}

static pcow_status annotate_spatial(deriver *d, pcow_thrift *element,
                                    const struct ArrowSchema *field) {
    static const char *const algorithms[] = {"spherical", "vincenty", "thomas", "andoyer",
                                             "karney"};
    const pcow_bytes crs = pcow_field_metadata(field, PCOW_CRS_KEY);
    const pcow_bytes edges = pcow_field_metadata(field, PCOW_EDGES_KEY);
    pcow_thrift *logical = pcow_thrift_set_struct(
        d->arena, pcow_thrift_set_struct(d->arena, element, ELEMENT_LOGICAL_TYPE),
        edges.data ? PCOW_LOGICAL_GEOGRAPHY : PCOW_LOGICAL_GEOMETRY);
    if (crs.size > 0)
        pcow_thrift_set_binary(d->arena, logical, SPATIAL_CRS, crs);
    if (!edges.data)
        return PCOW_OK;
    for (size_t i = 0; i < PCOW_COUNT_OF(algorithms); i++) {
        if (pcow_bytes_equal(edges, pcow_bytes_of_text(algorithms[i]))) {
            pcow_thrift_set_i32(d->arena, logical, SPATIAL_EDGES, (int64_t)i);
            return PCOW_OK;
        }
    }
    return PCOW_FAIL(d->error, PCOW_UNSUPPORTED, "Parquet has no GEOGRAPHY with \"%.*s\" edges",
                     (int)edges.size, (const char *)edges.data);
}

static pcow_status add_leaf(deriver *d, pcow_thrift element, const struct ArrowSchema *field) {
    const pcow_datatype given = pcow_datatype_parse(field->format);
    if (strncmp(field->format, "ti", 2) == 0)
        return PCOW_FAIL(d->error, PCOW_UNSUPPORTED,
                         "Parquet has no type for an interval of Arrow's: give a duration or text");
    if (!has_parquet_type(&given))
        return PCOW_FAIL(d->error, PCOW_UNSUPPORTED, "Parquet has no type for Arrow's \"%s\"",
                         field->format);
    pcow_type type = derive_primitive(&given, field->format);
    const bool is_fixed = type.physical == PCOW_FIXED_LEN_BYTE_ARRAY;
    if (type.logical == PCOW_LOGICAL_STRING && pcow_field_is_extension(field, "arrow.json"))
        type.logical = PCOW_LOGICAL_JSON;
    if (is_fixed && type.width == PCOW_UUID_SIZE && pcow_field_is_extension(field, "arrow.uuid"))
        type.logical = PCOW_LOGICAL_UUID;

    pcow_type_write(&type, false, d->arena, &element);
    if (type.physical == PCOW_BYTE_ARRAY && type.logical == PCOW_LOGICAL_NONE &&
        pcow_field_metadata(field, PCOW_CRS_KEY).data)
        PCOW_TRY(annotate_spatial(d, &element, field));
    pcow_buffer_append(d->elements, &element, sizeof element);
    d->leaf_count++;
    return PCOW_OK;
}

static bool is_whole(const struct ArrowSchema *field) {
    if (!field || !field->format || (field->n_children > 0 && !field->children))
        return false;
    for (int64_t i = 0; i < field->n_children; i++)
        if (!field->children[i])
            return false;
    return true;
}

static pcow_repetition repetition_of(const struct ArrowSchema *field) {
    return field->flags & ARROW_FLAG_NULLABLE ? PCOW_OPTIONAL : PCOW_REQUIRED;
}

static const char *name_of(const struct ArrowSchema *field) {
    return field->name ? field->name : "";
}

static pcow_status add_field(deriver *d, const struct ArrowSchema *field, const char *name,
                             pcow_repetition repetition, unsigned depth);

static pcow_status add_struct(deriver *d, pcow_thrift element, const struct ArrowSchema *field,
                              unsigned depth) {
    if (field->n_children <= 0)
        return PCOW_FAIL(d->error, PCOW_UNSUPPORTED, "Parquet cannot hold a struct with no fields");
    const bool is_variant = depth > 0 && pcow_field_is_extension(field, "arrow.parquet.variant");
    add_group(d, element, is_variant ? PCOW_LOGICAL_VARIANT : PCOW_LOGICAL_NONE, field->n_children);
    const pcow_name_table names = pcow_name_table_new((size_t)field->n_children, d->arena);
    for (size_t i = 0; i < names.count; i++) {
        const struct ArrowSchema *child = field->children[i];
        const char *name = name_of(child);
        PCOW_EACH_NAMESAKE (at, names, name)
            if (at.number < i && strcmp(name_of(field->children[at.number]), name) == 0)
                return PCOW_FAIL(d->error, PCOW_INVALID_ARGUMENT, "two fields are named \"%s\"",
                                 name);
        pcow_name_table_add(names, i, name);
        const pcow_status status = add_field(d, child, name, repetition_of(child), depth + 1);
        PCOW_TRY(depth == 0 ? pcow_in_column(status, d->error, name) : status);
    }
    return PCOW_OK;
}

static pcow_status add_list(deriver *d, pcow_thrift element, const struct ArrowSchema *item,
                            unsigned depth) {
    add_group(d, element, PCOW_LOGICAL_LIST, 1);
    add_group(d, new_element(d->arena, "list", PCOW_REPEATED), PCOW_LOGICAL_NONE, 1);
    return add_field(d, item, "element", repetition_of(item), depth + 2);
}

static pcow_status add_map(deriver *d, pcow_thrift element, const struct ArrowSchema *entry,
                           unsigned depth) {
    if (!is_whole(entry) || entry->n_children != 2)
        return PCOW_FAIL(d->error, PCOW_INVALID_ARGUMENT, "a map needs a key and a value");
    add_group(d, element, PCOW_LOGICAL_MAP, 1);
    add_group(d, new_element(d->arena, "key_value", PCOW_REPEATED), PCOW_LOGICAL_NONE, 2);
    PCOW_TRY(add_field(d, entry->children[0], "key", PCOW_REQUIRED, depth + 2));
    return add_field(d, entry->children[1], "value", repetition_of(entry->children[1]), depth + 2);
}

static pcow_status add_typed(deriver *d, pcow_thrift element, const struct ArrowSchema *field,
                             unsigned depth) {
    if (!is_whole(field))
        return PCOW_FAIL(d->error, PCOW_INVALID_ARGUMENT, "the Arrow schema is incomplete");
    if (depth >= PCOW_MAX_DEPTH)
        return PCOW_FAIL(d->error, PCOW_UNSUPPORTED, "the type is nested %d levels deep or more",
                         PCOW_MAX_DEPTH);
    if (field->dictionary)
        return add_typed(d, element, field->dictionary, depth + 1);
    if (strcmp(field->format, "+r") == 0 && field->n_children == 2)
        return add_typed(d, element, field->children[1], depth + 1);
    const pcow_datatype type = pcow_datatype_parse(field->format);
    if (type.kind == PCOW_ARROW_STRUCT)
        return add_struct(d, element, field, depth);
    if (pcow_datatype_is_list(&type) && field->n_children == 1)
        return (type.kind == PCOW_ARROW_MAP ? add_map : add_list)(d, element, field->children[0],
                                                                  depth);
    return add_leaf(d, element, field);
}

static pcow_status add_field(deriver *d, const struct ArrowSchema *field, const char *name,
                             pcow_repetition repetition, unsigned depth) {
    pcow_thrift element = new_element(d->arena, name, repetition);
    const char *text = pcow_arena_text(d->arena, pcow_field_metadata(field, "PARQUET:field_id"));
    char *end = NULL;
    const long id = text && *text ? strtol(text, &end, 10) : -1;
    if (id >= 0 && id <= INT32_MAX && !*end)
        pcow_thrift_set_i32(d->arena, &element, ELEMENT_FIELD_ID, id);
    return add_typed(d, element, field, depth);
}

pcow_status pcow_derive_schema(const struct ArrowSchema *schema, pcow_arena *arena,
                               pcow_thrift *metadata, pcow_error *error) {
    if (!is_whole(schema) || strcmp(schema->format, "+s") != 0 || schema->n_children <= 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "the schema must be a struct of one or more columns");
    PCOW_AUTO(pcow_buffer) elements = {0};
    deriver d = {.arena = arena, .elements = &elements, .error = error};
    PCOW_TRY(add_struct(&d, new_element(arena, "schema", PCOW_REQUIRED), schema, 0));
    PCOW_TRY(pcow_buffer_status(&elements, error));
    pcow_thrift *list = pcow_thrift_set_structs(arena, metadata, FILE_SCHEMA,
                                                PCOW_ITEM_COUNT(pcow_thrift, elements));
    if (list)
        memcpy(list, elements.data, elements.size);
    pcow_thrift *orders =
        pcow_thrift_set_structs(arena, metadata, FILE_COLUMN_ORDERS, d.leaf_count);
    for (size_t i = 0; orders && i < d.leaf_count; i++)
        pcow_thrift_set_struct(arena, &orders[i], COLUMN_ORDER_TYPE);
    return pcow_arena_status(arena, error);
}
