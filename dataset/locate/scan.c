#include "dataset/locate/scan.h"

#include <stdlib.h>

#include "dataset/locate/prune.h"
#include "dataset/locate/sieve.h"

/* A task takes so many rows of a row group. Its neighbour decodes again the pages of the other
 * columns that the two share. */
enum { SLICE_ROWS = 100000 };

typedef struct file_scan {
    pcow_scan *scan;
    const pcow_keys *keys;
    pcow_file *file;
    pcow_candidates candidates;
    size_t *leaves;      /* of the stored parts, in the keys' sequence */
    uint32_t *tuple;     /* with the ids of the partition parts filled in */
    pcow_buffer *slices; /* of each row group */
} file_scan;

static pcow_status prune_group(const file_scan *s, size_t group, bool *may_match,
                               pcow_error *error) {
    for (size_t i = 0; *may_match && i < s->keys->stored_count; i++) {
        const pcow_key_part *part = &s->keys->parts[s->keys->sequence[i]];
        if (s->leaves[i] == PCOW_ONLY_NULLS)
            continue;
        const pcow_status status =
            pcow_prune_chunk(part, s->file, group, s->leaves[i], may_match, error);
        PCOW_TRY(pcow_in_column(pcow_in_row_group(status, error, group), error, part->name));
    }
    return PCOW_OK;
}

static pcow_status report_progress(pcow_scan *scan, pcow_error *error) {
    return pcow_pool_progress(scan->call->pool, "finding rows", scan->rows_done, scan->rows_total,
                              error);
}

typedef struct slice {
    size_t first; /* among the pages of the leading sieve */
    size_t end;
    pcow_buffer matches;
} slice;

typedef struct group_scan {
    pcow_scan *scan;
    pcow_matcher matcher;
    pcow_buffer *slices;
} group_scan;

