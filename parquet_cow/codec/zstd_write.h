/* Writes a zstd frame whose matches are known, from parts of another frame's blocks where it can.
 * Running out of memory marks the output as failed. */
#ifndef PCOW_CODEC_ZSTD_WRITE_H
#define PCOW_CODEC_ZSTD_WRITE_H

#include "codec/codec.h"
#include "codec/zstd_literals.h"
#include "codec/zstd_read.h"

/* The frame's window is its whole text, and decoders need not have room for more than this. */
enum { PCOW_ZSTD_LARGEST_TEXT = 8 << 20 };

/* What a decoder has after the blocks so far. */
typedef struct pcow_zstd_memory {
    uint32_t recent[PCOW_ZSTD_RECENT];
    const uint8_t *tree; /* where the old frame describes it; NULL for any other */
    unsigned tables;     /* those that a decoder of the old frame has too, as a block's `gives` */
} pcow_zstd_memory;

/* All zeros is a fresh one, which serves for frame after frame. */
typedef struct pcow_zstd_writer {
    pcow_codec_contexts *contexts;
    pcow_bytes plain;
    size_t done; /* bytes of it */
    pcow_buffer *out;
    size_t last_block; /* where that starts in `out` */
    pcow_zstd_memory memory;
    pcow_buffer literals;
    pcow_buffer scratch;
    pcow_buffer frame; /* of pcow_zstd_search */
    pcow_zstd_reader reader;
} pcow_zstd_writer;

void pcow_zstd_writer_free(pcow_zstd_writer *writer);

/* `plain` is not empty. */
void pcow_zstd_begin(pcow_zstd_writer *writer, pcow_codec_contexts *contexts, pcow_bytes plain,
                     pcow_buffer *out);

/* Has the library compress `text`, and appends its matches. Returns the tree that it ended with,
 * which lasts until the next call, and may be empty. */
pcow_bytes pcow_zstd_search(pcow_zstd_writer *writer, pcow_bytes text, pcow_buffer *matches);

/* Writes the text up to `end`. The matches ascend, lie in that part, and may be cut. The literals
 * take the old frame's `tree` if it has them all, and stay raw if that is empty. */
void pcow_zstd_write(pcow_zstd_writer *writer, size_t end, pcow_zstd_match *matches, size_t count,
                     pcow_bytes tree);

/* The same for the text of a block of the old frame, whose matches lie in their old places, if at
 * other distances. It takes the block's literals as they are, and if it can, the rest. */
void pcow_zstd_copy(pcow_zstd_writer *writer, const pcow_zstd_block *block,
                    pcow_zstd_match *matches, size_t count, bool has_old_distances);

/* All of the text must be written. */
void pcow_zstd_end(pcow_zstd_writer *writer);

#endif
