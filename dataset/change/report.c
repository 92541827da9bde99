/* The report of a change. */
#include <stdlib.h>

#include "dataset/change/delivery.h"

typedef struct owned_report {
    pcow_change_report shown; /* first, so that a pointer to it is one to the whole */
    pcow_edit_report **edits; /* these two by result */
    pcow_arena *arenas;
    size_t taken;
    pcow_arena arena;
} owned_report;

const char *pcow_file_fate_name(pcow_file_fate fate) {
    static const char *const NAMES[] = {[PCOW_FILE_REWRITTEN] = "rewritten",
                                        [PCOW_FILE_ADDED] = "added",
                                        [PCOW_FILE_REMOVED] = "removed",
                                        [PCOW_FILE_UNCHANGED] = "unchanged"};
    return (size_t)fate < PCOW_COUNT_OF(NAMES) ? NAMES[fate] : "unknown";
}

pcow_file_fate pcow_file_result_fate(const pcow_file_result *result) {
    if (result->is_removed)
        return PCOW_FILE_REMOVED;
    if (!result->file)
        return PCOW_FILE_ADDED;
    return result->edit->changed ? PCOW_FILE_REWRITTEN : PCOW_FILE_UNCHANGED;
}

void pcow_mark_rows(uint8_t **set, const pcow_buffer *items, size_t size, int64_t rows,
                    pcow_arena *arena) {
    if (items->size && !*set)
        *set = PCOW_NEW(arena, uint8_t, (size_t)(rows + 7) / 8);
    for (size_t at = 0; *set && at < items->size; at += size) {
        const uint64_t row = pcow_load_u64(items->data + at);
        (*set)[row / 8] |= (uint8_t)(1U << row % 8);
    }
}

void pcow_name_columns(pcow_file_change *sets, const pcow_batch *batch, pcow_arena *arena) {
    const pcow_node *root = batch->schema->root;
    const char **names = PCOW_NEW(arena, const char *, root->child_count);
    sets->columns = names;
    for (size_t i = 0; names && i < root->child_count; i++)
        if (root->children[i].leaf_count &&
            batch->leaves[root->children[i].first_leaf].kind != PCOW_CELLS_ABSENT)
            names[sets->column_count++] = pcow_arena_string(arena, root->children[i].name);
}

static const char *const *copy_texts(const char *const *texts, size_t count, pcow_arena *arena) {
    const char **copies = PCOW_NEW(arena, const char *, count);
    for (size_t i = 0; copies && i < count; i++)
        copies[i] = texts[i] ? pcow_arena_string(arena, texts[i]) : NULL;
    return copies;
}

static const void *copy(const void *data, size_t size, pcow_arena *arena) {
    return data ? pcow_arena_copy(arena, pcow_bytes_of(data, size)).data : NULL;
}

static void describe(pcow_file_change *change, const pcow_file_result *result,
                     const pcow_delivery *delivery, pcow_arena *arena) {
    const pcow_listing *listing = &delivery->call->listing;
    *change = result->rows;
    change->struct_size = sizeof *change;
    change->edit = result->edit;
    change->fate = pcow_file_result_fate(result);
    change->rows_before = result->file ? result->file->rows : 0;
    if (result->edit && result->is_written &&
        (delivery->destination.stage_directory || listing->format))
        change->staged_path = pcow_arena_string(arena, result->path);
    if (change->feed_path)
        change->feed_path = pcow_arena_string(arena, change->feed_path);
    if (change->merged_into)
        change->merged_into = pcow_arena_string(arena, change->merged_into);
    if (result->file)
        change->path = pcow_arena_string(arena, result->file->path);
    else if (listing->format && change->staged_path)
        change->path = change->staged_path;
    else
        change->path = pcow_join(arena, delivery->call->dataset->root, result->name);
    if (!listing->format)
        return;
    change->partition_count = listing->field_count;
    change->partition = copy_texts(result->file ? result->file->partition : result->partition,
                                   listing->field_count, arena);
}

static void tally(pcow_change_report *report, const pcow_file_change *change) {
    report->files_added += change->fate == PCOW_FILE_ADDED;
    report->files_removed += change->fate == PCOW_FILE_REMOVED;
    if (!change->edit)
        return;
    report->files_rewritten += change->fate == PCOW_FILE_REWRITTEN;
    report->rows_changed += change->edit->rows_changed;
    report->pages_copied += change->edit->pages_copied;
    report->pages_rewritten += change->edit->pages_rewritten;
}

pcow_status pcow_report_new(const pcow_delivery *delivery, const pcow_change_report *counts,
                            pcow_change_report **report, pcow_error *error) {
    owned_report *made = calloc(1, sizeof *made);
    PCOW_TRY_MEMORY(made, error);
    const size_t count = delivery->result_count;
    pcow_file_change *changes = PCOW_NEW(&made->arena, pcow_file_change, count);
    const pcow_file_change **files = PCOW_NEW(&made->arena, const pcow_file_change *, count);
    const char **inserted_into = PCOW_NEW(&made->arena, const char *, count);
    made->edits = PCOW_NEW(&made->arena, pcow_edit_report *, count);
    made->arenas = PCOW_NEW(&made->arena, pcow_arena, count);
    made->shown = *counts;
    made->shown.struct_size = sizeof made->shown;
    made->shown.files = files;
    made->shown.rows_changed = counts->rows_moved;
    made->shown.inserted_into = inserted_into;
    const pcow_bytes unmatched =
        pcow_bytes_of(counts->unmatched_rows, counts->unmatched_row_count * sizeof(int64_t));
    made->shown.unmatched_rows = (const void *)pcow_arena_copy(&made->arena, unmatched).data;
    made->shown.outcomes = copy(counts->outcomes, counts->outcome_count, &made->arena);
    made->shown.deletes = copy(counts->deletes, counts->deletes_size, &made->arena);
    const pcow_call *call = delivery->call;
    made->shown.columns_added = copy_texts(call->added, call->added_count, &made->arena);
    made->shown.column_added_count = call->added_count;
    for (size_t i = 0; i < count && !made->arena.failed; i++) {
        const pcow_file_result *result = &delivery->results[i];
        if (!result->edit && !result->is_removed)
            continue;
        describe(&changes[i], result, delivery, &made->arena);
        tally(&made->shown, &changes[i]);
        files[made->shown.file_count++] = &changes[i];
        /* A table's file is replaced by one of another name. */
        if (result->takes_inserts)
            inserted_into[made->shown.inserted_into_count++] =
                delivery->call->listing.format && changes[i].staged_path ? changes[i].staged_path
                                                                         : changes[i].path;
    }
    const pcow_status status = pcow_arena_status(&made->arena, error);
    if (status == PCOW_OK)
        *report = &made->shown;
    else
        pcow_change_report_free(&made->shown);
    return status;
}

void pcow_report_take_results(pcow_change_report *report, pcow_delivery *delivery) {
    owned_report *owned = (owned_report *)report;
    for (size_t i = 0; i < delivery->result_count; i++) {
        owned->arenas[i] = delivery->arenas[i];
        delivery->arenas[i] = (pcow_arena){0};
        owned->edits[owned->taken++] = delivery->results[i].edit;
        delivery->results[i].edit = NULL;
    }
}

void pcow_change_report_free(pcow_change_report *report) {
    owned_report *owned = (owned_report *)report;
    if (!owned)
        return;
    for (size_t i = 0; i < owned->taken; i++) {
        pcow_edit_report_free(owned->edits[i]);
        pcow_arena_free(&owned->arenas[i]);
    }
    pcow_arena_free(&owned->arena);
    free(owned);
}
