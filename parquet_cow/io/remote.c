#include "io/remote.h"

#include <pthread.h>
#include <stdlib.h>

#include "parquet_cow/storage.h"

enum {
    LEAST_FETCH = 8 << 10,
    WINDOW = 32 << 20,
    BUDGET = 128 << 20,
    MOST_EXTENTS = 4096,
    MOST_DENSE = 256,
};

/* Bytes that have come, or that one thread is fetching while others wait. Extents may overlap. */
typedef struct extent {
    pcow_byte_span span;
    bool is_ready;
    uint64_t last_use;
    struct extent *next;
    uint8_t data[];
} extent;

typedef struct pcow_cache {
    pcow_remote remote;
    uint64_t near; /* a gap of this many bytes is cheaper to read than to skip; 0 keeps nothing */
    pthread_mutex_t lock; /* for all below */
    pthread_cond_t arrived;
    extent *extents;
    size_t extent_count;
    uint64_t held;
    uint64_t clock;
    pcow_byte_span dense[MOST_DENSE]; /* a ring of the latest */
    size_t dense_count;
} pcow_cache;

static uint64_t end_of(pcow_byte_span span) {
    return span.offset + span.size;
}

static bool covers(pcow_byte_span span, uint64_t offset) {
    return offset >= span.offset && offset < end_of(span);
}

static pcow_byte_span cut_to_file(const pcow_cache *cache, pcow_byte_span span) {
    const uint64_t offset = PCOW_MIN(span.offset, cache->remote.inner.size);
    return (pcow_byte_span){offset, PCOW_MIN(span.size, cache->remote.inner.size - offset)};
}

static void drop(pcow_cache *cache, extent *gone) {
    extent **link = &cache->extents;
    while (*link != gone)
        link = &(*link)->next;
    *link = gone->next;
    cache->held -= gone->span.size;
    cache->extent_count--;
    free(gone);
}

static void make_room(pcow_cache *cache, uint64_t size) {
    while (cache->held + size > BUDGET || cache->extent_count >= MOST_EXTENTS) {
        extent *oldest = NULL;
        for (extent *e = cache->extents; e; e = e->next)
            if (e->is_ready && (!oldest || e->last_use < oldest->last_use))
                oldest = e;
        if (!oldest)
            return;
        drop(cache, oldest);
    }
}

static extent *add_extent(pcow_cache *cache, pcow_byte_span span) {
    make_room(cache, span.size);
    extent *added = malloc(sizeof *added + span.size);
    if (!added)
        return NULL;
    *added = (extent){.span = span, .last_use = ++cache->clock, .next = cache->extents};
    cache->extents = added;
    cache->held += span.size;
    cache->extent_count++;
    return added;
}

/* Of the extents that cover `offset`, the one that reaches furthest. */
static extent *find_extent(const pcow_cache *cache, uint64_t offset) {
    extent *best = NULL;
    for (extent *e = cache->extents; e; e = e->next)
        if (covers(e->span, offset) && (!best || end_of(e->span) > end_of(best->span)))
            best = e;
    return best;
}

/* The bytes from `offset` on that are known to be dense. */
static uint64_t dense_after(const pcow_cache *cache, uint64_t offset) {
    uint64_t size = 0;
    for (size_t i = 0; i < PCOW_MIN(cache->dense_count, (size_t)MOST_DENSE); i++)
        if (covers(cache->dense[i], offset))
            size = PCOW_MAX(size, end_of(cache->dense[i]) - offset);
    return size;
}

static pcow_byte_span widen(const pcow_cache *cache, pcow_byte_span missed) {
    const uint64_t dense = dense_after(cache, missed.offset);
    uint64_t size = PCOW_MAX(PCOW_MAX(missed.size, dense), (uint64_t)LEAST_FETCH), limit = WINDOW;
    for (const extent *e = cache->extents; e; e = e->next) {
        if (e->span.offset > missed.offset && e->span.size >= cache->near)
            limit = PCOW_MIN(limit, e->span.offset - missed.offset);
        else if (!dense && e->span.offset < missed.offset &&
                 end_of(e->span) + LEAST_FETCH > missed.offset)
            size = PCOW_MAX(size, 2 * e->span.size);
    }
    return cut_to_file(cache, (pcow_byte_span){missed.offset, PCOW_MIN(size, limit)});
}

static pcow_status fetch(const pcow_source *inner, const pcow_byte_span *spans,
                         uint8_t *const *into, size_t count, pcow_error *error) {
    pcow_error heard;
    if (inner->read_many)
        return pcow_callback_status(
            inner->read_many(inner->context, spans, into, count, pcow_callback_prepare(&heard)),
            &heard, error);
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(pcow_source_read(inner, spans[i].offset, spans[i].size, into[i], error));
    return PCOW_OK;
}

/* Call it with the lock, which it lets go of meanwhile. */
static pcow_status fetch_spans(pcow_cache *cache, const pcow_byte_span *spans, size_t count,
                               pcow_error *error) {
    extent **added = (extent **)calloc(count, sizeof *added);
    uint8_t **into = (uint8_t **)calloc(count, sizeof *into);
    size_t made = 0;
    for (; added && into && made < count; made++) {
        added[made] = add_extent(cache, spans[made]);
        if (!added[made])
            break;
        into[made] = added[made]->data;
    }
    pthread_mutex_unlock(&cache->lock);
    const pcow_status status = made == count
                                   ? fetch(&cache->remote.inner, spans, into, count, error)
                                   : PCOW_OUT_OF_MEMORY(error);
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < made; i++) {
        added[i]->is_ready = true;
        if (status != PCOW_OK)
            drop(cache, added[i]);
    }
    pthread_cond_broadcast(&cache->arrived);
    free((void *)added);
    free((void *)into);
    return status;
}

