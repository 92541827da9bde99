/* The tables by which zstd's sequences are coded (RFC 8878, 4.1: Finite State Entropy). */
#ifndef PCOW_CODEC_ZSTD_TABLES_H
#define PCOW_CODEC_ZSTD_TABLES_H

#include "base/cursor.h"

/* The three numbers of a sequence, in the order of their tables in a block. */
typedef enum pcow_zstd_field {
    PCOW_ZSTD_LITERALS,
    PCOW_ZSTD_OFFSET,
    PCOW_ZSTD_MATCH,
    PCOW_ZSTD_FIELDS,
    PCOW_ZSTD_WEIGHT = PCOW_ZSTD_FIELDS /* of a byte in a Huffman tree, which is coded alike */
} pcow_zstd_field;

/* How a block gives a table. */
typedef enum pcow_zstd_mode {
    PCOW_ZSTD_PREDEFINED,
    PCOW_ZSTD_ONE_CODE,
    PCOW_ZSTD_DESCRIBED,
    PCOW_ZSTD_AS_BEFORE
} pcow_zstd_mode;

/* Where a block has a table's mode, in the byte that holds all three. */
static inline unsigned pcow_zstd_mode_shift(pcow_zstd_field field) {
    return 6 - 2 * (unsigned)field;
}

enum {
    PCOW_ZSTD_OFFSET_BITS =
        24, /* an offset with more is not decoded: it reads as some larger one */
    PCOW_ZSTD_STATE_BITS = 9,
    PCOW_ZSTD_MOST_CODES = 53,
    PCOW_ZSTD_LONGEST_TABLE = 128, /* bytes, with room to spare */
    PCOW_ZSTD_PLAIN_WEIGHTS = 128  /* a tree whose first byte is less has its weights coded */
};

/* For each code, how many bits of the stream tell its numbers apart. */
const uint8_t *pcow_zstd_extra_bits(pcow_zstd_field field);

/* The number is `base` plus so many bits of the stream. The next state is found likewise. */
typedef struct pcow_zstd_state {
    uint32_t base;
    uint16_t next_base;
    uint8_t bits;
    uint8_t next_bits;
} pcow_zstd_state;

typedef struct pcow_zstd_table {
    unsigned bits; /* of a state's number */
    pcow_zstd_state states[1 << PCOW_ZSTD_STATE_BITS];
} pcow_zstd_table;

/* Takes what the mode needs from `in`. False if that is damaged. */
bool pcow_zstd_table_read(pcow_zstd_field field, pcow_zstd_mode mode, pcow_cursor *in,
                          pcow_zstd_table *table);

/* The same table for an encoder, whose states count from 2^bits. */
typedef struct pcow_zstd_coding {
    unsigned bits;
    struct {
        uint32_t bits_less_state; /* plus a state, it has from bit 16 on how many bits that sheds */
        uint32_t first_less_share; /* plus what is left of the state, it is the next one's place */
    } codes[PCOW_ZSTD_MOST_CODES];
    uint16_t some_state[PCOW_ZSTD_MOST_CODES];
    uint16_t states[1 << PCOW_ZSTD_STATE_BITS]; /* by code */
} pcow_zstd_coding;

/* Makes a table for codes that have `total` uses in all, and writes at `*out` what its mode needs.
 */
pcow_zstd_mode pcow_zstd_table_write(pcow_zstd_field field, const uint32_t *uses, size_t total,
                                     uint8_t **out, pcow_zstd_coding *table);

#endif
