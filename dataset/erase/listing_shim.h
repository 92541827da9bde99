/* Lists and removes folders, on a disk or in a bucket. */
#ifndef PCOW_DATASET_ERASE_LISTING_SHIM_H
#define PCOW_DATASET_ERASE_LISTING_SHIM_H

#include "base/arena.h"
#include "parquet_cow/storage.h"

bool pcow_storage_is_remote(pcow_storage *storage, const char *path);

/* At any depth, and behind symbolic links too. These two take a path that ends with a slash. */
pcow_status pcow_list_files(pcow_storage *storage, const char *prefix, pcow_object_fn on_object,
                            void *context, pcow_error *error);
pcow_status pcow_remove_if_empty(pcow_storage *storage, const char *folder, bool *is_gone,
                                 pcow_error *error);

static inline const char *pcow_as_folder(pcow_arena *arena, const char *path) {
    const char *folder =
        pcow_arena_printf(arena, "%s%s", path, pcow_ends_with(path, "/") ? "" : "/");
    return folder ? folder : "";
}

#endif
