#include "encoding/bit_pack.h"

#include "encoding/vector.h"

/* A number is loaded as the word at its first byte, and a wide one takes a ninth byte too. So the
 * loads of a group reach this far past its end. */
enum { OVERREAD = 8, WIDEST = 64 };

PCOW_INLINE uint64_t low_bits(unsigned width) {
    return width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX;
}

PCOW_INLINE uint64_t number_at(const uint8_t *group, unsigned width, unsigned index) {
    const uint8_t *at = group + index * width / 8;
    const unsigned shift = index * width % 8;
    uint64_t bits = pcow_load_u64(at) >> shift;
    if (shift > 0 && shift + width > 64)
        bits |= (uint64_t)at[8] << (64 - shift);
    return bits & low_bits(width);
}

PCOW_INLINE void put_number(uint64_t *words, unsigned width, unsigned index, uint64_t number) {
    const unsigned word = index * width / 64;
    const unsigned shift = index * width % 64;
    words[word] |= number << shift;
    if (shift + width > 64)
        words[word + 1] |= number >> (64 - shift);
}

/* A group of the numbers that are wider than a byte. */
typedef union number_group {
    uint32_t narrow[PCOW_GROUP];
    uint64_t wide[PCOW_GROUP];
} number_group;

/* Kernels, which handle whole groups. */

typedef void (*unpack_fn)(const uint8_t *packed, unsigned width, void *numbers, size_t groups);
typedef void (*pack_fn)(const void *numbers, size_t groups, unsigned width, uint8_t *packed);

/* A group of bytes fits a word. Its halves move apart, then their halves, then theirs. */
PCOW_INLINE void unpack_bytes(const uint8_t *packed, unsigned width, uint8_t *numbers,
                              size_t groups) {
    const uint64_t fours = low_bits(4 * width);
    const uint64_t twos = low_bits(2 * width) * UINT64_C(0x0000000100000001);
    const uint64_t ones = low_bits(width) * UINT64_C(0x0001000100010001);
    for (size_t i = 0; i < groups; i++) {
        uint64_t word = pcow_load_u64(packed + i * width);
        word = (word & fours) | (word >> 4 * width & fours) << 32;
        word = (word & twos) | (word >> 2 * width & twos) << 16;
        word = (word & ones) | (word >> width & ones) << 8;
        pcow_store_u64(numbers + i * PCOW_GROUP, word);
    }
}

PCOW_INLINE void pack_bytes(const uint8_t *numbers, size_t groups, unsigned width,
                            uint8_t *packed) {
    const uint64_t ones = UINT64_C(0x00FF00FF00FF00FF);
    const uint64_t twos = UINT64_C(0x0000FFFF0000FFFF);
    for (size_t i = 0; i < groups; i++) {
        uint64_t word = pcow_load_u64(numbers + i * PCOW_GROUP);
        word = (word & ones) | (word >> 8 & ones) << width;
        word = (word & twos) | (word >> 16 & twos) << 2 * width;
        word = (word & UINT32_MAX) | (word >> 32) << 4 * width;
        memcpy(packed + i * width, &word, width);
    }
}

PCOW_INLINE void unpack_words(const uint8_t *restrict packed, unsigned width,
                              uint32_t *restrict numbers, size_t groups) {
    for (; groups > 0; groups--, packed += width, numbers += PCOW_GROUP) {
#pragma GCC unroll 8
        for (unsigned i = 0; i < PCOW_GROUP; i++)
            numbers[i] = (uint32_t)number_at(packed, width, i);
    }
}

PCOW_INLINE void pack_words(const uint32_t *numbers, size_t groups, unsigned width,
                            uint8_t *packed) {
    for (; groups > 0; groups--, packed += width, numbers += PCOW_GROUP) {
        uint64_t words[4] = {0};
#pragma GCC unroll 8
        for (unsigned i = 0; i < PCOW_GROUP; i++)
            put_number(words, width, i, numbers[i]);
#pragma GCC unroll 4
        for (unsigned at = 0; at < width; at += 8) {
            const uint64_t word = words[at / 8];
            memcpy(packed + at, &word, PCOW_MIN(width - at, 8));
        }
    }
}

/* A `case` for each width makes the width a constant, and so every shift and offset of a kernel. */
#define CASE(width, call) \
    case width:           \
        call(width);      \
        break;
#define FOUR_CASES(last, call) \
    CASE((last)-3, call) CASE((last)-2, call) CASE((last)-1, call) CASE(last, call)
#define EIGHT_CASES(last, call) FOUR_CASES((last)-4, call) FOUR_CASES(last, call)
#define CASES_TO_32(call) \
    EIGHT_CASES(8, call) EIGHT_CASES(16, call) EIGHT_CASES(24, call) EIGHT_CASES(32, call)

static void unpack_groups_u8(const uint8_t *packed, unsigned width, void *numbers, size_t groups) {
#define KERNEL(constant) unpack_bytes(packed, constant, numbers, groups)
    switch (width) {
        EIGHT_CASES(8, KERNEL)
    default:
        break;
    }
#undef KERNEL
}

