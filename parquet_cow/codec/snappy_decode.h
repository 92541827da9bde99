/* Decompresses snappy, and can list the matches on the way, for snappy_edit.c.
 *
 * A stream is the plain size as a varint, then elements. The low two bits of each one's tag say
 * what it is:
 *
 *     0  a literal: its size less one in the tag, or from 60 on in the next 1 to 4 bytes
 *     1  a match of 4 to 11 bytes, less than 2,048 back
 *     2  a match of up to 64 bytes, with its distance in 2 bytes
 *     3  the same, with 4 */
#ifndef PCOW_CODEC_SNAPPY_DECODE_H
#define PCOW_CODEC_SNAPPY_DECODE_H

#include "base/buffer.h"

enum { PCOW_SNAPPY_LITERAL, PCOW_SNAPPY_NEAR, PCOW_SNAPPY_FAR, PCOW_SNAPPY_FARTHEST };
enum {
    PCOW_SNAPPY_LONG_LITERAL = 60,
    PCOW_SNAPPY_NEAR_LIMIT = 1 << 11,
    PCOW_SNAPPY_FAR_LIMIT = 1 << 16
};

/* What a tag says. A match's distance is the word after the tag, masked, plus `high`. */
typedef struct pcow_snappy_tag {
    uint32_t mask;
    uint32_t high;
    uint32_t size;  /* in the text, but for a long literal */
    uint32_t width; /* of the tag, and the size or distance after it */
    uint32_t least; /* the distance from which on the element is a plain, short move */
    /* Another distance under `limit`, times `spread` and over 8, fills these bits of the word at
     * the tag. */
    uint32_t limit;
    uint32_t spread;
    uint32_t field;
} pcow_snappy_tag;

extern const pcow_snappy_tag pcow_snappy_tags[256] __attribute__((visibility("hidden")));

typedef struct pcow_snappy_match {
    uint32_t at;     /* of its tag, in the stream */
    uint32_t source; /* in the text */
} pcow_snappy_match;

/* False unless the stream holds exactly `size` bytes; both are under 2 GiB. `matches`, which may be
 * NULL, is filled with pcow_snappy_match, or else marked as failed. */
bool pcow_snappy_decode(pcow_bytes stream, uint8_t *text, size_t size, pcow_buffer *matches);

#endif
