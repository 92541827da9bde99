#include "io/remote.h"

#include <stdlib.h>

#include "io/local.h"
#include "io/posix/file.h"
#include "io/source.h"

pcow_status pcow_remote_new(const char *path, pcow_remote **remote, pcow_error *error) {
    *remote = calloc(1, sizeof **remote + strlen(path) + 1);
    if (!*remote)
        return PCOW_OUT_OF_MEMORY(error);
    memcpy((*remote)->path, path, strlen(path) + 1);
    return PCOW_OK;
}

void pcow_remote_free(void *remote) {
    pcow_remote *own = remote;
    pcow_cache_free(own->cache);
    pcow_source_close(&own->inner);
    pcow_storage_free(own->storage);
    free(own);
}

static pcow_status fetch(void *context, const pcow_byte_span *spans, uint8_t *const *into,
                         size_t count, pcow_error *error) {
    const pcow_source *inner = context;
    pcow_error heard;
    if (inner->read_many)
        return pcow_callback_status(
            inner->read_many(inner->context, spans, into, count, pcow_callback_prepare(&heard)),
            &heard, error);
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(pcow_source_read(inner, spans[i].offset, spans[i].size, into[i], error));
    return PCOW_OK;
}

static pcow_status read_remote(void *context, uint64_t offset, size_t size, void *out,
                               pcow_error *error) {
    const pcow_remote *remote = context;
    if (pcow_size_add(offset, size) > remote->inner.size)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the range leaves the object");
    return remote->cache
               ? pcow_cache_read(remote->cache, (pcow_byte_span){offset, size}, out, error)
               : pcow_source_read(&remote->inner, offset, size, out, error);
}

pcow_status pcow_remote_wrap(pcow_remote *remote, pcow_source *source, pcow_error *error) {
    const pcow_source inner = remote->inner = *source;
    *source = (pcow_source){
        sizeof *source,          remote, remote->path, inner.size, read_remote, pcow_remote_free,
        .version = inner.version};
    const uint64_t tail = PCOW_MIN(inner.size, (uint64_t)PCOW_TAIL_FETCH);
    pcow_status status = PCOW_OK;
    if (inner.request_cost)
        status = pcow_cache_new(inner.size, inner.request_cost, fetch, &remote->inner,
                                &remote->cache, error);
    if (status == PCOW_OK)
        status = pcow_source_prefetch(source, &(pcow_byte_span){inner.size - tail, tail}, 1, error);
    if (pcow_in_file(status, error, remote->path) != PCOW_OK)
        pcow_source_close(source);
    return status;
}

pcow_status pcow_source_wrap(pcow_source *source, pcow_error *error) {
    pcow_remote *remote;
    if (!source->request_cost)
        return PCOW_OK;
    PCOW_TRY(pcow_remote_new(source->name, &remote, error));
    return pcow_remote_wrap(remote, source, error);
}

const pcow_remote *pcow_remote_of(const pcow_source *source) {
    return source && source->read == read_remote ? source->context : NULL;
}

bool pcow_was_source(const pcow_source *source, const char *path) {
    const pcow_remote *remote = pcow_remote_of(source);
    return remote ? remote->storage && strcmp(remote->path, path) == 0
                  : pcow_posix_was_source(source, path) && !pcow_is_absent(path);
}

static pcow_cache *cache_of(const pcow_source *source) {
    const pcow_remote *remote = pcow_remote_of(pcow_source_base(source));
    return remote ? remote->cache : NULL;
}

bool pcow_source_is_remote(const pcow_source *source) {
    return cache_of(source) != NULL;
}

void pcow_source_expect(const pcow_source *source, uint64_t offset, uint64_t size) {
    if (cache_of(source))
        pcow_cache_expect(cache_of(source), (pcow_byte_span){offset, size});
}

pcow_status pcow_source_prefetch(const pcow_source *source, const pcow_byte_span *spans,
                                 size_t count, pcow_error *error) {
    return cache_of(source) ? pcow_cache_prefetch(cache_of(source), spans, count, error) : PCOW_OK;
}
