#include "arrow/stored_rebuild.h"

#include <inttypes.h>
#include <stdio.h>

#include "arrow/datatype.h"
#include "arrow/derive.h"
#include "arrow/export_values.h"
#include "arrow/ipc.h"
#include "format/fields.h"

enum { MESSAGE_ALIGNMENT = 8, METADATA_V5 = 4 };

static const char FIELD_ID_KEY[] = "PARQUET:field_id";
static const char EXTENSION_KEY[] = "ARROW:extension:name";

typedef struct pair {
    pcow_bytes key;
    pcow_bytes value;
} pair;

typedef struct writer {
    pcow_buffer *flat;
    size_t limit;
    pcow_buffer pairs; /* pair: the metadata that is written next */
    uint32_t dictionary_count;
    bool says_more;
    bool has_failed;
} writer;

/* A field to write, and the one that it follows in `from`, which may be absent. */
typedef struct field {
    pcow_shape shape;
    bool has_id;
    const pcow_stored_schema *from;
    pcow_stored_field model;
    const struct ArrowSchema *given; /* or NULL */
    const pcow_stored_column *column;
    bool is_named; /* a struct's field, whose name is the Parquet schema's */
} field;

/* Past any dictionary or runs. */
static const struct ArrowSchema *values_of(const struct ArrowSchema *given) {
    while (given->dictionary || strcmp(given->format, "+r") == 0)
        given = given->dictionary ? given->dictionary : given->children[1];
    return given;
}

static bool goes_by_name(const field *self) {
    return self->model.kind == KIND_STRUCT && self->shape.kind == PCOW_SHAPE_STRUCT &&
           !self->shape.is_entry;
}

/* A struct's fields mostly stand where they did. */
static pcow_stored_field find_model(const field *parent, size_t index, const char *name) {
    const size_t count = parent->model.child_count;
    if (!goes_by_name(parent))
        return index < count ? pcow_stored_child(parent->from, &parent->model, index)
                             : (pcow_stored_field){0};
    const pcow_buffer *flat = &parent->from->flat;
    for (size_t i = 0; i < count; i++) {
        const pcow_stored_field model =
            pcow_stored_child(parent->from, &parent->model, (index + i) % count);
        if (pcow_bytes_equal(
                pcow_flat_string(flat, pcow_flat_member(flat, model.table, FIELD_NAME)),
                pcow_bytes_of_text(name)))
            return model;
    }
    return (pcow_stored_field){0};
}

static size_t depth_of(const pcow_node *node) {
    return node->parent ? 1 + depth_of(node->parent) : 0;
}

/* The node that held the first leaf which this one keeps, or NULL. Renaming moves no leaf up or
 * down. */
static const pcow_node *find_former(const pcow_stored_column *column, const pcow_node *node) {
    if (node->is_leaf) {
        const size_t number = column->leaves[node->first_leaf - pcow_top_of(node)->first_leaf];
        const pcow_node *former = number == SIZE_MAX ? NULL : column->former->leaves[number].node;
        return former && depth_of(former) == depth_of(node) ? former : NULL;
    }
    const pcow_node *below = NULL;
    for (size_t i = 0; !below && i < node->child_count; i++)
        below = find_former(column, &node->children[i]);
    return below ? below->parent : NULL;
}

/* A field that is new in its struct, or that held only nulls and has a type now, has no
 * model. */
static field child_of(const field *parent, size_t index) {
    field child = {.shape = pcow_shape_child(&parent->shape, index),
                   .from = parent->from,
                   .column = parent->column,
                   .is_named = goes_by_name(parent)};
    child.has_id = child.shape.node->has_field_id && child.shape.node != parent->shape.node;
    if (parent->given)
        child.given = values_of(parent->given)->children[index];
    const pcow_node *former =
        child.column->leaves ? find_former(child.column, child.shape.node) : NULL;
    child.model = find_model(parent, index, (former ? former : child.shape.node)->name);
    if (child.model.kind == KIND_NULL && child.shape.node->type.logical != PCOW_LOGICAL_NULL)
        child.model = (pcow_stored_field){0};
    return child;
}

