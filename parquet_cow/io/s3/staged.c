/* An object in the making, which appears only when it is whole. */
#include "io/s3/calls.h"

#include <stdlib.h>

#include "io/s3/guards.h"
#include "io/s3/properties.h"
#include "io/s3/reader.h"
#include "io/s3/writer.h"

typedef struct pcow_s3_staged {
    pcow_s3_writer writer; /* first, as the context of its sink */
    pcow_storage *storage;
    bool replaces_source;
    pcow_etag expected;
    pcow_s3_guards guards;
    pcow_arena arena;
} pcow_s3_staged;

/* `headers` came with `model`. */
static pcow_status take_after(pcow_s3_staged *staged, const char *model, const pcow_header *headers,
                              unsigned kept, pcow_error *error) {
    pcow_s3_guards *guards = &staged->guards;
    PCOW_TRY(pcow_s3_read_tags(staged->storage, model, guards, error));
    PCOW_TRY(pcow_s3_read_grants(staged->storage, model, guards, error));
    if (!staged->replaces_source || pcow_header_get(headers, PCOW_S3_CARRIES))
        pcow_s3_mark_guards(guards);
    pcow_s3_keep_properties(headers, kept | PCOW_KEEP_ENCRYPTION, guards->arena, &guards->headers);
    staged->writer.upload.target.properties = guards->headers;
    return pcow_arena_status(guards->arena, error);
}

static pcow_status take_after_present(pcow_s3_staged *staged, const char *model, unsigned kept,
                                      pcow_error *error) {
    pcow_s3_object object;
    pcow_s3_reply reply = {0};
    pcow_status status = pcow_s3_head_reply(staged->storage, model, NULL, &object, &reply, error);
    if (status == PCOW_OK && !object.exists)
        status = pcow_in_file(PCOW_FAIL(error, PCOW_CONFLICT, PCOW_S3_CHANGED), error, model);
    if (status == PCOW_OK && (kept & PCOW_KEEP_LOCK))
        status = pcow_s3_check_lock_is_seen(staged->storage, model, reply.http.headers, error);
    if (status == PCOW_OK)
        status = take_after(staged, model, reply.http.headers, kept, error);
    pcow_s3_reply_free(&reply);
    return status;
}

pcow_status pcow_s3_staged_new(void *storage, const pcow_new_file *file, pcow_sink *sink,
                               pcow_error *error) {
    pcow_writing *order = (pcow_writing *)file;
    pcow_s3_staged *staged = malloc(sizeof *staged);
    if (!staged)
        return PCOW_OUT_OF_MEMORY(error);
    *staged = (pcow_s3_staged){.storage = storage, .guards = {&staged->arena}};
    *sink = pcow_s3_writer_sink(&staged->writer);
    const pcow_s3_target target = {
        file->path, .properties = order->audience ? order->audience->encryption : NULL,
        .is_staged = order->is_staged};
    PCOW_TRY(pcow_s3_writer_begin(&staged->writer, storage, &target, order->source, error));
    /* Another bucket has its own keys for encryption, and its own defaults. */
    const pcow_s3_reader *object = pcow_s3_reader_of(order->source);
    const bool is_akin = object && pcow_storage_is_same_server(storage, object->storage) &&
                         pcow_s3_is_same_bucket(target.path, object->path);
    const bool is_conditional = file->expected && (is_akin || !order->replaces_source);
    pcow_error_copy_text(staged->expected.text, sizeof staged->expected.text, file->expected);
    staged->writer.upload.target.expected = is_conditional ? &staged->expected : NULL;
    staged->replaces_source = order->replaces_source &= is_akin;
    if (!is_akin)
        return pcow_s3_is_same_bucket(target.path, file->like)
                   ? take_after_present(staged, file->like, 0, error)
                   : PCOW_OK;
    const unsigned kept = PCOW_KEEP_LABELS | (target.is_staged          ? 0
                                              : staged->replaces_source ? PCOW_KEEP_PLACE
                                                                        : PCOW_KEEP_CLASS);
    /* A version may have been locked since it was opened, and keeps its ETag. */
    if ((kept & PCOW_KEEP_LOCK) && pcow_header_get(object->headers, "x-amz-version-id"))
        return take_after_present(staged, object->path, kept, error);
    return take_after(staged, object->path, object->headers, kept, error);
}

pcow_status pcow_s3_staged_publish(void *writing, pcow_error *error) {
    pcow_s3_staged *staged = writing;
    PCOW_TRY(pcow_s3_writer_publish(&staged->writer, error));
    const pcow_s3_target *target = &staged->writer.upload.target;
    const pcow_status kept =
        pcow_s3_keep_owner(staged->storage, target->path, &staged->guards, error);
    return staged->replaces_source && !target->is_staged
               ? pcow_error_append(pcow_past_commit(kept, error), error, "; the change is made")
               : kept;
}

void pcow_s3_staged_free(void *writing) {
    pcow_s3_staged *staged = writing;
    pcow_s3_writer_end(&staged->writer);
    pcow_arena_free(&staged->arena);
    free(staged);
}
