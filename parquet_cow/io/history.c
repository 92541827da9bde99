/* What a storage keeps beside its files: old versions, and writes that were never finished. */
#include "io/backend.h"

bool pcow_keeps_history(const pcow_storage *storage, const char *path) {
    return pcow_backend_of(storage, path)->calls.purge != NULL;
}

static pcow_status list_kept(pcow_storage *storage, pcow_listed what, const char *path,
                             pcow_arena *arena, pcow_buffer *entries, pcow_error *error) {
    const bool is_folder = pcow_ends_with(path, "/");
    const char *prefix = pcow_is_top(path) ? pcow_as_folder(arena, path) : path;
    PCOW_AUTO(pcow_buffer) all = {0};
    const pcow_status status =
        pcow_list(storage, (pcow_query){.what = what, .prefix = prefix}, arena, &all, error);
    PCOW_EACH (pcow_entry, entry, all) {
        const char next = entry->path[strlen(path)];
        if (is_folder || !next || (next == '/' && what == PCOW_LIST_OLD_VERSIONS))
            pcow_buffer_append(entries, entry, sizeof *entry);
    }
    return status == PCOW_OK ? pcow_buffer_status(entries, error) : status;
}

pcow_status pcow_list_history(pcow_storage *storage, pcow_listed what, const char *path,
                              pcow_arena *arena, pcow_buffer *entries, pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, path);
    const size_t before = entries->size;
    PCOW_TRY(list_kept(storage, what, path, arena, entries, error));
    if (what != PCOW_LIST_UPLOADS || entries->size > before || !pcow_ends_with(path, "/") ||
        !backend->find_uploads)
        return PCOW_OK;
    return backend->find_uploads(storage, path, arena, entries, error);
}

typedef struct purge {
    const pcow_backend *backend;
    pcow_listed what;
    const pcow_entry *entries;
    bool takes_latest;
} purge;

static pcow_status purge_one(void *context, size_t index, pcow_error *error) {
    const purge *p = context;
    const pcow_entry *one = &p->entries[index];
    pcow_error heard;
    if (one->is_latest != p->takes_latest)
        return PCOW_OK;
    return PCOW_ASK(p->backend, purge, one->path, p->what, one->path, one->id);
}

pcow_status pcow_purge(pcow_storage *storage, pcow_listed what, const pcow_entry *entries,
                       size_t count, pcow_error *error) {
    if (count == 0)
        return PCOW_OK;
    purge p = {pcow_backend_of(storage, entries->path), what, entries, false};
    PCOW_TRY(pcow_for_requests(storage, entries->path, count, purge_one, &p, error));
    /* A file's latest marker goes last: any version left below it would become current. */
    p.takes_latest = true;
    return pcow_for_requests(storage, entries->path, count, purge_one, &p, error);
}

pcow_status pcow_abort_uploads(pcow_storage *storage, const char *path, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) uploads = {0};
    pcow_status status = list_kept(storage, PCOW_LIST_UPLOADS, path, &arena, &uploads, error);
    PCOW_EACH (pcow_entry, upload, uploads) {
        const pcow_status aborted = pcow_purge(storage, PCOW_LIST_UPLOADS, upload, 1, error);
        status = aborted == PCOW_OK ? status : aborted;
    }
    const char *rights = pcow_backend_of(storage, path)->rights_to_abort;
    return rights ? pcow_error_append(status, error, "; to stop a write takes %s", rights) : status;
}
