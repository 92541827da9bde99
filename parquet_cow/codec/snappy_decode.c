/* A column's elements are a few bytes long, and whether the next is a literal cannot be predicted.
 * So the short ones of both kinds move as one fixed width, with no branch and no call. */
#include "codec/snappy_decode.h"

#include "base/cursor.h"

enum {
    VECTOR = 16,
    SHORT = 2 * VECTOR, /* the longest element that moves at once */
    LONGEST_MATCH = 64,
    STRIDE = 1 << 14 /* bytes of the stream for whose matches there is room at a time */
};

#define KIND(tag) ((tag) % 4)
#define REST(tag) ((tag) / 4)
#define BY_KIND(tag, literal, near, far, farthest) \
    (KIND(tag) == 0 ? (literal) : KIND(tag) == 1 ? (near) : KIND(tag) == 2 ? (far) : (farthest))
#define EXTRA(tag) (REST(tag) < PCOW_SNAPPY_LONG_LITERAL ? 0 : REST(tag) % 4 + 1)

#define SIZE(tag) (KIND(tag) == 1 ? REST(tag) % 8 + 4 : REST(tag) + 1)

/* A literal's `high` is its size, with which it passes the checks of a match's distance. */
#define TAG(tag)                                                                                  \
    {                                                                                             \
        .mask = BY_KIND(tag, 0, UINT8_MAX, UINT16_MAX, UINT32_MAX),                               \
        .high = BY_KIND(tag, SIZE(tag), (tag) / 32 * 256, 0, 0), .size = SIZE(tag),               \
        .width = BY_KIND(tag, 1 + EXTRA(tag), 2, 3, 5),                                           \
        .least = SIZE(tag) > SHORT || KIND(tag) == 3 ? UINT32_MAX : SIZE(tag),                    \
        .limit = BY_KIND(tag, 0, PCOW_SNAPPY_NEAR_LIMIT, PCOW_SNAPPY_FAR_LIMIT, 0),               \
        .spread = BY_KIND(tag, 0, 0x801, 0x800, 0), .field = BY_KIND(tag, 0, 0xFFE0, 0xFFFF00, 0) \
    }
#define TAGS_4(tag) TAG(tag), TAG((tag) + 1), TAG((tag) + 2), TAG((tag) + 3)
#define TAGS_16(tag) TAGS_4(tag), TAGS_4((tag) + 4), TAGS_4((tag) + 8), TAGS_4((tag) + 12)
#define TAGS_64(tag) TAGS_16(tag), TAGS_16((tag) + 16), TAGS_16((tag) + 32), TAGS_16((tag) + 48)

/* NOLINTNEXTLINE(bugprone-branch-clone): two kinds may have the same number */
const pcow_snappy_tag pcow_snappy_tags[256] = {TAGS_64(0), TAGS_64(64), TAGS_64(128), TAGS_64(192)};

typedef struct decoder {
    pcow_bytes stream;
    size_t at;
    uint8_t *text;
    size_t size;
    size_t done;
    pcow_snappy_match *match; /* where the next is listed */
} decoder;

/* The two may overlap. */
PCOW_INLINE void move(uint8_t *to, const uint8_t *from, size_t size) {
    uint8_t first[VECTOR], second[VECTOR];
    memcpy(first, from, VECTOR);
    memcpy(second, from + size - VECTOR, VECTOR);
    memcpy(to, first, VECTOR);
    memcpy(to + size - VECTOR, second, VECTOR);
}

/* A match may run into the bytes that it makes. */
PCOW_INLINE void repeat(uint8_t *to, size_t distance, size_t size, size_t room) {
    const uint8_t *from = to - distance, *end = to + size;
    if (room < LONGEST_MATCH + VECTOR) {
        while (to < end)
            *to++ = *from++;
        return;
    }
    for (; to < end && to - from < VECTOR; to += to - from)
        move(to, from, VECTOR);
    for (; to < end; to += VECTOR, from += VECTOR)
        move(to, from, VECTOR);
}

