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

enum { LONGEST_SHORT_STRING = 63, WIDEST_DECIMAL = 16, LARGEST_SCALE = 38, DEEPEST = 1000 };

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
    size_t count;
    size_t width; /* this and the count are 0 if it is damaged */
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

/* An object or an array. */
typedef struct container {
    size_t count, id_width, offset_width;
    pcow_cursor ids, offsets; /* without the last offset, which is the size of `values` */
    pcow_bytes values;
} container;

static container take_container(pcow_cursor *in, uint8_t header) {
    const bool is_object = (header & KIND_MASK) == OBJECT;
    container made = {.count = take_number(in, header & (is_object ? 0x40 : 0x10) ? 4 : 1),
                      .id_width = is_object ? 1U + (header >> 4 & 3) : 0,
                      .offset_width = 1U + (header >> 2 & 3)};
    made.ids = pcow_cursor_of(pcow_cursor_take(in, made.count * made.id_width));
    made.offsets = pcow_cursor_of(pcow_cursor_take(in, made.count * made.offset_width));
    made.values = pcow_cursor_take(in, take_number(in, made.offset_width));
    return made;
}

bool pcow_variant_put_fields(pcow_buffer *out, pcow_bytes metadata, pcow_bytes object,
                             pcow_buffer *members) {
    const dictionary names = dictionary_of(metadata);
    pcow_cursor in = pcow_cursor_of(object);
    const uint8_t header = pcow_cursor_u8(&in);
    container c = take_container(&in, header);
    if (in.failed || (header & KIND_MASK) != OBJECT)
        return false;
    for (size_t i = 0; i < c.count; i++) {
        const size_t offset = take_number(&c.offsets, c.offset_width);
        pcow_variant_member field = {out->size + offset, .id = take_number(&c.ids, c.id_width)};
        if (offset >= c.values.size || !name_of(&names, field.id, &field.name))
            return false;
        pcow_buffer_append(members, &field, sizeof field);
    }
    pcow_buffer_append(out, c.values.data, c.values.size);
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

typedef struct checker {
    dictionary names;
    bool (*is_text)(pcow_bytes);
    size_t unseen; /* bytes: fields that share theirs could take exponential time */
} checker;

static bool see(checker *c, size_t size) {
    return !__builtin_sub_overflow(c->unseen, size, &c->unseen);
}

/* Spark sorts by UTF-16, in which what starts with 0xF0 or more comes before 0xEE and 0xEF. */
static bool may_precede(pcow_bytes a, pcow_bytes b) {
    size_t same = 0;
    while (same < a.size && same < b.size && a.data[same] == b.data[same])
        same++;
    return same < b.size && (same == a.size || a.data[same] < b.data[same] ||
                             (a.data[same] >= 0xF0 && b.data[same] >> 1 == 0xEE >> 1));
}

static bool is_sound_dictionary(const checker *c, pcow_bytes metadata) {
    if (!c->names.width || (metadata.data[0] & 0x0F) != 1)
        return false;
    const bool is_sorted = metadata.data[0] & 0x10;
    pcow_bytes name, before = {0};
    size_t size = 0;
    for (size_t id = 0; id < c->names.count; id++, before = name) {
        if (!name_of(&c->names, id, &name) || !c->is_text(name) ||
            (is_sorted && id > 0 && !may_precede(before, name)))
            return false;
        size += name.size;
    }
    pcow_cursor offsets = pcow_cursor_of(c->names.offsets);
    return take_number(&offsets, c->names.width) == 0 && size == c->names.names.size;
}

static bool is_sound_scalar(checker *c, pcow_cursor in, uint8_t header) {
    static const uint8_t SIZES[CODE_UUID + 1] = {0, 0, 0, 1, 2, 4, 8, 8, 5, 9, 17,
                                                 4, 8, 8, 4, 0, 0, 8, 8, 8, 16};
    const bool is_short = (header & KIND_MASK) == SHORT_STRING;
    const unsigned type = is_short ? CODE_STRING : header >> KIND_BITS;
    if (type > CODE_UUID)
        return false;
    const size_t size = is_short                                     ? header >> KIND_BITS
                        : type == CODE_BINARY || type == CODE_STRING ? pcow_cursor_u32(&in)
                                                                     : SIZES[type];
    const pcow_bytes data = pcow_cursor_take(&in, size);
    if (in.failed || !see(c, 1 + size))
        return false;
    if (type >= CODE_DECIMAL4 && type < CODE_DATE)
        return data.data[0] <= LARGEST_SCALE;
    return type != CODE_STRING || c->is_text(data);
}

static bool is_sound(checker *c, pcow_bytes value, size_t depth) {
    pcow_cursor in = pcow_cursor_of(value);
    const uint8_t header = pcow_cursor_u8(&in);
    if ((header & KIND_MASK) < OBJECT)
        return is_sound_scalar(c, in, header);
    container held = take_container(&in, header);
    if (in.failed || depth == DEEPEST || !see(c, 1))
        return false;
    pcow_bytes name = {0}, before = {0};
    for (size_t i = 0; i < held.count; i++, before = name) {
        const size_t start = take_number(&held.offsets, held.offset_width);
        size_t end = held.values.size;
        if (held.id_width) {
            if (!name_of(&c->names, take_number(&held.ids, held.id_width), &name) ||
                (i > 0 && !may_precede(before, name)))
                return false;
        } else if (i + 1 < held.count) {
            pcow_cursor next = held.offsets;
            end = take_number(&next, held.offset_width);
        }
        if (start >= end || end > held.values.size ||
            !is_sound(c, pcow_bytes_of(held.values.data + start, end - start), depth + 1))
            return false;
    }
    return true;
}

const char *pcow_variant_fault(pcow_bytes metadata, pcow_bytes value, bool (*is_text)(pcow_bytes)) {
    checker c = {dictionary_of(metadata), is_text, value.size};
    return !is_sound_dictionary(&c, metadata) ? "metadata"
           : is_sound(&c, value, 0)           ? NULL
                                              : "value";
}
