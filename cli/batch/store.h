/* Growing runs of bytes for a batch that may be larger than memory. */
#ifndef PCOW_CLI_BATCH_STORE_H
#define PCOW_CLI_BATCH_STORE_H

#include "batch/span.h"

#include <parquet_cow/spill.h>

/* What the stores of one batch share. Once it has failed, whatever needs more room is dropped, so
 * a writer goes on freely and asks for the status before anything reads. */
typedef struct warehouse {
    pcow_spill *spill;
    bool has_failed;
} warehouse;

static inline bool warehouse_has_failed(const warehouse *home) {
    return home && home->has_failed;
}

/* `status`, unless the warehouse, which may be NULL, has failed: that may have caused it. */
pcow_status warehouse_status(const warehouse *home, pcow_status status, pcow_error *error);

/* Empty with only its home set, or with none for the plain heap. */
typedef struct store {
    warehouse *home;
    char *data;
    size_t size;
    size_t capacity;
} store;

#define STORED(type, items) ((type *)(void *)(items).data)

/* Makes room for `more` bytes after the last. */
bool store_reserve(store *bytes, size_t more);

static inline void store_add(store *bytes, const void *data, size_t size) {
    if (size == 0 || (size > bytes->capacity - bytes->size && !store_reserve(bytes, size)))
        return;
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

static inline span store_span(const store *bytes) {
    return bytes->data ? (span){bytes->data, bytes->data + bytes->size} : span_of("");
}

/* Moves the bytes out, and leaves an empty store with the same home. */
store store_take(store *bytes);

/* Leaves such a store too. */
void store_free(store *bytes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(store, store_free)

#endif
