#include "codec/zstd_read.h"

#include "codec/zstd_bits.h"

enum {
    /* A distance from an earlier block bears, from this bit on, which of the recent ones it was. */
    ORIGIN_SHIFT = 29,
    DISTANCE_MASK = (1 << ORIGIN_SHIFT) - 1
};

static size_t take_number(pcow_cursor *in, size_t size) {
    const pcow_bytes bytes = pcow_cursor_take(in, size);
    size_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number |= (size_t)bytes.data[i] << 8 * i;
    return number;
}

bool pcow_zstd_open(pcow_zstd_reader *reader, pcow_bytes frame, size_t size) {
    enum { DICTIONARY = 3, CHECKSUM = 4, RESERVED = 8, SINGLE_SEGMENT = 32 };
    static const uint32_t first_recent[] = PCOW_ZSTD_FIRST_RECENT;
    pcow_cursor in = pcow_cursor_of(frame);
    const uint32_t magic = pcow_cursor_u32(&in);
    const unsigned flags = pcow_cursor_u8(&in), size_form = flags >> 6;
    /* Without the window's byte, the size has one at the least. */
    pcow_cursor_take(&in, size_form ? (1U << size_form) + !(flags & SINGLE_SEGMENT) : 1);
    reader->in = in;
    reader->size = size;
    reader->done = 0;
    reader->trailer = flags & CHECKSUM ? sizeof(uint32_t) : 0;
    reader->has = 0;
    reader->tree = (pcow_bytes){0};
    memcpy(reader->recent, first_recent, sizeof first_recent);
    return magic == PCOW_ZSTD_MAGIC && !(flags & (DICTIONARY | RESERVED)) && !in.failed &&
           size <= (size_t)1 << PCOW_ZSTD_OFFSET_BITS;
}

static bool take_block(pcow_cursor *in, pcow_zstd_block *block) {
    const size_t header = take_number(in, PCOW_ZSTD_BLOCK_HEADER), kind = header >> 1 & 3;
    if (kind > PCOW_ZSTD_COMPRESSED)
        return false;
    block->kind = (pcow_zstd_kind)kind;
    block->is_last = header & 1;
    block->size = header >> 3;
    block->content = pcow_cursor_take(in, kind == PCOW_ZSTD_RUN ? 1 : block->size);
    return !in->failed;
}

/* Only the first byte of a tree is needed to tell where it ends. */
static pcow_bytes take_tree(pcow_cursor *in) {
    const size_t first = in->left ? *in->at : 0;
    return pcow_cursor_take(
        in,
        1 + (first < PCOW_ZSTD_PLAIN_WEIGHTS ? first : (first - PCOW_ZSTD_PLAIN_WEIGHTS) / 2 + 1));
}

static bool pass_literals(pcow_zstd_reader *reader, pcow_cursor *in, pcow_zstd_block *block) {
    const size_t first = pcow_cursor_u8(in), form = first >> 2 & 3;
    const pcow_zstd_literals kind = block->literals = (pcow_zstd_literals)(first & 3);
    if (kind < PCOW_ZSTD_CODED) {
        block->literal_count =
            form & 1 ? first >> 4 | take_number(in, 1 + form / 2) << 4 : first >> 3;
        pcow_cursor_take(in, kind == PCOW_ZSTD_PLAIN ? block->literal_count : 1);
        return !in->failed;
    }
    const size_t more = PCOW_MAX(form, 1U) + 1, bits = 4 * more + 2;
    const size_t sizes = first >> 4 | take_number(in, more) << 4;
    block->literal_count = sizes & (((size_t)1 << bits) - 1);
    pcow_cursor coded = pcow_cursor_of(pcow_cursor_take(in, sizes >> bits));
    if (kind == PCOW_ZSTD_CODED)
        reader->tree = take_tree(&coded);
    block->tree = reader->tree;
    if (form > 0)
        block->streams = pcow_cursor_rest(&coded);
    return !in->failed && !coded.failed && block->tree.size > 0;
}

static size_t take_match_count(pcow_cursor *in) {
    const size_t first = pcow_cursor_u8(in);
    if (first < 0x80)
        return first;
    return first < 0xFF ? (first - 0x80) << 8 | pcow_cursor_u8(in)
                        : PCOW_ZSTD_LONG_COUNT + take_number(in, 2);
}

static bool read_tables(pcow_zstd_reader *reader, pcow_cursor *in, pcow_zstd_block *block) {
    const unsigned modes = pcow_cursor_u8(in);
    for (pcow_zstd_field field = 0; field < PCOW_ZSTD_FIELDS; field++) {
        const pcow_zstd_mode mode = (pcow_zstd_mode)(modes >> pcow_zstd_mode_shift(field) & 3);
        *(mode == PCOW_ZSTD_AS_BEFORE ? &block->needs : &block->gives) |=
            1U << (PCOW_ZSTD_RECENT + field);
        if (!pcow_zstd_table_read(field, mode, in, &reader->tables[field]))
            return false;
    }
    return (modes & 3) == 0 && (block->needs & ~reader->has) == 0;
}

