/* Brotli's encoder calls exit() when its allocator gives NULL. So ours jumps out instead, and
 * frees what the encoder holds. */
#include <brotli/encode.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "codec/compressors.h"

typedef struct block {
    LIST_ENTRY(block) link;
    max_align_t bytes[];
} block;

typedef struct allocator {
    LIST_HEAD(, block) blocks;
    jmp_buf way_out;
} allocator;

static void *allocate(void *context, size_t size) {
    allocator *self = context;
    block *made = malloc(sizeof *made + size);
    if (!made)
        longjmp(self->way_out, 1);
    LIST_INSERT_HEAD(&self->blocks, made, link);
    return made->bytes;
}

static void release(void *context, void *bytes) {
    (void)context;
    if (!bytes)
        return;
    block *made = (void *)((char *)bytes - offsetof(block, bytes));
    LIST_REMOVE(made, link);
    free(made);
}

static bool encode(allocator *memory, int level, const uint8_t *plain, size_t plain_size,
                   uint8_t *out, size_t *size) {
    BrotliEncoderState *encoder = BrotliEncoderCreateInstance(allocate, release, memory);
    BrotliEncoderSetParameter(encoder, BROTLI_PARAM_QUALITY, (uint32_t)level);
    BrotliEncoderSetParameter(encoder, BROTLI_PARAM_SIZE_HINT, (uint32_t)plain_size);
    size_t room = *size;
    const bool is_done = BrotliEncoderCompressStream(encoder, BROTLI_OPERATION_FINISH, &plain_size,
                                                     &plain, &room, &out, NULL) &&
                         BrotliEncoderIsFinished(encoder);
    *size -= room;
    BrotliEncoderDestroyInstance(encoder);
    return is_done;
}

/* `memory` is the caller's, because a jump leaves this function's own variables undefined. */
static bool try_to_encode(allocator *memory, int level, const uint8_t *plain, size_t plain_size,
                          uint8_t *out, size_t *size) {
    if (setjmp(memory->way_out) != 0)
        return false;
    return encode(memory, level, plain, plain_size, out, size);
}

bool pcow_brotli_compress(int level, const uint8_t *plain, size_t plain_size, uint8_t *out,
                          size_t *size) {
    allocator memory = {0};
    const bool is_done = try_to_encode(&memory, level, plain, plain_size, out, size);
    for (block *at = LIST_FIRST(&memory.blocks), *next; at; at = next) {
        next = LIST_NEXT(at, link);
        free(at);
    }
    return is_done;
}
