#include "dataset/erase/listing_shim.h"

#include "dataset/directory/filesystem.h"
#include "dataset/table/paths.h"
#include "io/s3/address.h"

bool pcow_storage_is_remote(pcow_storage *storage, const char *path) {
    (void)storage;
    return pcow_is_s3(path);
}

pcow_status pcow_list_files(pcow_storage *storage, const char *prefix, pcow_object_fn on_object,
                            void *context, pcow_error *error) {
    if (pcow_is_s3(prefix))
        return pcow_storage_list(storage, prefix, false, on_object, context, error);
    pcow_arena arena = {0};
    pcow_buffer names = {0};
    pcow_status status = pcow_read_directory_if_there(storage, prefix, &arena, &names, error);
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(char *, names); i++) {
        const char *path = pcow_join(&arena, prefix, PCOW_ITEMS(const char *, names)[i]);
        struct stat facts;
        if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode))
            status = pcow_list_files(storage, path, on_object, context, error);
        else if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode))
            status = on_object(context, &(pcow_object){.path = path}, error);
    }
    pcow_buffer_free(&names);
    pcow_arena_free(&arena);
    return status;
}

static pcow_status count(void *context, const pcow_object *object, pcow_error *error) {
    (void)error;
    *(size_t *)context += pcow_ends_with(object->path, "/") ? 1 : 2;
    return PCOW_OK;
}

pcow_status pcow_remove_if_empty(pcow_storage *storage, const char *folder, bool *is_gone,
                                 pcow_error *error) {
    size_t found = 0;
    *is_gone = !pcow_is_s3(folder) && pcow_remove_empty_directory(folder);
    if (!pcow_is_s3(folder))
        return PCOW_OK;
    PCOW_TRY(pcow_storage_list(storage, folder, false, count, &found, error));
    *is_gone = found <= 1;
    return found == 1 ? pcow_storage_remove(storage, folder, error) : PCOW_OK;
}
