/* Packs numbers into `width` bits each, lowest bit first, and unpacks them.
 *
 * Eight numbers make a group of `width` bytes. Packing fills the last group with zeros, and every
 * number must fit. Unpacking reads nothing past `packed`, and takes missing bits for zeros. */
#ifndef PCOW_ENCODING_BIT_PACK_H
#define PCOW_ENCODING_BIT_PACK_H

#include "base/bytes.h"

enum { PCOW_GROUP = 8 };

/* The bytes that `count` numbers reach into. */
static inline size_t pcow_packed_size(size_t count, unsigned width) {
    return pcow_size_add(pcow_size_multiply(count, width), 7) / 8;
}

static inline size_t pcow_group_count(size_t count) {
    return count / PCOW_GROUP + (count % PCOW_GROUP != 0);
}

void pcow_unpack_u8(pcow_bytes packed, unsigned width, uint8_t *numbers, size_t count);
void pcow_unpack_u32(pcow_bytes packed, unsigned width, uint32_t *numbers, size_t count);
void pcow_unpack_u64(pcow_bytes packed, unsigned width, uint64_t *numbers, size_t count);

void pcow_pack_u8(const uint8_t *numbers, size_t count, unsigned width, uint8_t *packed);
void pcow_pack_u32(const uint32_t *numbers, size_t count, unsigned width, uint8_t *packed);
void pcow_pack_u64(const uint64_t *numbers, size_t count, unsigned width, uint8_t *packed);

#endif
