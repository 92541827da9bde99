/* Opens and identifies files. */
#include "io/files.h"

#include <errno.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/options.h"
#include "io/backend.h"
#include "io/local.h"
#include "io/posix/file.h"
#include "io/remote.h"
#include "io/source.h"

static pcow_status open_with(pcow_storage *storage, const char *path, uint64_t size,
                             pcow_source *source, bool *is_missing, pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, path);
    pcow_error heard;
    *source = (pcow_source){sizeof *source, .request_cost = backend->calls.request_cost};
    PCOW_TRY(PCOW_ASK(backend, open, path, path, size, source, is_missing));
    source->name = path;
    if (source->read && source->version && *source->version)
        return PCOW_OK;
    pcow_source_close(source);
    return pcow_in_file(PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                                  "its storage gave no way to read it, or no version"),
                        error, path);
}

static pcow_status open_remote(pcow_storage *storage, const char *path, uint64_t size,
                               pcow_source *source, bool *is_missing, pcow_error *error) {
    pcow_remote *remote;
    PCOW_TRY(pcow_remote_new(path, &remote, error));
    pcow_status status = pcow_storage_hold(storage, &remote->storage, error);
    if (status == PCOW_OK)
        status = open_with(remote->storage, remote->path, size, source, is_missing, error);
    if (status == PCOW_OK)
        return pcow_remote_wrap(remote, source, error);
    pcow_remote_free(remote);
    return status;
}

pcow_status pcow_open_sized(pcow_storage *storage, const char *path, uint64_t size,
                            pcow_source *source, bool *is_missing, pcow_error *error) {
    bool lacks = false;
    const pcow_status status =
        (pcow_is_local(path) ? open_with : open_remote)(storage, path, size, source, &lacks, error);
    if (is_missing)
        *is_missing = lacks;
    return is_missing && lacks ? PCOW_OK : status;
}

pcow_status pcow_read_file(pcow_storage *storage, const char *path, pcow_buffer *bytes,
                           pcow_error *error) {
    pcow_source source;
    PCOW_TRY(pcow_open_path(storage, path, &source, error));
    const pcow_status status = pcow_source_load(&source, 0, source.size, bytes, error);
    pcow_source_close(&source);
    return pcow_in_file(status, error, path);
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

pcow_status pcow_object_read(const pcow_object *told, pcow_object *object, pcow_error *error) {
    PCOW_TRY(PCOW_READ_OPTIONS(object, told, error));
    object->etag = object->etag ? object->etag : "";
    if (object->path && strlen(object->etag) < sizeof(pcow_found){0}.version &&
        (!object->version_id || strlen(object->version_id) < sizeof(pcow_found){0}.id))
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_IO_ERROR, "its storage gave no path, or too long a version");
}

static pcow_status on_found(void *context, const pcow_object *told, pcow_error *error) {
    pcow_found *found = context;
    pcow_object object;
    PCOW_TRY(pcow_object_read(told, &object, error));
    found->exists = true;
    found->identity = pcow_identity_of(object.path, object.size, object.etag);
    (void)snprintf(found->version, sizeof found->version, "%s", object.etag);
    (void)snprintf(found->id, sizeof found->id, "%s", object.version_id ? object.version_id : "");
    return PCOW_OK;
}

pcow_status pcow_stat(pcow_storage *storage, const char *path, pcow_found *found,
                      pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, path);
    pcow_error heard;
    *found = (pcow_found){0};
    return PCOW_ASK(backend, stat, path, path, on_found, found);
}

pcow_status pcow_identify(pcow_storage *storage, const char *path, bool *exists,
                          pcow_identity *identity, pcow_error *error) {
    pcow_found found;
    PCOW_TRY(pcow_stat(storage, path, &found, error));
    *exists = found.exists;
    *identity = found.identity;
    return PCOW_OK;
}

pcow_status pcow_has_file(pcow_storage *storage, const char *path, bool *found, pcow_error *error) {
    if (!pcow_is_local(path))
        return pcow_identify(storage, path, found, &(pcow_identity){0}, error);
    *found = !pcow_is_absent(path);
    return *found && errno ? pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot open"), error, path)
                           : PCOW_OK;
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
        return pcow_in_file(PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, PCOW_NAMES_BUCKET), error,
                            path);
    bool is_prefix = pcow_ends_with(path, "/");
    if (!is_prefix)
        PCOW_TRY(pcow_is_prefix(storage, path, &is_prefix, error));
    if (!is_prefix)
        return PCOW_OK;
    return pcow_in_file(PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                                  "cannot write: this is a prefix, which stands for a directory; "
                                  "name an object"),
                        error, path);
}
