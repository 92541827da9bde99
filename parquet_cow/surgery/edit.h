/* What is behind a pcow_edit, and the calls for layers that hold a batch already. */
#ifndef PCOW_SURGERY_EDIT_H
#define PCOW_SURGERY_EDIT_H

#include "arrow/batch.h"
#include "arrow/conventions.h"
#include "base/sort.h"
#include "io/source.h"
#include "parquet_cow/edit.h"
#include "surgery/file.h"

/* A leaf that the origin does not have. */
#define PCOW_NEW_LEAF SIZE_MAX

/* A file as it is with its columns changed, before anything is written.
 *
 * The view has a footer of its own. Its source is the origin's bytes, and after them, in memory,
 * the chunks of the new columns. So rows are edited in a view as in any other file. */
typedef struct pcow_view {
    pcow_file *file; /* NULL until a column changes */
    pcow_extension extension;
    const size_t *origin_leaves; /* by leaf of `file`, in its arena */
} pcow_view;

/* A row of the file, and the row of a batch that it takes. */
typedef struct pcow_match {
    int64_t row;
    size_t batch_row;
} pcow_match;

typedef struct pcow_update {
    const pcow_batch *batch;
    const pcow_match *matches; /* by ascending row; of two for one row, the later wins */
    size_t count;
} pcow_update;

typedef struct pcow_append {
    const pcow_batch *batch;
    const size_t *batch_rows; /* NULL for the first `count` */
    size_t count;
} pcow_append;

typedef struct pcow_key_value_change {
    const char *key;
    pcow_bytes value; /* `data` is NULL to remove the entry */
} pcow_key_value_change;

/* Gives further edits, whose row groups follow in the same new file. Their files are of one make
 * with the first (likeness.h), and have had their columns changed alike. */
typedef struct pcow_sequels {
    /* Sets NULL after the last. It may free the rows of the first edit, and all of any other. */
    pcow_status (*next)(struct pcow_sequels *sequels, const pcow_edit **edit, pcow_error *error);
} pcow_sequels;

struct pcow_edit {
    const pcow_file *origin; /* the caller's file */
    const pcow_file *file;   /* the same, or the view of it in which its columns have changed */
    pcow_view view;
    const pcow_conventions *conventions;
    pcow_buffer updates; /* pcow_update, oldest first */
    pcow_buffer appends; /* pcow_append */
    pcow_buffer deletes; /* int64_t, ascending, each row once */
    size_t appended_rows;
    size_t incidental_updates; /* so many of the first set only lineage, and count as no change */
    /* Set before any change: the new file takes the source's schema and style, and none of its
     * rows. They do not count as deleted. */
    bool starts_empty;
    bool must_rewrite;      /* the file counts as changed even if no row does */
    bool only_if_changed;   /* saving writes nothing unless a row changes, whatever the path */
    bool compresses_afresh; /* no new page takes matches or code tables from a stored one */
    const char *like;       /* optional: what a file takes after that has no stored source */
    pcow_sequels *sequels;  /* optional */
    bool *scrubs;           /* NULL, or one for each chunk, row group by row group */
    pcow_buffer key_values; /* pcow_key_value_change, oldest first */
    pcow_buffer batches;    /* pcow_batch *: those that the edit owns */
    pcow_arena arena;
};

/* These two borrow what they are given until the edit is freed. The batch's schema must be the
 * file's, or have the same elements. */
pcow_status pcow_edit_add_update(pcow_edit *edit, pcow_update update, pcow_error *error);
pcow_status pcow_edit_add_append(pcow_edit *edit, pcow_append append, pcow_error *error);

/* Has a chunk written anew, with dictionary, bounds and Bloom filter made from its rows alone. */
pcow_status pcow_edit_scrub(pcow_edit *edit, size_t group, size_t leaf, pcow_error *error);

static inline bool pcow_edit_scrubs(const pcow_edit *edit, size_t group, size_t leaf) {
    return edit->scrubs && edit->scrubs[group * edit->file->footer.schema.leaf_count + leaf];
}

/* Both are copied. */
pcow_status pcow_edit_set_key_value(pcow_edit *edit, const char *key, pcow_bytes value,
                                    pcow_error *error);

/* Which leaf of the origin a leaf of the file is, or PCOW_NEW_LEAF. */
static inline size_t pcow_edit_origin_leaf(const pcow_edit *edit, size_t leaf) {
    return edit->view.file ? edit->view.origin_leaves[leaf] : leaf;
}

/* Whether the edit changes any value at or below `node`, or adds or removes a row.
 * `changed_leaves` tells for each leaf whether any of its pages changed. */
bool pcow_edit_changes(const pcow_edit *edit, const bool *changed_leaves, const pcow_node *node);

/* A zeroed batch that the edit owns. */
pcow_status pcow_edit_new_batch(pcow_edit *edit, pcow_batch **batch, pcow_error *error);

/* Frees the batches that the edit owns. No update or append may be using them. */
void pcow_edit_free_batches(pcow_edit *edit);

/* pcow_edit_save on the caller's pool; pcow_edit_plan when `path` is NULL. `is_staged` tells
 * that a commit will move the file. */
pcow_status pcow_edit_save_on(const pcow_edit *edit, const char *path, bool is_staged,
                              pcow_pool *pool, pcow_edit_report **report, pcow_error *error);

#endif
