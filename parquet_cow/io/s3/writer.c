#include "io/s3/writer.h"

#include "io/s3/reader.h"
#include "io/source.h"

enum {
    SENT_PART = 8 << 20,
    COPIED_PART = 64 << 20, /* the server copies several at once */
    LARGEST_PUT = 1 << 20,  /* a larger object has parts, so that it can be moved by a copy */
};

uint64_t pcow_s3_least_part(size_t count) {
    return PCOW_S3_LEAST_PART << PCOW_MIN(count / 1000, (size_t)9);
}

uint64_t pcow_s3_copied_part(size_t count, uint64_t left) {
    const uint64_t size = PCOW_MAX((uint64_t)COPIED_PART, pcow_s3_least_part(count));
    return left < size + pcow_s3_least_part(count + 1) ? left : size;
}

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

pcow_status pcow_s3_writer_begin(pcow_s3_writer *writer, pcow_storage *storage,
                                 const pcow_s3_target *target, const pcow_source *origin,
                                 pcow_error *error) {
    *writer = (pcow_s3_writer){.upload = {.storage = storage, .target = *target}};
    PCOW_TRY(pcow_s3_check_key(target->path, error));
    const pcow_s3_settings *settings;
    PCOW_TRY(pcow_in_file(pcow_storage_settings(storage, &settings, error), error, target->path));
    const pcow_s3_reader *reader = pcow_s3_reader_of(origin);
    if (reader && pcow_storage_is_alike(storage, reader->storage)) {
        writer->origin = origin;
        writer->upload.origin.path = reader->path;
        writer->upload.origin.etag = &reader->etag;
        writer->upload.origin.size = reader->size;
    }
    return PCOW_OK;
}

pcow_sink pcow_s3_writer_sink(pcow_s3_writer *writer) {
    return (pcow_sink){sizeof(pcow_sink), writer, write_bytes, .copy = copy_range};
}

pcow_status pcow_s3_writer_announce(void *writing, pcow_error *error) {
    pcow_s3_writer *writer = writing;
    PCOW_TRY(end_run(writer, error));
    if (writer->gathered.size > 0)
        PCOW_TRY(pcow_s3_upload_add(&writer->upload, &writer->gathered, error));
    return pcow_s3_upload_send(&writer->upload, error);
}

pcow_status pcow_s3_writer_publish(pcow_s3_writer *writer, pcow_error *error) {
    pcow_s3_upload *upload = &writer->upload;
    PCOW_TRY(end_run(writer, error));
    if (!upload->target.is_staged && pcow_s3_upload_count(upload) == 0 &&
        writer->gathered.size <= LARGEST_PUT)
        return pcow_s3_put(upload->storage, &upload->target, pcow_buffer_bytes(&writer->gathered),
                           NULL, error);
    PCOW_TRY(pcow_s3_writer_announce(writer, error));
    return pcow_s3_upload_complete(upload, error);
}

void pcow_s3_writer_end(pcow_s3_writer *writer) {
    pcow_s3_upload_end(&writer->upload);
    pcow_buffer_free(&writer->gathered);
}
