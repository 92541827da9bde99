/* A growing run of bytes, which also serves as a growing array. All zeros is an empty one.
 *
 * When memory runs out, `failed` is set and stays set, and later appends do nothing. So a writer
 * appends freely and asks pcow_buffer_status once, before anything reads the bytes. */
#ifndef PCOW_BASE_BUFFER_H
#define PCOW_BASE_BUFFER_H

#include "base/bytes.h"
#include "base/spill.h"

typedef struct pcow_buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
    pcow_spill *spill; /* optional: gives its memory */
} pcow_buffer;

#define PCOW_ITEMS(type, buffer) ((type *)(void *)(buffer).data)
#define PCOW_ITEM_COUNT(type, buffer) ((buffer).size / sizeof(type))

/* A loop in which `item` points to each item in turn. The buffer must not grow meanwhile. */
#define PCOW_EACH(type, item, buffer)           \
    for (type *item = PCOW_ITEMS(type, buffer); \
         item && item < PCOW_ITEMS(type, buffer) + PCOW_ITEM_COUNT(type, buffer); item++)

/* Has a buffer take its memory from `spill`, unless it has some already. */
static inline void pcow_buffer_spill(pcow_buffer *buffer, pcow_spill *spill) {
    if (!buffer->data)
        buffer->spill = spill;
}

/* Makes room for `more` bytes after the last. */
bool pcow_buffer_reserve(pcow_buffer *buffer, size_t more);

/* Adds `size` bytes for the caller to fill. NULL only when memory has run out. */
static inline uint8_t *pcow_buffer_extend(pcow_buffer *buffer, size_t size) {
    if ((buffer->failed || size >= buffer->capacity - buffer->size) &&
        !pcow_buffer_reserve(buffer, size))
        return NULL;
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void pcow_buffer_append(pcow_buffer *buffer, const void *data, size_t size) {
    uint8_t *at = size ? pcow_buffer_extend(buffer, size) : NULL;
    if (at)
        memcpy(at, data, size);
}

static inline void pcow_buffer_append_u8(pcow_buffer *buffer, uint8_t value) {
    pcow_buffer_append(buffer, &value, sizeof value);
}

static inline void pcow_buffer_append_u32(pcow_buffer *buffer, uint32_t value) {
    pcow_buffer_append(buffer, &value, sizeof value);
}

void pcow_buffer_fill(pcow_buffer *buffer, uint8_t byte, size_t count);
void pcow_buffer_append_varint(pcow_buffer *buffer, uint64_t value);
void pcow_buffer_append_zigzag(pcow_buffer *buffer, int64_t value);

/* Appends text. A zero follows it, which `size` does not count. */
void pcow_buffer_printf(pcow_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline pcow_bytes pcow_buffer_bytes(const pcow_buffer *buffer) {
    return pcow_bytes_of(buffer->data, buffer->size);
}

static inline pcow_status pcow_buffer_status(const pcow_buffer *buffer, pcow_error *error) {
    return buffer->failed ? PCOW_OUT_OF_MEMORY(error) : PCOW_OK;
}

/* Empties the buffer, and keeps its memory. */
static inline void pcow_buffer_clear(pcow_buffer *buffer) {
    buffer->size = 0;
    buffer->failed = false;
}

/* Leaves an empty buffer. */
void pcow_buffer_free(pcow_buffer *buffer);

#endif
