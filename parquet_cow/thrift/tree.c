/* Gets, sets and copies the fields of a tree. */
#include "thrift/thrift.h"

static bool is_integer(unsigned type) {
    return type >= PCOW_THRIFT_I8 && type <= PCOW_THRIFT_I64;
}

static bool is_kind(unsigned type, pcow_thrift_type wanted) {
    return type == wanted || (is_integer(type) && is_integer(wanted));
}

/* Of two fields with one id the last counts, as in every Thrift reader. */
static pcow_thrift *find(const pcow_thrift *parent, int id) {
    if (!parent || parent->type != PCOW_THRIFT_STRUCT)
        return NULL;
    for (uint32_t i = parent->count; i-- > 0;)
        if (parent->items[i].id == id)
            return &parent->items[i];
    return NULL;
}

pcow_thrift *pcow_thrift_field(const pcow_thrift *parent, int id, pcow_thrift_type type) {
    pcow_thrift *field = find(parent, id);
    return field && is_kind(field->type, type) ? field : NULL;
}

pcow_thrift *pcow_thrift_struct(const pcow_thrift *parent, int id) {
    return pcow_thrift_field(parent, id, PCOW_THRIFT_STRUCT);
}

pcow_thrift *pcow_thrift_list(const pcow_thrift *parent, int id, pcow_thrift_type item_type) {
    pcow_thrift *list = pcow_thrift_field(parent, id, PCOW_THRIFT_LIST);
    return list && (list->count == 0 || is_kind(list->item_type, item_type)) ? list : NULL;
}

int64_t pcow_thrift_int(const pcow_thrift *parent, int id, int64_t absent) {
    const pcow_thrift *field = pcow_thrift_field(parent, id, PCOW_THRIFT_I64);
    return field ? field->integer : absent;
}

bool pcow_thrift_bool(const pcow_thrift *parent, int id, bool absent) {
    const pcow_thrift *field = pcow_thrift_field(parent, id, PCOW_THRIFT_BOOL);
    return field ? field->integer != 0 : absent;
}

int64_t *pcow_thrift_integers(const pcow_thrift *parent, int id, size_t count, pcow_arena *arena) {
    const pcow_thrift *list = pcow_thrift_list(parent, id, PCOW_THRIFT_I64);
    int64_t *copy = list && list->count == count ? PCOW_NEW(arena, int64_t, count) : NULL;
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = list->items[i].integer;
    return copy;
}

pcow_bytes pcow_thrift_binary(const pcow_thrift *parent, int id) {
    const pcow_thrift *field = pcow_thrift_field(parent, id, PCOW_THRIFT_BINARY);
    return field ? pcow_thrift_bytes(field) : (pcow_bytes){0};
}

static pcow_thrift *insert(pcow_arena *arena, pcow_thrift *parent, int id) {
    pcow_thrift *fields = PCOW_NEW(arena, pcow_thrift, parent->count + 1);
    if (!fields)
        return NULL;
    uint32_t place = 0;
    while (place < parent->count && parent->items[place].id < id)
        place++;
    for (uint32_t i = 0; i < parent->count; i++)
        fields[i + (i >= place)] = parent->items[i];
    parent->items = fields;
    parent->count++;
    return &fields[place];
}

pcow_thrift *pcow_thrift_set(pcow_arena *arena, pcow_thrift *parent, int id, pcow_thrift value) {
    pcow_thrift *field = find(parent, id);
    if (parent && !field)
        field = insert(arena, parent, id);
    if (field) {
        *field = value;
        field->id = (int16_t)id;
    }
    return field;
}

void pcow_thrift_set_int(pcow_arena *arena, pcow_thrift *parent, int id, pcow_thrift_type type,
                         int64_t value) {
    pcow_thrift_set(arena, parent, id, (pcow_thrift){.type = (uint8_t)type, .integer = value});
}

void pcow_thrift_set_i32(pcow_arena *arena, pcow_thrift *parent, int id, int64_t value) {
    pcow_thrift_set_int(arena, parent, id, PCOW_THRIFT_I32, value);
}

void pcow_thrift_set_i64(pcow_arena *arena, pcow_thrift *parent, int id, int64_t value) {
    pcow_thrift_set_int(arena, parent, id, PCOW_THRIFT_I64, value);
}

void pcow_thrift_set_bool(pcow_arena *arena, pcow_thrift *parent, int id, bool value) {
    pcow_thrift_set_int(arena, parent, id, PCOW_THRIFT_BOOL, value);
}

void pcow_thrift_set_binary(pcow_arena *arena, pcow_thrift *parent, int id, pcow_bytes value) {
    const pcow_bytes copy = pcow_arena_copy(arena, value);
    const pcow_thrift binary = {
        .type = PCOW_THRIFT_BINARY, .count = (uint32_t)copy.size, .bytes = copy.data};
    pcow_thrift_set(arena, parent, id, binary);
}

pcow_thrift *pcow_thrift_set_struct(pcow_arena *arena, pcow_thrift *parent, int id) {
    return pcow_thrift_set(arena, parent, id, pcow_thrift_new_struct());
}

pcow_thrift *pcow_thrift_set_list(pcow_arena *arena, pcow_thrift *parent, int id,
                                  pcow_thrift_type item_type, size_t count) {
    pcow_thrift list = {.type = PCOW_THRIFT_LIST,
                        .item_type = (uint8_t)item_type,
                        .count = (uint32_t)count,
                        .items = PCOW_NEW(arena, pcow_thrift, count)};
    if (!list.items)
        return NULL;
    for (size_t i = 0; i < count; i++)
        list.items[i].type = (uint8_t)item_type;
    return pcow_thrift_set(arena, parent, id, list) ? list.items : NULL;
}

pcow_thrift *pcow_thrift_set_structs(pcow_arena *arena, pcow_thrift *parent, int id, size_t count) {
    return pcow_thrift_set_list(arena, parent, id, PCOW_THRIFT_STRUCT, count);
}

void pcow_thrift_remove(pcow_thrift *parent, int id) {
    for (pcow_thrift *field; (field = find(parent, id)) != NULL;) {
        const size_t after = --parent->count - (size_t)(field - parent->items);
        memmove(field, field + 1, after * sizeof *field);
    }
}

pcow_thrift pcow_thrift_clone(pcow_arena *arena, const pcow_thrift *from) {
    pcow_thrift copy = *from;
    if (from->type < PCOW_THRIFT_LIST || from->type > PCOW_THRIFT_STRUCT)
        return copy;
    copy.items = PCOW_NEW(arena, pcow_thrift, from->count);
    if (!copy.items)
        copy.count = 0;
    for (uint32_t i = 0; i < copy.count; i++)
        copy.items[i] = pcow_thrift_clone(arena, &from->items[i]);
    return copy;
}

pcow_thrift *pcow_thrift_clone_all(pcow_arena *arena, const pcow_thrift *from, size_t count,
                                   pcow_thrift *to) {
    for (size_t i = 0; i < count; i++)
        to[i] = pcow_thrift_clone(arena, &from[i]);
    return to + count;
}
