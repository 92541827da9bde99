#include "index/folder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/listing.h"
#include "io/local.h"
#include "io/writing.h"

#define DAMAGE_WORDS "the index is damaged: "

pcow_part_name pcow_run_name(uint64_t id) {
    pcow_part_name name;
    snprintf(name.text, sizeof name.text, "%08" PRIu64 ".run", id);
    return name;
}

pcow_part_name pcow_rows_name(uint64_t id) {
    pcow_part_name name;
    snprintf(name.text, sizeof name.text, "%08" PRIu64 ".rows", id);
    return name;
}

/* One that is cut short is still too long for any storage, and so is refused. */
static pcow_part_path join(const char *directory, const char *name) {
    pcow_part_path path;
    (void)snprintf(path.text, sizeof path.text, "%s%s%s", directory,
                   pcow_ends_with(directory, "/") ? "" : "/", name);
    return path;
}

void pcow_folder_set_damage(const pcow_folder *folder, const char *name, const char *what,
                            pcow_error *error) {
    pcow_error_set(error, PCOW_CORRUPT, DAMAGE_WORDS "%s", what);
    pcow_in_file(PCOW_CORRUPT, error, join(folder->path, name).text);
}

bool pcow_is_index_damage(const pcow_error *error) {
    return error->status == PCOW_CORRUPT &&
           strncmp(error->message, DAMAGE_WORDS, sizeof DAMAGE_WORDS - 1) == 0;
}

pcow_status pcow_folder_open(pcow_folder *folder, pcow_storage *storage, const char *path,
                             pcow_error *error) {
    *folder = (pcow_folder){.path = path, .base = path, .storage = storage};
    return pcow_make_absolute(&folder->base, &folder->arena, error);
}

void pcow_folder_close(pcow_folder *folder) {
    pcow_folder_unlock(folder);
    pcow_arena_free(&folder->audience.arena);
    pcow_arena_free(&folder->arena);
}

pcow_status pcow_folder_lock(pcow_folder *folder, pcow_error *error) {
    PCOW_TRY(pcow_storage_make_directory(folder->base, folder->model, error));
    /* The manifest is for those who could read all the files so far. */
    PCOW_TRY(pcow_audience_recall(&folder->audience, folder->storage,
                                  join(folder->base, PCOW_MANIFEST).text, error));
    if (folder->is_guarded && !pcow_is_local(folder->base))
        return PCOW_OK;
    PCOW_TRY(
        pcow_lease_try(folder->storage, join(folder->base, "lock").text, &folder->lease, error));
    if (folder->lease)
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, folder->path, PCOW_CONFLICT,
                             "another writer is changing the index");
}

void pcow_folder_unlock(pcow_folder *folder) {
    pcow_lease_release(folder->lease);
    folder->lease = NULL;
}

/* A directory may have been removed and made anew under its lock. Off the disk asking would cost a
 * request, and no two writers use the same name for a part. */
static pcow_status check_still_ours(const pcow_folder *folder, pcow_error *error) {
    return pcow_is_local(folder->base) ? pcow_lease_confirm(folder->lease, error) : PCOW_OK;
}

pcow_status pcow_folder_admit(pcow_folder *folder, const pcow_source *data, bool is_staged,
                              bool is_only, pcow_error *error) {
    const char *place = is_staged                             ? folder->model
                        : pcow_is_source_at(data, data->name) ? data->name
                                                              : NULL;
    const pcow_admission admission = {folder->base, data, place, is_only && !is_staged};
    return pcow_audience_admit(&folder->audience, folder->storage, admission, error);
}

pcow_status pcow_folder_align(const pcow_folder *folder, const char *name, pcow_error *error) {
    return pcow_audience_align(&folder->audience, join(folder->base, name).text, error);
}

pcow_status pcow_folder_map(const pcow_folder *folder, const char *name, pcow_bytes *bytes,
                            pcow_mirror **mirror, uint64_t *changed, pcow_error *error) {
    return pcow_map(folder->storage, join(folder->base, name).text, bytes, mirror, changed, error);
}

pcow_status pcow_folder_create(const pcow_folder *folder, const char *name, pcow_new_part *part,
                               pcow_error *error) {
    PCOW_TRY(check_still_ours(folder, error));
    *part = (pcow_new_part){join(folder->base, name),
                            {.file.path = part->path.text, .audience = &folder->audience}};
    const pcow_status status = pcow_writing_begin(folder->storage, &part->writing, error);
    return status == PCOW_OK ? status : pcow_part_end(part, status, error);
}

pcow_status pcow_part_end(pcow_new_part *part, pcow_status status, pcow_error *error) {
    if (status == PCOW_OK)
        status = pcow_writing_publish(&part->writing, error);
    pcow_writing_free(&part->writing);
    return status;
}

pcow_status pcow_folder_put(const pcow_folder *folder, const char *name, pcow_bytes bytes,
                            pcow_error *error) {
    pcow_new_part part;
    PCOW_TRY(pcow_folder_create(folder, name, &part, error));
    PCOW_TRY(pcow_part_end(&part, pcow_writing_append(&part.writing, bytes, error), error));
    return pcow_flush(part.path.text, error);
}

pcow_status pcow_folder_flush(const pcow_folder *folder, const char *name, pcow_error *error) {
    return pcow_flush(join(folder->base, name).text, error);
}

/* The target is looked at before the lease is confirmed: so whoever takes the lease after that
 * either commits first, and fails our condition, or finds our commit. */
pcow_status pcow_folder_rename(const pcow_folder *folder, const char *from, const char *to,
                               pcow_error *error) {
    const pcow_part_path paths[] = {join(folder->base, from), join(folder->base, to)};
    const pcow_relocation move = {paths[0].text, paths[1].text,
                                  .condition = &(pcow_condition){.lease = folder->lease}};
    return pcow_move_file(folder->storage, move, error);
}

pcow_status pcow_folder_remove(const pcow_folder *folder, const char *name, pcow_error *error) {
    PCOW_TRY(check_still_ours(folder, error));
    return pcow_remove_file(folder->storage, join(folder->base, name).text, error);
}

pcow_status pcow_folder_list(const pcow_folder *folder, pcow_buffer *ids, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) names = {0};
    PCOW_TRY(pcow_read_directory(folder->storage, folder->base, &arena, &names, error));
    PCOW_EACH (const char *, name, names) {
        const uint64_t id = strtoull(*name, NULL, 10);
        if (id < INT64_MAX && (strcmp(*name, pcow_run_name(id).text) == 0 ||
                               strcmp(*name, pcow_rows_name(id).text) == 0))
            pcow_buffer_append(ids, &id, sizeof id);
    }
    return pcow_buffer_status(ids, error);
}
