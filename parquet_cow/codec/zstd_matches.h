/* Codes known matches as the sequences of a zstd block (RFC 8878, 3.1.1.3.2). */
#ifndef PCOW_CODEC_ZSTD_MATCHES_H
#define PCOW_CODEC_ZSTD_MATCHES_H

#include "codec/zstd_read.h"

/* Appends the section for a block that starts at `start` in the text, and brings the `recent`
 * distances up to date. It uses no table of an earlier block. */
void pcow_zstd_code_matches(const pcow_zstd_match *matches, size_t count, size_t start,
                            uint32_t recent[PCOW_ZSTD_RECENT], pcow_buffer *scratch,
                            pcow_buffer *out);

#endif
