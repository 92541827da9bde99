/* A chunk in which rows change, on its way to the new file.
 *
 * 1. The chunk is divided into stretches (stretches.c), of which some just go (dropped.c).
 * 2. Changes are spliced into the stretches, in parallel (splice.c). One that uses no dictionary is
 *    encoded at once (pages.c); the others are held as indices.
 * 3. The dictionary takes in new values and loses dead ones (dictionary.c), and then the held
 *    stretches are encoded.
 * 4. Statistics (statistics.c) and the Bloom filter (bloom.c) are brought up to date. */
#ifndef PCOW_SURGERY_REWRITE_PATCH_H
#define PCOW_SURGERY_REWRITE_PATCH_H

#include "format/geometry.h"
#include "key/value_set.h"
#include "surgery/rewrite/changes.h"
#include "surgery/rewrite/stamp.h"
#include "surgery/rewrite/style.h"

/* A page with values of over twice this size is split when it is rewritten. */
enum { PCOW_PAGE_SIZE = 1 << 20 };

/* The longest bounds that are stored whole. */
enum { PCOW_INDEX_BOUND_SIZE = 64, PCOW_STATISTICS_BOUND_SIZE = 4096 };

/* What the chunks of one rewrite share. */
typedef struct pcow_rewrite_context {
    const pcow_edit *edit;
    pcow_pool *pool;
    pcow_workspaces *workspaces;
    pcow_stamp stamp;
    const pcow_group_plan *groups;
    size_t group_count;
    size_t model_group;       /* the largest, which shows best how the file's writer fills pages */
    const pcow_style *styles; /* NULL for the default; or by leaf, for a file with no rows */
    const pcow_values *first_entries; /* NULL; or by leaf, what new dictionaries start with */
} pcow_rewrite_context;

/* A page of the new chunk. */
typedef struct pcow_new_page {
    pcow_page page;       /* its offset counts from `bytes`, or is the source's */
    const uint8_t *bytes; /* NULL when the page is copied */
    size_t stored_page;   /* of a copied one */
    pcow_summary summary;
    bool is_measured; /* the summary comes from the values, not from the source's claims */
} pcow_new_page;

/* Neighbouring stored pages, then appended rows: whole rows that are copied or rewritten as one. */
typedef struct pcow_stretch {
    size_t first_page;
    size_t end_page;
    size_t first_appended; /* among all the rows that the edit appends */
    size_t appended;
    bool is_touched;   /* a change speaks of one of its rows */
    bool is_indexed;   /* if it is rewritten, it uses the dictionary */
    bool must_rewrite; /* even if no value differs */
    bool is_rewritten;
    bool is_changed;      /* a value differs, or a row comes or goes */
    bool is_edited;       /* one PLAIN page becomes another, and can keep some of its compression */
    bool is_held;         /* it is rewritten, and waits in `held` */
    pcow_records held;    /* an index past the stored dictionary counts on in `fresh` */
    pcow_values fresh;    /* values that the dictionary may lack */
    pcow_values removed;  /* values that were deleted or overwritten */
    size_t stored_values; /* how many the stored pages hold */
    int found_level;      /* see pcow_heritage */
    pcow_summary before;  /* the counts of the stored pages */
    pcow_buffer bytes;    /* the new pages */
    pcow_buffer pages;    /* pcow_new_page */
    pcow_buffer hashes;   /* uint64_t, for the Bloom filter: of the values, unless it is indexed */
    pcow_geometry_extent extent;
    /* NULL, or a bit for each row whose cell an update changes, in words of the row group. */
    uint64_t *changed_rows;
    size_t first_word;
    size_t word_count;
    pcow_arena arena;
} pcow_stretch;

static inline void pcow_stretch_mark_row(pcow_stretch *stretch, int64_t row) {
    stretch->changed_rows[(size_t)row / 64 - stretch->first_word] |= UINT64_C(1)
                                                                     << (size_t)row % 64;
}

