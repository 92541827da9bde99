/* Writes a tree in the compact protocol. */
#include "thrift/thrift.h"

enum { WIRE_TRUE = 1, WIRE_FALSE = 2, LONG_FORM = 15 };

static void write_value(const pcow_thrift *value, pcow_buffer *out);

static void write_items(const pcow_thrift *value, pcow_buffer *out) {
    for (uint32_t i = 0; i < value->count; i++)
        write_value(&value->items[i], out);
}

static void write_list(const pcow_thrift *list, pcow_buffer *out) {
    const uint32_t short_count = PCOW_MIN(list->count, (uint32_t)LONG_FORM);
    pcow_buffer_append_u8(out, (uint8_t)(short_count << 4 | list->item_type));
    if (short_count == LONG_FORM)
        pcow_buffer_append_varint(out, list->count);
    write_items(list, out);
}

static void write_map(const pcow_thrift *map, pcow_buffer *out) {
    pcow_buffer_append_varint(out, map->count / 2);
    if (map->count > 0)
        pcow_buffer_append_u8(out, map->item_type);
    write_items(map, out);
}

void pcow_thrift_write(const pcow_thrift *root, pcow_buffer *out) {
    int last_id = 0;
    for (uint32_t i = 0; i < root->count; i++) {
        const pcow_thrift *field = &root->items[i];
        const bool is_bool = field->type == PCOW_THRIFT_BOOL;
        const int type = is_bool && !field->integer ? WIRE_FALSE : field->type;
        const int step = field->id - last_id;
        if (step > 0 && step <= LONG_FORM) {
            pcow_buffer_append_u8(out, (uint8_t)(step << 4 | type));
        } else {
            pcow_buffer_append_u8(out, (uint8_t)type);
            pcow_buffer_append_zigzag(out, field->id);
        }
        if (!is_bool)
            write_value(field, out);
        last_id = field->id;
    }
    pcow_buffer_append_u8(out, 0);
}

static void write_value(const pcow_thrift *value, pcow_buffer *out) {
    switch (value->type) {
    case PCOW_THRIFT_BOOL:
        pcow_buffer_append_u8(out, value->integer ? WIRE_TRUE : WIRE_FALSE);
        break;
    case PCOW_THRIFT_I8:
        pcow_buffer_append_u8(out, (uint8_t)value->integer);
        break;
    case PCOW_THRIFT_DOUBLE:
        pcow_buffer_append(out, &value->real, sizeof value->real);
        break;
    case PCOW_THRIFT_BINARY:
        pcow_buffer_append_varint(out, value->count);
        pcow_buffer_append(out, value->bytes, value->count);
        break;
    case PCOW_THRIFT_UUID:
        pcow_buffer_append(out, value->bytes, value->count);
        break;
    case PCOW_THRIFT_LIST:
    case PCOW_THRIFT_SET:
        write_list(value, out);
        break;
    case PCOW_THRIFT_MAP:
        write_map(value, out);
        break;
    case PCOW_THRIFT_STRUCT:
        pcow_thrift_write(value, out);
        break;
    default:
        pcow_buffer_append_zigzag(out, value->integer);
    }
}

pcow_status pcow_thrift_finish(const pcow_thrift *root, pcow_arena *arena, pcow_buffer *out,
                               pcow_error *error) {
    pcow_thrift_write(root, out);
    out->failed |= arena->failed;
    pcow_arena_free(arena);
    return pcow_buffer_status(out, error);
}
