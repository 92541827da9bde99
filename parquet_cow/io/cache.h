/* Turns many small reads of a far-away file into few large ones, and keeps what came.
 *
 * A read that misses fetches a little more than it needs; twice as much as the last time, when it
 * goes on where that ended; and a whole window, inside a span that was announced as dense. */
#ifndef PCOW_IO_CACHE_H
#define PCOW_IO_CACHE_H

#include "base/bytes.h"
#include "base/error.h"
#include "parquet_cow/io.h"

/* Fills `into[i]` with `spans[i]`. Several threads call it at once. */
typedef pcow_status (*pcow_fetch_fn)(void *context, const pcow_byte_span *spans,
                                     uint8_t *const *into, size_t count, pcow_error *error);

/* Many threads may use it at once. */
typedef struct pcow_cache pcow_cache;

/* A gap of up to `near` bytes is cheaper to read than to skip with another request. */
pcow_status pcow_cache_new(uint64_t file_size, uint64_t near, pcow_fetch_fn fetch, void *context,
                           pcow_cache **cache, pcow_error *error);

/* NULL is allowed. */
void pcow_cache_free(pcow_cache *cache);

/* `span` lies inside the file. */
pcow_status pcow_cache_read(pcow_cache *cache, pcow_byte_span span, uint8_t *out,
                            pcow_error *error);

/* The next two are hints, and cut their spans to the file. */

/* Most of `span` will be read. */
void pcow_cache_expect(pcow_cache *cache, pcow_byte_span span);

/* Fetches ascending spans at once, the near ones merged. Those in a dense span wait for it. */
pcow_status pcow_cache_prefetch(pcow_cache *cache, const pcow_byte_span *spans, size_t count,
                                pcow_error *error);

#endif
