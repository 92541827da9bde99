/* Calls the two compressors whose libraries end the process when memory runs out. These return
 * false instead. Each finds its room in `*size`, and leaves there what it used. */
#ifndef PCOW_CODEC_COMPRESSORS_H
#define PCOW_CODEC_COMPRESSORS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool pcow_snappy_compress(const uint8_t *plain, size_t plain_size, uint8_t *out, size_t *size);
bool pcow_brotli_compress(int level, const uint8_t *plain, size_t plain_size, uint8_t *out,
                          size_t *size);

#endif