typedef struct pcow_patch {
    const pcow_rewrite_context *context;
    const pcow_edit *edit;
    const pcow_group_plan *group;
    size_t leaf_number;
    const pcow_leaf *leaf;
    pcow_stored_chunk stored; /* has no pages when the chunk is new */
    pcow_style style;
    int64_t page_rows; /* of a full page; 0 when only updates were asked for */
    bool erases;       /* values are removed, and no trace may stay of those that no row holds */
    bool is_scrubbed;  /* nor of any other value that no row holds */
    bool drops_unread; /* so the removed values are not all known */
    pcow_workspace *workspace;
    pcow_stretch *stretches;
    size_t stretch_count;

    bool is_rewritten;
    bool is_changed;
    int found_level;         /* see pcow_heritage */
    pcow_dictionary removed; /* after pcow_patch_list_removed */
    bool has_dictionary;
    pcow_new_page dictionary_page;
    pcow_values dictionary; /* the new entries, unless the page is copied */
    bool *is_placeholder;   /* for each of those; NULL when none was put in */
    pcow_buffer dictionary_bytes;
    pcow_new_page *pages; /* the data pages */
    size_t page_count;
    pcow_summary summary;
    pcow_geometry_extent extent;
    pcow_buffer column_index; /* as the file stores them; empty for none */
    pcow_buffer bloom;
    pcow_arena arena;
} pcow_patch;

/* Set the first five fields, and zero the rest. When `is_rewritten` stays false, the stored chunk
 * is right as it is. Free the patch after a failure too. */
pcow_status pcow_patch_run(pcow_patch *patch, pcow_error *error);

void pcow_patch_free(pcow_patch *patch);

/* The steps. */

pcow_status pcow_plan_stretches(pcow_patch *patch, pcow_error *error);
pcow_status pcow_drop_unread_pages(pcow_patch *patch, pcow_error *error);

/* Works on those that are touched or must be rewritten, and are not yet. */
pcow_status pcow_splice_stretches(pcow_patch *patch, pcow_error *error);

/* Runs `task` for each stretch, in parallel. If it `compresses` several, the first of those goes
 * alone, so that the others start from the level that it finds, whatever the number of threads. */
pcow_status pcow_for_each_stretch(pcow_patch *patch, bool (*compresses)(const pcow_stretch *),
                                  pcow_task_fn task, void *context, pcow_error *error);

/* `dictionary` serves indexed records. */
pcow_status pcow_encode_stretch(const pcow_patch *patch, pcow_stretch *stretch,
                                const pcow_records *records, const pcow_values *dictionary,
                                pcow_workspace *workspace, pcow_error *error);

pcow_status pcow_settle_dictionary(pcow_patch *patch, pcow_error *error);
pcow_status pcow_settle_statistics(pcow_patch *patch, pcow_error *error);
pcow_status pcow_settle_bloom(pcow_patch *patch, pcow_error *error);

/* Gathers the values that the stretches removed, each once, unless that is done. */
pcow_status pcow_patch_list_removed(pcow_patch *patch, pcow_error *error);

/* The entries that the dictionary of the same leaf will have in another row group, which is patched
 * to learn them. Close them after a failure too. */
pcow_status pcow_patch_foresee_entries(const pcow_patch *patch, const pcow_group_plan *group,
                                       pcow_dictionary *entries, pcow_error *error);

/* Decodes a stored page into the patch's workspace, as indices if it has them. */
pcow_status pcow_patch_read_page(pcow_patch *patch, size_t page, pcow_error *error);

pcow_status pcow_patch_measure_page(pcow_patch *patch, size_t page, pcow_summary *summary,
                                    pcow_error *error);

/* The page after the last that uses the dictionary. */
size_t pcow_end_of_indexed_pages(const pcow_chunk *chunk);

static inline bool pcow_page_is_indexed(const pcow_page *page) {
    return pcow_uses_dictionary(page->header.encoding);
}

static inline const pcow_values *pcow_patch_entries(const pcow_patch *patch) {
    return patch->dictionary_page.bytes ? &patch->dictionary : &patch->stored.pages.dictionary;
}

#endif
