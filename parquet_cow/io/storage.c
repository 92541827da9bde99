/* The public calls that take a path of any kind. */
#include "base/arguments.h"
#include "io/backend.h"
#include "io/local.h"
#include "io/writing.h"

pcow_status pcow_storage_open(pcow_storage *storage, const char *path, pcow_source *source,
                              pcow_error *error) {
    PCOW_REQUIRE(path, error);
    PCOW_REQUIRE(source, error);
    if (source->struct_size < offsetof(pcow_source, close) + sizeof source->close)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "declare the source with PCOW_INIT");
    pcow_source opened;
    PCOW_TRY(pcow_open_path(storage, path, &opened, error));
    /* The caller's struct may be older than ours, or newer. */
    opened.struct_size = PCOW_MIN(source->struct_size, sizeof opened);
    memcpy(source, &opened, opened.struct_size);
    return PCOW_OK;
}

/* Checks the path, and holds the storage, or the default one, for as long as a call takes. */
static pcow_status begin(pcow_storage **storage, const char *path, pcow_error *error) {
    PCOW_REQUIRE(path, error);
    PCOW_TRY(pcow_check_scheme(*storage, path, error));
    return pcow_storage_hold(*storage, storage, error);
}

static pcow_status end(pcow_storage *storage, pcow_status status) {
    pcow_storage_free(storage);
    return status;
}

static pcow_status create(pcow_storage *storage, const char *path, const char *like,
                          pcow_bytes data, pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, path);
    PCOW_TRY(pcow_check_target(storage, path, error));
    if (backend->create_like)
        return backend->create_like(storage, path, like, data, error);
    const pcow_writing writing = {.file = {.path = path, .expected = "", .like = like}};
    const pcow_status status = pcow_write_whole(storage, writing, data, error);
    return status == PCOW_IO_ERROR ? pcow_past_commit(status, error) : status;
}

pcow_status pcow_storage_create_like(pcow_storage *storage, const char *path, const char *like,
                                     const void *data, size_t size, pcow_error *error) {
    if (size > 0)
        PCOW_REQUIRE(data, error);
    PCOW_TRY(begin(&storage, path, error));
    return end(storage, create(storage, path, like, pcow_bytes_of(data, size), error));
}

pcow_status pcow_storage_create(pcow_storage *storage, const char *path, const void *data,
                                size_t size, pcow_error *error) {
    return pcow_storage_create_like(storage, path, NULL, data, size, error);
}

pcow_status pcow_storage_make_directory(const char *path, const char *like, pcow_error *error) {
    PCOW_REQUIRE(path, error);
    return pcow_make_directory_for(path, like, error);
}

pcow_status pcow_storage_remove(pcow_storage *storage, const char *path, pcow_error *error) {
    PCOW_TRY(begin(&storage, path, error));
    const pcow_backend *backend = pcow_backend_of(storage, path);
    pcow_error heard;
    return end(storage, PCOW_ASK(backend, remove, path, path, NULL));
}

pcow_status pcow_storage_remove_directory(pcow_storage *storage, const char *path, bool *is_gone,
                                          pcow_error *error) {
    PCOW_REQUIRE(is_gone, error);
    PCOW_TRY(begin(&storage, path, error));
    return end(storage, pcow_retire_directory(storage, path, is_gone, error));
}

static pcow_status move(pcow_storage *storage, const char *from, const char *to,
                        pcow_error *error) {
    PCOW_TRY(pcow_check_target(storage, to, error));
    if (pcow_backend_of(storage, from) != pcow_backend_of(storage, to) || strcmp(from, to) == 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "two different paths are needed, both in one storage");
    PCOW_TRY(pcow_move_file(storage, (pcow_relocation){from, to, .is_commit = true}, error));
    return pcow_past_commit(pcow_flush_parent(to, error), error);
}

