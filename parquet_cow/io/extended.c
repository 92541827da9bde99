#include "io/extended.h"

#include "io/source.h"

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