static bool fits_model(const field *self) {
    const uint8_t kind = self->model.kind;
    const size_t count = pcow_shape_child_count(&self->shape);
    bool fits = kind > 0 && kind < KIND_COUNT && kind != KIND_UNION &&
                (goes_by_name(self) || self->model.child_count == count);
    for (size_t i = 0; fits && i < count; i++) {
        const field child = child_of(self, i);
        fits = !child.model.table || fits_model(&child);
    }
    return fits;
}

/* The type may point into `format`. */
static pcow_stored_type parquet_type_of(const pcow_shape *shape, char format[PCOW_FORMAT_SIZE]) {
    static const uint8_t nested_kinds[] = {[PCOW_SHAPE_STRUCT] = KIND_STRUCT,
                                           [PCOW_SHAPE_LIST] = KIND_LIST,
                                           [PCOW_SHAPE_MAP] = KIND_MAP};
    if (shape->kind != PCOW_SHAPE_PRIMITIVE)
        return (pcow_stored_type){.kind = nested_kinds[shape->kind]};
    const pcow_type type = pcow_exported_type(&(pcow_export){0}, shape->node);
    return pcow_export_format(&type, format, NULL) == PCOW_OK
               ? pcow_stored_type_refine((pcow_stored_type){0}, format)
               : (pcow_stored_type){0};
}

static pcow_stored_type type_of(writer *out, const field *self, char format[PCOW_FORMAT_SIZE]) {
    if (self->model.table)
        return pcow_stored_type_read(&self->from->flat, self->model.kind, self->model.table);
    pcow_stored_type type = parquet_type_of(&self->shape, format);
    if (!self->given)
        return type;
    type = pcow_stored_type_refine(type, values_of(self->given)->format);
    out->says_more |= type.kind == KIND_FIXED_LIST || type.kind == KIND_DURATION ||
                      (type.zone.size && !pcow_bytes_equal(type.zone, pcow_bytes_of_text("UTC")));
    return type;
}

static void set_member(writer *out, size_t table, size_t slot, size_t target) {
    pcow_flat_point(out->flat, pcow_flat_slot(out->flat, table, slot), target);
}

/* Many fields can share one long string, and here each gets its own. */
static void set_string(writer *out, size_t table, size_t slot, pcow_bytes text) {
    out->has_failed |= out->flat->size + text.size > out->limit;
    if (!out->has_failed)
        set_member(out, table, slot, pcow_flat_append_string(out->flat, text));
}

static size_t write_type(writer *out, pcow_stored_type type) {
    out->has_failed |= type.kind == 0;
    type.parameters.has[TIMESTAMP_ZONE] |= type.zone.size > 0;
    const size_t table = pcow_flat_append_table(out->flat, &type.parameters);
    if (type.zone.size > 0)
        set_string(out, table, TIMESTAMP_ZONE, type.zone);
    return table;
}

/* Only strings come back as categories. */
static pcow_stored_field dictionary_of(const field *self) {
    const pcow_node *node = self->shape.node;
    if (!self->given || !self->given->dictionary || node->type.physical != PCOW_BYTE_ARRAY)
        return self->model;
    const pcow_datatype index = pcow_datatype_parse(self->given->format);
    return (pcow_stored_field){.index_bits = (uint32_t)(8 * index.width),
                               .index_is_signed = !index.is_unsigned,
                               .is_ordered = pcow_orders_categories(self->given, node)};
}

static size_t write_dictionary(writer *out, const pcow_stored_field *encoding) {
    pcow_flat_table slots = {.has[DICTIONARY_INDEX_TYPE] = true}, index = {0};
    pcow_flat_set(&slots, DICTIONARY_ID, out->dictionary_count++);
    pcow_flat_set(&slots, DICTIONARY_IS_ORDERED, encoding->is_ordered);
    pcow_flat_set(&index, INT_BITS, encoding->index_bits);
    pcow_flat_set(&index, INT_IS_SIGNED, encoding->index_is_signed);
    const size_t table = pcow_flat_append_table(out->flat, &slots);
    set_member(out, table, DICTIONARY_INDEX_TYPE, pcow_flat_append_table(out->flat, &index));
    out->says_more = true;
    return table;
}

