/* JSON documents as trees in an arena. A number keeps the digits that it was written with.
 *
 * Every call takes NULL, or a value of another kind, in place of an object or array: a lookup then
 * finds nothing, and a change does nothing. So only the arena need be asked if memory ran out. */
#ifndef PCOW_ARROW_JSON_H
#define PCOW_ARROW_JSON_H

#include "base/arena.h"
#include "base/buffer.h"

typedef enum pcow_json_kind {
    PCOW_JSON_NULL,
    PCOW_JSON_BOOLEAN,
    PCOW_JSON_NUMBER,
    PCOW_JSON_STRING,
    PCOW_JSON_ARRAY,
    PCOW_JSON_OBJECT
} pcow_json_kind;

typedef struct pcow_json {
    pcow_json_kind kind;
    pcow_bytes key;  /* of a member of an object; a zero follows it */
    pcow_bytes text; /* of a string, number or boolean; a zero follows it */
    struct pcow_json **items;
    size_t count, capacity;
    struct pcow_json *parent;
    pcow_arena *arena;
} pcow_json;

/* Whether the text is one value of RFC 8259, nested at most 2048 deep, with no escape for half of a
 * surrogate pair, on which DuckDB fails. Whether it is UTF-8 is left to the caller. */
bool pcow_is_json(pcow_bytes text, bool *lacks_memory);

/* NULL unless the text is such a value, in UTF-8, and an object. */
pcow_json *pcow_json_read(pcow_arena *arena, pcow_bytes text);

/* With an `indent` of 0, on one line. A zero follows the text. */
pcow_bytes pcow_json_print(const pcow_json *value, size_t indent);

/* Appends a string, in which bytes that are not UTF-8 become U+FFFD. */
void pcow_json_quote(pcow_buffer *out, pcow_bytes text);

static inline bool pcow_json_is(const pcow_json *value, pcow_json_kind kind) {
    return value && value->kind == kind;
}

/* These two are of an array. */

static inline size_t pcow_json_count(const pcow_json *array) {
    return pcow_json_is(array, PCOW_JSON_ARRAY) ? array->count : 0;
}

static inline pcow_json *pcow_json_at(const pcow_json *array, size_t index) {
    return index < pcow_json_count(array) ? array->items[index] : NULL;
}

/* Of members with one key the last counts, as in Python. */
pcow_json *pcow_json_get(const pcow_json *object, const char *key);

static inline const char *pcow_json_text(const pcow_json *value) {
    return pcow_json_is(value, PCOW_JSON_STRING) ? (const char *)value->text.data : NULL;
}

bool pcow_json_lists(const pcow_json *array, const char *text);

int64_t pcow_json_integer(const pcow_json *value, int64_t otherwise);

/* 0 for what is no number. */
double pcow_json_real(const pcow_json *value);

pcow_json *pcow_json_new(pcow_arena *arena, pcow_json_kind kind);

/* Adds a last item, whatever keys there are already. */
pcow_json *pcow_json_append(pcow_json *parent, pcow_bytes key, pcow_json_kind kind);

/* Each of these sets the member `key` of an object, or with NULL adds to the end of an array. */
pcow_json *pcow_json_add(pcow_json *parent, const char *key, pcow_json_kind kind);
void pcow_json_add_text(pcow_json *parent, const char *key, const char *text);
void pcow_json_add_integer(pcow_json *parent, const char *key, int64_t value);
void pcow_json_add_boolean(pcow_json *parent, const char *key, bool value);
/* The two then share their items. */
pcow_json *pcow_json_add_copy(pcow_json *parent, const char *key, const pcow_json *value);

/* NULL changes nothing, so pcow_json_add_text gives null for it. A name or path need not be UTF-8,
 * and JSON must: other bytes become U+FFFD. */
void pcow_json_set_text(pcow_json *value, const char *text);

/* `real` is finite. */
void pcow_json_set_real(pcow_json *value, double real);

void pcow_json_remove(pcow_json *object, const char *key);
void pcow_json_remove_at(pcow_json *parent, size_t index);

static inline void pcow_json_clear(pcow_json *parent) {
    if (parent)
        parent->count = 0;
}

#endif
