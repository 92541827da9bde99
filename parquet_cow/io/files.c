/* Opens and identifies files. */
#include "io/files.h"

#include <errno.h>
#include <xxhash.h>

#include "io/backend.h"
#include "io/local.h"
#include "io/posix/file.h"
#include "io/remote.h"
#include "io/source.h"

static pcow_status open_with(pcow_storage *storage, const char *path, uint64_t size,
                             pcow_source *source, bool *is_missing, pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, path);
    pcow_error heard;
    pcow_source opened = {sizeof opened, .request_cost = backend->calls.request_cost};
    PCOW_TRY(PCOW_ASK(backend, open, path, path, size, &opened, is_missing));
    opened.name = path;
    if (opened.read && opened.version && *opened.version) {
        *source = opened;
        return PCOW_OK;
    }
    pcow_source_close(&opened);
    return PCOW_FAIL_IN_FILE(error, path, PCOW_INVALID_ARGUMENT,
                             "its storage gave no way to read it, or no version");
}

static pcow_status open_remote(pcow_storage *storage, const char *path, uint64_t size,
                               pcow_source *source, bool *is_missing, pcow_error *error) {
    PCOW_AUTO(pcow_remote) remote = {.path = strdup(path)};
    PCOW_TRY_MEMORY(remote.path, error);
    PCOW_TRY(pcow_storage_hold(storage, &remote.storage, error));
    PCOW_TRY(open_with(remote.storage, remote.path, size, &remote.inner, is_missing, error));
    return pcow_remote_wrap(&remote, source, error);
}

pcow_status pcow_open_sized(pcow_storage *storage, const char *path, uint64_t size,
                            pcow_source *source, bool *is_missing, pcow_error *error) {
    bool lacks = false;
    *source = (pcow_source){0};
    const pcow_status status =
        (pcow_is_local(path) ? open_with : open_remote)(storage, path, size, source, &lacks, error);
    if (is_missing)
        *is_missing = lacks;
    return is_missing && lacks ? PCOW_OK : status;
}

pcow_status pcow_read_file(pcow_storage *storage, const char *path, pcow_buffer *bytes,
                           pcow_error *error) {
    PCOW_CLEANUP(pcow_source_close) pcow_source source = {0};
    PCOW_TRY(pcow_open_path(storage, path, &source, error));
    return pcow_in_file(pcow_source_load(&source, 0, source.size, bytes, error), error, path);
}

/* This is stored, so it never changes: the disk's two numbers, or a hash of any other text. */
pcow_identity pcow_identity_of(const char *path, uint64_t size, const char *version) {
    if (pcow_is_local(path))
        return pcow_posix_identity(size, version);
    const XXH128_hash_t hash = XXH3_128bits(version, strlen(version));
    return (pcow_identity){size, {hash.high64, hash.low64}};
}

pcow_identity pcow_source_identity(const pcow_source *source) {
    const pcow_remote *remote = pcow_remote_of(source);
    if (remote ? !remote->storage : !pcow_posix_stat(source))
        return (pcow_identity){0};
    return pcow_identity_of(remote ? remote->path : NULL, source->size, source->version);
}

bool pcow_was_source(const pcow_source *source, const char *path) {
    const pcow_remote *remote = pcow_remote_of(source);
    return remote ? remote->storage && strcmp(remote->path, path) == 0
                  : pcow_posix_was_source(source, path) && !pcow_is_absent(path);
}

pcow_status pcow_identify(pcow_storage *storage, const char *path, bool *exists,
                          pcow_identity *identity, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_entry found;
    PCOW_TRY(pcow_stat(storage, path, &arena, &found, error));
    *exists = found.kind != PCOW_ENTRY_GONE;
    *identity = found.identity;
    return PCOW_OK;
}

pcow_status pcow_has_file(pcow_storage *storage, const char *path, bool *found, pcow_error *error) {
    if (!pcow_is_local(path))
        return pcow_identify(storage, path, found, &(pcow_identity){0}, error);
    *found = !pcow_is_absent(path);
    return *found && errno ? PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot open") : PCOW_OK;
}

/* To choose between an object and a prefix could make an erasure vouch for data that it never saw.
 */
pcow_status pcow_resolve(pcow_storage *storage, const char *path, bool may_be_file,
                         pcow_arena *arena, const char **real, bool *is_file, pcow_error *error) {
    if (pcow_is_local(path)) {
        char resolved[PATH_MAX];
        struct stat facts;
        PCOW_TRY(pcow_posix_resolve(path, resolved, &facts, error));
        *is_file = !S_ISDIR(facts.st_mode);
        *real = pcow_arena_string(arena, resolved);
        return pcow_arena_status(arena, error);
    }
    size_t size = strlen(path);
    while (path[size - 1] == '/')
        size--;
    *real = pcow_arena_text(arena, pcow_bytes_of(path, size));
    PCOW_TRY(pcow_arena_status(arena, error));
    bool is_both = *is_file = false;
    if (may_be_file && !path[size] && !pcow_is_top(path))
        PCOW_TRY(pcow_has_file(storage, path, is_file, error));
    if (*is_file)
        PCOW_TRY(pcow_is_prefix(storage, path, &is_both, error));
    if (!is_both)
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                     "this is both an object and a prefix: add \"/\" for the prefix, or give the "
                     "object another name");
}

pcow_status pcow_check_target(pcow_storage *storage, const char *path, pcow_error *error) {
    PCOW_TRY(pcow_check_scheme(storage, path, error));
    if (pcow_is_local(path))
        return PCOW_OK;
    const char *slash = strchr(strstr(path, "://") + 3, '/');
    if (!slash || !slash[1])
        return PCOW_FAIL_IN_FILE(error, path, PCOW_INVALID_ARGUMENT, PCOW_NAMES_BUCKET);
    bool is_prefix = pcow_ends_with(path, "/");
    if (!is_prefix)
        PCOW_TRY(pcow_is_prefix(storage, path, &is_prefix, error));
    if (!is_prefix)
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, path, PCOW_INVALID_ARGUMENT,
                             "cannot write: this is a prefix, which stands for a directory; "
                             "name an object");
}
