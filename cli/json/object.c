#include "json/object.h"

#include "console.h"
#include "json/allocator.h"

json_out *json_start(void) {
    json_out *out = yajl_gen_alloc(JSON_ALLOCATOR);
    yajl_gen_map_open(out);
    return out;
}

void json_flush(json_out *out) {
    const unsigned char *bytes = NULL;
    size_t size = 0;
    yajl_gen_get_buf(out, &bytes, &size);
    print_bytes((const char *)bytes, size);
    yajl_gen_clear(out);
}

void json_finish(json_out *out) {
    yajl_gen_map_close(out);
    json_flush(out);
    print("\n");
}

/* Writes nothing for NULL. */
static json_out *put_text(json_out *out, const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    if (valid)
        yajl_gen_string(out, (unsigned char *)valid, strlen(valid));
    return out;
}

void json_object(json_out *out, const char *key) {
    yajl_gen_map_open(put_text(out, key));
}

void json_array(json_out *out, const char *key) {
    yajl_gen_array_open(put_text(out, key));
}

void json_text(json_out *out, const char *key, const char *text) {
    put_text(put_text(out, key), text);
    if (!text)
        yajl_gen_null(out);
}

void json_flag(json_out *out, const char *key, bool flag) {
    yajl_gen_bool(put_text(out, key), flag);
}

void json_number(json_out *out, const char *key, int64_t number, bool is_known) {
    if (is_known)
        yajl_gen_integer(put_text(out, key), number);
    else
        json_text(out, key, NULL);
}
