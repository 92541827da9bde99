#include "io/writing.h"

#include "io/backend.h"
#include "io/local.h"
#include "io/remote.h"

static const pcow_storage_calls *calls_of(const pcow_writing *writing) {
    return &pcow_backend_of(writing->storage, writing->file.path)->calls;
}

pcow_status pcow_writing_begin(pcow_storage *storage, pcow_writing *writing, pcow_error *error) {
    pcow_new_file *file = &writing->file;
    const pcow_remote *remote = pcow_remote_of(writing->source);
    if (!pcow_is_local(file->path))
        PCOW_TRY(pcow_storage_hold(storage || !remote ? storage : remote->storage,
                                   &writing->storage, error));
    file->struct_size = sizeof *file;
    file->origin = pcow_source_unwrapped(writing->source);
    writing->replaces_source = remote && pcow_was_source(writing->source, file->path);
    if (writing->replaces_source)
        file->expected = file->origin->version;
    writing->sink.struct_size = sizeof writing->sink;
    const pcow_backend *backend = pcow_backend_of(writing->storage, file->path);
    pcow_error heard;
    PCOW_TRY(PCOW_ASK(backend, create, file->path, file, &writing->sink));
    if (writing->sink.write && writing->sink.context)
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, file->path, PCOW_INVALID_ARGUMENT,
                             "its storage gave no way to write it");
}

pcow_status pcow_writing_append(pcow_writing *writing, pcow_bytes bytes, pcow_error *error) {
    pcow_error heard;
    return PCOW_HEAR(writing->file.path,
                     writing->sink.write(writing->sink.context, bytes.data, bytes.size,
                                         pcow_callback_prepare(&heard)));
}

pcow_status pcow_sink_copy(const pcow_sink *sink, const pcow_source *source, uint64_t offset,
                           uint64_t size, uint64_t *copied, pcow_error *error) {
    pcow_error heard;
    *copied = 0;
    if (sink->copy && size >= sink->least_copy)
        PCOW_TRY(
            pcow_callback_status(sink->copy(sink->context, pcow_source_unwrapped(source), offset,
                                            size, copied, pcow_callback_prepare(&heard)),
                                 &heard, error));
    if (*copied > size)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the sink copied more than it was asked to");
    return PCOW_OK;
}

static pcow_status take_step(const pcow_writing *writing, pcow_status (*step)(void *, pcow_error *),
                             pcow_error *error) {
    pcow_error heard;
    return step ? PCOW_HEAR(writing->file.path,
                            step(writing->sink.context, pcow_callback_prepare(&heard)))
                : PCOW_OK;
}

pcow_status pcow_writing_announce(pcow_writing *writing, pcow_error *error) {
    return take_step(writing, calls_of(writing)->announce, error);
}

static pcow_status check_still_there(const pcow_writing *writing, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_entry now;
    PCOW_TRY(pcow_stat(writing->storage, writing->file.path, &arena, &now, error));
    return strcmp(now.version, writing->file.expected) == 0
               ? PCOW_OK
               : pcow_changed_meanwhile(writing->file.path, error);
}

pcow_status pcow_writing_publish(pcow_writing *writing, pcow_error *error) {
    /* The disk makes these checks itself, under a lock on the file. */
    const bool is_local = pcow_is_local(writing->file.path),
               replaces = !is_local && writing->replaces_source;
    if (!is_local)
        PCOW_TRY(pcow_check_unchanged(writing->source, error));
    /* The condition on the write is what counts, but some servers ignore it when the key is gone.
     */
    if (replaces)
        PCOW_TRY(check_still_there(writing, error));
    const pcow_status status = take_step(writing, calls_of(writing)->publish, error);
    /* A write whose answer was lost may have happened. */
    if (status == PCOW_IO_ERROR && replaces && check_still_there(writing, NULL) != PCOW_OK)
        return pcow_error_append(pcow_past_commit(status, error), error,
                                 "; the change may be made");
    return status;
}

void pcow_writing_free(pcow_writing *writing) {
    if (writing->sink.context)
        calls_of(writing)->close(writing->sink.context);
    pcow_storage_free(writing->storage);
    *writing = (pcow_writing){0};
}

pcow_status pcow_write_whole(pcow_storage *storage, pcow_new_file file, pcow_bytes bytes,
                             pcow_error *error) {
    PCOW_AUTO(pcow_writing) writing = {.file = file};
    PCOW_TRY(pcow_writing_begin(storage, &writing, error));
    PCOW_TRY(pcow_writing_append(&writing, bytes, error));
    return pcow_writing_publish(&writing, error);
}

pcow_status pcow_put_file(pcow_storage *storage, const char *path, pcow_bytes bytes,
                          pcow_error *error) {
    if (!pcow_is_local(path))
        return pcow_write_whole(storage, (pcow_new_file){.path = path}, bytes, error);
    PCOW_TRY(pcow_write_file(path, bytes, error));
    return pcow_flush_parent(path, error);
}
