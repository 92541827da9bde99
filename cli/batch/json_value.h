/* Parses one JSON value with jansson, and keeps its numbers as they are written.
 *
 * jansson rounds a number to 64 bits, or refuses it. So it is given a copy of the text in which
 * each number is replaced by its position in the original. */
#ifndef PCOW_CLI_BATCH_JSON_VALUE_H
#define PCOW_CLI_BATCH_JSON_VALUE_H

#include "batch/span.h"

#include <jansson.h>

typedef struct json_value {
    json_t *root; /* NULL when the text is not JSON; the caller releases it */
    span source;
    json_error_t fault;
} json_value;

/* Passes the object or array that `text` starts with, or else all the text. NaN and Infinity count
 * as numbers, as they do in Python. */
json_value json_value_take(span *text, GString *scratch);

/* The text of a string, number or boolean in the value. */
span json_value_text(const json_value *value, const json_t *scalar);

#endif
