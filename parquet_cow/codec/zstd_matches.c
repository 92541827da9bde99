#include "codec/zstd_matches.h"

#include "codec/zstd_bits.h"

enum {
    OWN_CODES = 16, /* so many lengths of literals, and twice as many of matches, are their codes */
    LISTED = 128,   /* from this length on, each power of two has one code */
    LONGEST_SEQUENCE = 11 /* bytes */
};

typedef struct sequence {
    uint64_t extra; /* the bits that follow from its three codes */
    uint8_t extra_count;
    uint8_t codes[PCOW_ZSTD_FIELDS];
} sequence;

/* The codes of a length, which counts from the least. */
typedef struct length_codes {
    uint8_t of[LISTED + 1];
    const uint8_t *extra_bits;
} length_codes;

typedef struct coder {
    length_codes literals;
    length_codes match;
    uint32_t uses[PCOW_ZSTD_FIELDS][PCOW_ZSTD_MOST_CODES];
    pcow_zstd_coding tables[PCOW_ZSTD_FIELDS];
} coder;

static void list_codes(pcow_zstd_field field, length_codes *codes) {
    codes->extra_bits = pcow_zstd_extra_bits(field);
    for (size_t code = 0, length = 0; length <= LISTED; code++)
        for (size_t i = 0; i >> codes->extra_bits[code] == 0 && length <= LISTED; i++)
            codes->of[length++] = (uint8_t)code;
}

/* Gives the code of a length, and adds its extra bits below those that the sequence has. */
PCOW_INLINE uint32_t code_length(const length_codes *codes, uint32_t length, sequence *to) {
    const unsigned code = length <= LISTED
                              ? codes->of[length]
                              : codes->of[LISTED] + pcow_bit_width(length) - pcow_bit_width(LISTED);
    const uint8_t bits = codes->extra_bits[code];
    to->extra = to->extra << bits | pcow_low_bits(length, bits);
    to->extra_count += bits;
    return code;
}

/* Gives the offset that means a distance, and remembers that. */
PCOW_INLINE uint32_t offset_of(uint32_t distance, uint32_t has_literals, uint32_t *recent) {
    if (distance == recent[0] && has_literals)
        return 1;
    uint32_t offset = 1 + has_literals;
    if (distance != recent[1]) {
        offset = distance == recent[2] ? offset + 1 : distance + PCOW_ZSTD_RECENT;
        recent[2] = recent[1];
    }
    recent[1] = recent[0];
    recent[0] = distance;
    return offset;
}

PCOW_INLINE void list_sequences(coder *self, const pcow_zstd_match *match, size_t count,
                                uint32_t at, uint32_t *remembered, sequence *out) {
    uint32_t recent[PCOW_ZSTD_RECENT] = {remembered[0], remembered[1], remembered[2]};
    for (const pcow_zstd_match *end = match + count; match < end; match++, out++) {
        uint32_t skipped = match->start - at, size = match->size - PCOW_ZSTD_SHORTEST_MATCH;
        const uint32_t offset = offset_of(match->distance, skipped > 0, recent);
        const unsigned offset_code = (unsigned)__builtin_clz(offset) ^ 31;
        at = match->start + match->size;
        out->extra = offset ^ 1U << offset_code;
        out->extra_count = (uint8_t)offset_code;
        if (__builtin_expect((skipped | size / 2) >= OWN_CODES, 0)) {
            size = code_length(&self->match, size, out);
            skipped = code_length(&self->literals, skipped, out);
        }
        out->codes[PCOW_ZSTD_LITERALS] = (uint8_t)skipped;
        self->uses[PCOW_ZSTD_LITERALS][skipped]++;
        out->codes[PCOW_ZSTD_OFFSET] = (uint8_t)offset_code;
        self->uses[PCOW_ZSTD_OFFSET][offset_code]++;
        out->codes[PCOW_ZSTD_MATCH] = (uint8_t)size;
        self->uses[PCOW_ZSTD_MATCH][size]++;
    }
    memcpy(remembered, recent, sizeof recent);
}

/* Puts the bits that lead a decoder to `state` from one with this code, and gives that one. */
PCOW_INLINE uint32_t step_back(const pcow_zstd_coding *table, uint32_t state, unsigned code,
                               pcow_bits_out *out) {
    const unsigned count = (state + table->codes[code].bits_less_state) >> 16;
    pcow_bits_put(out, pcow_low_bits(state, count), count);
    return table->states[(state >> count) + table->codes[code].first_less_share];
}

