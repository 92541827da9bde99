#include "arrow/derive.h"

#include <math.h>
#include <stdlib.h>

#include "arrow/number.h"
#include "arrow/text.h"
#include "format/fields.h"
#include "format/schema.h"

#define INTEGER(of, size, no_sign) \
    { .physical = (of), .logical = PCOW_LOGICAL_INTEGER, .bits = (size), .is_unsigned = (no_sign) }

/* A format that ends in a colon has parameters after it. Parquet has no unit of seconds. */
static const struct {
    const char *format;
    pcow_type type;
} PRIMITIVES[] = {
    {"n", {PCOW_INT32, .logical = PCOW_LOGICAL_NULL}},
    {"b", {.physical = PCOW_BOOLEAN}},
    {"c", INTEGER(PCOW_INT32, 8, false)},
    {"C", INTEGER(PCOW_INT32, 8, true)},
    {"s", INTEGER(PCOW_INT32, 16, false)},
    {"S", INTEGER(PCOW_INT32, 16, true)},
    {"i", {.physical = PCOW_INT32}},
    {"I", INTEGER(PCOW_INT32, 32, true)},
    {"l", {.physical = PCOW_INT64}},
    {"L", INTEGER(PCOW_INT64, 64, true)},
    {"e", {PCOW_FIXED_LEN_BYTE_ARRAY, .width = 2, .logical = PCOW_LOGICAL_FLOAT16}},
    {"f", {.physical = PCOW_FLOAT}},
    {"g", {.physical = PCOW_DOUBLE}},
    {"z", {.physical = PCOW_BYTE_ARRAY}},
    {"Z", {.physical = PCOW_BYTE_ARRAY}},
    {"vz", {.physical = PCOW_BYTE_ARRAY}},
    {"u", {PCOW_BYTE_ARRAY, .logical = PCOW_LOGICAL_STRING}},
    {"U", {PCOW_BYTE_ARRAY, .logical = PCOW_LOGICAL_STRING}},
    {"vu", {PCOW_BYTE_ARRAY, .logical = PCOW_LOGICAL_STRING}},
    {"w:", {.physical = PCOW_FIXED_LEN_BYTE_ARRAY}},
    {"d:", {PCOW_FIXED_LEN_BYTE_ARRAY, .logical = PCOW_LOGICAL_DECIMAL}},
    {"tdD", {PCOW_INT32, .logical = PCOW_LOGICAL_DATE}},
    {"tdm", {PCOW_INT32, .logical = PCOW_LOGICAL_DATE}},
    {"tts", {PCOW_INT32, .logical = PCOW_LOGICAL_TIME, .unit = PCOW_MILLIS}},
    {"ttm", {PCOW_INT32, .logical = PCOW_LOGICAL_TIME, .unit = PCOW_MILLIS}},
    {"ttu", {PCOW_INT64, .logical = PCOW_LOGICAL_TIME, .unit = PCOW_MICROS}},
    {"ttn", {PCOW_INT64, .logical = PCOW_LOGICAL_TIME, .unit = PCOW_NANOS}},
    {"tss:", {PCOW_INT64, .logical = PCOW_LOGICAL_TIMESTAMP, .unit = PCOW_MILLIS}},
    {"tsm:", {PCOW_INT64, .logical = PCOW_LOGICAL_TIMESTAMP, .unit = PCOW_MILLIS}},
    {"tsu:", {PCOW_INT64, .logical = PCOW_LOGICAL_TIMESTAMP, .unit = PCOW_MICROS}},
    {"tsn:", {PCOW_INT64, .logical = PCOW_LOGICAL_TIMESTAMP, .unit = PCOW_NANOS}},
    {"tDs", {.physical = PCOW_INT64}},
    {"tDm", {.physical = PCOW_INT64}},
    {"tDu", {.physical = PCOW_INT64}},
    {"tDn", {.physical = PCOW_INT64}},
};

