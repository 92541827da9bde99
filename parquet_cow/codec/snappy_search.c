/* snappy_decode.h describes the stream. */
#include "codec/snappy_search.h"

#include "base/cursor.h"

enum { LONG_LITERAL = 60 };

static size_t find(pcow_bytes elements, size_t from, uint8_t byte) {
    const uint8_t *found = memchr(elements.data + from, byte, elements.size - from);
    return found ? (size_t)(found - elements.data) : elements.size;
}

/* Of the element at `at`, without a branch for its kind. Past the end if it is cut short. */
static inline size_t end_of(pcow_bytes elements, size_t at) {
    const size_t tag = elements.data[at], kind = tag & 3, size = tag >> 2;
    if (__builtin_expect((tag & 0xF3) != 0xF0, 1))
        return at + ((0x05030202U >> (8 * kind)) & 7) + (size & (0 - (size_t)(kind == 0)));
    const size_t width = size - LONG_LITERAL + 1;
    size_t stated = 0;
    for (size_t i = 0; i < width && at + 1 + i < elements.size; i++)
        stated |= (size_t)elements.data[at + 1 + i] << (8 * i);
    return at + 1 + width + stated + 1;
}

bool pcow_snappy_lacks(pcow_bytes stream, uint8_t byte) {
    pcow_cursor in = pcow_cursor_of(stream);
    (void)pcow_cursor_varint(&in);
    if (in.failed || in.left == 0)
        return false;
    const pcow_bytes elements = pcow_cursor_rest(&in);
    for (size_t at = 0; at < elements.size;) {
        const size_t found = find(elements, at, byte);
        size_t start = at;
        while (at <= found && at < elements.size) {
            start = at;
            at = end_of(elements, at);
        }
        /* The byte may be a literal's tag, and stand in that literal too. */
        const bool is_literal = found < elements.size && (elements.data[start] & 3) == 0;
        if (at > elements.size || (is_literal && find(elements, start + 1, byte) < at))
            return false;
    }
    return true;
}
