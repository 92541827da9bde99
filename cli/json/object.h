/* Writes the object of --json. Nothing is printed before a flush, so a failure leaves no half of
 * it.
 *
 * Each value takes its key, which is NULL in an array. Text need not be UTF-8, and JSON must: other
 * bytes become U+FFFD. */
#ifndef PCOW_CLI_JSON_OBJECT_H
#define PCOW_CLI_JSON_OBJECT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <yajl/yajl_gen.h>

typedef struct yajl_gen_t json_out;

/* Opens the outermost object. */
json_out *json_start(void);

/* Prints what there is so far. */
void json_flush(json_out *out);

/* Closes the outermost object, and prints it as one line. */
void json_finish(json_out *out);

/* Ended by yajl_gen_map_close and yajl_gen_array_close. */
void json_object(json_out *out, const char *key);
void json_array(json_out *out, const char *key);

/* NULL gives null. */
void json_text(json_out *out, const char *key, const char *text);
void json_flag(json_out *out, const char *key, bool flag);
void json_number(json_out *out, const char *key, int64_t number, bool is_known);

/* A negative count is unknown, and becomes null. */
static inline void json_count(json_out *out, const char *key, int64_t count) {
    json_number(out, key, count, count >= 0);
}

/* A count that has the name of its field. */
#define JSON_FIELD(out, record, field) json_count(out, #field, (record)->field)

#endif