static pcow_status scan_slice(void *context, size_t index, pcow_error *error) {
    const group_scan *g = context;
    PCOW_TRY(report_progress(g->scan, error));
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(&g->scan->call->workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    /* Neighbouring slices share cache lines, which threads would fight over. */
    slice own = PCOW_ITEMS(slice, *g->slices)[index];
    const pcow_status status =
        pcow_match_pages(&g->matcher, own.first, own.end, workspace, &own.matches, error);
    PCOW_ITEMS(slice, *g->slices)[index] = own;
    return status;
}

static pcow_status scan_slices(group_scan *g, pcow_error *error) {
    const pcow_sieve *leader = g->matcher.sieves;
    const size_t count = leader->chunk.page_count;
    for (size_t page = 0; page < count;) {
        slice next = {.first = page};
        size_t rows = 0;
        for (; page < count && rows < SLICE_ROWS; page++)
            rows += leader->wanted[page] ? PCOW_MAX(leader->chunk.pages[page].rows, (size_t)1) : 0;
        next.end = page;
        if (rows > 0)
            pcow_buffer_append(g->slices, &next, sizeof next);
    }
    PCOW_TRY(pcow_buffer_status(g->slices, error));
    return pcow_pool_for(g->scan->call->pool, PCOW_ITEM_COUNT(slice, *g->slices), scan_slice, g,
                         error);
}

/* Stops at a sieve that wants nothing, and leaves the last one wanting nothing then too. */
static pcow_status open_sieves(const file_scan *s, size_t group, pcow_candidates candidates,
                               pcow_sieve *sieves, pcow_error *error) {
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(&s->scan->call->workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    for (size_t i = 0; i < s->keys->stored_count; i++) {
        sieves[i].part = &s->keys->parts[s->keys->sequence[i]];
        sieves[i].candidates = candidates;
        PCOW_TRY(pcow_sieve_open(&sieves[i], s->file, group, s->leaves[i], workspace, error));
        if (!sieves[i].wants_any)
            break;
    }
    return PCOW_OK;
}

static pcow_status sift_group(const file_scan *s, size_t group, pcow_candidates candidates,
                              pcow_error *error) {
    pcow_sieve *sieves = calloc(s->keys->stored_count, sizeof *sieves);
    PCOW_TRY_MEMORY(sieves, error);
    group_scan g = {s->scan, {s->keys, s->tuple, sieves, s->keys->stored_count}, &s->slices[group]};
    pcow_status status = open_sieves(s, group, candidates, sieves, error);
    if (status == PCOW_OK && sieves[s->keys->stored_count - 1].wants_any)
        status = scan_slices(&g, error);
    for (size_t i = 0; i < s->keys->stored_count; i++) {
        s->scan->pages_decoded += sieves[i].chunk.pages_decoded;
        pcow_sieve_close(&sieves[i]);
    }
    free(sieves);
    return status;
}

static pcow_status scan_group(void *context, size_t group, pcow_error *error) {
    const file_scan *s = context;
    const pcow_row_group *rows = &s->file->footer.groups[group];
    const pcow_candidates candidates =
        pcow_candidates_within(s->candidates, rows->first_row, rows->rows);
    bool may_match = rows->rows > 0 && !pcow_candidates_are_none(candidates);
    if (!candidates.rows)
        PCOW_TRY(prune_group(s, group, &may_match, error));
    if (may_match)
        PCOW_TRY(sift_group(s, group, candidates, error));
    s->scan->rows_done += (uint64_t)rows->rows;
    return PCOW_OK;
}

/* With only partition columns in the key, all rows of the file have the same one. */
static void match_all_rows(const file_scan *s, pcow_buffer *matches) {
    const uint32_t key = pcow_keys_find(s->keys, s->tuple);
    const int64_t rows = key == PCOW_NONE ? 0 : s->file->footer.rows;
    pcow_buffer_reserve(matches, pcow_size_multiply((size_t)rows, sizeof(pcow_match)));
    for (int64_t row = 0; row < rows && !matches->failed; row++)
        pcow_buffer_append(matches, &(pcow_match){row, key}, sizeof(pcow_match));
}

/* Moves the matches of all slices, in order, to `matches`, and frees the slices. */
static void gather_slices(pcow_buffer *slices, size_t group_count, pcow_buffer *matches) {
    size_t size = 0;
    for (size_t group = 0; group < group_count; group++)
        PCOW_EACH (const slice, each, slices[group]) {
            size += each->matches.size;
        }
    if (size > 0)
        pcow_buffer_reserve(matches, size);
    for (size_t group = 0; group < group_count; group++) {
        PCOW_EACH (slice, each, slices[group]) {
            pcow_buffer_append(matches, each->matches.data, each->matches.size);
            pcow_buffer_free(&each->matches);
        }
        pcow_buffer_free(&slices[group]);
    }
}

static pcow_status scan_open_file(file_scan *s, const pcow_data_file *listed, pcow_buffer *matches,
                                  pcow_error *error) {
    const pcow_keys *keys = s->keys;
    const size_t count = s->file->footer.group_count;
    PCOW_AUTO(pcow_arena) arena = {0};
    s->leaves = PCOW_NEW(&arena, size_t, keys->stored_count);
    s->tuple = PCOW_NEW(&arena, uint32_t, keys->part_count);
    s->slices = PCOW_NEW(&arena, pcow_buffer, count);
    PCOW_TRY(pcow_arena_status(&arena, error));
    for (size_t i = 0; i < keys->part_count; i++)
        if (!pcow_part_is_stored(&keys->parts[i]))
            s->tuple[i] = pcow_part_id_of(&keys->parts[i], listed);
    for (size_t step = 0; step < keys->stored_count; step++) {
        const pcow_node *node;
        const pcow_key_part *part = &keys->parts[keys->sequence[step]];
        PCOW_TRY(pcow_part_find(part, &s->file->footer.schema, &node, error));
        if (!node && part->null_id == PCOW_NONE)
            return PCOW_OK;
        s->leaves[step] = node ? node->first_leaf : PCOW_ONLY_NULLS;
    }
    if (keys->stored_count == 0) {
        match_all_rows(s, matches);
        return PCOW_OK;
    }
    const pcow_status status = pcow_pool_for(s->scan->call->pool, count, scan_group, s, error);
    gather_slices(s->slices, count, matches);
    return status;
}

pcow_status pcow_scan_file(pcow_scan *scan, const pcow_data_file *listed,
                           pcow_candidates candidates, pcow_buffer *matches, pcow_error *error) {
    PCOW_TRY(report_progress(scan, error));
    file_scan s = {.scan = scan, .keys = scan->keys, .candidates = candidates};
    PCOW_TRY(pcow_data_file_open_keyed(listed, s.keys->stored_names, s.keys->stored_count, &s.file,
                                       error));
    const pcow_status status = scan_open_file(&s, listed, matches, error);
    pcow_file_close(s.file);
    PCOW_TRY(pcow_in_file(status, error, listed->path));
    return pcow_buffer_status(matches, error);
}
