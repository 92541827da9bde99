#include "codec/zstd_literals.h"

#include "codec/zstd_bits.h"
#include "codec/zstd_tables.h"

enum {
    BYTES = 256,
    STREAMS = 4,
    GROUP = PCOW_BITS_AT_ONCE / PCOW_ZSTD_LONGEST_CODE,
    NO_CODE = 64,      /* as a count of bits, more than any group has */
    COUNT_MASK = 0x1FF /* holds the counts of a group, below its codes */
};

/* These two give how many weights they read, or 0. That of the last byte is never written. */

static size_t read_plain_weights(pcow_cursor in, size_t count, uint8_t *weights) {
    for (size_t i = 0; i < count; i += 2) {
        const uint8_t pair = pcow_cursor_u8(&in);
        weights[i] = pair >> 4;
        weights[i + 1] = pair & 0xF;
    }
    return in.failed ? 0 : count;
}

/* Two states take turns, until one has run out of bits. */
static size_t read_coded_weights(pcow_cursor in, uint8_t *weights) {
    pcow_zstd_table table;
    pcow_bits_in bits;
    if (!pcow_zstd_table_read(PCOW_ZSTD_WEIGHT, PCOW_ZSTD_DESCRIBED, &in, &table) ||
        !pcow_bits_open(&bits, pcow_cursor_rest(&in)))
        return 0;
    uint32_t states[2];
    for (size_t i = 0; i < PCOW_COUNT_OF(states); i++)
        states[i] = pcow_bits_take(&bits, table.bits);
    for (size_t count = 0; count < BYTES - 1; count++) {
        const pcow_zstd_state *state = &table.states[states[count % 2]];
        weights[count] = (uint8_t)state->base;
        if (!pcow_bits_refill(&bits))
            return count > 0 ? count + 1 : 0;
        states[count % 2] = state->next_base + pcow_bits_take(&bits, state->next_bits);
    }
    return 0;
}

bool pcow_zstd_code_read(pcow_bytes tree, pcow_zstd_code *code) {
    uint8_t weights[BYTES] = {0};
    pcow_cursor in = pcow_cursor_of(tree);
    const size_t first = pcow_cursor_u8(&in);
    const size_t count = first < PCOW_ZSTD_PLAIN_WEIGHTS
                             ? read_coded_weights(in, weights)
                             : read_plain_weights(in, first - PCOW_ZSTD_PLAIN_WEIGHTS + 1, weights);
    /* A byte of weight w has 2^(w-1) leaves of a full tree, and the last byte has the rest. */
    uint32_t leaves = 0, next_leaf[2 * PCOW_ZSTD_LONGEST_CODE] = {0};
    for (size_t i = 0; i < count; i++)
        leaves += 1U << weights[i] >> 1;
    const unsigned depth = pcow_bit_width(leaves);
    const uint32_t rest = (1U << depth) - leaves;
    if (leaves == 0 || depth > PCOW_ZSTD_LONGEST_CODE || (rest & (rest - 1)))
        return false;
    weights[count] = (uint8_t)pcow_bit_width(rest);
    for (size_t i = 0; i < BYTES; i++)
        next_leaf[weights[i] + 1] += 1U << weights[i] >> 1;
    for (unsigned weight = 1; weight <= depth; weight++)
        next_leaf[weight] += next_leaf[weight - 1];
    for (size_t i = 0; i < BYTES; i++) {
        const unsigned weight = weights[i];
        code->of_byte[i] =
            weight ? (uint64_t)next_leaf[weight] << (64 - depth) | (depth + 1 - weight) : NO_CODE;
        next_leaf[weight] += 1U << weight >> 1;
    }
    return true;
}

/* Puts literals from the last to the first. Their counts of bits fall off the end of the group. */
PCOW_INLINE bool put_group(const pcow_zstd_code *code, const uint8_t *literals, size_t size,
                           pcow_bits_out *out) {
    uint64_t group = 0, counts = 0;
#pragma GCC unroll 5
    for (size_t i = size; i > 0; i--) {
        const uint64_t next = code->of_byte[literals[i - 1]];
        group = group >> (next & 63) | next;
        counts += next;
    }
    const unsigned count = counts & COUNT_MASK;
    if (count >= NO_CODE)
        return false;
    pcow_bits_put(out, group >> (-count & 63), count);
    pcow_bits_flush(out);
    return true;
}

PCOW_INLINE uint8_t *put_stream(const pcow_zstd_code *code, pcow_bytes literals, uint8_t *to) {
    pcow_bits_out out = {.at = to};
    size_t left = literals.size;
    for (; left > GROUP; left -= GROUP)
        if (!put_group(code, literals.data + left - GROUP, GROUP, &out))
            return NULL;
    return put_group(code, literals.data, left, &out) ? pcow_bits_close(&out) : NULL;
}

PCOW_WITH_BMI2 uint8_t *put_stream_with_bmi2(const pcow_zstd_code *code, pcow_bytes literals,
                                             uint8_t *to) {
    return put_stream(code, literals, to);
}

uint8_t *pcow_zstd_code_literals(const pcow_zstd_code *code, pcow_bytes literals, uint8_t *out) {
    const size_t share = (literals.size + STREAMS - 1) / STREAMS;
    uint8_t *at = out + (STREAMS - 1) * sizeof(uint16_t);
    for (size_t i = 0; at && i < STREAMS; i++) {
        const pcow_bytes part = {literals.data + i * share,
                                 PCOW_MIN(share, literals.size - i * share)};
        const uint8_t *start = at;
        at = PCOW_HAS_BMI2() ? put_stream_with_bmi2(code, part, at) : put_stream(code, part, at);
        if (at && i < STREAMS - 1)
            memcpy(out + i * sizeof(uint16_t), &(uint16_t){(uint16_t)(at - start)},
                   sizeof(uint16_t));
    }
    return at;
}