static void add_pair(writer *out, const char *key, const char *value) {
    const pair added = {pcow_bytes_of_text(key), pcow_bytes_of_text(value)};
    pcow_buffer_append(&out->pairs, &added, sizeof added);
}

/* Unless it is the field id, in which the Parquet schema has the last word. */
static void keep_pair(writer *out, pair found) {
    if (!pcow_bytes_equal(found.key, pcow_bytes_of_text(FIELD_ID_KEY)))
        pcow_buffer_append(&out->pairs, &found, sizeof found);
}

static void add_stored_pairs(writer *out, const pcow_stored_schema *from, pcow_stored_field model) {
    pair found;
    for (size_t i = 0; pcow_stored_pair(from, &model, i, &found.key, &found.value); i++)
        keep_pair(out, found);
}

static void write_pairs(writer *out, size_t table, size_t slot) {
    const size_t count = PCOW_ITEM_COUNT(pair, out->pairs);
    const size_t vector = count ? pcow_flat_append_vector(out->flat, count) : 0;
    if (vector)
        set_member(out, table, slot, vector);
    for (size_t i = 0; i < count && !out->has_failed; i++) {
        const size_t item = pcow_flat_append_table(
            out->flat, &(pcow_flat_table){.has = {[PAIR_KEY] = true, [PAIR_VALUE] = true}});
        pcow_flat_point(out->flat, pcow_flat_item(vector, i), item);
        set_string(out, item, PAIR_KEY, PCOW_ITEMS(const pair, out->pairs)[i].key);
        set_string(out, item, PAIR_VALUE, PCOW_ITEMS(const pair, out->pairs)[i].value);
    }
    out->pairs.size = 0;
}

/* The pairs may point into `id`. */
static void list_pairs(writer *out, const field *self, char id[PCOW_FORMAT_SIZE]) {
    const char *extension = pcow_export_extension(&self->shape);
    if (self->model.table) {
        add_stored_pairs(out, self->from, self->model);
    } else if (self->given) {
        for (pcow_field_pairs at = pcow_field_pairs_of(self->given); pcow_field_pairs_next(&at);) {
            keep_pair(out, (pair){at.key, at.value});
            out->says_more |=
                !extension && pcow_bytes_equal(at.key, pcow_bytes_of_text(EXTENSION_KEY));
        }
    } else if (extension) {
        add_pair(out, EXTENSION_KEY, extension);
        add_pair(out, "ARROW:extension:metadata", "");
    }
    if (self->has_id) {
        (void)snprintf(id, PCOW_FORMAT_SIZE, "%" PRId32, self->shape.node->field_id);
        add_pair(out, FIELD_ID_KEY, id);
    }
}

/* A column's name, and whether it may be null, can have changed. Inside it, only a field's name. */
static size_t write_field(writer *out, const field *self, bool is_column) {
    const size_t kept = is_column ? 0 : self->model.table;
    const pcow_buffer *from = kept ? &self->from->flat : NULL;
    char format[PCOW_FORMAT_SIZE], id[PCOW_FORMAT_SIZE];
    const pcow_stored_type type = type_of(out, self, format);
    const pcow_stored_field encoding = dictionary_of(self);
    list_pairs(out, self, id);
    pcow_flat_table slots = {.has = {[FIELD_NAME] = true,
                                     [FIELD_TYPE] = true,
                                     [FIELD_DICTIONARY] = encoding.index_bits > 0,
                                     [FIELD_CHILDREN] = true,
                                     [FIELD_METADATA] = out->pairs.size > 0}};
    pcow_flat_set(&slots, FIELD_KIND, type.kind);
    pcow_flat_set(&slots, FIELD_IS_NULLABLE,
                  kept ? pcow_flat_scalar(from, kept, FIELD_IS_NULLABLE, 1)
                       : self->shape.is_nullable);
    const size_t table = pcow_flat_append_table(out->flat, &slots);
    set_string(out, table, FIELD_NAME,
               kept && !self->is_named
                   ? pcow_flat_string(from, pcow_flat_member(from, kept, FIELD_NAME))
                   : pcow_bytes_of_text(self->shape.node->name));
    set_member(out, table, FIELD_TYPE, write_type(out, type));
    if (encoding.index_bits > 0)
        set_member(out, table, FIELD_DICTIONARY, write_dictionary(out, &encoding));
    write_pairs(out, table, FIELD_METADATA);

    const size_t count = pcow_shape_child_count(&self->shape);
    const size_t children = pcow_flat_append_vector(out->flat, count);
    set_member(out, table, FIELD_CHILDREN, children);
    for (size_t i = 0; i < count && !out->has_failed; i++) {
        const field child = child_of(self, i);
        pcow_flat_point(out->flat, pcow_flat_item(children, i), write_field(out, &child, false));
    }
    return table;
}

