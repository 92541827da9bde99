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

static pcow_status look_and_judge(pcow_storage *storage, const char *path, pcow_condition condition,
                                  pcow_found *now, pcow_error *error) {
    PCOW_TRY(pcow_stat(storage, path, now, error));
    return pcow_condition_judge(condition, path, now->exists ? &now->identity : NULL, error);
}

pcow_status pcow_check_original(pcow_storage *storage, const char *path, pcow_identity original,
                                pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, path);
    if (backend->check_original)
        return backend->check_original(storage, path, original, error);
    return look_and_judge(storage, path, (pcow_condition){.original = &original}, &(pcow_found){0},
                          error);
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
    pcow_found now;
    PCOW_TRY(pcow_stat(storage, path, &now, error));
    if (!now.exists)
        return pcow_lease_confirm(condition.lease, error);
    PCOW_TRY(pcow_condition_judge(condition, path, &now.identity, error));
    return pcow_remove_version(storage, path, now.version, condition.original ? NULL : now.id,
                               error);
}

static pcow_status fill(pcow_writing *copy, pcow_buffer *bytes, pcow_error *error) {
    const pcow_source *source = copy->source;
    uint64_t done = 0;
    PCOW_TRY(pcow_sink_copy(&copy->sink, source, 0, source->size, &done, error));
    for (; done < source->size; done += STEP) {
        PCOW_TRY(pcow_source_load(source, done, PCOW_MIN(source->size - done, (uint64_t)STEP),
                                  bytes, error));
        PCOW_TRY(pcow_writing_append(copy, pcow_buffer_bytes(bytes), error));
    }
    return pcow_writing_announce(copy, error);
}

/* Whoever has removed `from` stops the uploads next, so the copy must be among them by then. */
static pcow_status copy_and_remove(pcow_storage *storage, pcow_relocation move,
                                   const char *expected, pcow_error *error) {
    pcow_source source;
    PCOW_TRY(pcow_open_path(storage, move.from, &source, error));
    pcow_writing copy = {{.path = move.to, .expected = expected}, .source = &source};
    const pcow_identity original = pcow_source_identity(&source);
    pcow_buffer bytes = {0};
    pcow_status status = pcow_writing_begin(storage, &copy, error);
    if (status == PCOW_OK)
        status = fill(&copy, &bytes, error);
    if (status == PCOW_OK)
        status = pcow_check_original(storage, move.from, original, error);
    if (status == PCOW_OK)
        status = pcow_writing_publish(&copy, error);
    pcow_writing_end(&copy);
    pcow_buffer_free(&bytes);
    pcow_source_close(&source);
    if (status == PCOW_OK)
        (void)pcow_remove_file(storage, move.from, NULL);
    return status;
}

pcow_status pcow_move_file(pcow_storage *storage, pcow_relocation move, pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, move.to);
    if (backend->move_file)
        return backend->move_file(storage, move, error);
    pcow_found now;
    pcow_error heard;
    if (move.condition)
        PCOW_TRY(look_and_judge(storage, move.to, *move.condition, &now, error));
    const char *expected = move.condition ? now.version : NULL;
    const pcow_status status =
        backend->calls.rename ? PCOW_ASK(backend, rename, move.to, move.from, move.to, expected)
                              : copy_and_remove(storage, move, expected, error);
    return move.is_commit && status == PCOW_IO_ERROR && !pcow_is_local(move.to)
               ? pcow_past_commit(status, error)
               : status;
}

static pcow_status compare(const pcow_source sources[2], bool *are_same, pcow_error *error) {
    pcow_buffer bytes[2] = {0};
    pcow_status status = PCOW_OK;
    const uint64_t size = sources[0].size;
    *are_same = size == sources[1].size;
    for (uint64_t at = 0; *are_same && at < size; at += STEP) {
        for (size_t i = 0; status == PCOW_OK && i < 2; i++)
            status = pcow_source_load(&sources[i], at, PCOW_MIN(size - at, (uint64_t)STEP),
                                      &bytes[i], error);
        *are_same = status == PCOW_OK &&
                    pcow_bytes_equal(pcow_buffer_bytes(&bytes[0]), pcow_buffer_bytes(&bytes[1]));
    }
    pcow_buffer_free(&bytes[0]);
    pcow_buffer_free(&bytes[1]);
    return status;
}

pcow_status pcow_settle_move(pcow_storage *storage, const char *from, const char *to,
                             pcow_identity original, pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, to);
    if (backend->settle_move || backend->calls.rename)
        return backend->settle_move ? backend->settle_move(storage, from, to, error) : PCOW_OK;
    (void)pcow_abort_uploads(storage, to, NULL);
    pcow_source sources[2] = {0};
    bool is_missing = false, is_copied = false;
    pcow_status status = PCOW_OK;
    for (size_t i = 0; status == PCOW_OK && !is_missing && i < 2; i++)
        status = pcow_open_sized(storage, i ? to : from, PCOW_UNKNOWN_SIZE, &sources[i],
                                 &is_missing, error);
    if (status == PCOW_OK && !is_missing &&
        !pcow_identity_equal(pcow_source_identity(&sources[1]), original))
        status = compare(sources, &is_copied, error);
    pcow_source_close(&sources[0]);
    pcow_source_close(&sources[1]);
    return is_copied ? pcow_remove_file(storage, from, error) : status;
}
