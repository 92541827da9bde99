#include "io/source.h"

#include <inttypes.h>
#include <stdlib.h>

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

static pcow_status read_extended(void *context, uint64_t offset, size_t size, void *out,
                                 pcow_error *error) {
    const pcow_extension *extension = context;
    const uint64_t start = extension->base->size;
    const size_t before = offset < start ? PCOW_MIN(size, start - offset) : 0;
    if (before < size)
        memcpy((uint8_t *)out + before, extension->bytes.data + (offset + before - start),
               size - before);
    return before ? pcow_source_read(extension->base, offset, before, out, error) : PCOW_OK;
}

pcow_source pcow_extended_source(pcow_extension *extension) {
    const pcow_source *base = extension->base;
    return (pcow_source){.struct_size = sizeof(pcow_source),
                         .context = extension,
                         .name = base->name,
                         .size = base->size + extension->bytes.size,
                         .read = read_extended};
}

static const pcow_extension *extension_of(const pcow_source *source) {
    return source && source->read == read_extended ? source->context : NULL;
}

const pcow_source *pcow_source_base(const pcow_source *source) {
    const pcow_extension *extension = extension_of(source);
    return extension ? extension->base : source;
}

const uint8_t *pcow_extension_at(const pcow_source *source, uint64_t offset) {
    const pcow_extension *extension = extension_of(source);
    if (!extension || offset < extension->base->size)
        return NULL;
    return extension->bytes.data + (offset - extension->base->size);
}
