/* Compresses an edited page with the matches that snappy found in the old one.
 * It finds no new ones. */
#ifndef PCOW_CODEC_SNAPPY_EDIT_H
#define PCOW_CODEC_SNAPPY_EDIT_H

#include "codec/kept.h"

/* Appends a snappy stream for `plain`, which is under 2 GiB. The library must have accepted
 * `old_stream`. `kept` ascends in both texts, and has no empty item. */
void pcow_snappy_edit(pcow_bytes old_stream, const pcow_kept *kept, size_t kept_count,
                      pcow_bytes plain, pcow_buffer *scratch, pcow_buffer *out);

#endif
