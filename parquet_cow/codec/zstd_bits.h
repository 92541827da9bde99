/* zstd's streams of bits, which are written from the lowest bit on and read from the end. */
#ifndef PCOW_CODEC_ZSTD_BITS_H
#define PCOW_CODEC_ZSTD_BITS_H

#include "base/bytes.h"

/* With BMI2, bits move in half the instructions. So the loops over them are compiled twice. */
#ifdef __x86_64__
#define PCOW_WITH_BMI2 static __attribute__((target("bmi,bmi2,lzcnt")))
#define PCOW_HAS_BMI2() (__builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
#else
#define PCOW_WITH_BMI2 static
#define PCOW_HAS_BMI2() false
#endif

/* So many may be taken after a refill, or put after a flush. */
enum { PCOW_BITS_AT_ONCE = 56 };

PCOW_INLINE uint64_t pcow_low_bits(uint64_t bits, unsigned count) {
    return bits & ((UINT64_C(1) << count) - 1);
}

/* A load starts up to 7 bytes before the stream. In a frame, that is among the headers. */
typedef struct pcow_bits_in {
    const uint8_t *data;
    ptrdiff_t below; /* bits of the stream before the window; negative near its start */
    uint64_t window;
    unsigned held;
} pcow_bits_in;

/* Negative once more were taken than there are. */
PCOW_INLINE ptrdiff_t pcow_bits_left(const pcow_bits_in *in) {
    return in->below + in->held;
}

/* False once more were taken than there are. */
PCOW_INLINE bool pcow_bits_refill(pcow_bits_in *in) {
    const ptrdiff_t left = pcow_bits_left(in);
    if (left < 0)
        return false;
    in->window = pcow_load_u64(in->data + (left >> 3) - PCOW_BITS_AT_ONCE / 8);
    in->held = PCOW_BITS_AT_ONCE + ((unsigned)left & 7);
    in->below = left - in->held;
    return true;
}

/* The highest bit that is set marks the end. False if the last byte has none. */
PCOW_INLINE bool pcow_bits_open(pcow_bits_in *in, pcow_bytes stream) {
    const unsigned last = stream.size ? pcow_bit_width(stream.data[stream.size - 1]) : 0;
    *in = (pcow_bits_in){.data = stream.data, .below = 8 * (ptrdiff_t)stream.size - 9 + last};
    return last > 0 && pcow_bits_refill(in);
}

PCOW_INLINE uint32_t pcow_bits_take(pcow_bits_in *in, unsigned count) {
    in->held -= count;
    return (uint32_t)pcow_low_bits(in->window >> in->held, count);
}

/* It needs 8 bytes of room after the stream. */
typedef struct pcow_bits_out {
    uint8_t *at;
    uint64_t held;
    unsigned count;
} pcow_bits_out;

/* `bits` has none above these. */
PCOW_INLINE void pcow_bits_put(pcow_bits_out *out, uint64_t bits, unsigned count) {
    out->held |= bits << out->count;
    out->count += count;
}

PCOW_INLINE void pcow_bits_flush(pcow_bits_out *out) {
    pcow_store_u64(out->at, out->held);
    out->at += out->count >> 3;
    out->held >>= out->count & ~7U;
    out->count &= 7;
}

/* Pads the last byte with zeros, and returns where it ends. */
PCOW_INLINE uint8_t *pcow_bits_pad(pcow_bits_out *out) {
    pcow_bits_flush(out);
    return out->at + (out->count > 0);
}

/* The same after the mark of the end. */
PCOW_INLINE uint8_t *pcow_bits_close(pcow_bits_out *out) {
    pcow_bits_flush(out);
    pcow_bits_put(out, 1, 1);
    return pcow_bits_pad(out);
}

#endif
