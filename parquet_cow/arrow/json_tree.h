/* Turns JSON text into jansson's values. The library never calls jansson's own reader, which goes
 * on when its token cannot grow: it then drops a byte, reads past its buffer, or aborts. */
#ifndef PCOW_ARROW_JSON_TREE_H
#define PCOW_ARROW_JSON_TREE_H

#include <jansson.h>

#include "base/bytes.h"
#include "base/error.h"

/* `*tree` is NULL when the text is not a JSON object in UTF-8, or has what jansson cannot hold: a
 * number beyond 64 bits, or a zero byte in a key. */
pcow_status pcow_json_tree(pcow_bytes text, json_t **tree, pcow_error *error);

#endif