/* Gives the distance that an offset means, and remembers it. */
PCOW_INLINE uint32_t resolve(uint32_t offset, bool has_literals, uint32_t *recent) {
    uint32_t distance = offset - PCOW_ZSTD_RECENT;
    if (offset > PCOW_ZSTD_RECENT) {
        recent[2] = recent[1];
    } else {
        const uint32_t choice = offset - has_literals;
        if (choice == 0)
            return recent[0];
        distance = choice == 1 ? recent[1] : choice == 2 ? recent[2] : recent[0] - 1;
        recent[2] = choice == 1 ? recent[2] : recent[1];
    }
    recent[1] = recent[0];
    return recent[0] = distance;
}

PCOW_INLINE bool decode_matches(pcow_zstd_reader *reader, pcow_bits_in in, pcow_zstd_block *block,
                                pcow_zstd_match *out, const pcow_zstd_match *end) {
    const pcow_zstd_table *tables = reader->tables;
    const pcow_zstd_state *state[PCOW_ZSTD_FIELDS];
    uint32_t recent[PCOW_ZSTD_RECENT], used = 0;
    for (unsigned i = 0; i < PCOW_ZSTD_FIELDS; i++)
        state[i] = &tables[i].states[pcow_bits_take(&in, tables[i].bits)];
    for (unsigned i = 0; i < PCOW_ZSTD_RECENT; i++)
        recent[i] = reader->recent[i] | 1U << (ORIGIN_SHIFT + i);
    size_t at = block->start, matched = 0;
    for (;;) {
        const pcow_zstd_state *literals = state[PCOW_ZSTD_LITERALS];
        const pcow_zstd_state *offset = state[PCOW_ZSTD_OFFSET], *match = state[PCOW_ZSTD_MATCH];
        if (!pcow_bits_refill(&in))
            return false;
        const uint32_t code = offset->base + pcow_bits_take(&in, offset->bits);
        uint32_t size = match->base, skipped = literals->base;
        if (match->bits | literals->bits) {
            size += pcow_bits_take(&in, match->bits);
            skipped += pcow_bits_take(&in, literals->bits);
        }
        const uint32_t distance = resolve(code, skipped > 0, recent);
        used |= distance;
        at += skipped;
        if ((size_t)(distance & DISTANCE_MASK) - 1 >= at)
            return false;
        *out++ = (pcow_zstd_match){(uint32_t)at, size, distance & DISTANCE_MASK};
        at += size;
        matched += size;
        if (out == end)
            break;
        if (in.held < PCOW_ZSTD_FIELDS * PCOW_ZSTD_STATE_BITS && !pcow_bits_refill(&in))
            return false;
        state[PCOW_ZSTD_LITERALS] =
            &tables[PCOW_ZSTD_LITERALS]
                 .states[literals->next_base + pcow_bits_take(&in, literals->next_bits)];
        state[PCOW_ZSTD_MATCH] =
            &tables[PCOW_ZSTD_MATCH]
                 .states[match->next_base + pcow_bits_take(&in, match->next_bits)];
        state[PCOW_ZSTD_OFFSET] =
            &tables[PCOW_ZSTD_OFFSET]
                 .states[offset->next_base + pcow_bits_take(&in, offset->next_bits)];
    }
    block->size += matched;
    block->needs |= used >> ORIGIN_SHIFT;
    for (unsigned i = 0; i < PCOW_ZSTD_RECENT; i++) {
        block->passes[i] = recent[i] >> ORIGIN_SHIFT;
        reader->recent[i] = recent[i] & DISTANCE_MASK;
    }
    return pcow_bits_left(&in) == 0 && at <= block->start + block->size;
}

PCOW_WITH_BMI2 bool decode_with_bmi2(pcow_zstd_reader *reader, pcow_bits_in in,
                                     pcow_zstd_block *block, pcow_zstd_match *out,
                                     const pcow_zstd_match *end) {
    return decode_matches(reader, in, block, out, end);
}

static bool read_matches(pcow_zstd_reader *reader, pcow_cursor *in, pcow_zstd_block *block,
                         pcow_buffer *matches) {
    const size_t count = take_match_count(in);
    if (count == 0)
        return !in->failed && in->left == 0;
    pcow_bits_in bits;
    pcow_zstd_match *out = (void *)pcow_buffer_extend(matches, count * sizeof *out);
    if (!out || !read_tables(reader, in, block) || !pcow_bits_open(&bits, pcow_cursor_rest(in)))
        return false;
    return PCOW_HAS_BMI2() ? decode_with_bmi2(reader, bits, block, out, out + count)
                           : decode_matches(reader, bits, block, out, out + count);
}

bool pcow_zstd_read(pcow_zstd_reader *reader, pcow_zstd_block *block, pcow_buffer *matches) {
    *block = (pcow_zstd_block){.start = reader->done, .passes = {1, 2, 4}};
    memcpy(block->recent_before, reader->recent, sizeof reader->recent);
    if (!take_block(&reader->in, block))
        return false;
    if (block->kind == PCOW_ZSTD_COMPRESSED) {
        pcow_cursor in = pcow_cursor_of(block->content);
        if (!pass_literals(reader, &in, block))
            return false;
        block->size = block->literal_count;
        block->matches = pcow_bytes_of(in.at, in.left);
        if (!read_matches(reader, &in, block, matches))
            return false;
    }
    memcpy(block->recent_after, reader->recent, sizeof reader->recent);
    reader->has |= block->gives;
    reader->done += block->size;
    if (block->size > PCOW_ZSTD_LARGEST_BLOCK || reader->done > reader->size)
        return false;
    return !block->is_last || (reader->done == reader->size && reader->in.left == reader->trailer);
}
