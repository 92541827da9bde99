#include "dataset/directory/objects.h"

#include <xxhash.h>

pcow_identity pcow_object_identity(uint64_t size, const pcow_etag *etag) {
    const XXH128_hash_t hash = XXH3_128bits(etag->text, strlen(etag->text));
    return (pcow_identity){size, hash.high64, hash.low64};
}

bool pcow_is_bucket(const char *path) {
    return pcow_is_s3(path) && !strchr(path + strlen(PCOW_S3_SCHEME), '/');
}

bool pcow_is_folder_object(const pcow_s3_entry *entry) {
    return entry->size == 0 && pcow_ends_with(entry->path, "/");
}

pcow_status pcow_list_below(pcow_storage *storage, const char *directory, pcow_s3_query query,
                            pcow_arena *arena, pcow_buffer *entries, pcow_error *error) {
    query.prefix =
        pcow_arena_printf(arena, "%s%s", directory, pcow_ends_with(directory, "/") ? "" : "/");
    PCOW_TRY(pcow_arena_status(arena, error));
    return pcow_s3_list(storage, &query, arena, entries, error);
}

pcow_status pcow_folder_object_retire(pcow_storage *storage, const char *directory, bool *is_gone,
                                      pcow_error *error) {
    pcow_arena arena = {0};
    pcow_buffer entries = {0};
    const pcow_s3_query query = {.enough = 2, .may_be_denied = true};
    pcow_status status = pcow_list_below(storage, directory, query, &arena, &entries, error);
    const pcow_s3_entry *first = PCOW_ITEMS(pcow_s3_entry, entries);
    const size_t count = PCOW_ITEM_COUNT(pcow_s3_entry, entries);
    *is_gone = count == 0 || (count == 1 && pcow_is_folder_object(first) && !*first->name);
    if (status == PCOW_OK && *is_gone && count == 1)
        status = pcow_s3_remove(storage, first->path, &first->etag, error);
    pcow_buffer_free(&entries);
    pcow_arena_free(&arena);
    return status;
}

typedef struct discarding {
    pcow_storage *storage;
    pcow_buffer entries;
} discarding;

static pcow_status discard_one(void *context, size_t index, pcow_error *error) {
    const discarding *d = context;
    return pcow_s3_discard(d->storage, PCOW_ITEMS(pcow_s3_entry, d->entries)[index].path, error);
}

pcow_status pcow_objects_discard(pcow_storage *storage, const char *directory, pcow_s3_lease *lease,
                                 pcow_error *error) {
    pcow_arena arena = {0};
    discarding d = {.storage = storage};
    pcow_status status =
        pcow_list_below(storage, directory, (pcow_s3_query){0}, &arena, &d.entries, error);
    if (status == PCOW_OK && lease)
        status = pcow_s3_lease_confirm(lease, error);
    if (status == PCOW_OK)
        status = pcow_storage_for(storage, PCOW_ITEM_COUNT(pcow_s3_entry, d.entries), discard_one,
                                  &d, error);
    pcow_buffer_free(&d.entries);
    pcow_arena_free(&arena);
    return status;
}
