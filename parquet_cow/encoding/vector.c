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

/* A negative double sorts as a signed integer once `flipped`, all but its sign, is inverted. */
AVX2 static inline __m256i ranks_of(__m256i numbers, __m256i flipped) {
    const __m256i is_negative = _mm256_cmpgt_epi64(_mm256_setzero_si256(), numbers);
    return _mm256_xor_si256(numbers, _mm256_and_si256(is_negative, flipped));
}

AVX2 static size_t within(const uint8_t *numbers, size_t count, bool are_doubles, int64_t least,
                          int64_t greatest) {
    const size_t step = sizeof(__m256i) / sizeof least;
    const __m256i flipped = _mm256_set1_epi64x(are_doubles ? INT64_MAX : 0);
    const __m256i low = ranks_of(_mm256_set1_epi64x(least), flipped);
    const __m256i high = ranks_of(_mm256_set1_epi64x(greatest), flipped);
    size_t done = 0;
    for (; done + step <= count; done += step) {
        const __m256i ranks =
            ranks_of(_mm256_loadu_si256((const void *)(numbers + done * sizeof least)), flipped);
        if (_mm256_movemask_epi8(
                _mm256_or_si256(_mm256_cmpgt_epi64(low, ranks), _mm256_cmpgt_epi64(ranks, high))))
            break;
    }
    return done;
}

size_t pcow_vector_within(const uint8_t *numbers, size_t count, bool are_doubles,
                          const uint8_t *least, const uint8_t *greatest) {
    if (!__builtin_cpu_supports("avx2"))
        return 0;
    return within(numbers, count, are_doubles, (int64_t)pcow_load_u64(least),
                  (int64_t)pcow_load_u64(greatest));
}

#else

size_t pcow_vector_unpack(pcow_bytes packed, unsigned width, uint32_t *numbers, size_t groups) {
    (void)packed, (void)width, (void)numbers, (void)groups;
    return 0;
}

size_t pcow_vector_within(const uint8_t *numbers, size_t count, bool are_doubles,
                          const uint8_t *least, const uint8_t *greatest) {
    (void)numbers, (void)count, (void)are_doubles, (void)least, (void)greatest;
    return 0;
}

#endif
