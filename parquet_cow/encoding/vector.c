#include "encoding/vector.h"

#ifdef __x86_64__

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

enum { LANES = 8, WIDEST = 25 }; /* a number and its shift must fit in four bytes */

/* Each half of the vector takes four numbers from 16 bytes. */
AVX2 static void unpack(const uint8_t *packed, unsigned width, uint32_t *numbers, size_t groups) {
    const int w = (int)width, odd = w % 2 * 4;
    const __m256i bits =
        _mm256_setr_epi32(0, w, 2 * w, 3 * w, odd, odd + w, odd + 2 * w, odd + 3 * w);
    const __m256i places =
        _mm256_add_epi32(_mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi8(1)),
                         _mm256_set1_epi32(0x03020100));
    const __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    const __m256i mask = _mm256_set1_epi32((1 << w) - 1);
    for (; groups > 0; groups--, packed += width, numbers += LANES) {
        const __m256i bytes =
            _mm256_loadu2_m128i((const void *)(packed + width / 2), (const void *)packed);
        const __m256i words = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, places), shifts);
        _mm256_storeu_si256((void *)numbers, _mm256_and_si256(words, mask));
    }
}

size_t pcow_vector_unpack(pcow_bytes packed, unsigned width, uint32_t *numbers, size_t groups) {
    if (width == 0 || width > WIDEST || packed.size < sizeof(__m256i) ||
        !__builtin_cpu_supports("avx2"))
        return 0;
    groups = PCOW_MIN(groups, (packed.size - sizeof(__m256i)) / width);
    unpack(packed.data, width, numbers, groups);
    return groups;
}

AVX2 static inline __m256i exceeds(__m256i a, __m256i b, size_t width) {
    return width == sizeof(int64_t) ? _mm256_cmpgt_epi64(a, b) : _mm256_cmpgt_epi32(a, b);
}

AVX2 static inline __m256i spread(const uint8_t *number, size_t width) {
    return width == sizeof(int64_t) ? _mm256_set1_epi64x((int64_t)pcow_load_u64(number))
                                    : _mm256_set1_epi32((int32_t)pcow_load_u32(number));
}

/* A negative float sorts as a signed integer once `flipped`, all but its sign, is inverted. */
AVX2 static inline __m256i ranks_of(__m256i numbers, __m256i flipped, size_t width) {
    const __m256i is_negative = exceeds(_mm256_setzero_si256(), numbers, width);
    return _mm256_xor_si256(numbers, _mm256_and_si256(is_negative, flipped));
}

AVX2 PCOW_INLINE size_t within(const uint8_t *numbers, size_t count, size_t width, bool are_floats,
                               const uint8_t *least, const uint8_t *greatest) {
    const size_t step = sizeof(__m256i) / width;
    const uint64_t all_but_sign = are_floats ? UINT64_MAX >> (65 - 8 * width) : 0;
    const __m256i flipped = spread((const uint8_t *)&all_but_sign, width);
    const __m256i low = ranks_of(spread(least, width), flipped, width);
    const __m256i high = ranks_of(spread(greatest, width), flipped, width);
    size_t done = 0;
    for (; done + step <= count; done += step) {
        const __m256i ranks =
            ranks_of(_mm256_loadu_si256((const void *)(numbers + done * width)), flipped, width);
        if (_mm256_movemask_epi8(
                _mm256_or_si256(exceeds(low, ranks, width), exceeds(ranks, high, width))))
            break;
    }
    return done;
}

AVX2 static size_t any_within(const uint8_t *numbers, size_t count, size_t width, bool are_floats,
                              const uint8_t *least, const uint8_t *greatest) {
    return width == sizeof(int64_t)
               ? within(numbers, count, sizeof(int64_t), are_floats, least, greatest)
               : within(numbers, count, sizeof(int32_t), are_floats, least, greatest);
}

size_t pcow_vector_within(const uint8_t *numbers, size_t count, size_t width, bool are_floats,
                          const uint8_t *least, const uint8_t *greatest) {
    return __builtin_cpu_supports("avx2")
               ? any_within(numbers, count, width, are_floats, least, greatest)
               : 0;
}

#else

size_t pcow_vector_unpack(pcow_bytes packed, unsigned width, uint32_t *numbers, size_t groups) {
    (void)packed, (void)width, (void)numbers, (void)groups;
    return 0;
}

size_t pcow_vector_within(const uint8_t *numbers, size_t count, size_t width, bool are_floats,
                          const uint8_t *least, const uint8_t *greatest) {
    (void)numbers, (void)count, (void)width, (void)are_floats, (void)least, (void)greatest;
    return 0;
}

#endif
