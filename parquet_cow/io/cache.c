#include "io/cache.h"

#include <pthread.h>
#include <stdlib.h>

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

struct pcow_cache {
    uint64_t file_size;
    uint64_t near;
    pcow_fetch_fn fetch;
    void *context;
    pthread_mutex_t lock; /* for all below */
    pthread_cond_t arrived;
    extent *extents;
    size_t extent_count;
    uint64_t held;
    uint64_t clock;
    pcow_byte_span dense[MOST_DENSE]; /* a ring of the latest */
    size_t dense_count;
};

static uint64_t end_of(pcow_byte_span span) {
    return span.offset + span.size;
}

static bool covers(pcow_byte_span span, uint64_t offset) {
    return offset >= span.offset && offset < end_of(span);
}

static pcow_byte_span cut_to_file(const pcow_cache *cache, pcow_byte_span span) {
    const uint64_t offset = PCOW_MIN(span.offset, cache->file_size);
    return (pcow_byte_span){offset, PCOW_MIN(span.size, cache->file_size - offset)};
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
                                   ? cache->fetch(cache->context, spans, into, count, error)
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

pcow_status pcow_cache_read(pcow_cache *cache, pcow_byte_span span, uint8_t *out,
                            pcow_error *error) {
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
            const uint64_t size = PCOW_MIN(span.size, end_of(found->span) - span.offset);
            memcpy(out, found->data + (span.offset - found->span.offset), size);
            found->last_use = ++cache->clock;
            out += size;
            span = (pcow_byte_span){span.offset + size, span.size - size};
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return status;
}

void pcow_cache_expect(pcow_cache *cache, pcow_byte_span span) {
    pthread_mutex_lock(&cache->lock);
    cache->dense[cache->dense_count++ % MOST_DENSE] = cut_to_file(cache, span);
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

pcow_status pcow_cache_prefetch(pcow_cache *cache, const pcow_byte_span *spans, size_t count,
                                pcow_error *error) {
    pcow_byte_span *merged = calloc(MOST_EXTENTS / 2, sizeof *merged);
    if (!merged)
        return PCOW_OUT_OF_MEMORY(error);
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

pcow_status pcow_cache_new(uint64_t file_size, uint64_t near, pcow_fetch_fn fetch, void *context,
                           pcow_cache **cache, pcow_error *error) {
    pcow_cache *made = malloc(sizeof *made);
    if (!made)
        return PCOW_OUT_OF_MEMORY(error);
    *made = (pcow_cache){.file_size = file_size,
                         .near = PCOW_MIN(near, (uint64_t)WINDOW),
                         .fetch = fetch,
                         .context = context};
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->arrived, NULL);
    *cache = made;
    return PCOW_OK;
}

void pcow_cache_free(pcow_cache *cache) {
    if (!cache)
        return;
    while (cache->extents)
        drop(cache, cache->extents);
    pthread_cond_destroy(&cache->arrived);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}
