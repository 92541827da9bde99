/* Objects as sinks. One appears only when it is whole. What is copied from another object stays
 * inside the server, where S3's limits allow: a part is either sent or copied, and all but the last
 * have at least 5 MiB. */
#include "io/s3/calls.h"

#include <stdlib.h>

#include "io/s3/guards.h"
#include "io/s3/properties.h"
#include "io/s3/reader.h"
#include "io/s3/upload.h"
#include "io/source.h"

enum {
    SENT_PART = 8 << 20,
    LARGEST_PUT = 1 << 20, /* a larger object has parts, so that it can be moved by a copy */
};

/* The object so far is the upload's parts, then `gathered`, then `run`. */
typedef struct pcow_s3_writer {
    pcow_s3_client client;
    pcow_s3_upload upload;
    pcow_buffer gathered;
    const pcow_source *origin; /* NULL unless the server can copy from it */
    pcow_byte_span run;        /* of the origin; it waits to see how long it grows */
    pcow_s3_guards guards;
    bool replaces_source;
} pcow_s3_writer;

static uint64_t least_part(const pcow_s3_writer *writer) {
    return pcow_s3_least_part(pcow_s3_upload_count(&writer->upload));
}

/* Adds room for up to `size` bytes, after sending what has gathered if that is a full part. */
static pcow_status make_room(pcow_s3_writer *writer, uint64_t size, uint8_t **room, size_t *taken,
                             pcow_error *error) {
    if (writer->gathered.size >= PCOW_MAX((uint64_t)SENT_PART, least_part(writer)))
        PCOW_TRY(pcow_s3_upload_add(&writer->upload, &writer->gathered, error));
    const uint64_t full = PCOW_MAX((uint64_t)SENT_PART, least_part(writer));
    *taken = PCOW_MIN(size, full - writer->gathered.size);
    *room = pcow_buffer_extend(&writer->gathered, *taken);
    return *room ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
}

/* Moves the start of the run through memory. */
static pcow_status gather_run(pcow_s3_writer *writer, uint64_t size, pcow_error *error) {
    while (size > 0) {
        uint8_t *room;
        size_t taken;
        PCOW_TRY(make_room(writer, size, &room, &taken, error));
        PCOW_TRY(pcow_source_read(writer->origin, writer->run.offset, taken, room, error));
        writer->run = (pcow_byte_span){writer->run.offset + taken, writer->run.size - taken};
        size -= taken;
    }
    return PCOW_OK;
}

/* What has gathered must grow to a part, from the start of the run, before the rest is copied. */
static pcow_status end_run(pcow_s3_writer *writer, pcow_error *error) {
    pcow_s3_upload *upload = &writer->upload;
    const uint64_t least = least_part(writer), gathered = writer->gathered.size;
    const uint64_t lacking = gathered > 0 && gathered < least ? least - gathered : 0;
    if (writer->run.size < lacking + pcow_s3_least_part(pcow_s3_upload_count(upload) + 1))
        return gather_run(writer, writer->run.size, error);
    if (lacking > 0) {
        const pcow_byte_span exact = {writer->run.offset, lacking};
        PCOW_TRY(pcow_source_prefetch(writer->origin, &exact, 1, error));
        PCOW_TRY(gather_run(writer, lacking, error));
    }
    if (gathered > 0)
        PCOW_TRY(pcow_s3_upload_add(upload, &writer->gathered, error));
    while (writer->run.size > 0) {
        const uint64_t size = pcow_s3_copied_part(pcow_s3_upload_count(upload), writer->run.size);
        PCOW_TRY(
            pcow_s3_upload_add_copy(upload, (pcow_byte_span){writer->run.offset, size}, error));
        writer->run = (pcow_byte_span){writer->run.offset + size, writer->run.size - size};
    }
    return PCOW_OK;
}

static pcow_status write_bytes(void *context, const void *data, size_t size, pcow_error *error) {
    pcow_s3_writer *writer = context;
    for (size_t done = 0, taken; done < size; done += taken) {
        uint8_t *room;
        PCOW_TRY(end_run(writer, error));
        PCOW_TRY(make_room(writer, size - done, &room, &taken, error));
        memcpy(room, (const uint8_t *)data + done, taken);
    }
    return PCOW_OK;
}

static pcow_status copy_range(void *context, const pcow_source *source, uint64_t offset,
                              uint64_t size, uint64_t *copied, pcow_error *error) {
    pcow_s3_writer *writer = context;
    *copied = 0;
    if (!writer->origin || source->context != pcow_s3_reader_of(writer->origin))
        return PCOW_OK;
    if (offset != writer->run.offset + writer->run.size) {
        PCOW_TRY(end_run(writer, error));
        writer->run.offset = offset;
    }
    writer->run.size += size;
    *copied = size;
    return PCOW_OK;
}

