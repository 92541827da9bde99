#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

enum { FIRST_BLOCK = 960, LARGEST_BLOCK = 1 << 18 };

typedef struct pcow_arena_block {
    struct pcow_arena_block *older;
    pcow_spill *spill;
    size_t used;
    size_t capacity;
    alignas(max_align_t) uint8_t bytes[];
} block;

static block *add_block(pcow_arena *arena, size_t needed) {
    const size_t usual =
        arena->newest ? PCOW_MIN(2 * arena->newest->capacity, (size_t)LARGEST_BLOCK) : FIRST_BLOCK;
    const size_t capacity = PCOW_MAX(needed, usual);
    block *added = capacity <= PTRDIFF_MAX / 2
                       ? pcow_spill_resize(arena->spill, NULL, sizeof(block) + capacity)
                       : NULL;
    if (!added) {
        arena->failed = true;
        return NULL;
    }
    *added = (block){.older = arena->newest, .spill = arena->spill, .capacity = capacity};
    arena->newest = added;
    return added;
}

void *pcow_arena_alloc(pcow_arena *arena, size_t count, size_t size) {
    const size_t mask = alignof(max_align_t) - 1;
    const size_t needed = pcow_size_add(pcow_size_multiply(count, size), mask) & ~mask;
    block *from = arena->newest;
    if (!from || needed > from->capacity - from->used)
        from = add_block(arena, needed);
    if (!from)
        return NULL;
    from->used += needed;
    return memset(from->bytes + from->used - needed, 0, needed);
}

char *pcow_arena_text(pcow_arena *arena, pcow_bytes bytes) {
    char *copy = pcow_arena_alloc(arena, pcow_size_add(bytes.size, 1), 1);
    if (copy && bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    return copy;
}

pcow_bytes pcow_arena_copy(pcow_arena *arena, pcow_bytes bytes) {
    const char *copy = pcow_arena_text(arena, bytes);
    return pcow_bytes_of(copy, copy ? bytes.size : 0);
}

char *pcow_arena_printf(pcow_arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const int size = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = pcow_arena_alloc(arena, size < 0 ? SIZE_MAX : (size_t)size + 1, 1);
    if (text) {
        va_start(args, format);
        (void)vsnprintf(text, (size_t)size + 1, format, args);
        va_end(args);
    }
    return text;
}

void pcow_arena_free(pcow_arena *arena) {
    for (block *next = arena->newest; next;) {
        block *older = next->older;
        pcow_spill_release(next->spill, next);
        next = older;
    }
    *arena = (pcow_arena){0};
}
