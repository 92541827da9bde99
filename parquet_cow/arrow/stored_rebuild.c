#include "arrow/stored_rebuild.h"

#include <inttypes.h>
#include <stdio.h>

#include "arrow/export_values.h"
#include "arrow/flatbuffer.h"
#include "arrow/ipc_slots.h"
#include "arrow/shape.h"
#include "arrow/stored_type.h"

enum { MESSAGE_ALIGNMENT = 8 };

static const char FIELD_ID_KEY[] = "PARQUET:field_id";

typedef struct pair {
    pcow_bytes key;
    pcow_bytes value;
} pair;

typedef struct writer {
    pcow_buffer *flat;
    size_t limit;
    pcow_buffer pairs; /* pair: the metadata that is written next */
    uint32_t dictionary_count;
    bool has_failed;
} writer;

/* A field to write, and the table that it follows in `from`, or 0. */
typedef struct field {
    pcow_shape shape;
    bool has_id;
    const pcow_buffer *from;
    size_t model;
} field;

static field child_of(const field *parent, size_t index) {
    field child = {.shape = pcow_shape_child(&parent->shape, index), .from = parent->from};
    child.has_id = child.shape.node->has_field_id && child.shape.node != parent->shape.node;
    if (parent->model) {
        const size_t children = pcow_flat_member(parent->from, parent->model, FIELD_CHILDREN);
        child.model = pcow_flat_follow(parent->from, pcow_flat_item(children, index));
    }
    return child;
}

static bool fits_model(const field *self) {
    const uint32_t kind = pcow_flat_scalar(self->from, self->model, FIELD_KIND, 1);
    const size_t children = pcow_flat_member(self->from, self->model, FIELD_CHILDREN);
    const size_t count = pcow_shape_child_count(&self->shape);
    bool fits = kind > 0 && kind < KIND_COUNT && kind != KIND_UNION &&
                pcow_flat_count(self->from, children) == count;
    for (size_t i = 0; fits && i < count; i++) {
        const field child = child_of(self, i);
        fits = fits_model(&child);
    }
    return fits;
}

