#include "io/source.h"

#include <inttypes.h>
#include <stdlib.h>

#include "io/remote.h"

static pcow_status check_range(const pcow_source *source, uint64_t offset, size_t size,
                               pcow_error *error) {
    if (pcow_size_add(offset, size) > source->size)
        return PCOW_FAIL(error, PCOW_CORRUPT, "%zu bytes at offset %" PRIu64 " leave the file",
                         size, offset);
    return PCOW_OK;
}

pcow_status pcow_source_read(const pcow_source *source, uint64_t offset, size_t size, void *out,
                             pcow_error *error) {
    PCOW_TRY(check_range(source, offset, size, error));
    if (size == 0)
        return PCOW_OK;
    pcow_error heard;
    const pcow_status status =
        source->read(source->context, offset, size, out, pcow_callback_prepare(&heard));
    return pcow_in_file(pcow_callback_status(status, &heard, error), error, source->name);
}

pcow_status pcow_source_load(const pcow_source *source, uint64_t offset, size_t size,
                             pcow_buffer *out, pcow_error *error) {
    PCOW_TRY(check_range(source, offset, size, error));
    pcow_buffer_clear(out);
    uint8_t *room = pcow_buffer_extend(out, size);
    return room ? pcow_source_read(source, offset, size, room, error) : PCOW_OUT_OF_MEMORY(error);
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

static pcow_status read_memory(void *context, uint64_t offset, size_t size, void *out,
                               pcow_error *error) {
    (void)error;
    memcpy(out, (const uint8_t *)context + offset, size);
    return PCOW_OK;
}

pcow_status pcow_source_from_memory(pcow_buffer *bytes, const char *name, pcow_source *source,
                                    pcow_error *error) {
    if (bytes->failed) {
        pcow_buffer_free(bytes);
        return PCOW_OUT_OF_MEMORY(error);
    }
    *source =
        (pcow_source){sizeof *source, bytes->data, name, bytes->size, read_memory, .close = free};
    *bytes = (pcow_buffer){0};
    return PCOW_OK;
}

void pcow_source_close(pcow_source *source) {
    if (source->close)
        source->close(source->context);
    source->close = NULL;
}
