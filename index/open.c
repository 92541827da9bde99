/* Opens, locks, describes and closes an index. */
#include <stdlib.h>
#include <sys/random.h>

#include "base/arguments.h"
#include "base/options.h"
#include "index/manifest.h"
#include "io/files.h"

/* 16 MB of entries. */
enum { PENDING_LIMIT = 1 << 21 };

/* A writer may remove a run between our reading the manifest and opening the run. */
enum { OPEN_ATTEMPTS = 16 };

static pcow_status stored_checksum(const pcow_index *index, uint64_t *checksum, pcow_error *error) {
    PCOW_CLEANUP(pcow_unmap) pcow_bytes manifest = {0};
    PCOW_TRY(pcow_folder_map(&index->folder, PCOW_MANIFEST, &manifest, NULL, NULL, error));
    *checksum = pcow_manifest_checksum(manifest);
    return PCOW_OK;
}

static pcow_status load_once(pcow_index *index, pcow_error *error) {
    pcow_bytes manifest;
    PCOW_TRY(pcow_folder_map(&index->folder, PCOW_MANIFEST, &manifest, NULL, &index->committed_at,
                             error));
    index->manifest_checksum = pcow_manifest_checksum(manifest);
    index->manifest_size = manifest.size;
    const pcow_status status = manifest.data ? pcow_manifest_read(index, manifest, error) : PCOW_OK;
    pcow_unmap(&manifest);
    index->is_changed = false;
    return status;
}

static pcow_status load(pcow_index *index, pcow_error *error) {
    for (int attempt = 1;; attempt++) {
        const pcow_status status = load_once(index, error);
        uint64_t now;
        if (status != PCOW_CORRUPT || attempt == OPEN_ATTEMPTS ||
            stored_checksum(index, &now, NULL) != PCOW_OK || now == index->manifest_checksum)
            return status;
        pcow_index_clear(index);
    }
}

static pcow_status start_empty(pcow_index *index, const pcow_index_options *options,
                               pcow_error *error) {
    if (options->key_count == 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "there is no index here, and no key is given");
    index->key_count = options->key_count;
    for (size_t i = 0; i < index->key_count; i++)
        index->key[i] = pcow_arena_string(&index->arena, options->key[i]);
    index->hash_bits = options->hash_bits ? (unsigned)options->hash_bits : PCOW_HASH_BITS;
    index->next_id = 1;
    index->is_changed = true;
    return pcow_arena_status(&index->arena, error);
}

static pcow_status check_same_key(const pcow_index *index, const pcow_index_options *options,
                                  pcow_error *error) {
    bool same = options->key_count == 0 || options->key_count == index->key_count;
    for (size_t i = 0; same && i < options->key_count; i++)
        same = strcmp(options->key[i], index->key[i]) == 0;
    if (same)
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                     "the index here is of another key, of %zu column(s) starting with \"%s\"",
                     index->key_count, index->key[0]);
}

static pcow_status check_options(const pcow_index_options *options, pcow_error *error) {
    if (options->key_count > PCOW_MAX_KEY_COLUMNS)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "an index takes at most %d key columns",
                         PCOW_MAX_KEY_COLUMNS);
    for (size_t i = 0; i < options->key_count; i++)
        if (!options->key || !options->key[i])
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "key column %zu has no name", i);
    if (options->hash_bits > PCOW_HASH_BITS)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a fingerprint has 1 to %d bits, not %zu",
                         PCOW_HASH_BITS, options->hash_bits);
    return PCOW_OK;
}

static pcow_status set_up(pcow_index *index, const char *directory,
                          const pcow_index_options *options, pcow_error *error) {
    index->pending_limit = PENDING_LIMIT;
    index->run_limit = PCOW_SLOT_MASK + 1;
    index->open_file = options->open_file;
    index->open_context = options->open_context;
    index->ignores_stored = options->rebuild;
    PCOW_TRY(check_options(options, error));
    pcow_run_options run;
    PCOW_TRY(PCOW_READ_OPTIONS(&run, options->run, error));
    PCOW_TRY(pcow_limits_read(run.limits, &index->limits, error));
    run.limits = &index->limits;
    PCOW_TRY(pcow_storage_hold(run.storage, &run.storage, error));
    index->run_options = run;
    PCOW_TRY(pcow_check_scheme(run.storage, directory, error));
    const char *path = pcow_arena_string(&index->arena, directory);
    PCOW_TRY(pcow_arena_status(&index->arena, error));
    PCOW_TRY(pcow_folder_open(&index->folder, run.storage, path, error));
    if (!options->rebuild)
        PCOW_TRY(load(index, error));
    return index->key_count ? check_same_key(index, options, error)
                            : start_empty(index, options, error);
}

pcow_status pcow_index_open(const char *directory, const pcow_index_options *options,
                            pcow_index **index, pcow_error *error) {
    PCOW_REQUIRE(directory, error);
    PCOW_REQUIRE(index, error);
    pcow_index_options ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, options, error));
    pcow_index *opened = calloc(1, sizeof *opened);
    PCOW_TRY_MEMORY(opened, error);
    const pcow_status status = set_up(opened, directory, &ours, error);
    if (status == PCOW_OK)
        *index = opened;
    else
        pcow_index_close(opened);
    return pcow_in_file(status, error, directory);
}

