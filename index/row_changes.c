/* Works out what an edit did to the keys of a file. */
#include "index/ingest.h"

/* A column that is only beside the given ones counts, since the struct around it may become null.
 */
static bool sets_any(const pcow_update *update, const char *const *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const pcow_node *node = pcow_schema_lookup(update->batch->schema, columns[i]);
        if (node && node->is_leaf &&
            update->batch->leaves[node->first_leaf].kind != PCOW_CELLS_ABSENT)
            return true;
    }
    return false;
}

/* Whether a column of the key was replaced, or another has taken its name. */
static bool reshapes_any(const pcow_edit *edit, const char *const *columns, size_t count) {
    for (size_t i = 0; edit->view.file && i < count; i++) {
        const pcow_node *now = pcow_schema_lookup(&edit->file->footer.schema, columns[i]);
        const pcow_node *before = pcow_schema_lookup(&edit->origin->footer.schema, columns[i]);
        if (!now || !before || !now->is_leaf ||
            pcow_edit_origin_leaf(edit, now->first_leaf) != before->first_leaf)
            return true;
    }
    return false;
}

/* Turns rows of the old file, in any order, into the places of those that the new file has. */
static void renumber(pcow_buffer *list, const pcow_buffer *deletes) {
    int64_t *rows = PCOW_ITEMS(int64_t, *list);
    const size_t count = pcow_sort_unique(rows, PCOW_ITEM_COUNT(int64_t, *list));
    const int64_t *deleted = PCOW_ITEMS(const int64_t, *deletes);
    const size_t deleted_count = PCOW_ITEM_COUNT(int64_t, *deletes);
    size_t kept = 0;
    size_t passed = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t row = rows[i];
        while (passed < deleted_count && deleted[passed] < row)
            passed++;
        if (passed == deleted_count || deleted[passed] != row)
            rows[kept++] = row - (int64_t)passed;
    }
    list->size = kept * sizeof *rows;
}

pcow_status pcow_row_changes_of(const pcow_edit *edit, const char *const *columns, size_t count,
                                pcow_row_changes *changes, pcow_error *error) {
    *changes = (pcow_row_changes){.is_total = !edit || edit->starts_empty ||
                                              reshapes_any(edit, columns, count)};
    if (changes->is_total)
        return PCOW_OK;
    changes->appended = edit->appended_rows;
    pcow_buffer_append(&changes->deleted, edit->deletes.data, edit->deletes.size);
    PCOW_EACH (const pcow_update, update, edit->updates) {
        const size_t rows = sets_any(update, columns, count) ? update->count : 0;
        for (size_t j = 0; j < rows; j++)
            pcow_buffer_append(&changes->rekeyed, &update->matches[j].row, sizeof(int64_t));
    }
    PCOW_TRY(pcow_buffer_status(&changes->deleted, error));
    PCOW_TRY(pcow_buffer_status(&changes->rekeyed, error));
    renumber(&changes->rekeyed, &changes->deleted);
    return PCOW_OK;
}

void pcow_row_changes_free(pcow_row_changes *changes) {
    pcow_buffer_free(&changes->deleted);
    pcow_buffer_free(&changes->rekeyed);
}
