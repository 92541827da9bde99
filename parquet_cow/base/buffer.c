#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

enum { SMALLEST_CAPACITY = 64, HUGE_PAGE = 2 << 20, WORTH_HUGE_PAGES = 2 * HUGE_PAGE };

/* The kernel aligns a mapping of whole huge pages, and so keeps them whole when it moves it. */
static size_t round_capacity(size_t size) {
    enum { ALLOCATOR_HEADER = 64 };
    if (size < WORTH_HUGE_PAGES || size > PTRDIFF_MAX)
        return size;
    return (size + ALLOCATOR_HEADER + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE - ALLOCATOR_HEADER;
}

bool pcow_buffer_reserve(pcow_buffer *buffer, size_t more) {
    if (buffer->failed)
        return false;
    if (more < buffer->capacity - buffer->size)
        return true;
    /* One spare byte means that even an empty extension has an address. */
    const size_t needed = pcow_size_add(pcow_size_add(buffer->size, more), 1);
    const size_t grown = buffer->capacity + buffer->capacity / 2 + SMALLEST_CAPACITY;
    const size_t capacity = round_capacity(PCOW_MAX(needed, grown));
    uint8_t *data =
        capacity <= PTRDIFF_MAX ? pcow_spill_resize(buffer->spill, buffer->data, capacity) : NULL;
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void pcow_buffer_fill(pcow_buffer *buffer, uint8_t byte, size_t count) {
    uint8_t *at = pcow_buffer_extend(buffer, count);
    if (at)
        memset(at, byte, count);
}

void pcow_buffer_append_varint(pcow_buffer *buffer, uint64_t value) {
    uint8_t bytes[10];
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    pcow_buffer_append(buffer, bytes, size);
}

void pcow_buffer_append_zigzag(pcow_buffer *buffer, int64_t value) {
    pcow_buffer_append_varint(buffer, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

void pcow_buffer_printf(pcow_buffer *buffer, const char *format, ...) {
    char brief[128];
    va_list args;
    va_start(args, format);
    const int size = vsnprintf(brief, sizeof brief, format, args);
    va_end(args);
    char *at = size < 0 ? NULL : (char *)pcow_buffer_extend(buffer, (size_t)size + 1);
    if (!at) {
        buffer->failed = true;
        return;
    }
    va_start(args, format);
    if ((size_t)size < sizeof brief)
        memcpy(at, brief, (size_t)size + 1);
    else
        (void)vsnprintf(at, (size_t)size + 1, format, args);
    va_end(args);
    buffer->size--;
}

void pcow_buffer_free(pcow_buffer *buffer) {
    pcow_spill_release(buffer->spill, buffer->data);
    *buffer = (pcow_buffer){0};
}
