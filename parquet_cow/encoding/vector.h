/* Loops in AVX2, chosen at run time. Each does what it can of a job and returns how much that was,
 * which on other processors is nothing. The caller's portable loop does the rest. */
#ifndef PCOW_ENCODING_VECTOR_H
#define PCOW_ENCODING_VECTOR_H

#include "base/bytes.h"

/* Unpacks some of the first `groups` groups, as bit_pack.h lays them out. */
size_t pcow_vector_unpack(pcow_bytes packed, unsigned width, uint32_t *numbers, size_t groups);

/* Counts some of the first numbers of 4 or 8 bytes, all of which lie from `least` to `greatest`.
 * They are signed integers, or floats in IEEE 754 total order. */
size_t pcow_vector_within(const uint8_t *numbers, size_t count, size_t width, bool are_floats,
                          const uint8_t *least, const uint8_t *greatest);

#endif
