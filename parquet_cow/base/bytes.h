/* Borrowed bytes, little-endian numbers, and arithmetic on sizes. */
#ifndef PCOW_BASE_BYTES_H
#define PCOW_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
               "parquet_cow needs a 64-bit little-endian machine");

#define PCOW_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PCOW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PCOW_MAX(a, b) ((a) > (b) ? (a) : (b))

/* For a loop that is fast only where its caller makes an argument a constant. */
#define PCOW_INLINE static inline __attribute__((always_inline))

typedef struct pcow_bytes {
    const uint8_t *data;
    size_t size;
} pcow_bytes;

static inline pcow_bytes pcow_bytes_of(const void *data, size_t size) {
    return (pcow_bytes){data, size};
}

static inline pcow_bytes pcow_bytes_of_text(const char *text) {
    return pcow_bytes_of(text, strlen(text));
}

static inline bool pcow_bytes_equal(pcow_bytes a, pcow_bytes b) {
    /* With a constant size, the call becomes one comparison. */
    if (a.size == sizeof(uint64_t) && b.size == a.size)
        return memcmp(a.data, b.data, sizeof(uint64_t)) == 0;
    if (a.size == sizeof(uint32_t) && b.size == a.size)
        return memcmp(a.data, b.data, sizeof(uint32_t)) == 0;
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Orders as unsigned bytes, with a prefix before what it starts. */
static inline int pcow_bytes_compare(pcow_bytes a, pcow_bytes b) {
    const size_t common = PCOW_MIN(a.size, b.size);
    const int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline uint32_t pcow_load_u32(const void *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint64_t pcow_load_u64(const void *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline void pcow_store_u32(void *at, uint32_t value) {
    memcpy(at, &value, sizeof value);
}

static inline void pcow_store_u64(void *at, uint64_t value) {
    memcpy(at, &value, sizeof value);
}

/* These two give SIZE_MAX on overflow: a size that no allocation and no range check accepts. */

static inline size_t pcow_size_add(size_t a, size_t b) {
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t pcow_size_multiply(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

/* On plain x86-64, the compiler's own count is a call. */
static inline size_t pcow_count_bits(uint64_t bits) {
    bits -= bits >> 1 & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
    bits = (bits + (bits >> 4)) & UINT64_C(0x0F0F0F0F0F0F0F0F);
    return bits * UINT64_C(0x0101010101010101) >> 56;
}

/* How many bits hold every number up to `largest`. */
static inline unsigned pcow_bit_width(uint64_t largest) {
    return largest ? 64 - (unsigned)__builtin_clzll(largest) : 0;
}

static inline bool pcow_bytes_start_with(pcow_bytes bytes, pcow_bytes prefix) {
    return bytes.size >= prefix.size &&
           pcow_bytes_equal(pcow_bytes_of(bytes.data, prefix.size), prefix);
}

static inline bool pcow_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool pcow_ends_with(const char *text, const char *suffix) {
    const size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

#endif
