/* A stream is the plain size as a varint, then elements. The low two bits of each one's tag say
 * what it is:
 *
 *     0  a literal: its size less one in the tag, or from 60 on in the next 1 to 4 bytes
 *     1  a match of 4 to 11 bytes, less than 2,048 back
 *     2  a match of up to 64 bytes, with its distance in 2 bytes
 *     3  the same, with 4
 *
 * Only the matches are taken over. Whatever lies between them is a literal of the new text. */
#include "codec/snappy_edit.h"

#include "base/cursor.h"

enum {
    LITERAL = 0,
    NEAR_MATCH = 1,
    MATCH = 2,
    LONG_LITERAL = 60,
    SHORTEST_MATCH = 4,
    LONGEST_NEAR_MATCH = 11,
    NEAR_LIMIT = 1 << 11,
    DISTANCE_LIMIT = 1 << 16,
    WIDE_COPY = 48, /* a literal up to this size is moved as so many bytes, with no loop */
    SHORT_COPY = 32,
    LONG_RANGE = 1 << 14,
    LONGEST_PAIR = 72 /* bytes that are read of a literal with a one-byte tag, and a match */
};

typedef struct match {
    size_t start; /* in the old text */
    size_t size;
    size_t distance;
} match;

typedef struct writer {
    pcow_bytes plain;
    size_t done; /* bytes of it */
    uint8_t *at;
} writer;

static inline void put_literal(writer *out, size_t end) {
    const size_t size = end - out->done;
    const uint8_t *from = out->plain.data + out->done;
    if (size <= WIDE_COPY && out->done + WIDE_COPY <= out->plain.size) {
        *out->at = (uint8_t)((size - 1) << 2);
        memcpy(out->at + 1, from, WIDE_COPY);
        out->at += size + (size > 0);
    } else if (size > 0) {
        const size_t extra = size <= LONG_LITERAL ? 0 : (pcow_bit_width(size - 1) + 7) / 8;
        *out->at = (uint8_t)((extra ? LONG_LITERAL - 1 + extra : size - 1) << 2);
        pcow_store_u32(out->at + 1, (uint32_t)(size - 1));
        memcpy(out->at + 1 + extra, from, size);
        out->at += 1 + extra + size;
    }
}

static inline void put_match(writer *out, size_t start, size_t size, size_t distance) {
    put_literal(out, start);
    const uint32_t is_near = (size <= LONGEST_NEAR_MATCH) & (distance < NEAR_LIMIT);
    const size_t near = NEAR_MATCH | (size - SHORTEST_MATCH) << 2 | (distance >> 8) << 5;
    const size_t far = MATCH | (size - 1) << 2;
    pcow_store_u32(out->at, (uint32_t)(far ^ ((near ^ far) & (0 - (size_t)is_near))) |
                                (uint32_t)distance << 8);
    out->at += 3 - is_near;
    out->done = start + size;
}

/* Puts as much of a match, which lies in the range `here`, as has its source in one kept range. */
static inline void move_match(writer *out, match old, const pcow_kept *here, const pcow_kept *kept,
                              const uint32_t *map) {
    const size_t source = old.start - old.distance;
    const pcow_kept *there = pcow_kept_near(kept, map, source);
    while (source >= (size_t)there->old_start + there->size)
        there++;
    const size_t size = PCOW_MIN(old.size, (size_t)there->old_start + there->size - source);
    const size_t start = old.start - here->old_start + here->new_start;
    const size_t distance = start - (source - there->old_start + there->new_start);
    if ((source >= there->old_start) & (size >= SHORTEST_MATCH) & (distance < DISTANCE_LIMIT))
        put_match(out, start, size, distance);
}

/* Reads elements up to the next match, and moves `found` past the last one to it. The last few
 * bytes of the stream are left unread, so that no load leaves it. */
static inline bool next_match(const uint8_t **at, const uint8_t *end, match *found) {
    static const uint32_t masks[] = {0, 0xFF, 0xFFFF, 0xFFFFFF, 0xFFFFFFFF};
    found->start += found->size;
    while (end - *at > (ptrdiff_t)sizeof(uint32_t)) {
        const size_t tag = **at, kind = tag & 3, rest = tag >> 2;
        const uint32_t next = pcow_load_u32(*at + 1);
        if (kind != LITERAL) {
            const size_t is_near = 0 - (size_t)(kind == NEAR_MATCH), extra = kind + (kind == 3);
            found->size = (rest & ~(is_near & ~(size_t)7)) + 1 + (is_near & (SHORTEST_MATCH - 1));
            found->distance = (next & masks[extra]) | (is_near & (tag >> 5) << 8);
            *at += 1 + extra;
            return true;
        }
        size_t size = rest + 1;
        if (__builtin_expect(rest >= LONG_LITERAL, 0)) {
            *at += rest - LONG_LITERAL + 1;
            size = (size_t)(next & masks[rest - LONG_LITERAL + 1]) + 1;
        }
        found->start += size;
        *at += 1 + size;
    }
    return false;
}

