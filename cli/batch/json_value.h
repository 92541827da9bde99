/* Parses one JSON value with yajl, which hands over numbers as they are written. */
#ifndef PCOW_CLI_BATCH_JSON_VALUE_H
#define PCOW_CLI_BATCH_JSON_VALUE_H

#include "batch/span.h"

typedef enum json_kind {
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT
} json_kind;

/* A value's nodes lie in the order of the text. An object holds a string before each value. */
typedef struct json_node {
    json_kind kind;
    size_t start; /* of a scalar's text, which a zero follows; of an open container, its parent */
    size_t size;  /* of that text, or the number of nodes directly in the container */
    size_t inner; /* the number of nodes in it, at any depth */
} json_node;

/* One serves for value after value. */
typedef struct json_value {
    GArray *nodes;
    GString *texts;
    size_t open; /* the innermost container that is not closed */
    char fault[128];
} json_value;

json_value *json_value_new(void);
void json_value_free(json_value *value);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_value, json_value_free)

/* Passes the object or array that `text` starts with, or else all the text. NaN and Infinity count
 * as strings. Gives NULL, and sets `fault`, when the text is not JSON. */
const json_node *json_value_take(json_value *value, span *text);

/* Passes what json_value_take would, and does not look whether that is JSON. */
void json_value_skip(span *text);

/* These are numbers, though they count as strings. */
static inline bool json_is_not_finite(span text) {
    return span_is(text, "nan") || span_is(text, "infinity") || span_is(text, "-infinity");
}

static inline span json_value_text(const json_value *value, const json_node *scalar) {
    const char *text = value->texts->str + scalar->start;
    return (span){text, text + scalar->size};
}

static inline const json_node *json_next(const json_node *node) {
    return node + 1 + node->inner;
}

#endif
