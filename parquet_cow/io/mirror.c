#include "io/mirror.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/posix/file.h"
#include "io/remote.h"
#include "io/source.h"

enum { GRAIN = 4096, SPANS_AT_ONCE = 256 };
enum { MISSING, WANTED, FILLED };

struct pcow_mirror {
    pcow_source source;
    uint8_t *data;
    pthread_mutex_t lock;
    size_t grain_count;
    uint8_t grains[];
};

/* Takes over `source`, which is not empty. */
static pcow_status mirror_new(pcow_source *source, pcow_mirror **mirror, pcow_bytes *bytes,
                              pcow_error *error) {
    const size_t grain_count = (source->size + GRAIN - 1) / GRAIN;
    pcow_mirror *made = calloc(1, sizeof *made + grain_count);
    PCOW_TRY_MEMORY(made, error);
    /* Shared, so that MADV_DONTNEED leaves the bytes, as it does those of a file. */
    void *data = mmap(NULL, source->size, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED) {
        free(made);
        return PCOW_OUT_OF_MEMORY(error);
    }
    *made = (pcow_mirror){*source, data, PTHREAD_MUTEX_INITIALIZER, grain_count};
    source->close = NULL;
    *mirror = made;
    *bytes = pcow_bytes_of(data, source->size);
    return PCOW_OK;
}

void pcow_mirror_free(pcow_mirror *mirror) {
    if (!mirror)
        return;
    pcow_source_close(&mirror->source);
    pthread_mutex_destroy(&mirror->lock);
    free(mirror);
}

static void want(pcow_mirror *mirror, pcow_byte_span span) {
    const uint64_t end = PCOW_MIN(pcow_size_add(span.offset, span.size), mirror->source.size);
    for (size_t grain = span.offset / GRAIN; grain * GRAIN < end; grain++)
        if (mirror->grains[grain] == MISSING)
            mirror->grains[grain] = WANTED;
}

/* Gives the next spans of wanted grains, from `*grain` on. */
static size_t next_wanted(const pcow_mirror *mirror, size_t *grain, pcow_byte_span *spans) {
    size_t count = 0;
    for (; count < SPANS_AT_ONCE && *grain < mirror->grain_count; ++*grain) {
        const size_t first = *grain;
        while (*grain < mirror->grain_count && mirror->grains[*grain] == WANTED)
            ++*grain;
        if (*grain > first)
            spans[count++] = (pcow_byte_span){
                first * GRAIN, PCOW_MIN(*grain * GRAIN, mirror->source.size) - first * GRAIN};
    }
    return count;
}

static pcow_status fill_wanted(pcow_mirror *mirror, pcow_error *error) {
    pcow_byte_span spans[SPANS_AT_ONCE];
    for (size_t grain = 0, count; (count = next_wanted(mirror, &grain, spans)) > 0;) {
        PCOW_TRY(pcow_source_prefetch(&mirror->source, spans, count, error));
        for (const pcow_byte_span *span = spans; span < spans + count; span++) {
            PCOW_TRY(pcow_source_read(&mirror->source, span->offset, span->size,
                                      mirror->data + span->offset, error));
            memset(mirror->grains + span->offset / GRAIN, FILLED, (span->size + GRAIN - 1) / GRAIN);
        }
    }
    return PCOW_OK;
}

pcow_status pcow_mirror_fill(pcow_mirror *mirror, const pcow_byte_span *spans, size_t count,
                             pcow_error *error) {
    pthread_mutex_lock(&mirror->lock);
    for (size_t i = 0; i < count; i++)
        want(mirror, spans[i]);
    const pcow_status status = fill_wanted(mirror, error);
    pthread_mutex_unlock(&mirror->lock);
    return status;
}

static pcow_status map_remote(pcow_source *source, pcow_bytes *bytes, pcow_mirror **mirror,
                              pcow_error *error) {
    if (mirror)
        return mirror_new(source, mirror, bytes, error);
    pcow_mirror *whole;
    PCOW_TRY(mirror_new(source, &whole, bytes, error));
    const pcow_status status = pcow_mirror_fill(whole, &(pcow_byte_span){0, bytes->size}, 1, error);
    pcow_mirror_free(whole);
    if (status != PCOW_OK)
        pcow_unmap(bytes);
    return status;
}

pcow_status pcow_map(pcow_storage *storage, const char *path, pcow_bytes *bytes,
                     pcow_mirror **mirror, uint64_t *changed, pcow_error *error) {
    *bytes = pcow_bytes_of(NULL, 0);
    PCOW_CLEANUP(pcow_source_close) pcow_source source = {0};
    bool is_missing;
    PCOW_TRY(pcow_open_sized(storage, path, PCOW_UNKNOWN_SIZE, &source, &is_missing, error));
    if (is_missing)
        return PCOW_OK;
    const struct stat *local = pcow_posix_stat(&source);
    if (changed)
        *changed = local ? pcow_nanoseconds(local->st_ctim) : UINT64_MAX;
    if (!local && source.size > 0)
        return map_remote(&source, bytes, mirror, error);
    const void *data = source.size ? mmap(NULL, source.size, PROT_READ, MAP_SHARED,
                                          pcow_posix_descriptor(&source), 0)
                                   : "";
    if (data == MAP_FAILED)
        return PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot map");
    *bytes = pcow_bytes_of(data, source.size);
    return PCOW_OK;
}

void pcow_unmap(pcow_bytes *bytes) {
    if (bytes->size)
        munmap((void *)bytes->data, bytes->size);
    *bytes = pcow_bytes_of(NULL, 0);
}

void pcow_release_pages(pcow_bytes bytes) {
    const size_t into_page = (uintptr_t)bytes.data % (size_t)sysconf(_SC_PAGESIZE);
    madvise((void *)(bytes.data - into_page), bytes.size + into_page, MADV_DONTNEED);
}
