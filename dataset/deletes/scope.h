/* How the path that keeps a record lies to a dataset. A partition between the two is a column for
 * the outer one, and unknown to the inner one. */
#ifndef PCOW_DATASET_DELETES_SCOPE_H
#define PCOW_DATASET_DELETES_SCOPE_H

#include "base/names.h"
#include "dataset/table/call.h"

/* All zeros is that of the dataset's own path. */
typedef struct pcow_scope {
    const char **columns, **values;
    size_t count;
    bool is_inner; /* the record's path lies below the dataset */
} pcow_scope;

/* `owner` is a real path that overlaps the dataset. The scope lies in `arena`. */
pcow_status pcow_scope_of(const pcow_call *call, const char *owner, pcow_arena *arena,
                          pcow_scope *scope, pcow_error *error);

/* The value that all rows of the dataset have in a partition column of an outer path, or NULL. */
static inline const char *pcow_scope_constant(const pcow_scope *scope, const char *column) {
    const size_t number = pcow_name_find(scope->columns, scope->count, column);
    return scope->is_inner || number == SIZE_MAX ? NULL : scope->values[number];
}

#endif
