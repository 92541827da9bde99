/* Compresses an edited page with the matches that zstd found in the old one, at whatever level. */
#ifndef PCOW_CODEC_ZSTD_EDIT_H
#define PCOW_CODEC_ZSTD_EDIT_H

#include "codec/codec.h"

/* Appends a frame for `plain`. False, with part of one appended, when the old frame is of a kind
 * that zstd_read.h does not accept, nothing is kept, or the text is too long. */
bool pcow_zstd_edit(pcow_codec_contexts *contexts, const pcow_edited *old, pcow_bytes plain,
                    pcow_buffer *out);

/* NULL is allowed. */
void pcow_zstd_editor_free(struct pcow_zstd_editor *editor);

#endif
