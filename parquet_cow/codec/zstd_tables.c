#include "codec/zstd_tables.h"

#include "codec/zstd_bits.h"

enum {
    MOST_CODES = PCOW_ZSTD_MOST_CODES,
    LEAST_BITS = 5,
    RARE = -1 /* a share of less than one state */
};

/* How many of the 2^bits states each code has. */
typedef struct distribution {
    unsigned bits;
    int16_t shares[MOST_CODES];
} distribution;

/* Each code stands for the numbers that follow those of the code before it. */
typedef struct alphabet {
    size_t codes;
    unsigned most_bits;
    uint32_t least;
    uint8_t extra_bits[MOST_CODES];
    distribution predefined;
} alphabet;

static const alphabet alphabets[] = {
    [PCOW_ZSTD_WEIGHT] = {.codes = 12, .most_bits = 6},
    [PCOW_ZSTD_LITERALS] = {36,
                            9,
                            0,
                            {[16] = 1, 1, 1, 1,  2,  2,  3,  3,  4,  6,
                             7,        8, 9, 10, 11, 12, 13, 14, 15, 16},
                            {6, {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1,    1,    1,    2,   2, 2,
                                 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, RARE, RARE, RARE, RARE}}},
    [PCOW_ZSTD_OFFSET] = {32,
                          8,
                          1,
                          {0,  1,  2,  3,  4,
                           5,  6,  7,  8,  9,
                           10, 11, 12, 13, 14,
                           15, 16, 17, 18, 19,
                           20, 21, 22, 23, PCOW_ZSTD_OFFSET_BITS},
                          {5, {1, 1, 1, 1, 1, 1, 2, 2, 2, 1,    1,    1,    1,    1,   1,
                               1, 1, 1, 1, 1, 1, 1, 1, 1, RARE, RARE, RARE, RARE, RARE}}},
    [PCOW_ZSTD_MATCH] = {53,
                         9,
                         3,
                         {[32] = 1, 1, 1, 1,  2,  2,  3,  3,  4,  4, 5,
                          7,        8, 9, 10, 11, 12, 13, 14, 15, 16},
                         {6, {1, 4, 3, 2, 2,    2,    2,    2,    2,    1,    1,   1, 1, 1,
                              1, 1, 1, 1, 1,    1,    1,    1,    1,    1,    1,   1, 1, 1,
                              1, 1, 1, 1, 1,    1,    1,    1,    1,    1,    1,   1, 1, 1,
                              1, 1, 1, 1, RARE, RARE, RARE, RARE, RARE, RARE, RARE}}},
};

const uint8_t *pcow_zstd_extra_bits(pcow_zstd_field field) {
    return alphabets[field].extra_bits;
}

/* Reads bits, lowest first. Those that the last byte has to spare are never used. */
typedef struct bit_cursor {
    pcow_cursor *bytes;
    uint32_t held;
    unsigned count;
} bit_cursor;

static unsigned take_bits(bit_cursor *in, unsigned count) {
    for (; in->count < count; in->count += 8)
        in->held |= (uint32_t)pcow_cursor_u8(in->bytes) << in->count;
    const unsigned taken = in->held & ((1U << count) - 1);
    in->held >>= count;
    in->count -= count;
    return taken;
}

/* A number up to `most`. The smallest take a bit less than the others. */
static unsigned take_up_to(bit_cursor *in, unsigned most) {
    const unsigned bits = pcow_bit_width(most >> 1), long_ones = most + 1 - (1U << bits);
    const unsigned low = take_bits(in, bits);
    return low + long_ones >= 1U << bits && take_bits(in, 1) ? low + long_ones : low;
}

static bool read_distribution(const alphabet *of, pcow_cursor *bytes, distribution *out) {
    bit_cursor in = {bytes, 0, 0};
    *out = (distribution){.bits = LEAST_BITS + take_bits(&in, 4)};
    if (out->bits > of->most_bits)
        return false;
    for (unsigned left = 1U << out->bits, code = 0; left > 0; code++) {
        if (code >= of->codes)
            return false;
        const int share = (int)take_up_to(&in, left + 1) - 1;
        out->shares[code] = (int16_t)share;
        left -= share == RARE ? 1 : (unsigned)share;
        for (unsigned unused = 3; share == 0 && unused == 3 && code < of->codes; code += unused)
            unused = take_bits(&in, 2);
    }
    return true;
}

/* Gives each state its code. Rare codes take the last states, and the others are strewn. */
static void deal_states(const distribution *from, size_t codes, uint8_t *code_of) {
    const size_t count = (size_t)1 << from->bits, step = count / 2 + count / 8 + 3;
    size_t common = count, at = 0;
    for (size_t code = 0; code < codes; code++)
        if (from->shares[code] == RARE)
            code_of[--common] = (uint8_t)code;
    for (size_t code = 0; code < codes; code++) {
        for (int i = 0; i < from->shares[code]; i++) {
            code_of[at] = (uint8_t)code;
            do
                at = (at + step) & (count - 1);
            while (at >= common);
        }
    }
}