PCOW_INLINE bool take_any(decoder *self, bool lists) {
    const uint8_t *element = self->stream.data + self->at;
    const pcow_snappy_tag tag = pcow_snappy_tags[*element];
    const size_t left = self->stream.size - self->at, room = self->size - self->done;
    if (tag.width > left)
        return false;
    size_t number = 0, size = tag.size;
    for (size_t i = tag.width; i-- > 1;)
        number = number << 8 | element[i];
    if (KIND(*element) == PCOW_SNAPPY_LITERAL) {
        size = tag.width > 1 ? number + 1 : size;
        if (size > left - tag.width || size > room)
            return false;
        memcpy(self->text + self->done, element + tag.width, size);
        self->at += size;
    } else {
        const size_t distance = number + tag.high;
        if (distance == 0 || distance > self->done || size > room)
            return false;
        repeat(self->text + self->done, distance, size, room);
        if (lists)
            *self->match++ =
                (pcow_snappy_match){(uint32_t)self->at, (uint32_t)(self->done - distance)};
    }
    self->at += tag.width;
    self->done += size;
    return true;
}

/* As a condition, the compiler would make a branch of it. */
PCOW_INLINE const uint8_t *either(size_t byte, const uint8_t *of_literal, const uint8_t *of_match) {
#ifdef __x86_64__
    __asm__("testb $3, %b1; cmovnz %2, %0" : "+r"(of_literal) : "r"(byte), "r"(of_match) : "cc");
    return of_literal;
#else
    const uint8_t *both[] = {of_literal, of_match};
    return both[KIND(byte) != PCOW_SNAPPY_LITERAL];
#endif
}

/* Takes short elements that start before `end`, while a whole move fits in the stream and text. */
PCOW_INLINE void take_short(decoder *self, size_t end, bool lists) {
    if (self->stream.size <= SHORT || self->size < SHORT)
        return;
    const uint8_t *stream = self->stream.data, *at = stream + self->at;
    const uint8_t *stop = stream + PCOW_MIN(end, self->stream.size - SHORT - 1);
    const size_t last = self->size - SHORT;
    for (size_t byte = *at; at < stop && self->done <= last;) {
        const pcow_snappy_tag *tag = &pcow_snappy_tags[byte];
        const uint32_t distance = (pcow_load_u32(at + 1) & tag->mask) + tag->high;
        if (__builtin_expect(distance < tag->least, 0))
            break;
        if (__builtin_expect(distance > self->done, 0))
            break;
        const size_t source = self->done - distance, size = tag->size;
        const uint8_t *after_tag = at + 1, *after_byte = at + 2;
        /* The way to the next tag sets the pace, and is longer if the compiler joins its sums. */
        __asm__("" : "+r"(after_tag), "+r"(after_byte));
        const uint8_t *next = either(byte, after_byte + REST(byte), after_tag + KIND(byte));
        const size_t next_byte = *next;
        move(self->text + self->done, either(byte, after_tag, self->text + source), SHORT);
        if (lists) {
            *self->match = (pcow_snappy_match){(uint32_t)(at - stream), (uint32_t)source};
            self->match += KIND(byte) != PCOW_SNAPPY_LITERAL;
        }
        self->done += size;
        at = next;
        byte = next_byte;
    }
    self->at = (size_t)(at - stream);
}

/* Takes the elements that start before `end`. */
PCOW_INLINE bool take_all(decoder *result, size_t end, bool lists) {
    decoder self = *result;
    while (self.at < end) {
        take_short(&self, end, lists);
        if (self.at < end && !take_any(&self, lists))
            return false;
    }
    *result = self;
    return true;
}

bool pcow_snappy_decode(pcow_bytes stream, uint8_t *text, size_t size, pcow_buffer *matches) {
    enum { LONGEST_SIZE = 5 };
    pcow_cursor in = pcow_cursor_of(stream);
    const uint64_t stated = pcow_cursor_varint(&in);
    decoder self = {stream, stream.size - in.left, .text = text, .size = size};
    if (in.failed || stated != size || self.at > LONGEST_SIZE)
        return false;
    if (matches)
        pcow_buffer_clear(matches);
    while (matches && self.at < stream.size &&
           pcow_buffer_reserve(matches, (STRIDE / 2 + 1) * sizeof *self.match)) {
        self.match = (void *)(matches->data + matches->size);
        if (!take_all(&self, PCOW_MIN(self.at + STRIDE, stream.size), true))
            return false;
        matches->size = (size_t)((uint8_t *)self.match - matches->data);
    }
    return take_all(&self, stream.size, false) && self.done == size;
}