/* `headers` came with `model`; with NULL they are asked for. */
static pcow_status take_after(pcow_s3_writer *writer, const char *model, const pcow_header *headers,
                              unsigned kept, pcow_error *error) {
    pcow_s3_guards *guards = &writer->guards;
    if (!headers) {
        pcow_s3_object object;
        PCOW_TRY(pcow_s3_head(&writer->client, model, NULL, &object, error));
        if (!object.exists)
            return PCOW_FAIL_IN_FILE(error, model, PCOW_CONFLICT, PCOW_S3_CHANGED);
        headers = object.headers;
        if (kept & PCOW_KEEP_LOCK)
            PCOW_TRY(pcow_s3_check_lock_is_seen(&writer->client, model, headers, error));
    }
    PCOW_TRY(pcow_s3_read_tags(guards, model, error));
    PCOW_TRY(pcow_s3_read_grants(guards, model, error));
    if (!writer->replaces_source || pcow_header_get(headers, PCOW_S3_CARRIES))
        pcow_s3_mark_guards(guards);
    pcow_s3_keep_properties(headers, kept | PCOW_KEEP_ENCRYPTION, &writer->client.arena,
                            &guards->headers);
    writer->upload.target.properties = guards->headers;
    return pcow_arena_status(&writer->client.arena, error);
}

pcow_status pcow_s3_create(void *storage, const pcow_new_file *file, pcow_sink *sink,
                           pcow_error *error) {
    pcow_writing *order = (pcow_writing *)file;
    pcow_s3_writer *writer = malloc(sizeof *writer);
    PCOW_TRY_MEMORY(writer, error);
    *writer = (pcow_s3_writer){.client.storage = storage,
                               .upload.client = &writer->client,
                               .guards.client = &writer->client};
    *sink = (pcow_sink){sizeof *sink, writer, write_bytes, .copy = copy_range};
    PCOW_TRY(pcow_storage_settings(storage, &(const pcow_s3_settings *){NULL}, error));
    const pcow_s3_reader *object = pcow_s3_reader_of(order->source);
    if (object && pcow_storage_is_alike(storage, object->client.storage)) {
        writer->origin = order->source;
        writer->upload.origin = (pcow_s3_origin){object->path, object->etag.text, object->size};
    }
    const bool is_akin = pcow_s3_is_akin(storage, file->path, object);
    writer->upload.target = (pcow_s3_target){
        file->path, is_akin || !order->replaces_source ? file->expected : NULL,
        order->audience ? order->audience->encryption : NULL, .is_staged = order->is_staged};
    writer->replaces_source = order->replaces_source &= is_akin;
    if (!is_akin)
        return pcow_s3_is_same_bucket(file->path, file->like)
                   ? take_after(writer, file->like, NULL, 0, error)
                   : PCOW_OK;
    const unsigned kept = order->is_staged          ? 0
                          : writer->replaces_source ? PCOW_KEEP_PLACE
                                                    : PCOW_KEEP_CLASS;
    /* A version may have been locked since it was opened, and keeps its ETag. */
    const bool may_be_stale =
        (kept & PCOW_KEEP_LOCK) && pcow_header_get(object->headers, "x-amz-version-id");
    return take_after(writer, object->path, may_be_stale ? NULL : object->headers,
                      kept | PCOW_KEEP_LABELS, error);
}

pcow_status pcow_s3_announce(void *writing, pcow_error *error) {
    pcow_s3_writer *writer = writing;
    PCOW_TRY(end_run(writer, error));
    if (writer->gathered.size > 0)
        PCOW_TRY(pcow_s3_upload_add(&writer->upload, &writer->gathered, error));
    return pcow_s3_upload_send(&writer->upload, error);
}

pcow_status pcow_s3_complete(void *writing, pcow_error *error) {
    pcow_s3_writer *writer = writing;
    pcow_s3_target *target = &writer->upload.target;
    PCOW_TRY(end_run(writer, error));
    if (!target->is_staged && pcow_s3_upload_count(&writer->upload) == 0 &&
        writer->gathered.size <= LARGEST_PUT) {
        PCOW_TRY(pcow_s3_put(&writer->client, target, pcow_buffer_bytes(&writer->gathered), error));
    } else {
        PCOW_TRY(pcow_s3_announce(writer, error));
        PCOW_TRY(pcow_s3_upload_complete(&writer->upload, error));
    }
    const pcow_status kept = pcow_s3_keep_owner(&writer->guards, target->path, error);
    return writer->replaces_source && !target->is_staged
               ? pcow_error_append(pcow_past_commit(kept, error), error, "; the change is made")
               : kept;
}

void pcow_s3_close(void *writing) {
    pcow_s3_writer *writer = writing;
    pcow_s3_upload_free(&writer->upload);
    pcow_buffer_free(&writer->gathered);
    pcow_arena_free(&writer->client.arena);
    free(writer);
}
