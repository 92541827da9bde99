/* Moves and removes files, on a condition. */
#include "io/backend.h"
#include "io/source.h"
#include "io/writing.h"

enum { STEP = 1 << 20 };

pcow_status pcow_condition_judge(pcow_condition condition, const char *path,
                                 const pcow_identity *now, pcow_error *error) {
    if (condition.original ? !now || !pcow_identity_equal(*now, *condition.original)
                           : now && condition.is_vacant)
        return pcow_changed_meanwhile(path, error);
    return pcow_lease_confirm(condition.lease, error);
}

pcow_status pcow_check_original(pcow_storage *storage, const char *path, pcow_identity original,
                                pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, path);
    if (backend->check_original)
        return backend->check_original(storage, path, original, error);
    pcow_identity now;
    bool exists;
    PCOW_TRY(pcow_identify(storage, path, &exists, &now, error));
    return exists && pcow_identity_equal(now, original) ? PCOW_OK
                                                        : pcow_changed_meanwhile(path, error);
}

pcow_status pcow_remove_version(pcow_storage *storage, const char *path, const char *version,
                                const char *id, pcow_error *error) {
    pcow_error heard;
    /* The name goes first, or the version below would become current. */
    PCOW_TRY(PCOW_ASK(pcow_backend_of(storage, path), remove, path, path, version));
    if (id && *id)
        (void)pcow_purge(storage, PCOW_LIST_OLD_VERSIONS, &(pcow_entry){path, .id = id}, 1, NULL);
    return PCOW_OK;
}

pcow_status pcow_remove_if(pcow_storage *storage, const char *path, pcow_condition condition,
                           pcow_error *error) {
    /* A disk's lock is never lost, and its holder has looked. */
    if (pcow_is_local(path))
        return pcow_remove_version(NULL, path, NULL, NULL, error);
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_entry now;
    PCOW_TRY(pcow_stat(storage, path, &arena, &now, error));
    if (now.kind == PCOW_ENTRY_GONE)
        return pcow_lease_confirm(condition.lease, error);
    PCOW_TRY(pcow_condition_judge(condition, path, &now.identity, error));
    return pcow_remove_version(storage, path, now.version, condition.original ? NULL : now.id,
                               error);
}

static pcow_status load_step(const pcow_source *source, uint64_t offset, pcow_buffer *bytes,
                             pcow_error *error) {
    return pcow_source_load(source, offset, PCOW_MIN(source->size - offset, (uint64_t)STEP), bytes,
                            error);
}

/* Whoever has removed `from` stops the uploads next, so the copy must be among them by then. */
static pcow_status copy_and_remove(pcow_storage *storage, pcow_relocation move,
                                   const char *expected, pcow_error *error) {
    PCOW_CLEANUP(pcow_source_close) pcow_source source = {0};
    PCOW_TRY(pcow_open_path(storage, move.from, &source, error));
    PCOW_AUTO(pcow_writing) copy = {{.path = move.to, .expected = expected}, .source = &source};
    PCOW_AUTO(pcow_buffer) bytes = {0};
    uint64_t done;
    PCOW_TRY(pcow_writing_begin(storage, &copy, error));
    PCOW_TRY(pcow_sink_copy(&copy.sink, &source, 0, source.size, &done, error));
    for (; done < source.size; done += STEP) {
        PCOW_TRY(load_step(&source, done, &bytes, error));
        PCOW_TRY(pcow_writing_append(&copy, pcow_buffer_bytes(&bytes), error));
    }
    PCOW_TRY(pcow_writing_announce(&copy, error));
    PCOW_TRY(pcow_check_original(storage, move.from, pcow_source_identity(&source), error));
    PCOW_TRY(pcow_writing_publish(&copy, error));
    (void)pcow_remove_file(storage, move.from, NULL);
    return PCOW_OK;
}

pcow_status pcow_move_file(pcow_storage *storage, pcow_relocation move, pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, move.to);
    if (backend->move_file)
        return backend->move_file(storage, move, error);
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_entry now = {0};
    if (move.condition) {
        PCOW_TRY(pcow_stat(storage, move.to, &arena, &now, error));
        PCOW_TRY(pcow_condition_judge(*move.condition, move.to,
                                      now.kind == PCOW_ENTRY_GONE ? NULL : &now.identity, error));
    }
    pcow_error heard;
    const pcow_status status =
        backend->calls.rename ? PCOW_ASK(backend, rename, move.to, move.from, move.to, now.version)
                              : copy_and_remove(storage, move, now.version, error);
    return move.is_commit && status == PCOW_IO_ERROR && !pcow_is_local(move.to)
               ? pcow_past_commit(status, error)
               : status;
}

pcow_status pcow_settle_move(pcow_storage *storage, const char *from, const char *to,
                             pcow_identity original, pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, to);
    if (backend->settle_move || backend->calls.rename)
        return backend->settle_move ? backend->settle_move(storage, from, to, error) : PCOW_OK;
    (void)pcow_abort_uploads(storage, to, NULL);
    PCOW_CLEANUP(pcow_source_close) pcow_source staged = {0}, copy = {0};
    bool is_missing;
    PCOW_TRY(pcow_open_sized(storage, from, PCOW_UNKNOWN_SIZE, &staged, &is_missing, error));
    if (!is_missing)
        PCOW_TRY(pcow_open_sized(storage, to, PCOW_UNKNOWN_SIZE, &copy, &is_missing, error));
    if (is_missing || copy.size != staged.size ||
        pcow_identity_equal(pcow_source_identity(&copy), original))
        return PCOW_OK;
    PCOW_AUTO(pcow_buffer) ours = {0}, theirs = {0};
    for (uint64_t at = 0; at < copy.size; at += STEP) {
        PCOW_TRY(load_step(&staged, at, &ours, error));
        PCOW_TRY(load_step(&copy, at, &theirs, error));
        if (!pcow_bytes_equal(pcow_buffer_bytes(&ours), pcow_buffer_bytes(&theirs)))
            return PCOW_OK;
    }
    return pcow_remove_file(storage, from, error);
}
