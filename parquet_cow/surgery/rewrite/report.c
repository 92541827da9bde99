#include "surgery/rewrite/report.h"

#include <stdlib.h>

/* The caller holds the first member. */
typedef struct whole_report {
    pcow_edit_report report;
    pcow_file_info *file;
    pcow_buffer chunks; /* pcow_chunk_report * */
    /* uint64_t: a bit for each row of this row group that its chunks so far have changed. */
    const pcow_group_plan *group;
    pcow_buffer changed_rows;
    pcow_arena arena;
} whole_report;

/* The distinct rows that are not deleted, among `count` that ascend and lie `stride` bytes apart.
 */
static int64_t count_survivors(const pcow_edit *edit, const void *rows, size_t stride,
                               size_t count) {
    const int64_t *deletes = PCOW_ITEMS(const int64_t, edit->deletes);
    const size_t delete_count = PCOW_ITEM_COUNT(int64_t, edit->deletes);
    int64_t survivors = 0, last = -1;
    for (size_t i = 0, next = 0; rows && i < count; i++) {
        const int64_t row = (int64_t)pcow_load_u64((const uint8_t *)rows + i * stride);
        while (next < delete_count && deletes[next] < row)
            next++;
        survivors += row != last && (next == delete_count || deletes[next] != row);
        last = row;
    }
    return survivors;
}

/* Rows that any update sets, and that are not deleted. */
static pcow_status count_updated(const pcow_edit *edit, int64_t *count, pcow_error *error) {
    const pcow_update *updates = PCOW_ITEMS(const pcow_update, edit->updates);
    const size_t first = edit->incidental_updates;
    const size_t update_count = PCOW_ITEM_COUNT(pcow_update, edit->updates);
    if (update_count == first + 1) {
        *count =
            count_survivors(edit, updates[first].matches, sizeof(pcow_match), updates[first].count);
        return PCOW_OK;
    }
    PCOW_AUTO(pcow_buffer) list = {0};
    for (size_t i = first; i < update_count; i++)
        for (size_t k = 0; k < updates[i].count; k++)
            pcow_buffer_append(&list, &updates[i].matches[k].row, sizeof(int64_t));
    int64_t *rows = PCOW_ITEMS(int64_t, list);
    *count = count_survivors(edit, rows, sizeof *rows,
                             pcow_sort_unique(rows, PCOW_ITEM_COUNT(int64_t, list)));
    return pcow_buffer_status(&list, error);
}

pcow_status pcow_edit_report_new(const pcow_edit *edit, pcow_edit_report **report,
                                 pcow_error *error) {
    whole_report *whole = calloc(1, sizeof *whole);
    PCOW_TRY_MEMORY(whole, error);
    *report = &whole->report;
    whole->report =
        (pcow_edit_report){.struct_size = sizeof whole->report,
                           .rows_inserted = (int64_t)edit->appended_rows,
                           .rows_deleted = (int64_t)PCOW_ITEM_COUNT(int64_t, edit->deletes),
                           .changed = edit->must_rewrite || edit->starts_empty ||
                                      edit->appended_rows > 0 || edit->deletes.size > 0};
    return count_updated(edit, &whole->report.rows_updated, error);
}

static pcow_status count_changed(whole_report *whole, const pcow_patch *patch, pcow_error *error) {
    pcow_buffer *known = &whole->changed_rows;
    if (whole->group != patch->group)
        pcow_buffer_clear(known);
    whole->group = patch->group;
    for (size_t i = 0; i < patch->stretch_count; i++) {
        const pcow_stretch *stretch = &patch->stretches[i];
        const size_t size = (stretch->first_word + stretch->word_count) * sizeof(uint64_t);
        const size_t lacking = size - PCOW_MIN(size, known->size);
        if (lacking) {
            uint8_t *added = pcow_buffer_extend(known, lacking);
            PCOW_TRY_MEMORY(added, error);
            memset(added, 0, lacking);
        }
        for (size_t k = 0; k < stretch->word_count; k++) {
            uint64_t *word = PCOW_ITEMS(uint64_t, *known) + stretch->first_word + k;
            const uint64_t fresh = stretch->changed_rows[k] & ~*word;
            whole->report.rows_changed += fresh ? __builtin_popcountll(fresh) : 0;
            *word |= fresh;
        }
    }
    return PCOW_OK;
}

pcow_status pcow_edit_report_add(pcow_edit_report *report, const pcow_new_chunk *chunk,
                                 pcow_error *error) {
    whole_report *whole = (whole_report *)report;
    const pcow_patch *patch = &chunk->patch;
    report->pages_copied += chunk->pages_copied;
    report->pages_rewritten += chunk->pages_rewritten;
    report->pages_decoded += (int64_t)patch->stored.pages.pages_decoded;
    report->changed |= patch->is_rewritten && !patch->leaf->node->is_lineage;
    if (patch->is_rewritten && !patch->leaf->node->is_lineage)
        PCOW_TRY(count_changed(whole, patch, error));
    if (!patch->is_rewritten && chunk->pages_rewritten == 0)
        return PCOW_OK;
    pcow_chunk_report *entry = PCOW_NEW(&whole->arena, pcow_chunk_report, 1);
    PCOW_TRY_MEMORY(entry, error);
    *entry = (pcow_chunk_report){sizeof *entry, (int64_t)patch->group->number,
                                 (int64_t)patch->leaf_number, chunk->pages_copied,
                                 chunk->pages_rewritten};
    pcow_buffer_append(&whole->chunks, &entry, sizeof(pcow_chunk_report *));
    return pcow_buffer_status(&whole->chunks, error);
}

pcow_status pcow_edit_report_end(pcow_edit_report *report, const pcow_footer *footer,
                                 uint64_t copied, pcow_error *error) {
    whole_report *whole = (whole_report *)report;
    pcow_buffer_free(&whole->changed_rows);
    PCOW_TRY(pcow_describe_footer(footer, &whole->file, error));
    report->file = whole->file;
    report->chunks = PCOW_ITEMS(const pcow_chunk_report *const, whole->chunks);
    report->chunk_count = PCOW_ITEM_COUNT(pcow_chunk_report *, whole->chunks);
    report->bytes_copied = (int64_t)copied;
    report->bytes_written = (int64_t)(footer->file_size - copied);
    return PCOW_OK;
}

void pcow_edit_report_free(pcow_edit_report *report) {
    whole_report *whole = (whole_report *)report;
    if (!whole)
        return;
    pcow_file_info_free(whole->file);
    pcow_buffer_free(&whole->chunks);
    pcow_buffer_free(&whole->changed_rows);
    pcow_arena_free(&whole->arena);
    free(whole);
}