/* A match of kind 1 or 2, from the word at its tag. */
static inline match short_match(uint32_t word, size_t start) {
    const size_t is_far = 0 - (size_t)(word >> 1 & 1);
    const size_t near = (word & 0xE0) << 3 | (word >> 8 & 0xFF), far = word >> 8 & 0xFFFF;
    return (match){start, (word >> 2 & (7 | is_far) & 63) + SHORTEST_MATCH - (is_far & 3),
                   near ^ ((near ^ far) & is_far)};
}

/* The word at a match's tag, with another distance that its kind can hold. */
static inline uint32_t with_distance(uint32_t word, size_t distance) {
    const uint32_t is_far = 0 - (word >> 1 & 1),
                   near = (word & 0x1F) | (uint32_t)distance >> 8 << 5;
    return ((near ^ ((near ^ word) & is_far)) & 0xFF) | (uint32_t)distance << 8;
}

/* Most matches lie in the range `here` with the literal before them, and keep their kind. Copies
 * those that follow the match `last`, which was put whole, and mends their distances. Whether a
 * literal comes first cannot be predicted, so no branch asks. */
static inline void copy_elements(writer *out, const uint8_t **from, const uint8_t *end, match *last,
                                 const pcow_kept *here, const pcow_kept *kept,
                                 const uint32_t *map) {
    const size_t high = (size_t)here->old_start + here->size;
    const size_t shift = (size_t)here->new_start - here->old_start;
    /* Nor can it be whether a source lies in a short range, so there every one is looked up. */
    const size_t low = here->size >= LONG_RANGE ? here->old_start : SIZE_MAX;
    const uint8_t *at = *from;
    uint8_t *to = out->at;
    size_t done = last->start + last->size;
    while (end - at >= LONGEST_PAIR) {
        const size_t has_literal = (*at & 3) == LITERAL;
        const size_t literal = (((size_t)*at >> 2) + 2) & (0 - has_literal);
        uint32_t word = pcow_load_u32(at + literal);
        const size_t kind = word & 3;
        const match old = short_match(word, done + literal - has_literal);
        const size_t source = old.start - old.distance;
        if (literal > LONG_LITERAL + 1 || kind - NEAR_MATCH > 1 || old.size < SHORTEST_MATCH ||
            old.start + old.size > high || source >= old.start)
            break;
        if (source < low) {
            const pcow_kept *there = pcow_kept_near(kept, map, source);
            const size_t into = source - there->old_start;
            const size_t distance = old.start + shift - there->new_start - into;
            if (into > source || into + old.size > there->size ||
                distance >= NEAR_LIMIT + (kind - NEAR_MATCH) * (DISTANCE_LIMIT - NEAR_LIMIT))
                break;
            word = with_distance(word, distance);
        }
        memcpy(to, at, SHORT_COPY);
        if (literal > SHORT_COPY)
            memcpy(to, at, literal);
        pcow_store_u32(to + literal, word);
        at += literal + 1 + kind;
        to += literal + 1 + kind;
        done = old.start + old.size;
    }
    *from = at;
    *last = (match){.start = done};
    out->at = to;
    out->done = done + shift;
}

static void move_matches(pcow_cursor in, const pcow_kept *kept, size_t count, const uint32_t *map,
                         writer *result) {
    const uint8_t *at = in.at, *end = in.at + in.left;
    const pcow_kept *here = kept;
    writer out = *result;
    match old = {0};
    while (next_match(&at, end, &old)) {
        while (here < kept + count && old.start >= (size_t)here->old_start + here->size)
            here++;
        if (here == kept + count)
            break;
        match part = old;
        if (part.start < here->old_start) {
            part.size -= PCOW_MIN(part.size, here->old_start - part.start);
            part.start = here->old_start;
        }
        part.size = PCOW_MIN(part.size, (size_t)here->old_start + here->size - part.start);
        if (part.distance - 1 < part.start)
            move_match(&out, part, here, kept, map);
        if (old.start >= here->old_start &&
            out.done == old.start + old.size - here->old_start + here->new_start)
            copy_elements(&out, &at, end, &old, here, kept, map);
    }
    *result = out;
}

void pcow_snappy_edit(pcow_bytes old_stream, const pcow_kept *kept, size_t kept_count,
                      pcow_bytes plain, pcow_buffer *scratch, pcow_buffer *out) {
    pcow_buffer_append_varint(out, plain.size);
    /* A match saves a byte at the least, and the tag of a literal of n bytes takes 1 + n / 60. */
    const size_t room = plain.size + plain.size / LONG_LITERAL + 2 * (size_t)WIDE_COPY;
    const uint32_t *map = kept_count ? pcow_kept_map(kept, kept_count, scratch) : NULL;
    writer new_stream = {plain, 0, pcow_buffer_extend(out, room)};
    if (!new_stream.at || (kept_count && !map)) {
        out->failed = true;
        return;
    }
    pcow_cursor in = pcow_cursor_of(old_stream);
    pcow_cursor_varint(&in);
    if (map)
        move_matches(in, kept, kept_count, map, &new_stream);
    put_literal(&new_stream, plain.size);
    out->size = (size_t)(new_stream.at - out->data);
}
