/* Within a kept range the old elements are copied, and a match whose source lies in an earlier
 * range gets a new distance. Around each change, matches are compared with the new text, and
 * whatever lies between them is a literal of that. So no byte that was not kept is taken over. */
#include "codec/snappy_edit.h"

#include "codec/snappy_decode.h"

enum {
    SHORTEST_MATCH = 4,
    LONGEST_NEAR_MATCH = 11,
    FAR_LIMIT = PCOW_SNAPPY_FAR_LIMIT,
    BATCH = 64 /* matches that are copied at a time */
};

typedef struct editor {
    pcow_bytes stream;
    const pcow_kept *kept;
    const pcow_kept *kept_end;
    const uint32_t *map;
    pcow_bytes plain;
    size_t done; /* bytes of it */
    uint8_t *out;
} editor;

/* In the old text. */
typedef struct match {
    size_t start;
    size_t size;
    size_t source;
} match;

static inline size_t end_of(const pcow_kept *range) {
    return (size_t)range->old_start + range->size;
}

/* Where a place of the old text is, if it has moved with the range. */
static inline size_t moved(const pcow_kept *with, size_t place) {
    return place - with->old_start + with->new_start;
}

static inline match read_match(const editor *self, const pcow_snappy_match *listed) {
    const uint8_t *element = self->stream.data + listed->at;
    const pcow_snappy_tag tag = pcow_snappy_tags[*element];
    uint32_t word = 0;
    if (listed->at + sizeof word < self->stream.size)
        word = pcow_load_u32(element + 1);
    else
        memcpy(&word, element + 1, tag.width - 1U);
    return (match){(size_t)listed->source + (word & tag.mask) + tag.high, tag.size, listed->source};
}

static inline size_t text_after(const editor *self, const pcow_snappy_match *listed) {
    const match old = read_match(self, listed);
    return old.start + old.size;
}

static inline size_t stream_after(const editor *self, const pcow_snappy_match *listed) {
    return (size_t)listed->at + pcow_snappy_tags[self->stream.data[listed->at]].width;
}

static void put_literal(editor *self, size_t end) {
    const size_t size = end - self->done;
    if (size == 0)
        return;
    const size_t extra = size <= PCOW_SNAPPY_LONG_LITERAL ? 0 : (pcow_bit_width(size - 1) + 7) / 8;
    *self->out = (uint8_t)((extra ? PCOW_SNAPPY_LONG_LITERAL - 1 + extra : size - 1) << 2);
    pcow_store_u32(self->out + 1, (uint32_t)(size - 1));
    memcpy(self->out + 1 + extra, self->plain.data + self->done, size);
    self->out += 1 + extra + size;
    self->done = end;
}

static void put_match(editor *self, size_t start, size_t size, size_t distance) {
    if (size < SHORTEST_MATCH)
        return;
    put_literal(self, start);
    const bool is_near = size <= LONGEST_NEAR_MATCH && distance < PCOW_SNAPPY_NEAR_LIMIT;
    const size_t tag = is_near
                           ? PCOW_SNAPPY_NEAR | (size - SHORTEST_MATCH) << 2 | distance >> 8 << 5
                           : PCOW_SNAPPY_FAR | (size - 1) << 2;
    pcow_store_u32(self->out, (uint32_t)(tag | distance << 8));
    self->out += 3 - is_near;
    self->done = start + size;
}

/* Puts what still holds of a match's part in the range `here`. Where its source was cut, the
 * neighbouring rows often have the same bytes: so its head is tried as if it lay in the range
 * before the cut, and its tail as if in the range after. */
static void salvage(editor *self, match old, const pcow_kept *here) {
    const size_t first = PCOW_MAX(old.start, (size_t)here->old_start);
    const size_t last = PCOW_MIN(old.start + old.size, end_of(here));
    if (last < first + SHORTEST_MATCH)
        return;
    const size_t source = first - (old.start - old.source), end = moved(here, last);
    const pcow_kept *after = pcow_kept_near(self->kept, self->map, source);
    while (after < self->kept_end && after->old_start <= source)
        after++;
    const uint8_t *text = self->plain.data;
    size_t start = moved(here, first);
    if (after > self->kept) {
        const size_t distance = start - moved(after - 1, source);
        const bool is_near_enough = distance - 1 < PCOW_MIN(start, (size_t)FAR_LIMIT - 1);
        size_t at = source + (last - first) <= end_of(after - 1) ? end : start;
        while (is_near_enough && at < end && text[at] == text[at - distance])
            at++;
        if (is_near_enough)
            put_match(self, start, at - start, distance);
    }
    if (after == self->kept_end)
        return;
    const size_t distance = start - moved(after, source);
    size_t at = end;
    start = PCOW_MAX(PCOW_MAX(start, self->done), distance);
    while (at > start && distance - 1 < FAR_LIMIT - 1 && text[at - 1] == text[at - 1 - distance])
        at--;
    put_match(self, at, end - at, distance);
}