/* The type may point into `format`. */
static pcow_stored_type type_of(const field *self, char format[PCOW_FORMAT_SIZE]) {
    static const uint8_t nested_kinds[] = {[PCOW_SHAPE_STRUCT] = KIND_STRUCT,
                                           [PCOW_SHAPE_LIST] = KIND_LIST,
                                           [PCOW_SHAPE_MAP] = KIND_MAP};
    const pcow_buffer *from = self->from;
    if (self->model)
        return pcow_stored_type_read(from,
                                     (uint8_t)pcow_flat_scalar(from, self->model, FIELD_KIND, 1),
                                     pcow_flat_member(from, self->model, FIELD_TYPE));
    if (self->shape.kind != PCOW_SHAPE_PRIMITIVE)
        return (pcow_stored_type){.kind = nested_kinds[self->shape.kind]};
    const pcow_type type = pcow_exported_type(&(pcow_export){0}, self->shape.node);
    return pcow_export_format(&type, format, NULL) == PCOW_OK ? pcow_stored_type_of(format)
                                                              : (pcow_stored_type){0};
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

static size_t write_dictionary(writer *out, const pcow_buffer *from, size_t model) {
    const size_t index_type = pcow_flat_member(from, model, DICTIONARY_INDEX_TYPE);
    pcow_flat_table slots = {.has[DICTIONARY_INDEX_TYPE] = index_type != 0};
    pcow_flat_set(&slots, DICTIONARY_ID, out->dictionary_count++);
    pcow_flat_set(&slots, DICTIONARY_IS_ORDERED,
                  pcow_flat_scalar(from, model, DICTIONARY_IS_ORDERED, 1));
    const size_t table = pcow_flat_append_table(out->flat, &slots);
    if (index_type)
        set_member(out, table, DICTIONARY_INDEX_TYPE,
                   write_type(out, pcow_stored_type_read(from, KIND_INT, index_type)));
    return table;
}

static void add_pair(writer *out, const char *key, const char *value) {
    const pair added = {pcow_bytes_of_text(key), pcow_bytes_of_text(value)};
    pcow_buffer_append(&out->pairs, &added, sizeof added);
}

/* All but the field id, in which the Parquet schema has the last word. */
static void add_stored_pairs(writer *out, const pcow_buffer *from, size_t vector) {
    for (size_t i = 0, count = pcow_flat_count(from, vector); i < count; i++) {
        const size_t table = pcow_flat_follow(from, pcow_flat_item(vector, i));
        const pair found = {pcow_flat_string(from, pcow_flat_member(from, table, PAIR_KEY)),
                            pcow_flat_string(from, pcow_flat_member(from, table, PAIR_VALUE))};
        if (!pcow_bytes_equal(found.key, pcow_bytes_of_text(FIELD_ID_KEY)))
            pcow_buffer_append(&out->pairs, &found, sizeof found);
    }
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
    if (self->model) {
        add_stored_pairs(out, self->from,
                         pcow_flat_member(self->from, self->model, FIELD_METADATA));
    } else if (extension) {
        add_pair(out, "ARROW:extension:name", extension);
        add_pair(out, "ARROW:extension:metadata", "");
    }
    if (self->has_id) {
        (void)snprintf(id, PCOW_FORMAT_SIZE, "%" PRId32, self->shape.node->field_id);
        add_pair(out, FIELD_ID_KEY, id);
    }
}

/* A column's name, and whether it may be null, can have changed. What is inside it has not. */
static size_t write_field(writer *out, const field *self, bool is_column) {
    const pcow_buffer *from = self->from;
    const bool is_kept = self->model && !is_column;
    char format[PCOW_FORMAT_SIZE], id[PCOW_FORMAT_SIZE];
    const pcow_stored_type type = type_of(self, format);
    const size_t dictionary =
        self->model ? pcow_flat_member(from, self->model, FIELD_DICTIONARY) : 0;
    list_pairs(out, self, id);
    pcow_flat_table slots = {.has = {[FIELD_NAME] = true,
                                     [FIELD_TYPE] = true,
                                     [FIELD_DICTIONARY] = dictionary != 0,
                                     [FIELD_CHILDREN] = true,
                                     [FIELD_METADATA] = out->pairs.size > 0}};
    pcow_flat_set(&slots, FIELD_KIND, type.kind);
    pcow_flat_set(&slots, FIELD_IS_NULLABLE,
                  is_kept ? pcow_flat_scalar(from, self->model, FIELD_IS_NULLABLE, 1)
                          : self->shape.is_nullable);
    const size_t table = pcow_flat_append_table(out->flat, &slots);
    set_string(out, table, FIELD_NAME,
               is_kept ? pcow_flat_string(from, pcow_flat_member(from, self->model, FIELD_NAME))
                       : pcow_bytes_of_text(self->shape.node->name));
    set_member(out, table, FIELD_TYPE, write_type(out, type));
    if (dictionary)
        set_member(out, table, FIELD_DICTIONARY, write_dictionary(out, from, dictionary));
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
    field column = {.shape = pcow_shape_of(node), .has_id = node->has_field_id};
    if (model.schema) {
        const size_t columns = pcow_stored_root(model.schema).children;
        column.from = &model.schema->flat;
        column.model = pcow_flat_follow(column.from, pcow_flat_item(columns, model.index));
        if (!fits_model(&column))
            column.model = 0;
    }
    return write_field(out, &column, true);
}

static size_t write_schema(writer *out, const pcow_stored_schema *old, const pcow_node *root,
                           const pcow_stored_column *models) {
    add_stored_pairs(out, &old->flat, pcow_stored_root(old).metadata);
    const size_t table = pcow_flat_append_table(
        out->flat, &(pcow_flat_table){
                       .has = {[SCHEMA_FIELDS] = true, [SCHEMA_METADATA] = out->pairs.size > 0}});
    write_pairs(out, table, SCHEMA_METADATA);
    const size_t columns = pcow_flat_append_vector(out->flat, root->child_count);
    set_member(out, table, SCHEMA_FIELDS, columns);
    for (size_t i = 0; i < root->child_count && !out->has_failed; i++)
        pcow_flat_point(out->flat, pcow_flat_item(columns, i),
                        write_column(out, &root->children[i], models[i]));
    return table;
}

pcow_status pcow_stored_schema_rebuild(const pcow_stored_schema *old, const pcow_node *root,
                                       const pcow_stored_column *models, size_t limit,
                                       pcow_stored_schema *made, pcow_error *error) {
    writer out = {.flat = &made->flat, .limit = PCOW_MIN(limit, INT32_MAX)};
    const size_t old_message = pcow_flat_number(&old->flat, 0, PCOW_FLAT_WORD);
    pcow_flat_table slots = {.has[MESSAGE_HEADER] = true};
    pcow_flat_set(&slots, MESSAGE_VERSION,
                  pcow_flat_scalar(&old->flat, old_message, MESSAGE_VERSION, 2));
    pcow_flat_set(&slots, MESSAGE_HEADER_KIND, HEADER_IS_SCHEMA);
    made->has_marker = old->has_marker;
    pcow_buffer_append_u32(out.flat, 0);
    const size_t message = pcow_flat_append_table(out.flat, &slots);
    pcow_flat_point(out.flat, 0, message);
    set_member(&out, message, MESSAGE_HEADER, write_schema(&out, old, root, models));
    pcow_buffer_fill(out.flat, 0, (0 - out.flat->size) % MESSAGE_ALIGNMENT);
    out.flat->failed |= out.pairs.failed;
    pcow_buffer_free(&out.pairs);
    if (out.has_failed)
        out.flat->size = 0;
    return pcow_buffer_status(out.flat, error);
}
