#include "json.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>

static void put_text(yajl_gen out, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    yajl_gen_string(out, (const uint8_t *)valid, strlen(valid));
}

yajl_gen json_begin(void) {
    yajl_gen out = yajl_gen_alloc(NULL);
    yajl_gen_config(out, yajl_gen_beautify, 1);
    yajl_gen_map_open(out);
    return out;
}

void json_print(yajl_gen out) {
    const uint8_t *text;
    size_t size;
    yajl_gen_map_close(out);
    yajl_gen_get_buf(out, &text, &size);
    printf("%.*s", (int)size, text);
}

void json_text(yajl_gen out, const char *key, const char *text) {
    put_text(out, key);
    put_text(out, text);
}

void json_real(yajl_gen out, const char *key, double value) {
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "null";
    if (isfinite(value))
        g_ascii_formatd(text, sizeof text, "%.6g", value);
    put_text(out, key);
    yajl_gen_number(out, text, strlen(text));
}

void json_count(yajl_gen out, const char *key, int64_t count) {
    put_text(out, key);
    if (count < 0)
        yajl_gen_null(out);
    else
        yajl_gen_integer(out, count);
}

void json_open_list(yajl_gen out, const char *key) {
    put_text(out, key);
    yajl_gen_array_open(out);
}
