/* Compresses an edited page with the matches that snappy found in the old one. */
#ifndef PCOW_CODEC_SNAPPY_EDIT_H
#define PCOW_CODEC_SNAPPY_EDIT_H

#include "codec/kept.h"

/* Appends a stream for `plain`, which is under 2 GiB. `matches` is what pcow_snappy_decode listed
 * of the old stream. */
void pcow_snappy_edit(const pcow_edited *old, const pcow_buffer *matches, pcow_bytes plain,
                      pcow_buffer *scratch, pcow_buffer *out);

#endif
