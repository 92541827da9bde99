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

/* The storage of one call, or the default one, and the call's memory. */
typedef struct call {
    pcow_storage *storage;
    pcow_arena arena;
} call;

static pcow_status begin(call *c, pcow_storage *storage, const char *path, pcow_error *error) {
    PCOW_REQUIRE(path, error);
    PCOW_TRY(pcow_check_scheme(storage, path, error));
    return pcow_storage_hold(storage, &c->storage, error);
}

static void call_free(call *c) {
    pcow_storage_free(c->storage);
    pcow_arena_free(&c->arena);
}

pcow_status pcow_storage_create_like(pcow_storage *storage, const char *path, const char *like,
                                     const void *data, size_t size, pcow_error *error) {
    if (size > 0)
        PCOW_REQUIRE(data, error);
    PCOW_AUTO(call) c = {0};
    PCOW_TRY(begin(&c, storage, path, error));
    PCOW_TRY(pcow_check_target(c.storage, path, error));
    const pcow_backend *backend = pcow_backend_of(c.storage, path);
    if (backend->create_like)
        return backend->create_like(c.storage, path, like, pcow_bytes_of(data, size), error);
    const pcow_new_file file = {.path = path, .expected = "", .like = like};
    const pcow_status status = pcow_write_whole(c.storage, file, pcow_bytes_of(data, size), error);
    return status == PCOW_IO_ERROR ? pcow_past_commit(status, error) : status;
}

pcow_status pcow_storage_create(pcow_storage *storage, const char *path, const void *data,
                                size_t size, pcow_error *error) {
    return pcow_storage_create_like(storage, path, NULL, data, size, error);
}

pcow_status pcow_storage_remove(pcow_storage *storage, const char *path, pcow_error *error) {
    PCOW_AUTO(call) c = {0};
    PCOW_TRY(begin(&c, storage, path, error));
    return pcow_remove_version(c.storage, path, NULL, NULL, error);
}

pcow_status pcow_storage_remove_directory(pcow_storage *storage, const char *path, bool *is_gone,
                                          pcow_error *error) {
    PCOW_REQUIRE(is_gone, error);
    PCOW_AUTO(call) c = {0};
    PCOW_TRY(begin(&c, storage, path, error));
    return pcow_retire_directory(c.storage, path, is_gone, error);
}

pcow_status pcow_storage_move(pcow_storage *storage, const char *from, const char *to,
                              pcow_error *error) {
    PCOW_REQUIRE(from, error);
    PCOW_REQUIRE(to, error);
    PCOW_AUTO(call) c = {0};
    PCOW_TRY(begin(&c, storage, from, error));
    PCOW_TRY(pcow_check_target(c.storage, to, error));
    if (pcow_backend_of(c.storage, from) != pcow_backend_of(c.storage, to) || strcmp(from, to) == 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "two different paths are needed, both in one storage");
    PCOW_TRY(pcow_move_file(c.storage, (pcow_relocation){from, to, .is_commit = true}, error));
    return pcow_past_commit(pcow_flush_parent(to, error), error);
}

static pcow_status tell(const pcow_entry *entry, pcow_object_fn on_object, void *context,
                        pcow_error *error) {
    const pcow_object object = {sizeof object,  entry->path, entry->identity.size,
                                entry->version, entry->id,   entry->is_latest};
    pcow_error heard;
    return pcow_callback_status(on_object(context, &object, pcow_callback_prepare(&heard)), &heard,
                                error);
}

pcow_status pcow_storage_stat(pcow_storage *storage, const char *path, pcow_object_fn on_object,
                              void *context, pcow_error *error) {
    PCOW_REQUIRE(on_object, error);
    PCOW_AUTO(call) c = {0};
    PCOW_TRY(begin(&c, storage, path, error));
    pcow_entry found = {path, .version = ""};
    bool is_folder = false;
    PCOW_TRY(pcow_ends_with(path, "/") ? pcow_has_directory(c.storage, path, &is_folder, error)
                                       : pcow_stat(c.storage, path, &c.arena, &found, error));
    return is_folder || *found.version ? tell(&found, on_object, context, error) : PCOW_OK;
}

/* With no `on_object`, it purges what it finds. */
static pcow_status list(pcow_storage *storage, pcow_query query, pcow_object_fn on_object,
                        void *context, pcow_error *error) {
    PCOW_AUTO(call) c = {0};
    PCOW_TRY(begin(&c, storage, query.prefix, error));
    PCOW_AUTO(pcow_buffer) all = {0};
    PCOW_TRY(query.what == PCOW_LIST_FILES
                 ? pcow_list(c.storage, query, &c.arena, &all, error)
                 : pcow_list_history(c.storage, query.what, query.prefix, &c.arena, &all, error));
    if (!on_object)
        return pcow_purge(c.storage, query.what, PCOW_ITEMS(pcow_entry, all),
                          PCOW_ITEM_COUNT(pcow_entry, all), error);
    PCOW_EACH (pcow_entry, one, all)
        if (query.what != PCOW_LIST_OLD_VERSIONS || pcow_old_version_tells(one))
            PCOW_TRY(tell(one, on_object, context, error));
    return PCOW_OK;
}

pcow_status pcow_storage_list(pcow_storage *storage, const char *prefix, bool is_shallow,
                              pcow_object_fn on_object, void *context, pcow_error *error) {
    PCOW_REQUIRE(prefix, error);
    PCOW_REQUIRE(on_object, error);
    return list(storage, (pcow_query){.prefix = prefix, .is_shallow = is_shallow}, on_object,
                context, error);
}

pcow_status pcow_storage_old_versions(pcow_storage *storage, const char *path,
                                      pcow_object_fn on_object, void *context, pcow_error *error) {
    PCOW_REQUIRE(on_object, error);
    return list(storage, (pcow_query){.what = PCOW_LIST_OLD_VERSIONS, .prefix = path}, on_object,
                context, error);
}

pcow_status pcow_storage_purge(pcow_storage *storage, const char *path, pcow_error *error) {
    return list(storage, (pcow_query){.what = PCOW_LIST_OLD_VERSIONS, .prefix = path}, NULL, NULL,
                error);
}
