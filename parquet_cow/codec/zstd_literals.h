/* Codes the literals of a zstd block with a Huffman tree that a frame describes (RFC 8878, 4.2). */
#ifndef PCOW_CODEC_ZSTD_LITERALS_H
#define PCOW_CODEC_ZSTD_LITERALS_H

#include "base/bytes.h"

enum { PCOW_ZSTD_LONGEST_CODE = 11, PCOW_ZSTD_FEWEST_CODED = 64 };

typedef struct pcow_zstd_code {
    uint64_t of_byte[256]; /* its code in the highest bits, and their count in the lowest */
} pcow_zstd_code;

/* The description must lie in its frame. False if it is damaged. */
bool pcow_zstd_code_read(pcow_bytes tree, pcow_zstd_code *code);

static inline size_t pcow_zstd_literals_bound(size_t count) {
    return count * PCOW_ZSTD_LONGEST_CODE / 8 + 32;
}

/* Writes four streams after their sizes, of no fewer literals than PCOW_ZSTD_FEWEST_CODED, and
 * returns where they end. NULL if the tree lacks one of them. */
uint8_t *pcow_zstd_code_literals(const pcow_zstd_code *code, pcow_bytes literals, uint8_t *out);

#endif