typedef struct deriver {
    pcow_arena *arena;
    pcow_buffer elements; /* pcow_thrift, depth first */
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

static bool is_extension(const struct ArrowSchema *field, const char *name) {
    return pcow_bytes_equal(pcow_field_metadata(field, "ARROW:extension:name"),
                            pcow_bytes_of_text(name));
}

/* The number that `*text` starts with, which it passes with its comma; -1 if there is none. */
static int32_t take_number(const char **text) {
    char *end;
    const long number = strtol(*text, &end, 10);
    const bool is_valid = end > *text && (*end == ',' || !*end) && number <= INT32_MAX;
    *text = end + (*end == ',');
    return is_valid && number >= 0 ? (int32_t)number : -1;
}

static bool read_decimal(const char *parameters, pcow_type *type) {
    type->precision = take_number(&parameters);
    type->scale = take_number(&parameters);
    if (type->precision < 1 || type->precision > PCOW_NUMBER_DIGITS || type->scale < 0 ||
        type->scale > type->precision)
        return false;
    if (type->precision <= 18)
        type->physical = type->precision <= 9 ? PCOW_INT32 : PCOW_INT64;
    type->width = (size_t)ceil((type->precision * log2(10) + 1) / 8);
    return true;
}

static bool read_parameters(const char *parameters, pcow_type *type) {
    if (type->logical == PCOW_LOGICAL_DECIMAL)
        return read_decimal(parameters, type);
    if (type->logical == PCOW_LOGICAL_TIMESTAMP) {
        type->is_utc = *parameters != '\0';
        return true;
    }
    const int32_t width = take_number(&parameters);
    type->width = (size_t)width;
    return width > 0;
}

static bool read_primitive(const char *format, pcow_type *type) {
    for (size_t i = 0; i < PCOW_COUNT_OF(PRIMITIVES); i++) {
        const char *known = PRIMITIVES[i].format;
        const size_t size = strlen(known);
        if (strncmp(format, known, size) != 0)
            continue;
        *type = PRIMITIVES[i].type;
        return known[size - 1] == ':' ? read_parameters(format + size, type) : !format[size];
    }
    return false;
}

static pcow_thrift new_element(pcow_arena *arena, const char *name, pcow_repetition repetition) {
    pcow_thrift element = pcow_thrift_new_struct();
    pcow_thrift_set_int(arena, &element, ELEMENT_REPETITION, PCOW_THRIFT_I32, repetition);
    pcow_thrift_set_binary(arena, &element, ELEMENT_NAME, pcow_bytes_of_text(name));
    return element;
}

static void add_group(deriver *d, pcow_thrift element, pcow_logical logical, int64_t children) {
    pcow_thrift_set_int(d->arena, &element, ELEMENT_NUM_CHILDREN, PCOW_THRIFT_I32, children);
    pcow_type_write(&(pcow_type){.logical = logical}, true, d->arena, &element);
    pcow_buffer_append(&d->elements, &element, sizeof element);
}

static pcow_status add_leaf(deriver *d, pcow_thrift element, const struct ArrowSchema *field) {
    pcow_type type;
    if (!read_primitive(field->format, &type))
        return PCOW_FAIL(d->error, PCOW_UNSUPPORTED, "Parquet has no type for Arrow's \"%s\"",
                         field->format);
    const bool is_fixed = type.physical == PCOW_FIXED_LEN_BYTE_ARRAY;
    if (type.logical == PCOW_LOGICAL_STRING && is_extension(field, "arrow.json"))
        type.logical = PCOW_LOGICAL_JSON;
    if (is_fixed && type.width == PCOW_UUID_SIZE && is_extension(field, "arrow.uuid"))
        type.logical = PCOW_LOGICAL_UUID;

    pcow_type_write(&type, false, d->arena, &element);
    pcow_buffer_append(&d->elements, &element, sizeof element);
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

static bool is_list(const char *format) {
    return strcmp(format, "+l") == 0 || strcmp(format, "+L") == 0 || strcmp(format, "+vl") == 0 ||
           strcmp(format, "+vL") == 0 || strncmp(format, "+w:", 3) == 0;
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
    add_group(d, element, PCOW_LOGICAL_NONE, field->n_children);
    for (int64_t i = 0; i < field->n_children; i++) {
        const struct ArrowSchema *child = field->children[i];
        const char *name = name_of(child);
        for (int64_t earlier = 0; earlier < i; earlier++)
            if (strcmp(name_of(field->children[earlier]), name) == 0)
                return PCOW_FAIL(d->error, PCOW_INVALID_ARGUMENT, "two fields are named \"%s\"",
                                 name);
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
    if (strcmp(field->format, "+s") == 0)
        return add_struct(d, element, field, depth);
    if (strcmp(field->format, "+m") == 0 && field->n_children == 1)
        return add_map(d, element, field->children[0], depth);
    if (is_list(field->format) && field->n_children == 1)
        return add_list(d, element, field->children[0], depth);
    return add_leaf(d, element, field);
}

static pcow_status add_field(deriver *d, const struct ArrowSchema *field, const char *name,
                             pcow_repetition repetition, unsigned depth) {
    pcow_thrift element = new_element(d->arena, name, repetition);
    const pcow_bytes id_bytes = pcow_field_metadata(field, "PARQUET:field_id");
    const char *id_text = id_bytes.size ? pcow_arena_text(d->arena, id_bytes) : NULL;
    const int32_t id = id_text ? take_number(&id_text) : -1;
    if (id >= 0)
        pcow_thrift_set_int(d->arena, &element, ELEMENT_FIELD_ID, PCOW_THRIFT_I32, id);
    return add_typed(d, element, field, depth);
}

static pcow_status store(const deriver *d, pcow_thrift *metadata) {
    PCOW_TRY(pcow_buffer_status(&d->elements, d->error));
    pcow_thrift *elements =
        pcow_thrift_set_list(d->arena, metadata, FILE_SCHEMA, PCOW_THRIFT_STRUCT,
                             PCOW_ITEM_COUNT(pcow_thrift, d->elements));
    if (elements)
        memcpy(elements, d->elements.data, d->elements.size);
    pcow_thrift *orders = pcow_thrift_set_list(d->arena, metadata, FILE_COLUMN_ORDERS,
                                               PCOW_THRIFT_STRUCT, d->leaf_count);
    for (size_t i = 0; orders && i < d->leaf_count; i++)
        pcow_thrift_set_struct(d->arena, &orders[i], COLUMN_ORDER_TYPE);
    return pcow_arena_status(d->arena, d->error);
}

pcow_status pcow_derive_schema(const struct ArrowSchema *schema, pcow_arena *arena,
                               pcow_thrift *metadata, pcow_error *error) {
    if (!is_whole(schema) || strcmp(schema->format, "+s") != 0 || schema->n_children <= 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "the schema must be a struct of one or more columns");
    deriver d = {.arena = arena, .error = error};
    pcow_status status = add_struct(&d, new_element(arena, "schema", PCOW_REQUIRED), schema, 0);
    if (status == PCOW_OK)
        status = store(&d, metadata);
    pcow_buffer_free(&d.elements);
    return status;
}
