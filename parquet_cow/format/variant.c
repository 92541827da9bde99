#include "format/variant.h"

#include <stdlib.h>

#include "base/cursor.h"

/* The low two bits of a value's first byte. */
enum { PRIMITIVE, SHORT_STRING, OBJECT, ARRAY, KIND_BITS = 2, KIND_MASK = 3 };

/* The rest of a primitive's. */
typedef enum code {
    CODE_NULL,
    CODE_TRUE,
    CODE_FALSE,
    CODE_INT8, /* and then those of 16, 32 and 64 bits */
    CODE_DOUBLE = 7,
    CODE_DECIMAL4, /* and then those of 8 and 16 bytes */
    CODE_DATE = 11,
    CODE_INSTANT, /* and then the one with no zone */
    CODE_FLOAT = 14,
    CODE_BINARY,
    CODE_STRING,
    CODE_TIME,
    CODE_INSTANT_NANOS, /* likewise */
    CODE_UUID = 20
} code;

enum { LONGEST_SHORT_STRING = 63, WIDEST_DECIMAL = 16 };

const pcow_node *pcow_variant_part(const pcow_node *group, const char *name) {
    for (size_t i = 0; i < group->child_count; i++)
        if (strcmp(group->children[i].name, name) == 0)
            return &group->children[i];
    return NULL;
}

bool pcow_variant_is_shredded(const pcow_node *group) {
    const pcow_node *value = pcow_variant_part(group, "value");
    return group->child_count != 2 || !value || value->repetition != PCOW_REQUIRED;
}

static bool put_coded(pcow_buffer *out, unsigned type, const void *data, size_t size) {
    pcow_buffer_append_u8(out, (uint8_t)(type << KIND_BITS));
    pcow_buffer_append(out, data, size);
    return true;
}

void pcow_variant_put_null(pcow_buffer *out) {
    put_coded(out, CODE_NULL, NULL, 0);
}

static bool put_decimal(pcow_buffer *out, const pcow_type *type, pcow_bytes value) {
    uint8_t bytes[1 + WIDEST_DECIMAL] = {(uint8_t)type->scale};
    if (type->physical == PCOW_INT32 || type->physical == PCOW_INT64) {
        memcpy(bytes + 1, value.data, value.size);
        return put_coded(out, CODE_DECIMAL4 + (type->physical == PCOW_INT64), bytes,
                         1 + value.size);
    }
    if (value.size == 0 || value.size > WIDEST_DECIMAL)
        return false;
    memset(bytes + 1, value.data[0] & 0x80 ? 0xFF : 0, WIDEST_DECIMAL);
    for (size_t i = 0; i < value.size; i++)
        bytes[1 + i] = value.data[value.size - 1 - i];
    return put_coded(out, CODE_DECIMAL4 + 2, bytes, sizeof bytes);
}

static bool put_bytes(pcow_buffer *out, bool is_text, pcow_bytes value) {
    if (is_text && value.size <= LONGEST_SHORT_STRING)
        pcow_buffer_append_u8(out, (uint8_t)(value.size << KIND_BITS | SHORT_STRING));
    else
        put_coded(out, is_text ? CODE_STRING : CODE_BINARY, &(uint32_t){(uint32_t)value.size}, 4);
    pcow_buffer_append(out, value.data, value.size);
    return true;
}

static bool put_integer(pcow_buffer *out, pcow_bytes value, size_t size) {
    return put_coded(out, CODE_INT8 + (unsigned)__builtin_ctzl(size), value.data, size);
}

static bool put_plain(pcow_buffer *out, pcow_physical type, pcow_bytes value) {
    if (type == PCOW_BOOLEAN)
        return put_coded(out, value.data[0] ? CODE_TRUE : CODE_FALSE, NULL, 0);
    if (type == PCOW_INT32 || type == PCOW_INT64)
        return put_integer(out, value, value.size);
    if (type == PCOW_FLOAT || type == PCOW_DOUBLE)
        return put_coded(out, type == PCOW_FLOAT ? CODE_FLOAT : CODE_DOUBLE, value.data,
                         value.size);
    return type == PCOW_BYTE_ARRAY && put_bytes(out, false, value);
}

bool pcow_variant_put_primitive(pcow_buffer *out, const pcow_type *type, pcow_bytes value) {
    const unsigned instant = type->unit == PCOW_NANOS ? CODE_INSTANT_NANOS : CODE_INSTANT;
    switch (type->logical) {
    case PCOW_LOGICAL_NONE:
        return put_plain(out, type->physical, value);
    case PCOW_LOGICAL_STRING:
        return put_bytes(out, true, value);
    case PCOW_LOGICAL_INTEGER:
        return !type->is_unsigned && put_integer(out, value, PCOW_MIN(type->bits / 8U, value.size));
    case PCOW_LOGICAL_DECIMAL:
        return put_decimal(out, type, value);
    case PCOW_LOGICAL_DATE:
        return put_coded(out, CODE_DATE, value.data, value.size);
    case PCOW_LOGICAL_TIME:
        return type->unit == PCOW_MICROS && put_coded(out, CODE_TIME, value.data, value.size);
    case PCOW_LOGICAL_TIMESTAMP:
        return type->unit != PCOW_MILLIS &&
               put_coded(out, instant + !type->is_utc, value.data, value.size);
    case PCOW_LOGICAL_UUID:
        return put_coded(out, CODE_UUID, value.data, value.size);
    default:
        return false;
    }
}