/* Gives the copies of some matches, which were made from the stream's byte `from` on, their new
 * distances. Stops at one whose source is not whole, or too far away for its kind. A branch on a
 * match's kind or range could not be predicted, so there is none. */
static __attribute__((noinline)) size_t mend(const editor *self, const pcow_snappy_match *first,
                                             size_t count, size_t from, uint32_t shift) {
    const editor own = *self;
    const pcow_snappy_match *listed = first;
    for (; listed < first + count; listed++) {
        const uint32_t source = listed->source, word = pcow_load_u32(own.stream.data + listed->at);
        const pcow_snappy_tag *tag = &pcow_snappy_tags[word & 0xFF];
        const pcow_kept *there = pcow_kept_near(own.kept, own.map, source);
        const uint32_t into = source - there->old_start;
        const uint32_t distance =
            (word >> 8 & tag->mask) + tag->high + shift + there->old_start - there->new_start;
        if ((size_t)into + tag->size > there->size || distance >= tag->limit)
            break;
        pcow_store_u32(own.out + (listed->at - from),
                       word ^ ((word ^ (distance * tag->spread) >> 3) & tag->field));
    }
    return (size_t)(listed - first);
}

/* Copies the elements after the match `next[-1]`, up to `count` matches, which end in the range
 * `here`. Returns how many it could. */
static size_t copy_batch(editor *self, const pcow_snappy_match *next, size_t count,
                         const pcow_kept *here) {
    const size_t from = stream_after(self, next - 1);
    memcpy(self->out, self->stream.data + from, stream_after(self, next + count - 1) - from);
    size_t inside = 0;
    while (inside < count && next[inside].source >= here->old_start)
        inside++;
    count =
        inside + mend(self, next + inside, count - inside, from, here->new_start - here->old_start);
    self->out += stream_after(self, next + count - 1) - from;
    self->done = moved(here, text_after(self, next + count - 1));
    return count;
}

/* The first match that ends after `place` of the old text. */
static const pcow_snappy_match *first_beyond(const editor *self, const pcow_snappy_match *next,
                                             const pcow_snappy_match *end, size_t place) {
    for (ptrdiff_t step = BATCH; step > 0; step /= 4)
        while (end - next >= step && text_after(self, next + step - 1) <= place)
            next += step;
    return next;
}

/* Puts the matches that lie in a range, and returns the first that reaches past it. */
static const pcow_snappy_match *put_range(editor *self, const pcow_snappy_match *next,
                                          const pcow_snappy_match *end, const pcow_kept *here) {
    /* A word can be loaded after the tag of any but the last two. */
    const pcow_snappy_match *beyond = first_beyond(self, next, end, end_of(here));
    const pcow_snappy_match *copied_end = end - PCOW_MIN(PCOW_MAX(end - beyond, 2), end - next);
    while (next < beyond) {
        const match old = read_match(self, next++);
        salvage(self, old, here);
        bool is_in_step = old.start + old.size > here->old_start &&
                          self->done == moved(here, old.start + old.size);
        while (is_in_step && next < copied_end) {
            const size_t wanted = PCOW_MIN((size_t)(copied_end - next), (size_t)BATCH);
            const size_t count = copy_batch(self, next, wanted, here);
            is_in_step = count == wanted;
            next += count;
        }
    }
    if (next < end)
        salvage(self, read_match(self, next), here);
    return next;
}

void pcow_snappy_edit(const pcow_edited *old, const pcow_buffer *matches, pcow_bytes plain,
                      pcow_buffer *scratch, pcow_buffer *out) {
    pcow_buffer_append_varint(out, plain.size);
    /* A new match saves a byte at the least, and the tag of a literal of n bytes takes 1 + n / 60.
     * Only the old stream bounds the elements that are copied, which may be wasteful. */
    const size_t room = plain.size + plain.size / PCOW_SNAPPY_LONG_LITERAL + 2 * sizeof(uint64_t);
    const size_t count = matches->size ? old->kept_count : 0;
    editor self = {.stream = old->stream,
                   .kept = old->kept,
                   .kept_end = count ? old->kept + count : NULL,
                   .map = count ? pcow_kept_map(old->kept, count, scratch) : NULL,
                   .plain = plain,
                   .out = pcow_buffer_extend(out, room + (count ? old->stream.size : 0))};
    if (!self.out || (count && !self.map)) {
        out->failed = true;
        return;
    }
    const pcow_snappy_match *next = PCOW_ITEMS(const pcow_snappy_match, *matches);
    for (size_t i = 0; i < count; i++)
        next = put_range(&self, next, (const void *)(matches->data + matches->size), &old->kept[i]);
    put_literal(&self, plain.size);
    out->size = (size_t)(self.out - out->data);
}
