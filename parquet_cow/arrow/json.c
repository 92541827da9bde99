#include "arrow/json.h"

#include <inttypes.h>
#include <stdio.h>

#include "arrow/floats.h"
#include "arrow/text.h"

pcow_json *pcow_json_get(const pcow_json *object, const char *key) {
    const pcow_bytes wanted = pcow_bytes_of_text(key);
    for (size_t i = pcow_json_is(object, PCOW_JSON_OBJECT) ? object->count : 0; i-- > 0;)
        if (pcow_bytes_equal(object->items[i]->key, wanted))
            return object->items[i];
    return NULL;
}

bool pcow_json_lists(const pcow_json *array, const char *text) {
    for (size_t i = 0; i < pcow_json_count(array); i++)
        if (pcow_json_text(array->items[i]) && strcmp(pcow_json_text(array->items[i]), text) == 0)
            return true;
    return false;
}

int64_t pcow_json_integer(const pcow_json *value, int64_t otherwise) {
    pcow_number number;
    int64_t whole;
    const bool fits = pcow_json_is(value, PCOW_JSON_NUMBER) &&
                      pcow_number_parse(value->text, &number) == PCOW_FITS &&
                      pcow_number_rescale(&number, 0) &&
                      pcow_number_store(&number, false, (uint8_t *)&whole, sizeof whole);
    return fits ? whole : otherwise;
}

double pcow_json_real(const pcow_json *value) {
    double real = 0;
    if (pcow_json_is(value, PCOW_JSON_NUMBER))
        (void)pcow_float_parse(value->text, sizeof real, &real);
    return real;
}

pcow_json *pcow_json_new(pcow_arena *arena, pcow_json_kind kind) {
    pcow_json *value = PCOW_NEW(arena, pcow_json, 1);
    if (value)
        *value = (pcow_json){.kind = kind, .arena = arena};
    return value;
}

pcow_json *pcow_json_append(pcow_json *parent, pcow_bytes key, pcow_json_kind kind) {
    if (!pcow_json_is(parent, key.data ? PCOW_JSON_OBJECT : PCOW_JSON_ARRAY))
        return NULL;
    if (parent->count == parent->capacity) {
        pcow_json **items = PCOW_NEW(parent->arena, pcow_json *, 2 * parent->count + 2);
        if (!items)
            return NULL;
        parent->items =
            parent->count ? memcpy(items, parent->items, parent->count * sizeof *items) : items;
        parent->capacity = 2 * parent->count + 2;
    }
    pcow_json *item = pcow_json_new(parent->arena, kind);
    if (!item || (key.data && !(item->key = pcow_arena_copy(parent->arena, key)).data))
        return NULL;
    item->parent = parent;
    return parent->items[parent->count++] = item;
}

pcow_json *pcow_json_add(pcow_json *parent, const char *key, pcow_json_kind kind) {
    pcow_json *old = key ? pcow_json_get(parent, key) : NULL;
    if (!old)
        return pcow_json_append(parent, key ? pcow_bytes_of_text(key) : (pcow_bytes){0}, kind);
    *old = (pcow_json){.kind = kind, .key = old->key, .parent = parent, .arena = old->arena};
    return old;
}

static void set_scalar(pcow_json *value, pcow_json_kind kind, const char *text) {
    if (!value || !text)
        return;
    value->kind = kind;
    value->text = pcow_arena_copy(value->arena, pcow_bytes_of_text(text));
}

void pcow_json_add_text(pcow_json *parent, const char *key, const char *text) {
    pcow_json_set_text(pcow_json_add(parent, key, PCOW_JSON_NULL), text);
}

void pcow_json_add_integer(pcow_json *parent, const char *key, int64_t value) {
    char text[sizeof "-9223372036854775808"];
    (void)snprintf(text, sizeof text, "%" PRId64, value);
    set_scalar(pcow_json_add(parent, key, PCOW_JSON_NULL), PCOW_JSON_NUMBER, text);
}

void pcow_json_add_boolean(pcow_json *parent, const char *key, bool value) {
    set_scalar(pcow_json_add(parent, key, PCOW_JSON_NULL), PCOW_JSON_BOOLEAN,
               value ? "true" : "false");
}

pcow_json *pcow_json_add_copy(pcow_json *parent, const char *key, const pcow_json *value) {
    const pcow_json original = value ? *value : (pcow_json){0};
    pcow_json *copy = pcow_json_add(parent, key, original.kind);
    if (copy) {
        copy->text = original.text;
        copy->items = original.items;
        copy->count = copy->capacity = original.count;
    }
    return copy;
}

void pcow_json_set_text(pcow_json *value, const char *text) {
    if (!value || !text)
        return;
    PCOW_AUTO(pcow_buffer) mended = {0};
    value->kind = PCOW_JSON_STRING;
    value->text = pcow_arena_copy(value->arena, pcow_utf8_mend(pcow_bytes_of_text(text), &mended));
    value->arena->failed |= mended.failed;
}

void pcow_json_set_real(pcow_json *value, double real) {
    char text[PCOW_NUMBER_TEXT_SIZE];
    set_scalar(value, PCOW_JSON_NUMBER, pcow_float_format(real, sizeof real, text));
}

void pcow_json_remove(pcow_json *object, const char *key) {
    for (size_t i = pcow_json_is(object, PCOW_JSON_OBJECT) ? object->count : 0; i-- > 0;)
        if (pcow_bytes_equal(object->items[i]->key, pcow_bytes_of_text(key)))
            pcow_json_remove_at(object, i);
}

void pcow_json_remove_at(pcow_json *parent, size_t index) {
    if (parent && index < parent->count)
        memmove(parent->items + index, parent->items + index + 1,
                (--parent->count - index) * sizeof *parent->items);
}