static pcow_status read_remote(void *context, uint64_t offset, size_t size, void *into,
                               pcow_error *error) {
    pcow_cache *cache = context;
    if (pcow_size_add(offset, size) > cache->remote.inner.size)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the range leaves the object");
    if (!cache->near)
        return pcow_source_read(&cache->remote.inner, offset, size, into, error);
    pcow_byte_span span = {offset, size};
    pcow_status status = PCOW_OK;
    pthread_mutex_lock(&cache->lock);
    while (status == PCOW_OK && span.size > 0) {
        extent *found = find_extent(cache, span.offset);
        if (!found) {
            const pcow_byte_span wanted = widen(cache, span);
            status = fetch_spans(cache, &wanted, 1, error);
        } else if (!found->is_ready) {
            pthread_cond_wait(&cache->arrived, &cache->lock);
        } else {
            const uint64_t part = PCOW_MIN(span.size, end_of(found->span) - span.offset);
            memcpy((uint8_t *)into + (span.offset - offset),
                   found->data + (span.offset - found->span.offset), part);
            found->last_use = ++cache->clock;
            span = (pcow_byte_span){span.offset + part, span.size - part};
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return status;
}

const pcow_remote *pcow_remote_of(const pcow_source *source) {
    return source && source->read == read_remote ? source->context : NULL;
}

static pcow_cache *cache_of(const pcow_source *source) {
    pcow_cache *cache = (pcow_cache *)pcow_remote_of(pcow_source_base(source));
    return cache && cache->near ? cache : NULL;
}

bool pcow_source_is_remote(const pcow_source *source) {
    return cache_of(source) != NULL;
}

void pcow_source_expect(const pcow_source *source, uint64_t offset, uint64_t size) {
    pcow_cache *cache = cache_of(source);
    if (!cache)
        return;
    pthread_mutex_lock(&cache->lock);
    cache->dense[cache->dense_count++ % MOST_DENSE] =
        cut_to_file(cache, (pcow_byte_span){offset, size});
    pthread_mutex_unlock(&cache->lock);
}

/* Leaves out the start of a span that is there already, or all of one that is dense. */
static pcow_byte_span lacking(const pcow_cache *cache, pcow_byte_span span) {
    for (const extent *e; span.size > 0 && (e = find_extent(cache, span.offset));) {
        const uint64_t size = PCOW_MIN(span.size, end_of(e->span) - span.offset);
        span = (pcow_byte_span){span.offset + size, span.size - size};
    }
    if (dense_after(cache, span.offset) >= span.size)
        span.size = 0;
    return span;
}

pcow_status pcow_source_prefetch(const pcow_source *source, const pcow_byte_span *spans,
                                 size_t count, pcow_error *error) {
    pcow_cache *cache = cache_of(source);
    if (!cache)
        return PCOW_OK;
    pcow_byte_span *merged = calloc(MOST_EXTENTS / 2, sizeof *merged);
    PCOW_TRY_MEMORY(merged, error);
    size_t used = 0;
    uint64_t total = 0;
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < count && used < MOST_EXTENTS / 2; i++) {
        pcow_byte_span span = lacking(cache, cut_to_file(cache, spans[i]));
        const uint64_t end = used ? end_of(merged[used - 1]) : 0;
        if (span.size == 0 || end_of(span) <= end)
            continue;
        const bool is_near = used && span.offset <= end + cache->near;
        if (is_near)
            span = (pcow_byte_span){end, end_of(span) - end};
        total += span.size;
        if (total > BUDGET / 2)
            break;
        if (is_near)
            merged[used - 1].size += span.size;
        else
            merged[used++] = span;
    }
    const pcow_status status = used ? fetch_spans(cache, merged, used, error) : PCOW_OK;
    pthread_mutex_unlock(&cache->lock);
    free(merged);
    return status;
}

void pcow_remote_free(pcow_remote *remote) {
    pcow_source_close(&remote->inner);
    pcow_storage_free(remote->storage);
    free(remote->path);
}

static void close_remote(void *context) {
    pcow_cache *cache = context;
    while (cache->extents)
        drop(cache, cache->extents);
    pthread_cond_destroy(&cache->arrived);
    pthread_mutex_destroy(&cache->lock);
    pcow_remote_free(&cache->remote);
    free(cache);
}

pcow_status pcow_remote_wrap(pcow_remote *remote, pcow_source *source, pcow_error *error) {
    const pcow_source inner = remote->inner;
    pcow_cache *cache = remote->path ? malloc(sizeof *cache) : NULL;
    PCOW_TRY_MEMORY(cache, error);
    *cache = (pcow_cache){*remote, .near = PCOW_MIN(inner.request_cost, (uint64_t)WINDOW)};
    *remote = (pcow_remote){0};
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->arrived, NULL);
    *source = (pcow_source){sizeof *source, cache,        cache->remote.path,      inner.size,
                            read_remote,    close_remote, .version = inner.version};
    const uint64_t tail = PCOW_MIN(inner.size, (uint64_t)PCOW_TAIL_FETCH);
    const pcow_status status =
        pcow_source_prefetch(source, &(pcow_byte_span){inner.size - tail, tail}, 1, error);
    if (pcow_in_file(status, error, source->name) != PCOW_OK)
        pcow_source_close(source);
    return status;
}

pcow_status pcow_source_wrap(pcow_source *source, pcow_error *error) {
    if (!source->request_cost)
        return PCOW_OK;
    pcow_remote remote = {*source, NULL, strdup(source->name)};
    source->close = NULL;
    const pcow_status status = pcow_remote_wrap(&remote, source, error);
    pcow_remote_free(&remote);
    return status;
}
