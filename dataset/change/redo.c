#include "dataset/change/redo.h"

#include <stdlib.h>

#include "io/files.h"

enum { MOST_ATTEMPTS = 20 };

pcow_status pcow_redo_rely_on(pcow_redo *redo, const pcow_call *call, const pcow_search *search,
                              const pcow_located *located, pcow_error *error) {
    redo->search =
        (pcow_search){.input = search->input, .key = search->key, .include = search->include};
    pcow_buffer_clear(&redo->matched);
    for (size_t i = 0; call->listing.format && i < located->file_count; i++)
        if (located->matches[i].size)
            pcow_buffer_append(&redo->matched, (const void *)&call->listing.files[i].path,
                               sizeof(char *));
    return pcow_buffer_status(&redo->matched, error);
}

bool pcow_redo_keep(pcow_redo *redo, const pcow_data_file *file, const char *path,
                    pcow_edit_report *edit) {
    pcow_arena *arena = &redo->arena;
    const pcow_spare_file spare = {
        pcow_arena_string(arena, file->name), pcow_arena_string(arena, file->version),
        pcow_arena_string(arena, path), edit, file->inherited[PCOW_ROW_ID]};
    if (redo->spares.size == 0)
        redo->shape = pcow_arena_string(arena, file->table->shape);
    if (!arena->failed)
        pcow_buffer_append(&redo->spares, &spare, sizeof spare);
    return !arena->failed && !redo->spares.failed;
}

static int by_name(const void *name, const void *spare) {
    return strcmp(name, ((const pcow_spare_file *)spare)->name);
}

pcow_spare_file *pcow_redo_find(pcow_redo *redo, const pcow_data_file *file) {
    const size_t count = PCOW_ITEM_COUNT(pcow_spare_file, redo->spares);
    if (count == 0 || strcmp(redo->shape, file->table->shape) != 0)
        return NULL;
    pcow_spare_file *spare = bsearch(file->name, redo->spares.data, count, sizeof *spare, by_name);
    /* A vacuum or a purge takes files that no snapshot has. */
    bool is_there = false;
    if (spare && spare->edit && strcmp(spare->version, file->version) == 0 &&
        spare->first_row_id == file->inherited[PCOW_ROW_ID])
        (void)pcow_has_file(file->run->storage, spare->path, &is_there, NULL);
    return is_there ? spare : NULL;
}

void pcow_redo_discard(pcow_redo *redo, const pcow_dataset *dataset) {
    PCOW_EACH (const pcow_spare_file, spare, redo->spares) {
        redo->files_redone += spare->edit != NULL;
        if (spare->edit)
            (void)pcow_remove_file(dataset->run.storage, spare->path, NULL);
        pcow_edit_report_free(spare->edit);
    }
    pcow_buffer_free(&redo->spares);
}

bool pcow_redo_again(pcow_redo *redo, const pcow_dataset *dataset, pcow_status status) {
    if (status == PCOW_CONFLICT && dataset->options.table && !dataset->format.is_part &&
        !dataset->options.no_wait && ++redo->attempts < MOST_ATTEMPTS)
        return true;
    pcow_redo_discard(redo, dataset);
    pcow_buffer_free(&redo->matched);
    pcow_arena_free(&redo->arena);
    return false;
}
