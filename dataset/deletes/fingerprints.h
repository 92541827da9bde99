/* The fingerprints of keys: the index's hash under two seeds. No row confirms a match, as one does
 * for the index, so they are too long for two keys to share one. */
#ifndef PCOW_DATASET_DELETES_FINGERPRINTS_H
#define PCOW_DATASET_DELETES_FINGERPRINTS_H

#include "base/names.h"
#include "dataset/deletes/run.h"
#include "dataset/locate/keys.h"

/* Those of some rows, while the key's columns are taken in, in the order of their names. */
typedef struct pcow_fingerprints {
    uint64_t *highs, *lows;
    size_t count;
} pcow_fingerprints;

pcow_status pcow_fingerprints_begin(pcow_fingerprints *made, size_t count, pcow_arena *arena,
                                    pcow_error *error);

/* `column` is NULL for one that has only nulls. */
void pcow_fingerprints_take(pcow_fingerprints *made, const pcow_records *column);
void pcow_fingerprints_take_partition(pcow_fingerprints *made, size_t row, pcow_bytes text);

static inline pcow_fingerprint pcow_fingerprint_at(const pcow_fingerprints *made, size_t row) {
    return (pcow_fingerprint){made->highs[row], made->lows[row]};
}

/* Appends each to `values`, whose width is that of a pcow_fingerprint. */
void pcow_fingerprints_append(const pcow_fingerprints *made, pcow_values *values);

/* Steps `name`, from NULL, through names that each have a zero after them. */
static inline bool pcow_next_name(pcow_bytes names, const char **name) {
    *name = *name ? *name + strlen(*name) + 1 : (const char *)names.data;
    return *name < (const char *)names.data + names.size;
}

/* How the path that keeps a record lies to a dataset. A partition between the two is a column for
 * the outer one, and unknown to the inner one. All zeros is that of the dataset's own path. */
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

/* The names of the key's columns as a record has them, after `order_by` unless that is NULL. */
pcow_bytes pcow_record_columns(const char *order_by, const pcow_keys *keys, pcow_arena *arena);

/* For each batch row, in `arena`, the fingerprint that it has in a record of this `key`.
 * None are made unless that is the batch's key but for partitions. */
pcow_status pcow_fingerprints_of_keys(const pcow_keys *keys, pcow_bytes key,
                                      const pcow_scope *scope, pcow_arena *arena,
                                      pcow_fingerprints *made, pcow_error *error);

#endif
