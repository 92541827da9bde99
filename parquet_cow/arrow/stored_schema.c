#include "arrow/stored_schema.h"

#include "arrow/ipc.h"
#include "base/base64.h"
#include "base/cursor.h"

enum { WORD = PCOW_FLAT_WORD };
#define MARKER UINT32_MAX

/* Where a vector of pairs points to the pair with this key. */
static size_t find_pair(const pcow_buffer *flat, size_t pairs, const char *key) {
    for (size_t i = 0, count = pcow_flat_count(flat, pairs); i < count; i++) {
        const size_t pair = pcow_flat_follow(flat, pcow_flat_item(pairs, i));
        if (pcow_bytes_equal(pcow_flat_string(flat, pcow_flat_member(flat, pair, PAIR_KEY)),
                             pcow_bytes_of_text(key)))
            return pcow_flat_item(pairs, i);
    }
    return 0;
}

pcow_stored_schema pcow_stored_schema_decode(pcow_bytes text) {
    pcow_stored_schema schema = {0};
    PCOW_AUTO(pcow_buffer) message = {0};
    if (pcow_base64_decode(text, &message)) {
        pcow_cursor in = pcow_cursor_of(pcow_buffer_bytes(&message));
        schema.has_marker = pcow_cursor_u32(&in) == MARKER;
        pcow_cursor_take(&in, schema.has_marker ? WORD : 0);
        pcow_buffer_append(&schema.flat, in.at, in.left);
    }
    schema.flat.failed |= message.failed;
    return schema;
}

void pcow_stored_schema_encode(const pcow_stored_schema *schema, pcow_buffer *text) {
    PCOW_AUTO(pcow_buffer) message = {0};
    if (schema->has_marker)
        pcow_buffer_append_u32(&message, MARKER);
    pcow_buffer_append_u32(&message, (uint32_t)schema->flat.size);
    pcow_buffer_append(&message, schema->flat.data, schema->flat.size);
    pcow_base64_encode(pcow_buffer_bytes(&message), text);
    text->failed |= message.failed || schema->flat.failed;
}

pcow_stored_field pcow_stored_root(const pcow_stored_schema *schema) {
    const pcow_buffer *flat = &schema->flat;
    const size_t message = pcow_flat_number(flat, 0, WORD);
    if (pcow_flat_scalar(flat, message, MESSAGE_HEADER_KIND, 1) != HEADER_IS_SCHEMA)
        return (pcow_stored_field){0};
    const size_t table = pcow_flat_member(flat, message, MESSAGE_HEADER);
    const size_t fields = pcow_flat_member(flat, table, SCHEMA_FIELDS);
    return (pcow_stored_field){.child_count = pcow_flat_count(flat, fields),
                               .children = fields,
                               .metadata = pcow_flat_member(flat, table, SCHEMA_METADATA)};
}

pcow_stored_field pcow_stored_child(const pcow_stored_schema *schema,
                                    const pcow_stored_field *parent, size_t index) {
    const pcow_buffer *flat = &schema->flat;
    const size_t table = pcow_flat_follow(flat, pcow_flat_item(parent->children, index));
    const uint8_t kind = (uint8_t)pcow_flat_scalar(flat, table, FIELD_KIND, 1);
    pcow_stored_field field = {
        .table = table,
        .kind = kind,
        .children = pcow_flat_member(flat, table, FIELD_CHILDREN),
        .metadata = pcow_flat_member(flat, table, FIELD_METADATA),
        .is_list = kind == KIND_LIST || kind == KIND_FIXED_LIST || kind == KIND_MAP ||
                   kind == KIND_LARGE_LIST || kind == KIND_LIST_VIEW ||
                   kind == KIND_LARGE_LIST_VIEW,
        .has_fixed_size = kind == KIND_FIXED_LIST,
    };
    field.child_count = pcow_flat_count(flat, field.children);
    if (field.has_fixed_size)
        field.fixed_size = pcow_flat_scalar(flat, pcow_flat_member(flat, table, FIELD_TYPE),
                                            FIXED_LIST_SIZE, WORD);

    const size_t dictionary = pcow_flat_member(flat, table, FIELD_DICTIONARY);
    if (dictionary) {
        const size_t index_type = pcow_flat_member(flat, dictionary, DICTIONARY_INDEX_TYPE);
        field.index_bits = index_type ? pcow_flat_scalar(flat, index_type, INT_BITS, WORD) : 32;
        field.index_is_signed = !index_type || pcow_flat_scalar(flat, index_type, INT_IS_SIGNED, 1);
        field.is_ordered = pcow_flat_scalar(flat, dictionary, DICTIONARY_IS_ORDERED, 1);
    }
    return field;
}