/* Of one to four bytes. */
static uint32_t take_number(pcow_cursor *in, size_t width) {
    const pcow_bytes bytes = pcow_cursor_take(in, width);
    uint32_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number |= (uint32_t)bytes.data[i] << 8 * i;
    return number;
}

typedef struct dictionary {
    size_t count; /* 0 if it is damaged */
    size_t width;
    pcow_bytes offsets;
    pcow_bytes names;
} dictionary;

static dictionary dictionary_of(pcow_bytes metadata) {
    pcow_cursor in = pcow_cursor_of(metadata);
    const uint8_t header = pcow_cursor_u8(&in);
    dictionary made = {.width = 1U + (header >> 6)};
    made.count = take_number(&in, made.width);
    made.offsets = pcow_cursor_take(&in, (made.count + 1) * made.width);
    made.names = pcow_cursor_rest(&in);
    return in.failed ? (dictionary){0} : made;
}

static bool name_of(const dictionary *names, size_t id, pcow_bytes *name) {
    if (id >= names->count)
        return false;
    pcow_cursor offsets = pcow_cursor_of(names->offsets), in = pcow_cursor_of(names->names);
    pcow_cursor_take(&offsets, id * names->width);
    const size_t start = take_number(&offsets, names->width);
    pcow_cursor_take(&in, start);
    *name = pcow_cursor_take(&in, take_number(&offsets, names->width) - start);
    return !in.failed;
}

bool pcow_variant_find_id(pcow_bytes metadata, pcow_variant_member *member) {
    const dictionary names = dictionary_of(metadata);
    pcow_bytes name;
    for (member->id = 0; name_of(&names, member->id, &name); member->id++)
        if (pcow_bytes_equal(name, member->name))
            return true;
    return false;
}

bool pcow_variant_put_fields(pcow_buffer *out, pcow_bytes metadata, pcow_bytes object,
                             pcow_buffer *members) {
    const dictionary names = dictionary_of(metadata);
    pcow_cursor in = pcow_cursor_of(object);
    const uint8_t header = pcow_cursor_u8(&in);
    const size_t offset_width = 1U + (header >> 2 & 3), id_width = 1U + (header >> 4 & 3);
    const size_t count = take_number(&in, header & 0x40 ? 4 : 1);
    pcow_cursor ids = pcow_cursor_of(pcow_cursor_take(&in, count * id_width));
    pcow_cursor offsets = pcow_cursor_of(pcow_cursor_take(&in, count * offset_width));
    const pcow_bytes values = pcow_cursor_take(&in, take_number(&in, offset_width));
    if (in.failed || (header & KIND_MASK) != OBJECT)
        return false;
    for (size_t i = 0; i < count; i++) {
        const size_t offset = take_number(&offsets, offset_width);
        pcow_variant_member field = {out->size + offset, .id = take_number(&ids, id_width)};
        if (offset >= values.size || !name_of(&names, field.id, &field.name))
            return false;
        pcow_buffer_append(members, &field, sizeof field);
    }
    pcow_buffer_append(out, values.data, values.size);
    return true;
}

static int by_name(const void *a, const void *b) {
    return pcow_bytes_compare(((const pcow_variant_member *)a)->name,
                              ((const pcow_variant_member *)b)->name);
}

static size_t width_of(size_t largest) {
    return PCOW_MAX(1U, (pcow_bit_width(largest) + 7) / 8);
}

static uint8_t *put_number(uint8_t *at, size_t number, size_t width) {
    memcpy(at, &number, width);
    return at + width;
}

bool pcow_variant_close(pcow_buffer *out, size_t start, bool is_object,
                        pcow_variant_member *members, size_t count) {
    if (is_object && count > 1)
        qsort(members, count, sizeof *members, by_name);
    uint32_t last_id = 0;
    for (size_t i = 0; is_object && i < count; i++) {
        if (i > 0 && by_name(&members[i - 1], &members[i]) == 0)
            return false;
        last_id = PCOW_MAX(last_id, members[i].id);
    }
    const size_t size = out->size - start, is_large = count > UINT8_MAX;
    const size_t width = width_of(size), id_width = is_object ? width_of(last_id) : 0;
    const size_t count_width = is_large ? 4 : 1;
    const size_t header_size = 1 + count_width + count * id_width + (count + 1) * width;
    if (size > INT32_MAX || !pcow_buffer_extend(out, header_size))
        return out->failed;
    uint8_t *at = out->data + start;
    memmove(at + header_size, at, size);
    const size_t form = is_object ? is_large << 4 | (id_width - 1) << 2 : is_large << 2;
    at = put_number(at, (form | (width - 1)) << KIND_BITS | (is_object ? OBJECT : ARRAY), 1);
    at = put_number(at, count, count_width);
    for (size_t i = 0; i < count; i++)
        at = put_number(at, members[i].id, id_width);
    for (size_t i = 0; i < count; i++)
        at = put_number(at, members[i].start - start, width);
    put_number(at, size, width);
    return true;
}