pcow_status pcow_storage_move(pcow_storage *storage, const char *from, const char *to,
                              pcow_error *error) {
    PCOW_REQUIRE(from, error);
    PCOW_REQUIRE(to, error);
    PCOW_TRY(begin(&storage, from, error));
    return end(storage, move(storage, from, to, error));
}

static pcow_status tell(pcow_object object, pcow_object_fn on_object, void *context,
                        pcow_error *error) {
    pcow_error heard;
    object.struct_size = sizeof object;
    return pcow_callback_status(on_object(context, &object, pcow_callback_prepare(&heard)), &heard,
                                error);
}

pcow_status pcow_storage_stat(pcow_storage *storage, const char *path, pcow_object_fn on_object,
                              void *context, pcow_error *error) {
    PCOW_REQUIRE(on_object, error);
    PCOW_TRY(begin(&storage, path, error));
    pcow_found found = {0};
    const bool is_folder = pcow_ends_with(path, "/");
    PCOW_TRY(end(storage, is_folder ? pcow_has_directory(storage, path, &found.exists, error)
                                    : pcow_stat(storage, path, &found, error)));
    const pcow_object object = {.path = path, .size = found.identity.size, .etag = found.version};
    return (is_folder ? found.exists : found.version[0]) ? tell(object, on_object, context, error)
                                                         : PCOW_OK;
}

/* With no `on_object`, it purges what it finds. */
static pcow_status visit(pcow_storage *storage, pcow_query query, pcow_object_fn on_object,
                         void *context, pcow_error *error) {
    PCOW_TRY(begin(&storage, query.prefix, error));
    pcow_arena arena = {0};
    pcow_buffer list = {0};
    pcow_status status =
        query.what == PCOW_LIST_FILES
            ? pcow_list(storage, query, &arena, &list, error)
            : pcow_list_history(storage, query.what, query.prefix, &arena, &list, error);
    const pcow_entry *all = PCOW_ITEMS(pcow_entry, list);
    const size_t count = PCOW_ITEM_COUNT(pcow_entry, list);
    for (size_t i = 0; on_object && status == PCOW_OK && i < count; i++)
        if (query.what != PCOW_LIST_OLD_VERSIONS || pcow_old_version_tells(&all[i]))
            status = tell((pcow_object){0, all[i].path, all[i].identity.size, all[i].version,
                                        all[i].id, all[i].is_latest},
                          on_object, context, error);
    if (!on_object && status == PCOW_OK)
        status = pcow_purge(storage, query.what, all, count, error);
    pcow_buffer_free(&list);
    pcow_arena_free(&arena);
    return end(storage, status);
}

pcow_status pcow_storage_list(pcow_storage *storage, const char *prefix, bool is_shallow,
                              pcow_object_fn on_object, void *context, pcow_error *error) {
    PCOW_REQUIRE(prefix, error);
    PCOW_REQUIRE(on_object, error);
    return visit(storage, (pcow_query){.prefix = prefix, .is_shallow = is_shallow}, on_object,
                 context, error);
}

pcow_status pcow_storage_uploads(pcow_storage *storage, const char *path, pcow_object_fn on_object,
                                 void *context, pcow_error *error) {
    PCOW_REQUIRE(on_object, error);
    return visit(storage, (pcow_query){.what = PCOW_LIST_UPLOADS, .prefix = path}, on_object,
                 context, error);
}

pcow_status pcow_storage_old_versions(pcow_storage *storage, const char *path,
                                      pcow_object_fn on_object, void *context, pcow_error *error) {
    PCOW_REQUIRE(on_object, error);
    return visit(storage, (pcow_query){.what = PCOW_LIST_OLD_VERSIONS, .prefix = path}, on_object,
                 context, error);
}

pcow_status pcow_storage_purge(pcow_storage *storage, const char *path, pcow_error *error) {
    return visit(storage, (pcow_query){.what = PCOW_LIST_OLD_VERSIONS, .prefix = path}, NULL, NULL,
                 error);
}