void pcow_index_close(pcow_index *index) {
    if (!index)
        return;
    if (index->is_prepared)
        pcow_folder_remove(&index->folder, PCOW_STAGED_MANIFEST, NULL);
    pcow_index_clear(index);
    pcow_folder_close(&index->folder);
    pcow_storage_free(index->run_options.storage);
    pcow_arena_free(&index->arena);
    free(index);
}

pcow_status pcow_index_check_usable(const pcow_index *index, pcow_error *error) {
    if (!index->has_failed)
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, index->folder.path, PCOW_INVALID_ARGUMENT,
                             "an earlier change failed: open the index again");
}

static pcow_status start_writing(pcow_index *index, pcow_error *error) {
    uint64_t stored;
    PCOW_TRY(stored_checksum(index, &stored, error));
    if (!index->ignores_stored && stored != index->manifest_checksum)
        return PCOW_FAIL_IN_FILE(error, index->folder.path, PCOW_CONFLICT,
                                 "another writer has changed the index: open it again");
    PCOW_AUTO(pcow_buffer) ids = {0};
    PCOW_TRY(pcow_folder_list(&index->folder, &ids, error));
    PCOW_EACH (const uint64_t, id, ids)
        index->next_id = PCOW_MAX(index->next_id, *id + 1);
    /* A part by a writer that lost its lease may still arrive. It must not replace ours. */
    uint32_t leap = 0;
    if (!pcow_is_local(index->folder.base) && getentropy(&leap, sizeof leap) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot draw names for the index");
    index->next_id += leap >> 4;
    return PCOW_OK;
}

pcow_status pcow_index_lock(pcow_index *index, pcow_error *error) {
    if (index->is_locked)
        return PCOW_OK;
    PCOW_TRY(pcow_folder_lock(&index->folder, error));
    index->is_locked = true;
    const pcow_status status = start_writing(index, error);
    if (status != PCOW_OK)
        pcow_index_unlock(index);
    return status;
}

void pcow_index_unlock(pcow_index *index) {
    if (index->is_locked)
        pcow_folder_unlock(&index->folder);
    index->is_locked = false;
}

typedef struct description {
    pcow_index_info info;
    pcow_arena arena;
} description;

static void describe(const pcow_index *index, pcow_index_info *info, pcow_arena *arena) {
    const size_t count = pcow_pointer_count(&index->members);
    const char **key = PCOW_NEW(arena, const char *, index->key_count);
    const pcow_indexed_file **list = PCOW_NEW(arena, const pcow_indexed_file *, count);
    pcow_indexed_file *files = PCOW_NEW(arena, pcow_indexed_file, count);
    if (!key || !list || !files)
        return;
    *info = (pcow_index_info){.struct_size = sizeof *info,
                              .key = key,
                              .key_count = index->key_count,
                              .files = list,
                              .file_count = count,
                              .runs = (int64_t)pcow_pointer_count(&index->runs),
                              .bytes = (int64_t)index->manifest_size};
    for (size_t i = 0; i < index->key_count; i++)
        key[i] = pcow_arena_string(arena, index->key[i]);
    for (size_t i = 0; i < count; i++) {
        const pcow_member *member = pcow_member_at(&index->members, i);
        files[i] = (pcow_indexed_file){sizeof *files, pcow_arena_string(arena, member->name),
                                       pcow_arena_string(arena, member->version), member->rows,
                                       member->lane != NULL};
        list[i] = &files[i];
        info->rows += member->rows;
    }
    for (size_t i = 0; i < pcow_pointer_count(&index->runs); i++)
        info->bytes += (int64_t)pcow_run_at(index, i)->size;
    for (size_t i = 0; i < pcow_pointer_count(&index->row_maps); i++)
        info->bytes += (int64_t)pcow_row_map_at(index, i)->size;
}

pcow_status pcow_index_describe(const pcow_index *index, pcow_index_info **info,
                                pcow_error *error) {
    PCOW_REQUIRE(index, error);
    PCOW_REQUIRE(info, error);
    description *made = calloc(1, sizeof *made);
    PCOW_TRY_MEMORY(made, error);
    describe(index, &made->info, &made->arena);
    const pcow_status status = pcow_arena_status(&made->arena, error);
    if (status == PCOW_OK)
        *info = &made->info;
    else
        pcow_index_info_free(&made->info);
    return status;
}

void pcow_index_info_free(pcow_index_info *info) {
    description *made = (description *)info;
    if (made)
        pcow_arena_free(&made->arena);
    free(made);
}

pcow_status pcow_index_verify(pcow_index *index, pcow_error *error) {
    PCOW_REQUIRE(index, error);
    PCOW_TRY(pcow_index_check_usable(index, error));
    for (size_t i = 0; i < pcow_pointer_count(&index->runs); i++)
        if (pcow_run_at(index, i)->is_published)
            PCOW_TRY(pcow_run_verify(pcow_run_at(index, i), error));
    PCOW_EACH (pcow_member *, member, index->members)
        PCOW_EACH (pcow_segment, segment, (*member)->segments)
            PCOW_TRY(pcow_segment_load(segment, (*member)->rows, error));
    return PCOW_OK;
}
