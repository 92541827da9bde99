/* A row-level index over files that you keep track of, such as those of a table format. For a
 * directory of files, dataset.h keeps its own indexes in step.
 *
 * The index holds fingerprints of keys, and never a key. So it only proposes: every row that holds
 * a key is among the candidates, and you confirm each against the file.
 *
 * Changes show at once through the handle, and to others when they are committed. After a change
 * has failed, the handle can only be closed. The first change takes the writer's lock until the
 * commit; it is PCOW_CONFLICT if another writer holds that, or has committed since the index was
 * opened. PCOW_CORRUPT with a file of the index in the error means that the index is damaged: open
 * it with `rebuild`, and add the files again. */
#ifndef PCOW_INDEX_H
#define PCOW_INDEX_H

#include "parquet_cow/edit.h"

typedef struct pcow_index pcow_index;

/* Opens the file that the index knows as `name`. The index closes it. */
typedef pcow_status (*pcow_index_open_fn)(void *context, const char *name, pcow_file **file,
                                          pcow_error *error);

typedef struct pcow_index_options {
    size_t struct_size;
    const char *const *key; /* the key's columns; NULL for those of the index that is there */
    size_t key_count;
    const pcow_run_options *run; /* copied; holds for every call on the index */
    /* Files that are sorted by the key are found through their own footers, which the index then
     * has to read: so remove the files that are gone before you add others. By default a name is
     * a path. */
    pcow_index_open_fn open_file;
    void *open_context;
    /* For a new index: the bits of a fingerprint, from 1 to the default of 36. Each bit less saves
     * a bit a row, and doubles the false candidates. */
    size_t hash_bits;
    bool rebuild; /* start with no files, whatever the directory holds */
} pcow_index_options;

/* Opens the index in `directory`. Where there is none, the index starts with no files, and `key`
 * must be given. Nothing is written before the first change. */
PCOW_API pcow_status pcow_index_open(const char *directory, const pcow_index_options *options,
                                     pcow_index **index, pcow_error *error);

/* Drops the changes that were not committed. NULL is allowed. */
PCOW_API void pcow_index_close(pcow_index *index);

/* A file, as you present it to the index. */
typedef struct pcow_index_file {
    size_t struct_size;
    const char *name;
    const char *version;    /* optional: any text by which you will know that the file changed */
    const char *const *key; /* optional: what this file calls the key's columns */
} pcow_index_file;

/* Reads the key columns of `file`, and indexes it in place of any file of the same name. Rows with
 * a null in the key are left out, as are all rows of a file that lacks a key column. */
PCOW_API pcow_status pcow_index_add(pcow_index *index, const pcow_index_file *entry,
                                    const pcow_file *file, pcow_error *error);

/* Replaces the file `old_name`, on which `edit` was made, by `file`, which the edit wrote. This
 * costs what the edit changed: it reads only the keys that are new. */
PCOW_API pcow_status pcow_index_replace(pcow_index *index, const char *old_name,
                                        const pcow_edit *edit, const pcow_index_file *entry,
                                        const pcow_file *file, pcow_error *error);

PCOW_API pcow_status pcow_index_remove(pcow_index *index, const char *name, pcow_error *error);

typedef struct pcow_index_commit_options {
    size_t struct_size;
    /* Leave no fingerprint of a row that is gone. Without this, they go when runs are merged. */
    bool erase;
} pcow_index_commit_options;

/* Publishes the changes, all or none, and removes what the index no longer needs. After
 * PCOW_COMMIT_UNKNOWN the index is whole, but may be the old one or the new. */
PCOW_API pcow_status pcow_index_commit(pcow_index *index, const pcow_index_commit_options *options,
                                       pcow_error *error);

/* In place of a row: the file is sorted by the key, and its own bounds lead to the page. */
#define PCOW_ROW_BY_BOUNDS (-1)

/* `row` of the file `name` may hold the key in `batch_row`. */
typedef struct pcow_candidate {
    size_t struct_size;
    int64_t batch_row;
    const char *name;
    int64_t row;
} pcow_candidate;

typedef pcow_status (*pcow_candidate_fn)(void *context, const pcow_candidate *candidate,
                                         pcow_error *error);

/* Proposes rows for the keys of `batch`, in no particular order, each pair of key and row once.
 * Other columns are ignored. Keys are cast as edit.h describes, to the widest types among the
 * files, and a null in one is PCOW_BAD_BATCH. A key in `options` is what the batch calls the
 * index's columns. */
PCOW_API pcow_status pcow_index_lookup(pcow_index *index, struct ArrowArrayStream *batch,
                                       const pcow_key_options *options,
                                       pcow_candidate_fn on_candidate, void *context,
                                       pcow_error *error);

/* A file, as the index knows it. */
typedef struct pcow_indexed_file {
    size_t struct_size;
    const char *name;
    const char *version;
    int64_t rows;
    bool by_bounds; /* it is sorted by the key, and has no fingerprints */
} pcow_indexed_file;

typedef struct pcow_index_info {
    size_t struct_size;
    const char *const *key;
    size_t key_count;
    const pcow_indexed_file *const *files; /* by name */
    size_t file_count;
    int64_t rows;
    int64_t runs;
    int64_t bytes; /* on disk, once all is committed */
} pcow_index_info;

/* Gives a description, which you free. */
PCOW_API pcow_status pcow_index_describe(const pcow_index *index, pcow_index_info **info,
                                         pcow_error *error);

/* NULL is allowed. */
PCOW_API void pcow_index_info_free(pcow_index_info *info);

/* Checks every checksum. Other calls check only the parts that they read. */
PCOW_API pcow_status pcow_index_verify(pcow_index *index, pcow_error *error);

#endif
