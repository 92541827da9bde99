#include "dataset/locate/scan.h"

#include <stdlib.h>

#include "dataset/locate/match.h"
#include "dataset/locate/prune.h"

/* A task takes so many rows of a row group. Its neighbour decodes again the pages of the other
 * columns that the two share. */
enum { SLICE_ROWS = 100000 };

/* A stored part of the key, and where this file has it. */
typedef struct stored_part {
    size_t part;
    size_t leaf;
} stored_part;

typedef struct file_scan {
    pcow_scan *scan;
    const pcow_keys *keys;
    pcow_file *file;
    pcow_candidates candidates;
    stored_part *stored; /* in the keys' sequence */
    size_t stored_count;
    uint32_t *tuple;     /* with the ids of the partition parts filled in */
    pcow_buffer *slices; /* of each row group */
    pcow_arena arena;
} file_scan;

static pcow_status prune_group(const file_scan *s, size_t group, bool *may_match,
                               pcow_error *error) {
    for (size_t i = 0; *may_match && i < s->stored_count; i++) {
        const pcow_key_part *part = &s->keys->parts[s->stored[i].part];
        const pcow_status status =
            pcow_prune_chunk(part, s->file, group, s->stored[i].leaf, may_match, error);
        PCOW_TRY(pcow_in_column(pcow_in_row_group(status, error, group), error, part->name));
    }
    return PCOW_OK;
}

pcow_status pcow_scan_progress(pcow_scan *scan, pcow_error *error) {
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
    PCOW_TRY(pcow_scan_progress(g->scan, error));
    pcow_workspace *workspace = pcow_workspace_take(&g->scan->call->workspaces);
    if (!workspace)
        return PCOW_OUT_OF_MEMORY(error);
    /* Neighbouring slices share cache lines, which threads would fight over. */
    slice own = PCOW_ITEMS(slice, *g->slices)[index];
    const pcow_status status =
        pcow_match_pages(&g->matcher, own.first, own.end, workspace, &own.matches, error);
    PCOW_ITEMS(slice, *g->slices)[index] = own;
    pcow_workspace_return(&g->scan->call->workspaces, workspace);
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
    pcow_workspace *workspace = pcow_workspace_take(&s->scan->call->workspaces);
    pcow_status status = workspace ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; status == PCOW_OK && i < s->stored_count; i++) {
        sieves[i].part = &s->keys->parts[s->stored[i].part];
        sieves[i].candidates = candidates;
        status = pcow_sieve_open(&sieves[i], s->file, group, s->stored[i].leaf, workspace, error);
        if (!sieves[i].wants_any)
            break;
    }
    pcow_workspace_return(&s->scan->call->workspaces, workspace);
    return status;
}

static pcow_status sift_group(const file_scan *s, size_t group, pcow_candidates candidates,
                              pcow_error *error) {
    pcow_sieve *sieves = calloc(s->stored_count, sizeof *sieves);
    if (!sieves)
        return PCOW_OUT_OF_MEMORY(error);
    group_scan g = {s->scan, {s->keys, s->tuple, sieves, s->stored_count}, &s->slices[group]};
    pcow_status status = open_sieves(s, group, candidates, sieves, error);
    if (status == PCOW_OK && sieves[s->stored_count - 1].wants_any)
        status = scan_slices(&g, error);
    for (size_t i = 0; i < s->stored_count; i++) {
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

/* A file that lacks a column of the key holds only nulls there, which match nothing. */
static pcow_status find_parts(file_scan *s, const pcow_data_file *listed, bool *has_all,
                              pcow_error *error) {
    s->stored = PCOW_NEW(&s->arena, stored_part, s->keys->part_count);
    s->tuple = PCOW_NEW(&s->arena, uint32_t, s->keys->part_count);
    PCOW_TRY(pcow_arena_status(&s->arena, error));
    for (size_t step = 0; step < s->keys->part_count; step++) {
        const size_t i = s->keys->sequence[step];
        const pcow_key_part *part = &s->keys->parts[i];
        if (!pcow_part_is_stored(part)) {
            s->tuple[i] = pcow_part_id_of(part, listed);
            continue;
        }
        const pcow_node *node;
        PCOW_TRY(pcow_part_find(part, &s->file->footer.schema, &node, error));
        if (!node)
            return PCOW_OK;
        s->stored[s->stored_count++] = (stored_part){i, node->first_leaf};
    }
    *has_all = true;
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
        for (size_t i = 0; i < PCOW_ITEM_COUNT(slice, slices[group]); i++)
            size += PCOW_ITEMS(slice, slices[group])[i].matches.size;
    if (size > 0)
        pcow_buffer_reserve(matches, size);
    for (size_t group = 0; group < group_count; group++) {
        for (size_t i = 0; i < PCOW_ITEM_COUNT(slice, slices[group]); i++) {
            pcow_buffer *found = &PCOW_ITEMS(slice, slices[group])[i].matches;
            pcow_buffer_append(matches, found->data, found->size);
            pcow_buffer_free(found);
        }
        pcow_buffer_free(&slices[group]);
    }
}

static pcow_status scan_groups(file_scan *s, pcow_buffer *matches, pcow_error *error) {
    const size_t count = s->file->footer.group_count;
    s->slices = PCOW_NEW(&s->arena, pcow_buffer, count);
    if (!s->slices)
        return PCOW_OUT_OF_MEMORY(error);
    const pcow_status status = pcow_pool_for(s->scan->call->pool, count, scan_group, s, error);
    gather_slices(s->slices, count, matches);
    return status;
}

pcow_status pcow_scan_file(pcow_scan *scan, const pcow_data_file *listed,
                           pcow_candidates candidates, pcow_buffer *matches, pcow_error *error) {
    file_scan s = {.scan = scan, .keys = scan->keys, .candidates = candidates};
    PCOW_TRY(pcow_data_file_open_keyed(listed, s.keys->stored_names, s.keys->stored_count, &s.file,
                                       error));
    bool has_all = false;
    pcow_status status = find_parts(&s, listed, &has_all, error);
    if (has_all && s.stored_count)
        status = scan_groups(&s, matches, error);
    else if (has_all)
        match_all_rows(&s, matches);
    pcow_file_close(s.file);
    pcow_arena_free(&s.arena);
    PCOW_TRY(pcow_in_file(status, error, listed->path));
    return pcow_buffer_status(matches, error);
}