pcow_bytes pcow_stored_value(const pcow_stored_schema *schema, const pcow_stored_field *field,
                             const char *key) {
    const pcow_buffer *flat = &schema->flat;
    const size_t pair = pcow_flat_follow(flat, find_pair(flat, field->metadata, key));
    return pcow_flat_string(flat, pcow_flat_member(flat, pair, PAIR_VALUE));
}

bool pcow_stored_pair(const pcow_stored_schema *schema, const pcow_stored_field *field,
                      size_t index, pcow_bytes *key, pcow_bytes *value) {
    const pcow_buffer *flat = &schema->flat;
    if (index >= pcow_flat_count(flat, field->metadata))
        return false;
    const size_t pair = pcow_flat_follow(flat, pcow_flat_item(field->metadata, index));
    *key = pcow_flat_string(flat, pcow_flat_member(flat, pair, PAIR_KEY));
    *value = pcow_flat_string(flat, pcow_flat_member(flat, pair, PAIR_VALUE));
    return true;
}

void pcow_stored_shorten(pcow_stored_schema *schema, pcow_bytes *value, size_t size) {
    uint8_t *text = schema->flat.data + (value->data - schema->flat.data);
    memset(text + size, 0, value->size - size);
    pcow_store_u32(text - WORD, (uint32_t)size);
    value->size = size;
}

/* Later items move up. They stay ahead of their pointers, which only move back. */
static void remove_item(pcow_buffer *flat, size_t vector, size_t pointer) {
    const size_t left = pcow_flat_count(flat, vector) - 1;
    for (; pointer < pcow_flat_item(vector, left); pointer += WORD)
        pcow_flat_point(flat, pointer, pcow_flat_follow(flat, pointer + WORD));
    pcow_store_u32(flat->data + vector, (uint32_t)left);
}

bool pcow_stored_schema_replace(pcow_stored_schema *schema, const char *key, pcow_bytes value) {
    pcow_buffer *flat = &schema->flat;
    const size_t pairs = pcow_stored_root(schema).metadata;
    const size_t item = find_pair(flat, pairs, key);
    const size_t pointer = pcow_flat_slot(flat, pcow_flat_follow(flat, item), PAIR_VALUE);
    const size_t at = pcow_flat_follow(flat, pointer);
    const pcow_bytes old = pcow_flat_string(flat, at);
    if (!old.data || at < pointer + WORD ||
        at < pcow_flat_item(pairs, pcow_flat_count(flat, pairs)))
        return false;

    memset(flat->data + at, 0, WORD + old.size);
    const bool is_last = flat->size - (at + WORD + old.size) <= WORD;
    if (!value.data) {
        remove_item(flat, pairs, item);
    } else if (!is_last && value.size <= old.size) {
        pcow_store_u32(flat->data + at, (uint32_t)value.size);
        memcpy(flat->data + at + WORD, value.data, value.size);
    } else {
        /* The last string gives up its place, so that the schema does not grow with every edit. */
        if (is_last)
            flat->size = at;
        pcow_flat_point(flat, pointer, pcow_flat_append_string(flat, value));
    }
    return true;
}