static void pack_groups_u8(const void *numbers, size_t groups, unsigned width, uint8_t *packed) {
#define KERNEL(constant) pack_bytes(numbers, groups, constant, packed)
    switch (width) {
        EIGHT_CASES(8, KERNEL)
    default:
        break;
    }
#undef KERNEL
}

static void unpack_groups_u32(const uint8_t *packed, unsigned width, void *numbers, size_t groups) {
#define KERNEL(constant) unpack_words(packed, constant, numbers, groups)
    switch (width) {
        CASES_TO_32(KERNEL)
    default:
        break;
    }
#undef KERNEL
}

static void pack_groups_u32(const void *numbers, size_t groups, unsigned width, uint8_t *packed) {
#define KERNEL(constant) pack_words(numbers, groups, constant, packed)
    switch (width) {
        CASES_TO_32(KERNEL)
    default:
        break;
    }
#undef KERNEL
}

/* Deltas change their width every few groups, where a kernel for each would gain little. */
static void unpack_groups_u64(const uint8_t *packed, unsigned width, void *numbers, size_t groups) {
    for (uint64_t *out = numbers; groups > 0; groups--, packed += width, out += PCOW_GROUP) {
#pragma GCC unroll 8
        for (unsigned i = 0; i < PCOW_GROUP; i++)
            out[i] = number_at(packed, width, i);
    }
}

static void pack_groups_u64(const void *numbers, size_t groups, unsigned width, uint8_t *packed) {
    for (const uint64_t *in = numbers; groups > 0; groups--, packed += width, in += PCOW_GROUP) {
        uint64_t words[PCOW_GROUP] = {0};
        for (unsigned i = 0; i < PCOW_GROUP; i++)
            put_number(words, width, i, in[i]);
        memcpy(packed, words, width);
    }
}

/* The ends of a run go through a padded copy, so that no kernel needs a bounds check. */

PCOW_INLINE void unpack(unpack_fn kernel, size_t item_size, pcow_bytes packed, unsigned width,
                        uint8_t *numbers, size_t count) {
    if (width == 0) {
        memset(numbers, 0, count * item_size);
        return;
    }
    size_t group = count / PCOW_GROUP;
    if (group * width + OVERREAD > packed.size)
        group = packed.size > OVERREAD ? (packed.size - OVERREAD) / width : 0;
    kernel(packed.data, width, numbers, group);
    for (; group * PCOW_GROUP < count; group++) {
        uint8_t padded[WIDEST + OVERREAD] = {0};
        number_group last;
        if (group * width < packed.size)
            memcpy(padded, packed.data + group * width,
                   PCOW_MIN(width, packed.size - group * width));
        kernel(padded, width, &last, 1);
        const size_t done = group * PCOW_GROUP;
        memcpy(numbers + done * item_size, &last, PCOW_MIN(count - done, PCOW_GROUP) * item_size);
    }
}

PCOW_INLINE void pack(pack_fn kernel, size_t item_size, const uint8_t *numbers, size_t count,
                      unsigned width, uint8_t *packed) {
    const size_t groups = count / PCOW_GROUP;
    kernel(numbers, groups, width, packed);
    if (count % PCOW_GROUP == 0)
        return;
    number_group last = {.wide = {0}};
    memcpy(&last, numbers + groups * PCOW_GROUP * item_size, count % PCOW_GROUP * item_size);
    kernel(&last, 1, width, packed + groups * width);
}

void pcow_unpack_u8(pcow_bytes packed, unsigned width, uint8_t *numbers, size_t count) {
    unpack(unpack_groups_u8, sizeof *numbers, packed, width, numbers, count);
}

void pcow_unpack_u32(pcow_bytes packed, unsigned width, uint32_t *numbers, size_t count) {
    const size_t groups = pcow_vector_unpack(packed, width, numbers, count / PCOW_GROUP);
    if (groups > 0)
        packed = pcow_bytes_of(packed.data + groups * width, packed.size - groups * width);
    unpack(unpack_groups_u32, sizeof *numbers, packed, width,
           (uint8_t *)(numbers + groups * PCOW_GROUP), count - groups * PCOW_GROUP);
}

void pcow_unpack_u64(pcow_bytes packed, unsigned width, uint64_t *numbers, size_t count) {
    unpack(unpack_groups_u64, sizeof *numbers, packed, width, (uint8_t *)numbers, count);
}

void pcow_pack_u8(const uint8_t *numbers, size_t count, unsigned width, uint8_t *packed) {
    pack(pack_groups_u8, sizeof *numbers, numbers, count, width, packed);
}

void pcow_pack_u32(const uint32_t *numbers, size_t count, unsigned width, uint8_t *packed) {
    pack(pack_groups_u32, sizeof *numbers, (const uint8_t *)numbers, count, width, packed);
}

void pcow_pack_u64(const uint64_t *numbers, size_t count, unsigned width, uint8_t *packed) {
    pack(pack_groups_u64, sizeof *numbers, (const uint8_t *)numbers, count, width, packed);
}
