/* Writes the object of --json, a member at a time. */
#ifndef PCOW_BENCH_JSON_H
#define PCOW_BENCH_JSON_H

#include <stdint.h>
#include <yajl/yajl_gen.h>

yajl_gen json_begin(void);

/* Closes the object and prints it. The caller frees the writer. */
void json_print(yajl_gen out);

void json_text(yajl_gen out, const char *key, const char *text);
void json_real(yajl_gen out, const char *key, double value);

/* A negative count is unknown, and becomes null. */
void json_count(yajl_gen out, const char *key, int64_t count);

void json_open_list(yajl_gen out, const char *key);

#endif