static size_t write_column(writer *out, const pcow_node *node, pcow_stored_column model) {
    field column = {.shape = pcow_shape_of(node),
                    .has_id = node->has_field_id,
                    .given = model.given,
                    .column = &model};
    if (model.schema) {
        const pcow_stored_field root = pcow_stored_root(model.schema);
        column.from = model.schema;
        column.model = pcow_stored_child(model.schema, &root, model.index);
        if (!fits_model(&column))
            column.model = (pcow_stored_field){0};
    }
    return write_field(out, &column, true);
}

static size_t write_schema(writer *out, const pcow_stored_plan *plan) {
    const pcow_node *root = plan->root;
    if (plan->old)
        add_stored_pairs(out, plan->old, pcow_stored_root(plan->old));
    for (size_t i = 0; !plan->old && plan->entries && i < plan->entries->count; i++)
        keep_pair(out, (pair){pcow_thrift_binary(&plan->entries->items[i], KEY_VALUE_KEY),
                              pcow_thrift_binary(&plan->entries->items[i], KEY_VALUE_VALUE)});
    const size_t table = pcow_flat_append_table(
        out->flat, &(pcow_flat_table){
                       .has = {[SCHEMA_FIELDS] = true, [SCHEMA_METADATA] = out->pairs.size > 0}});
    write_pairs(out, table, SCHEMA_METADATA);
    const size_t columns = pcow_flat_append_vector(out->flat, root->child_count);
    set_member(out, table, SCHEMA_FIELDS, columns);
    for (size_t i = 0; i < root->child_count && !out->has_failed; i++)
        pcow_flat_point(out->flat, pcow_flat_item(columns, i),
                        write_column(out, &root->children[i], plan->models[i]));
    return table;
}

static uint32_t version_of(const pcow_buffer *flat) {
    return pcow_flat_scalar(flat, pcow_flat_number(flat, 0, PCOW_FLAT_WORD), MESSAGE_VERSION, 2);
}

pcow_status pcow_stored_schema_rebuild(const pcow_stored_plan *plan, pcow_stored_schema *made,
                                       bool *says_more, pcow_error *error) {
    writer out = {.flat = &made->flat, .limit = PCOW_MIN(plan->limit, INT32_MAX)};
    pcow_flat_table slots = {.has[MESSAGE_HEADER] = true};
    pcow_flat_set(&slots, MESSAGE_VERSION, plan->old ? version_of(&plan->old->flat) : METADATA_V5);
    pcow_flat_set(&slots, MESSAGE_HEADER_KIND, HEADER_IS_SCHEMA);
    made->has_marker = !plan->old || plan->old->has_marker;
    pcow_buffer_append_u32(out.flat, 0);
    const size_t message = pcow_flat_append_table(out.flat, &slots);
    pcow_flat_point(out.flat, 0, message);
    set_member(&out, message, MESSAGE_HEADER, write_schema(&out, plan));
    pcow_buffer_fill(out.flat, 0, (0 - out.flat->size) % MESSAGE_ALIGNMENT);
    out.flat->failed |= out.pairs.failed;
    pcow_buffer_free(&out.pairs);
    if (out.has_failed)
        out.flat->size = 0;
    if (says_more)
        *says_more = out.says_more;
    return pcow_buffer_status(out.flat, error);
}
