#include "io/backend.h"

#include <stdlib.h>
#include <strings.h>

#include "base/arguments.h"
#include "base/options.h"
#include "io/s3/session.h"

static pcow_status add_own(pcow_storage *storage, const pcow_storage_calls *given,
                           pcow_error *error) {
    pcow_storage_calls *calls = &storage->backends[storage->backend_count++].calls;
    PCOW_TRY(PCOW_READ_OPTIONS(calls, given, error));
    calls->scheme = pcow_arena_string(&storage->arena, calls->scheme ? calls->scheme : "");
    PCOW_TRY_MEMORY(calls->scheme, error);
    const char *url = pcow_arena_printf(&storage->arena, "%s://", calls->scheme);
    PCOW_TRY(pcow_arena_status(&storage->arena, error));
    if (pcow_is_local(url) || strchr(calls->scheme, ':'))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "\"%s\" is no scheme of a URL",
                         calls->scheme);
    const char *lacking =
        !calls->open || !calls->stat || !calls->list           ? "open, stat and list"
        : calls->create && !(calls->publish && calls->close)   ? "publish and close, with create"
        : calls->lock && !calls->unlock                        ? "unlock, with lock"
        : calls->confirm && !(calls->announce && calls->purge) ? "announce and purge, with confirm"
                                                               : NULL;
    return lacking ? PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the storage for %s needs %s", url,
                               lacking)
                   : PCOW_OK;
}

static pcow_status set_up(pcow_storage *storage, const pcow_storage_options *given,
                          pcow_error *error) {
    pcow_storage_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    storage->backends =
        PCOW_NEW(&storage->arena, pcow_backend, pcow_size_add(options.own_count, 1));
    PCOW_TRY(pcow_arena_status(&storage->arena, error));
    for (size_t i = 0; i < options.own_count; i++)
        PCOW_TRY(add_own(storage, options.own ? options.own[i] : NULL, error));
    return pcow_s3_session_new(&options, storage, &storage->backends[storage->backend_count++],
                               error);
}

pcow_status pcow_storage_new(const pcow_storage_options *options, pcow_storage **storage,
                             pcow_error *error) {
    PCOW_REQUIRE(storage, error);
    pcow_storage *made = calloc(1, sizeof *made);
    PCOW_TRY_MEMORY(made, error);
    made->references = 1;
    const pcow_status status = set_up(made, options, error);
    if (status == PCOW_OK)
        *storage = made;
    else
        pcow_storage_free(made);
    return status;
}

pcow_status pcow_storage_hold(pcow_storage *storage, pcow_storage **held, pcow_error *error) {
    if (!storage)
        return pcow_storage_new(NULL, held, error);
    storage->references++;
    *held = storage;
    return PCOW_OK;
}

void pcow_storage_free(pcow_storage *storage) {
    if (!storage || --storage->references > 0)
        return;
    pcow_s3_session_free(storage->session);
    pcow_arena_free(&storage->arena);
    free(storage);
}

static bool serves(const pcow_backend *backend, const char *url) {
    return pcow_starts_with(url, backend->calls.scheme) &&
           pcow_starts_with(url + strlen(backend->calls.scheme), "://");
}

const pcow_backend *pcow_backend_of(const pcow_storage *storage, const char *path) {
    static const pcow_backend NONE;
    if (pcow_is_local(path))
        return &pcow_posix_backend;
    for (size_t i = 0; storage && i < storage->backend_count; i++)
        if (serves(&storage->backends[i], path))
            return &storage->backends[i];
    return &NONE;
}

/* For questions that need no request, so that NULL can stand for the defaults. */
static const pcow_backend *backend_or_default(const pcow_storage *storage, const char *path) {
    return !storage && path && serves(&pcow_s3_backend, path) ? &pcow_s3_backend
                                                              : pcow_backend_of(storage, path);
}

bool pcow_storage_is_remote(pcow_storage *storage, const char *path) {
    return backend_or_default(storage, path)->calls.request_cost > 0;
}

static bool has_scheme(const char *path, const char *scheme) {
    return strncasecmp(path, scheme, strlen(scheme)) == 0;
}

static const char *remedy_for(const char *url) {
    if (has_scheme(url, "s3:") || has_scheme(url, "s3a:") || has_scheme(url, "s3n:"))
        return "write s3:// in its place";
    if (has_scheme(url, "file:"))
        return "give the plain path";
    if (has_scheme(url, "http:") || has_scheme(url, "https:"))
        return "download the file, or name an object as s3://bucket/key";
    return "copy the data to a disk or, if the store speaks S3's protocol, write s3:// and set "
           "AWS_ENDPOINT_URL";
}

pcow_status pcow_backend_lacks(const pcow_backend *backend, const char *call, const char *path,
                               pcow_error *error) {
    if (backend->calls.scheme)
        pcow_error_set(error, PCOW_UNSUPPORTED, "this needs a storage that can %s", call);
    else
        pcow_error_set(error, PCOW_UNSUPPORTED, "\"%.*s:\" URLs are not supported: %s",
                       (int)strcspn(path, ":"), path, remedy_for(path));
    return pcow_in_file(PCOW_UNSUPPORTED, error, path);
}

pcow_status pcow_check_scheme(pcow_storage *storage, const char *path, pcow_error *error) {
    const pcow_backend *backend = backend_or_default(storage, path);
    if (!backend->calls.scheme)
        return pcow_backend_lacks(backend, "", path, error);
    if (backend->check_name)
        return pcow_in_file(backend->check_name(path, error), error, path);
    if (pcow_is_local(path) || !strchr("/", strstr(path, "://")[3]))
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, path, PCOW_INVALID_ARGUMENT,
                             "this is not of the form %s://bucket/key", backend->calls.scheme);
}

pcow_status pcow_for_requests(pcow_storage *storage, const char *path, size_t count,
                              pcow_task_fn task, void *context, pcow_error *error) {
    const size_t most = pcow_backend_of(storage, path)->calls.requests_at_once;
    const pcow_run_options options = {sizeof options, .threads = PCOW_MIN(count, most)};
    if (options.threads <= 1) {
        for (size_t i = 0; i < count; i++)
            PCOW_TRY(task(context, i, error));
        return PCOW_OK;
    }
    pcow_pool *pool;
    PCOW_TRY(pcow_pool_new(&options, &pool, error));
    const pcow_status status = pcow_pool_for(pool, count, task, context, error);
    pcow_pool_free(pool);
    return status;
}

struct pcow_lease {
    const pcow_storage_calls *calls;
    void *lock;
};

pcow_status pcow_lease_try(pcow_storage *storage, const char *path, pcow_lease **lease,
                           pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, path);
    pcow_lease *made = malloc(sizeof *made);
    *lease = NULL;
    PCOW_TRY_MEMORY(made, error);
    *made = (pcow_lease){&backend->calls, NULL};
    pcow_error heard;
    const pcow_status status = PCOW_ASK(backend, lock, path, path, &made->lock);
    if (status == PCOW_OK && made->lock)
        *lease = made;
    else
        free(made);
    return status;
}

pcow_status pcow_lease_confirm(pcow_lease *lease, pcow_error *error) {
    pcow_error heard;
    if (!lease || !lease->calls->confirm)
        return PCOW_OK;
    return pcow_callback_status(lease->calls->confirm(lease->lock, pcow_callback_prepare(&heard)),
                                &heard, error);
}

void pcow_lease_release(pcow_lease *lease) {
    if (lease)
        lease->calls->unlock(lease->lock);
    free(lease);
}
