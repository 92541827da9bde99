/* Takes an erasure to a table's other branches. Their history is the table's, and is swept once. */
#include "base/options.h"
#include "dataset/erase/erasure.h"

pcow_status pcow_branch_dataset(const pcow_dataset *table, size_t number, pcow_dataset *branch,
                                pcow_error *error) {
    *branch = *table;
    pcow_table_format *format = &branch->format;
    PCOW_TRY(PCOW_READ_OPTIONS(format, table->format.other_branches[number], error));
    if (!format->list || !format->place || !format->commit || !format->branch)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "a branch must have a name, and list, place and commit");
    branch->options.table = format;
    return PCOW_OK;
}

static void note_cleaned(pcow_erasure *e, const char *branch, const pcow_change_report *change) {
    pcow_arena *arena = &e->inquiry.arena;
    const char *detail = pcow_arena_printf(arena, "on the branch \"%s\"", branch);
    for (size_t i = 0; i < change->file_count; i++) {
        const char *path = pcow_arena_string(arena, change->files[i]->path);
        if (!arena->failed)
            pcow_note_finding(pcow_site_of(&e->inquiry, &e->cleaned, path), PCOW_TRACE_ROWS,
                              detail);
    }
}

static pcow_status erase_in_branch(pcow_erasure *e, const pcow_dataset *branch, pcow_error *error) {
    pcow_erasure start = {e->options, e->input, .made = pcow_erasure_report_new(),
                          .is_on_other_branch = true};
    PCOW_TRY_MEMORY(start.made, error);
    start.options.purge = start.options.receipt = false;
    start.options.receipt_path = NULL;
    const pcow_status status = pcow_attempt_erasure(&start, branch, error);
    if (status == PCOW_OK)
        note_cleaned(e, branch->format.branch, start.made->shown.change);
    pcow_forget_report_free(&start.made->shown);
    PCOW_TRY(pcow_error_append(status, error, "; on the branch \"%s\"", branch->format.branch));
    return pcow_arena_status(&e->inquiry.arena, error);
}

pcow_status pcow_erase_in_branches(pcow_erasure *e, pcow_error *error) {
    for (size_t i = 0; i < e->dataset.format.other_branch_count; i++) {
        pcow_dataset branch;
        PCOW_TRY(pcow_branch_dataset(&e->dataset, i, &branch, error));
        PCOW_TRY(erase_in_branch(e, &branch, error));
    }
    return PCOW_OK;
}
