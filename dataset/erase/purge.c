#include "dataset/erase/purge.h"

#include "dataset/change/delivery.h"
#include "dataset/erase/erase.h"
#include "dataset/table/format.h"
#include "dataset/table/paths.h"
#include "io/listing.h"
#include "parquet_cow/index.h"

static pcow_status rewrite_file(void *context, size_t index, pcow_error *error) {
    pcow_delivery *delivery = context;
    const pcow_file_result *result = &delivery->results[index];
    if (result->is_removed)
        return PCOW_OK;
    pcow_file *file;
    PCOW_TRY(pcow_data_file_open(result->file, &file, error));
    pcow_edit *edit = NULL;
    pcow_status status = pcow_erasing_edit(result->file, file, NULL, &edit, error);
    if (status == PCOW_OK)
        status = pcow_delivery_write(delivery, index, edit, error);
    pcow_edit_free(edit);
    pcow_file_close(file);
    return status;
}

static pcow_status rewrite_files(pcow_call *call, pcow_delivery *delivery, pcow_redo *redo,
                                 pcow_texts paths, pcow_error *error) {
    PCOW_TRY(pcow_call_enter(call, error));
    PCOW_TRY(pcow_delivery_begin(delivery, call, (pcow_destination){.redo = redo}, NULL,
                                 paths.count, error));
    for (size_t i = 0; i < paths.count; i++) {
        const pcow_data_file *found = pcow_listing_find(&call->listing, paths.items[i]);
        if (!found)
            return pcow_changed_meanwhile(paths.items[i], error);
        pcow_data_file *file = &call->listing.files[found - call->listing.files];
        PCOW_TRY(pcow_survey_file(call, file, error));
        PCOW_TRY(pcow_format_deleted_rows(call, file, error));
        delivery->results[i].file = file;
        delivery->results[i].is_removed = (int64_t)file->deleted_count == file->rows;
    }
    PCOW_TRY(pcow_delivery_place(delivery, error));
    PCOW_TRY(pcow_pool_for(call->pool, paths.count, rewrite_file, delivery, error));
    return pcow_delivery_finish(delivery, &(pcow_change_report){0}, true, NULL, error);
}

pcow_status pcow_purge_deleted_rows(const pcow_dataset *dataset, pcow_texts paths,
                                    pcow_error *error) {
    pcow_call call = {dataset, PCOW_TO_CHANGE, .operation = PCOW_TABLE_FORGET};
    pcow_delivery delivery = {0};
    pcow_redo redo = {0};
    const pcow_status status = rewrite_files(&call, &delivery, &redo, paths, error);
    pcow_delivery_end(&delivery);
    pcow_call_end(&call);
    (void)pcow_redo_again(&redo, dataset, PCOW_OK);
    return status == PCOW_CONFLICT ? PCOW_OK : status;
}

pcow_status pcow_purge_file(pcow_storage *storage, const char *path, pcow_arena *arena,
                            int64_t *count, pcow_error *error) {
    const char *folder = pcow_parent_of(arena, path);
    const char *checksum = pcow_arena_printf(arena, "%s/.%s.crc", folder, pcow_base_name(path));
    PCOW_TRY(pcow_arena_status(arena, error));
    /* In a versioned bucket, removing what is not there would leave a marker with its name. */
    bool is_there, has_checksum;
    PCOW_TRY(pcow_has_file(storage, path, &is_there, error));
    if (!is_there)
        return PCOW_OK;
    PCOW_TRY(pcow_has_file(storage, checksum, &has_checksum, error));
    PCOW_TRY(has_checksum ? pcow_storage_remove(storage, checksum, error) : PCOW_OK);
    PCOW_TRY(pcow_storage_remove(storage, path, error));
    ++*count;
    for (bool is_gone = true; is_gone && strchr(pcow_base_name(folder), '=');
         folder = pcow_parent_of(arena, folder))
        PCOW_TRY(pcow_retire_directory(storage, pcow_as_folder(arena, folder), &is_gone, error));
    return PCOW_OK;
}

static pcow_status purge_index(const pcow_call *call, pcow_index *index, pcow_error *error) {
    pcow_index_info *info;
    PCOW_TRY(pcow_index_describe(index, &info, error));
    pcow_status status = PCOW_OK;
    for (size_t i = 0; status == PCOW_OK && i < info->file_count; i++) {
        const pcow_data_file *file = pcow_listing_find(&call->listing, info->files[i]->name);
        if (!file || file->is_superseded)
            status = pcow_index_remove(index, info->files[i]->name, error);
    }
    pcow_index_info_free(info);
    PCOW_TRY(status);
    const pcow_index_commit_options erase = {sizeof erase, .erase = true};
    return pcow_index_commit(index, &erase, error);
}

pcow_status pcow_purge_indexes(const pcow_call *call, pcow_arena *arena, pcow_findings *failed,
                               pcow_error *error) {
    pcow_storage *storage = call->dataset->run.storage;
    const char *home = pcow_join(arena, call->dataset->state, "index");
    const pcow_index_options options = {sizeof options, .run = &call->dataset->run};
    pcow_buffer names = {0}, inside = {0};
    const pcow_status status = pcow_read_directory_if_there(storage, home, arena, &names, error);
    for (size_t i = 0; status == PCOW_OK && i < pcow_texts_in(&names).count; i++) {
        const char *directory = pcow_join(arena, home, pcow_texts_in(&names).items[i]);
        /* A shard to which no file has fallen is empty. */
        inside.size = 0;
        if (pcow_read_directory(storage, directory, arena, &inside, NULL) == PCOW_OK &&
            !inside.size)
            continue;
        pcow_index *index = NULL;
        if (pcow_index_open(directory, &options, &index, NULL) != PCOW_OK ||
            purge_index(call, index, NULL) != PCOW_OK)
            pcow_findings_note(failed, PCOW_TRACE_INDEX, directory, NULL);
        pcow_index_close(index);
    }
    pcow_buffer_free(&names);
    pcow_buffer_free(&inside);
    return status;
}
