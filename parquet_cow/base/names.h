/* Compares the names of columns as DuckDB, Spark and Trino do: in any case. Whoever looks a name up
 * tries its exact spelling first, because one file may have both "id" and "ID". */
#ifndef PCOW_BASE_NAMES_H
#define PCOW_BASE_NAMES_H

#include "base/bytes.h"
#include "parquet_cow/common.h"

enum { PCOW_LONGEST_COMPARED = 128 }; /* letters, by pcow_name_distance */

/* What follows `start` in `name`, or NULL if it does not start so. */
const char *pcow_name_after(const char *name, const char *start);

static inline bool pcow_same_name(const char *a, const char *b) {
    const char *rest = pcow_name_after(a, b);
    return rest && !*rest;
}

/* Whether a dotted path is `column`, or leads into it. */
static inline bool pcow_name_is_within(const char *path, const char *column) {
    const char *rest = pcow_name_after(path, column);
    return rest && (!*rest || *rest == '.');
}

/* Equal for names that are the same. */
uint32_t pcow_name_hash(const char *name);

/* The position of `name` among `names`, or SIZE_MAX. */
size_t pcow_name_find(const char *const *names, size_t count, const char *name);

#endif
