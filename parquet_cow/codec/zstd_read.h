/* Reads the matches out of a zstd frame (RFC 8878), for which the library has no call. Literals are
 * passed over. It accepts less than the library does: one frame, no dictionary, no spare bits.
 *
 *     frame     header | block ... | checksum, if the header says so
 *     block     3 bytes: is it the last, kind, size | raw bytes, one byte, or the next two
 *     literals  header | Huffman tree, unless it is the last block's | 1 or 4 streams
 *     matches   count | modes | up to three tables | bits, which are read from the end */
#ifndef PCOW_CODEC_ZSTD_READ_H
#define PCOW_CODEC_ZSTD_READ_H

#include "base/buffer.h"
#include "codec/zstd_tables.h"

#define PCOW_ZSTD_MAGIC 0xFD2FB528U
#define PCOW_ZSTD_FIRST_RECENT \
    { 1, 4, 8 }

enum {
    PCOW_ZSTD_BLOCK_HEADER = 3,
    PCOW_ZSTD_LARGEST_BLOCK = 128 << 10,
    PCOW_ZSTD_SHORTEST_MATCH = 3,
    PCOW_ZSTD_LONG_COUNT = 0x7F00, /* of matches, from which on it takes three bytes */
    PCOW_ZSTD_RECENT = 3           /* so many distances are remembered, and have short codes */
};

typedef enum pcow_zstd_kind { PCOW_ZSTD_RAW, PCOW_ZSTD_RUN, PCOW_ZSTD_COMPRESSED } pcow_zstd_kind;

typedef enum pcow_zstd_literals {
    PCOW_ZSTD_PLAIN,
    PCOW_ZSTD_ALL_ALIKE,
    PCOW_ZSTD_CODED,
    PCOW_ZSTD_TREELESS /* coded with the tree of an earlier block */
} pcow_zstd_literals;

typedef struct pcow_zstd_match {
    uint32_t start;
    uint32_t size;
    uint32_t distance;
} pcow_zstd_match;

typedef struct pcow_zstd_block {
    pcow_zstd_kind kind;
    bool is_last;
    pcow_bytes content; /* what follows its header */
    size_t start;       /* in the plain text */
    size_t size;
    pcow_zstd_literals literals;
    size_t literal_count;
    pcow_bytes tree;    /* as this block or an earlier one describes it, if they are coded */
    pcow_bytes streams; /* of the literals, if there are four */
    pcow_bytes matches; /* the rest of a compressed block */
    /* Sets with a bit for each recent distance, and then one for each field's table. */
    unsigned needs;                    /* what its matches use of earlier blocks */
    unsigned gives;                    /* the tables that it has of its own */
    unsigned passes[PCOW_ZSTD_RECENT]; /* for each distance after it, the one before that it was */
    uint32_t recent_before[PCOW_ZSTD_RECENT];
    uint32_t recent_after[PCOW_ZSTD_RECENT];
} pcow_zstd_block;

typedef struct pcow_zstd_reader {
    pcow_cursor in;
    size_t size; /* of the plain text */
    size_t done;
    size_t trailer;
    unsigned has; /* the tables that blocks have given */
    uint32_t recent[PCOW_ZSTD_RECENT];
    pcow_bytes tree; /* the last that was described */
    pcow_zstd_table tables[PCOW_ZSTD_FIELDS];
} pcow_zstd_reader;

/* These give false for what they do not accept, or when memory has run out. */

/* The frame must hold `size` bytes. */
bool pcow_zstd_open(pcow_zstd_reader *reader, pcow_bytes frame, size_t size);

/* Reads the next block, and appends its pcow_zstd_match in order. Each lies within the block, and
 * has its source within the text. */
bool pcow_zstd_read(pcow_zstd_reader *reader, pcow_zstd_block *block, pcow_buffer *matches);

#endif