PCOW_INLINE uint8_t *put_sequences(const coder *self, const sequence *first, size_t count,
                                   uint8_t *to) {
    const pcow_zstd_coding *literals = &self->tables[PCOW_ZSTD_LITERALS];
    const pcow_zstd_coding *offsets = &self->tables[PCOW_ZSTD_OFFSET];
    const pcow_zstd_coding *sizes = &self->tables[PCOW_ZSTD_MATCH];
    const sequence *at = first + count - 1;
    uint32_t skipped = literals->some_state[at->codes[PCOW_ZSTD_LITERALS]];
    uint32_t offset = offsets->some_state[at->codes[PCOW_ZSTD_OFFSET]];
    uint32_t size = sizes->some_state[at->codes[PCOW_ZSTD_MATCH]];
    pcow_bits_out out = {.at = to};
    for (;;) {
        if (__builtin_expect(out.count + at->extra_count >= 64, 0))
            pcow_bits_flush(&out);
        pcow_bits_put(&out, at->extra, at->extra_count);
        pcow_bits_flush(&out);
        if (at == first)
            break;
        at--;
        offset = step_back(offsets, offset, at->codes[PCOW_ZSTD_OFFSET], &out);
        size = step_back(sizes, size, at->codes[PCOW_ZSTD_MATCH], &out);
        skipped = step_back(literals, skipped, at->codes[PCOW_ZSTD_LITERALS], &out);
    }
    pcow_bits_put(&out, pcow_low_bits(size, sizes->bits), sizes->bits);
    pcow_bits_put(&out, pcow_low_bits(offset, offsets->bits), offsets->bits);
    pcow_bits_put(&out, pcow_low_bits(skipped, literals->bits), literals->bits);
    return pcow_bits_close(&out);
}

/* Writes the modes, the tables and the bits, and returns where they end. */
PCOW_INLINE uint8_t *put_all(const pcow_zstd_match *matches, size_t count, size_t start,
                             uint32_t *recent, sequence *sequences, uint8_t *to) {
    coder self;
    list_codes(PCOW_ZSTD_LITERALS, &self.literals);
    list_codes(PCOW_ZSTD_MATCH, &self.match);
    memset(self.uses, 0, sizeof self.uses);
    list_sequences(&self, matches, count, (uint32_t)start, recent, sequences);
    uint8_t *at = to + 1;
    *to = 0;
    for (pcow_zstd_field field = 0; field < PCOW_ZSTD_FIELDS; field++) {
        const pcow_zstd_mode mode =
            pcow_zstd_table_write(field, self.uses[field], count, &at, &self.tables[field]);
        *to |= (uint8_t)(mode << pcow_zstd_mode_shift(field));
    }
    return put_sequences(&self, sequences, count, at);
}

PCOW_WITH_BMI2 uint8_t *put_all_with_bmi2(const pcow_zstd_match *matches, size_t count,
                                          size_t start, uint32_t *recent, sequence *sequences,
                                          uint8_t *to) {
    return put_all(matches, count, start, recent, sequences, to);
}

static void put_count(size_t count, pcow_buffer *out) {
    if (count >= PCOW_ZSTD_LONG_COUNT) {
        const size_t bytes = (count - PCOW_ZSTD_LONG_COUNT) << 8 | 0xFF;
        pcow_buffer_append(out, &bytes, 3);
        return;
    }
    if (count >= 0x80)
        pcow_buffer_append_u8(out, (uint8_t)(0x80 + (count >> 8)));
    pcow_buffer_append_u8(out, (uint8_t)count);
}

void pcow_zstd_code_matches(const pcow_zstd_match *matches, size_t count, size_t start,
                            uint32_t recent[PCOW_ZSTD_RECENT], pcow_buffer *scratch,
                            pcow_buffer *out) {
    put_count(count, out);
    if (count == 0)
        return;
    pcow_buffer_clear(scratch);
    sequence *sequences = (void *)pcow_buffer_extend(scratch, count * sizeof *sequences);
    const size_t room = count * LONGEST_SEQUENCE + PCOW_ZSTD_FIELDS * PCOW_ZSTD_LONGEST_TABLE;
    out->failed |= !sequences;
    if (!sequences || !pcow_buffer_reserve(out, room))
        return;
    uint8_t *to = out->data + out->size;
    const uint8_t *end = PCOW_HAS_BMI2()
                             ? put_all_with_bmi2(matches, count, start, recent, sequences, to)
                             : put_all(matches, count, start, recent, sequences, to);
    out->size += (size_t)(end - to);
}