static void build(const alphabet *of, const distribution *from, pcow_zstd_table *table) {
    uint8_t code_of[PCOW_COUNT_OF(table->states)] = {0};
    uint32_t bases[MOST_CODES] = {0}, ranks[MOST_CODES] = {0};
    deal_states(from, of->codes, code_of);
    for (uint32_t code = 0, base = of->least; code < of->codes; code++) {
        bases[code] = base;
        base += 1U << of->extra_bits[code];
        ranks[code] = from->shares[code] == RARE ? 1 : (uint32_t)from->shares[code];
    }
    table->bits = from->bits;
    for (uint32_t state = 0, count = 1U << from->bits; state < count; state++) {
        const uint8_t code = code_of[state];
        const uint32_t rank = ranks[code]++, bits = from->bits - pcow_bit_width(rank >> 1);
        table->states[state] = (pcow_zstd_state){bases[code], (uint16_t)((rank << bits) - count),
                                                 of->extra_bits[code], (uint8_t)bits};
    }
}

bool pcow_zstd_table_read(pcow_zstd_field field, pcow_zstd_mode mode, pcow_cursor *in,
                          pcow_zstd_table *table) {
    const alphabet *of = &alphabets[field];
    distribution given = {0};
    if (mode == PCOW_ZSTD_AS_BEFORE)
        return true;
    if (mode == PCOW_ZSTD_ONE_CODE) {
        const uint8_t code = pcow_cursor_u8(in);
        if (code >= of->codes)
            return false;
        given.shares[code] = 1;
    }
    if (mode == PCOW_ZSTD_DESCRIBED && !read_distribution(of, in, &given))
        return false;
    build(of, mode == PCOW_ZSTD_PREDEFINED ? &of->predefined : &given, table);
    return !in->failed;
}

/* Gives each code that is used a state at the least. The commonest make up for the rounding. */
static void share_states(const alphabet *of, const uint32_t *uses, size_t total,
                         distribution *out) {
    out->bits =
        PCOW_MIN(PCOW_MAX(pcow_bit_width(total / 4), pcow_bit_width(MOST_CODES)), of->most_bits);
    int left = 1 << out->bits;
    for (size_t code = 0; code < of->codes; code++) {
        const size_t share = (((size_t)uses[code] << out->bits) + total / 2) / total;
        out->shares[code] = (int16_t)(share == 0 && uses[code] > 0 ? 1 : share);
        left -= out->shares[code];
    }
    for (const int step = left > 0 ? 1 : -1; left != 0; left -= step) {
        int16_t *most = out->shares;
        for (size_t code = 1; code < of->codes; code++)
            most = out->shares[code] > *most ? &out->shares[code] : most;
        *most = (int16_t)(*most + step);
    }
}

/* See take_up_to. */
static void put_up_to(pcow_bits_out *out, unsigned number, unsigned most) {
    const unsigned bits = pcow_bit_width(most >> 1), long_ones = most + 1 - (1U << bits);
    if (number >> bits)
        pcow_bits_put(out, number - long_ones + (1U << bits), bits + 1);
    else
        pcow_bits_put(out, number, bits + (number + long_ones >= 1U << bits));
}

static uint8_t *write_distribution(const distribution *from, uint8_t *to) {
    pcow_bits_out out = {.at = to};
    pcow_bits_put(&out, from->bits - LEAST_BITS, 4);
    for (unsigned left = 1U << from->bits, code = 0; left > 0; code++) {
        const unsigned share = (unsigned)from->shares[code];
        put_up_to(&out, share + 1, left + 1);
        left -= share;
        for (unsigned unused = 3; share == 0 && unused == 3; code += unused) {
            for (unused = 0; unused < 3 && from->shares[code + 1 + unused] == 0;)
                unused++;
            pcow_bits_put(&out, unused, 2);
        }
        pcow_bits_flush(&out);
    }
    return pcow_bits_pad(&out);
}

static void build_coding(const alphabet *of, const distribution *from, pcow_zstd_coding *table) {
    uint8_t code_of[PCOW_COUNT_OF(table->states)] = {0};
    uint32_t places[MOST_CODES] = {0};
    deal_states(from, of->codes, code_of);
    table->bits = from->bits;
    for (uint32_t code = 0, first = 0; code < of->codes; code++) {
        const uint32_t share = from->shares[code] == RARE ? 1 : (uint32_t)from->shares[code];
        const uint32_t most_bits = share ? from->bits - pcow_bit_width((share - 1) >> 1) : 0;
        table->codes[code].bits_less_state = (most_bits << 16) - (share << most_bits);
        table->codes[code].first_less_share = first - share;
        places[code] = first;
        first += share;
    }
    for (uint32_t state = 0, count = 1U << from->bits; state < count; state++) {
        const uint8_t code = code_of[state];
        table->some_state[code] = table->states[places[code]++] = (uint16_t)(count + state);
    }
}

pcow_zstd_mode pcow_zstd_table_write(pcow_zstd_field field, const uint32_t *uses, size_t total,
                                     uint8_t **out, pcow_zstd_coding *table) {
    enum { WORTH_A_TABLE = 48 };
    const alphabet *of = &alphabets[field];
    if (total < WORTH_A_TABLE) {
        build_coding(of, &of->predefined, table);
        return PCOW_ZSTD_PREDEFINED;
    }
    distribution made = {0};
    uint8_t first = 0;
    while (uses[first] == 0)
        first++;
    const bool has_one_code = uses[first] == total;
    if (has_one_code) {
        made.shares[first] = 1;
        *(*out)++ = first;
    } else {
        share_states(of, uses, total, &made);
        *out = write_distribution(&made, *out);
    }
    build_coding(of, &made, table);
    return has_one_code ? PCOW_ZSTD_ONE_CODE : PCOW_ZSTD_DESCRIBED;
}
