/* The deletes that are remembered for one key and one order: a directory of runs. It knows no
 * dataset and no lock. Its caller keeps other writers out, and commits the renames that it gives.
 *
 * 1. Every file named as a run counts, and of a fingerprint's tombstones the latest in the order.
 *    So a run that was merged into another does no harm until it is removed.
 * 2. A run is written as a draft, and joins the record by one rename. No draft's name is reused.
 * 3. Small runs merge as they double, up to a bound, and lose what has expired. */
#ifndef PCOW_DATASET_DELETES_RECORD_H
#define PCOW_DATASET_DELETES_RECORD_H

#include "base/cursor.h"
#include "dataset/deletes/run.h"
#include "key/value_set.h"

/* The folder, in a dataset's state, that holds its records. Most readers of a directory around it
 * pass over such a name. */
#define PCOW_DELETES "_deletes"

/* All zeros is a closed one. */
typedef struct pcow_delete_record {
    pcow_storage *storage;
    const char *directory;
    pcow_bytes columns; /* as a run has them; no data until the caller or a run gives them */
    int64_t now;
    pcow_buffer runs;     /* pcow_delete_run: those that have not expired, the smallest first */
    pcow_buffer obsolete; /* const char *: the files to remove after the commit */
    pcow_buffer renames;  /* pcow_renaming: for the commit */
    const char *model;
    pcow_buffer data; /* const char *: the files that were admitted */
    pcow_arena arena;
} pcow_delete_record;

/* Appends the name of each record in `home`, as a `const char *` in `arena`. */
pcow_status pcow_delete_records_list(pcow_storage *storage, const char *home, pcow_arena *arena,
                                     pcow_buffer *names, pcow_error *error);

/* Close it after a failure too. */
pcow_status pcow_delete_record_open(pcow_delete_record *record, pcow_storage *storage,
                                    const char *home, const char *name, pcow_error *error);

/* The same for the record of these columns, which need not exist yet. `branch` may be NULL. */
pcow_status pcow_delete_record_open_for(pcow_delete_record *record, pcow_storage *storage,
                                        const char *home, const char *branch, pcow_bytes columns,
                                        pcow_error *error);

/* Whether the records of these names are of one branch. */
static inline bool pcow_delete_records_share_branch(const char *a, const char *b) {
    return strcmp(a + strcspn(a, "@"), b + strcspn(b, "@")) == 0;
}

/* In a record's `columns`, this comes before each glob that its deletes were kept within. */
#define PCOW_GLOB_MARK "\xFF"

/* The end of the record's `columns`, from the first glob on. */
static inline pcow_bytes pcow_delete_record_globs(const pcow_delete_record *record) {
    const pcow_bytes columns = record->columns;
    const uint8_t *zero = memmem(columns.data, columns.size, "\0" PCOW_GLOB_MARK, 2);
    const size_t size = zero ? (size_t)(zero + 1 - columns.data) : columns.size;
    return pcow_bytes_of(columns.data + size, columns.size - size);
}

/* The key's part of the record's `columns`, which start with the order's. */
static inline pcow_bytes pcow_delete_record_key(const pcow_delete_record *record) {
    const pcow_bytes columns = record->columns;
    const size_t end = columns.size - pcow_delete_record_globs(record).size;
    const size_t start = PCOW_MIN(strlen((const char *)columns.data) + 1, end);
    return pcow_bytes_of(columns.data + start, end - start);
}

/* `id` is the fingerprint's in the set. The order is borrowed until the call returns. */
typedef void (*pcow_delete_fn)(void *context, uint32_t id, pcow_bytes order);

/* Tells of each delete that is remembered for the `sought` set of pcow_fingerprint. */
pcow_status pcow_delete_record_find(pcow_delete_record *record, const pcow_value_set *sought,
                                    pcow_delete_fn on_delete, void *context, pcow_error *error);

/* Closes drafts to those who may not read this data file, as well as the runs so far. A new
 * directory takes after `model`. It borrows both paths. */
void pcow_delete_record_admit(pcow_delete_record *record, const char *model, const char *file);

/* Drafts a run with these pcow_tombstone, whose buffer it uses for its work. */
pcow_status pcow_delete_record_add(pcow_delete_record *record, pcow_buffer *tombstones,
                                   pcow_error *error);

/* Gives that run's size and bytes instead, with nothing merged into it. */
void pcow_delete_record_encode(const pcow_delete_record *record, pcow_buffer *tombstones,
                               pcow_buffer *out);

/* Appends the tombstones of such bytes, with their orders in the record's arena. A closed record is
 * first opened for their columns. */
pcow_status pcow_delete_record_decode(pcow_delete_record *record, pcow_storage *storage,
                                      const char *home, const char *branch, pcow_cursor *in,
                                      pcow_buffer *tombstones, pcow_error *error);

/* Drafts the record anew without the `sought` fingerprints, and removes at once the files that no
 * longer count. */
pcow_status pcow_delete_record_erase(pcow_delete_record *record, const pcow_value_set *sought,
                                     pcow_error *error);

/* Removes the drafts unless the commit was decided, and what is obsolete if it is complete. What
 * fails to go, a later commit takes. */
void pcow_delete_record_close(pcow_delete_record *record, bool is_decided, bool is_complete);

/* Removes the drafts that a crash left in a local `home`. In S3 they wait for the next commit,
 * because only that proves that they are no successor's. */
void pcow_delete_records_sweep(const char *home);

#endif
