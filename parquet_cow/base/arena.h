/* Memory for many small things that die together. All zeros is an empty arena.
 * Like a buffer, it remembers that memory ran out. */
#ifndef PCOW_BASE_ARENA_H
#define PCOW_BASE_ARENA_H

#include "base/bytes.h"
#include "base/spill.h"

typedef struct pcow_arena {
    struct pcow_arena_block *newest;
    bool failed;
    pcow_spill *spill; /* optional: gives its memory from now on */
} pcow_arena;

#define PCOW_NEW(arena, type, count) ((type *)pcow_arena_alloc(arena, count, sizeof(type)))

/* Zeroed and aligned for any type. NULL only when memory has run out, even for no items. */
void *pcow_arena_alloc(pcow_arena *arena, size_t count, size_t size);

/* A copy with a zero after it, so that it is a string too. */
char *pcow_arena_text(pcow_arena *arena, pcow_bytes bytes);

static inline char *pcow_arena_string(pcow_arena *arena, const char *text) {
    return pcow_arena_text(arena, pcow_bytes_of_text(text));
}

/* The same as bytes, which are none when memory has run out. */
pcow_bytes pcow_arena_copy(pcow_arena *arena, pcow_bytes bytes);

char *pcow_arena_printf(pcow_arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline pcow_status pcow_arena_status(const pcow_arena *arena, pcow_error *error) {
    return arena->failed ? PCOW_OUT_OF_MEMORY(error) : PCOW_OK;
}

/* Leaves an empty arena. */
void pcow_arena_free(pcow_arena *arena);

#endif
