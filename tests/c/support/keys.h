/* Files and batches of one int64 column named "id", and a directory to keep an index in. */
#ifndef TESTS_SUPPORT_KEYS_H
#define TESTS_SUPPORT_KEYS_H

#include "parquet_cow/edit.h"
#include "support/check.h"

/* One stream at a time, which `ids` must outlive. */
struct ArrowArrayStream *keys_stream(const int64_t *ids, size_t count);

/* The same, of one null. */
struct ArrowArrayStream *null_key_stream(void);

/* Writes a file with small pages and row groups, and opens it. */
pcow_file *keys_file(const char *path, const int64_t *ids, size_t count);

/* A cmocka setup and teardown: the test runs in a new, empty working directory. */
int enter_scratch(void **state);
int leave_scratch(void **state);

#endif
