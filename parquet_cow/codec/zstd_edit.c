/* Each block of the old frame becomes the part of the new one that has its kept bytes.
 *
 * 1. Its literals are taken whole only if all its text is kept and all its matches hold. Otherwise
 *    they are gathered from the new text. So each literal of the new frame is a byte of that.
 * 2. Its matches are taken whole only if, besides, none has a new distance.
 * 3. A match whose source is gone takes the source that those bytes had, if they had one.
 * 4. New matches are looked for only within a long run of new bytes, such as a list's levels. */
#include "codec/zstd_edit.h"

#include <stdlib.h>

#include "codec/zstd_write.h"

enum {
    SHORTEST_PIECE = 4, /* of a match that is cut */
    MOST_DETOURS = 4,   /* from one lost source to the next */
    LONGEST_REACH = 64, /* of a piece, back over the bytes before it */
    LONG_GAP = 256
};

typedef struct pcow_zstd_editor {
    const pcow_kept *kept;
    const pcow_kept *kept_end;
    const pcow_kept *next_range; /* the first that ends after the blocks that are done */
    const uint32_t *map;
    bool has_moved;          /* a match of this block has a new distance */
    bool is_cut;             /* one does not hold as a whole */
    pcow_buffer old_matches; /* pcow_zstd_match, all three: of this block */
    pcow_buffer matches;     /* the same in the new text */
    pcow_buffer lost;        /* the old ones, of any block, that have bytes that are not kept */
    pcow_zstd_reader reader;
    pcow_zstd_writer writer;
} editor;

static size_t old_end(const pcow_kept *range) {
    return (size_t)range->old_start + range->size;
}

static size_t new_place(const pcow_kept *range, size_t old_place) {
    return old_place - range->old_start + range->new_start;
}

static size_t end_of(const pcow_zstd_match *match) {
    return (size_t)match->start + match->size;
}

static pcow_zstd_match *last_of(const pcow_buffer *matches) {
    return matches->size ? (pcow_zstd_match *)(void *)(matches->data + matches->size) - 1 : NULL;
}

/* The two sides of a cut are often alike, so that one match can do for both. */
static void put_piece(editor *self, size_t start, size_t size, size_t distance) {
    const uint8_t *text = self->writer.plain.data;
    pcow_zstd_match *last = last_of(&self->matches);
    const size_t free_from = last ? end_of(last) : self->writer.done;
    if (last && free_from == start &&
        memcmp(text + start, text + start - last->distance, size) == 0) {
        last->size += (uint32_t)size;
        return;
    }
    const size_t end = start + size, least = PCOW_MAX(last ? last->start : free_from, distance);
    while (start > least && end - size - start < LONGEST_REACH &&
           text[start - 1] == text[start - 1 - distance])
        start--;
    if (last && start == last->start)
        self->matches.size -= sizeof *last;
    else
        start = PCOW_MAX(start, free_from);
    const pcow_zstd_match piece = {(uint32_t)start, (uint32_t)(end - start), (uint32_t)distance};
    if (piece.size >= SHORTEST_PIECE)
        pcow_buffer_append(&self->matches, &piece, sizeof piece);
}

/* The first lost match that ends after `place`, or NULL. */
static const pcow_zstd_match *find_lost(const editor *self, size_t place) {
    const pcow_zstd_match *lost = PCOW_ITEMS(const pcow_zstd_match, self->lost);
    const size_t count = PCOW_ITEM_COUNT(pcow_zstd_match, self->lost);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (end_of(&lost[middle]) <= place)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? &lost[low] : NULL;
}

/* Puts matches for kept bytes, at `start` in the new text, that repeat the old one's at `source`.
 */
static void put_pieces(editor *self, size_t start, size_t source, size_t size, unsigned detours) {
    for (size_t part; size > 0; start += part, source += part, size -= part) {
        const pcow_kept *there = pcow_kept_near(self->kept, self->map, source);
        while (source >= old_end(there))
            there++;
        if (source >= there->old_start) {
            part = PCOW_MIN(size, old_end(there) - source);
            put_piece(self, start, part, start - new_place(there, source));
            continue;
        }
        part = PCOW_MIN(size, there->old_start - source);
        const pcow_zstd_match *lost = detours < MOST_DETOURS ? find_lost(self, source) : NULL;
        if (lost && source < lost->start) {
            part = PCOW_MIN(part, lost->start - source);
        } else if (lost) {
            part = PCOW_MIN(part, end_of(lost) - source);
            put_pieces(self, start, source - lost->distance, part, detours + 1);
        }
    }
}

static void note_lost(editor *self, const pcow_zstd_match *match) {
    const pcow_zstd_match *last = last_of(&self->lost);
    if (!last || last->start != match->start)
        pcow_buffer_append(&self->lost, match, sizeof *match);
}

/* Moves matches while each lies in the range `here`, and has its source in one range. Returns the
 * first that does not. Which range that is cannot be predicted, so no branch asks. */
static const pcow_zstd_match *move_whole(editor *self, const pcow_kept *here,
                                         const pcow_zstd_match *match, const pcow_zstd_match *end) {
    if (match->start < here->old_start ||
        !pcow_buffer_reserve(&self->matches, (size_t)(end - match) * sizeof *match))
        return match;
    const pcow_kept *kept = self->kept;
    const uint32_t *map = self->map;
    const uint32_t shift = here->new_start - here->old_start;
    const size_t high = old_end(here);
    pcow_zstd_match *out = (void *)(self->matches.data + self->matches.size);
    uint32_t moved = 0;
    for (; match < end && end_of(match) <= high; match++) {
        const uint32_t source = match->start - match->distance;
        const pcow_kept *there = pcow_kept_near(kept, map, source);
        if ((size_t)(source - there->old_start) + match->size > there->size)
            break;
        const uint32_t change = shift - (there->new_start - there->old_start);
        *out++ = (pcow_zstd_match){match->start + shift, match->size, match->distance + change};
        moved |= change;
    }
    self->matches.size = (size_t)((uint8_t *)out - self->matches.data);
    self->has_moved |= moved != 0;
    return match;
}

/* Moves what the matches have in the range `here`. Returns the first that goes on after it. */
static const pcow_zstd_match *move_matches(editor *self, const pcow_kept *here,
                                           const pcow_zstd_match *match,
                                           const pcow_zstd_match *end) {
    for (; match < end; match++) {
        match = move_whole(self, here, match, end);
        if (match == end || match->start >= old_end(here))
            break;
        const size_t start = PCOW_MAX(match->start, here->old_start);
        const size_t stop = PCOW_MIN(end_of(match), old_end(here));
        self->is_cut = true;
        if (start > match->start || stop < end_of(match))
            note_lost(self, match);
        if (start < stop)
            put_pieces(self, new_place(here, start), start - match->distance, stop - start, 0);
        if (stop < end_of(match))
            break;
    }
    return match;
}

/* Has the library search the new bytes from the end of the range before `next` up to `end`. */
static void search_gap(editor *self, const pcow_kept *next, size_t end) {
    const size_t start = next > self->kept ? new_place(next - 1, old_end(next - 1)) : 0;
    if (end - start < LONG_GAP)
        return;
    const pcow_bytes gap = {self->writer.plain.data + start, end - start};
    const size_t first = PCOW_ITEM_COUNT(pcow_zstd_match, self->matches);
    pcow_zstd_search(&self->writer, gap, &self->matches);
    for (size_t i = first; i < PCOW_ITEM_COUNT(pcow_zstd_match, self->matches); i++)
        PCOW_ITEMS(pcow_zstd_match, self->matches)[i].start += (uint32_t)start;
}

/* Lists the new matches for a block, and returns where its last kept byte ends in the new text. */
static size_t move_block(editor *self, const pcow_zstd_block *block) {
    const pcow_zstd_match *match = PCOW_ITEMS(const pcow_zstd_match, self->old_matches);
    const pcow_zstd_match *end = match + PCOW_ITEM_COUNT(pcow_zstd_match, self->old_matches);
    const size_t block_end = block->start + block->size;
    size_t new_end = self->writer.done;
    for (const pcow_kept *here = self->next_range;
         here < self->kept_end && here->old_start < block_end; here++) {
        if (here->old_start >= block->start)
            search_gap(self, here, here->new_start);
        match = move_matches(self, here, match, end);
        new_end = new_place(here, PCOW_MIN(old_end(here), block_end));
        self->next_range += old_end(here) <= block_end;
    }
    for (; match < end; match++)
        note_lost(self, match);
    return new_end;
}

static void edit_block(editor *self, const pcow_zstd_block *block) {
    const pcow_kept *here = self->next_range;
    pcow_buffer_clear(&self->matches);
    self->has_moved = self->is_cut = false;
    const size_t end = move_block(self, block);
    pcow_zstd_match *matches = PCOW_ITEMS(pcow_zstd_match, self->matches);
    const size_t count = PCOW_ITEM_COUNT(pcow_zstd_match, self->matches);
    self->writer.out->failed |= self->matches.failed || self->lost.failed;
    if (here < self->kept_end && here->old_start <= block->start &&
        block->start + block->size <= old_end(here) &&
        new_place(here, block->start) == self->writer.done && !self->is_cut)
        pcow_zstd_copy(&self->writer, block, matches, count, !self->has_moved);
    else
        pcow_zstd_write(&self->writer, end, matches, count, block->tree);
}

static bool edit_frame(editor *self) {
    pcow_zstd_writer *writer = &self->writer;
    for (pcow_zstd_block block = {0}; !block.is_last;) {
        pcow_buffer_clear(&self->old_matches);
        const bool is_read = pcow_buffer_reserve(&self->old_matches, sizeof(pcow_zstd_match)) &&
                             pcow_buffer_reserve(&self->matches, sizeof(pcow_zstd_match)) &&
                             pcow_zstd_read(&self->reader, &block, &self->old_matches);
        writer->out->failed |= self->old_matches.failed || self->matches.failed;
        if (!is_read || writer->out->failed)
            return false;
        edit_block(self, &block);
    }
    pcow_buffer_clear(&self->matches);
    search_gap(self, self->kept_end, writer->plain.size);
    pcow_zstd_write(writer, writer->plain.size, PCOW_ITEMS(pcow_zstd_match, self->matches),
                    PCOW_ITEM_COUNT(pcow_zstd_match, self->matches), self->reader.tree);
    pcow_zstd_end(writer);
    return !writer->out->failed;
}

bool pcow_zstd_edit(pcow_codec_contexts *contexts, const pcow_edited *old, pcow_bytes plain,
                    pcow_buffer *out) {
    if (old->kept_count == 0 || plain.size > PCOW_ZSTD_LARGEST_TEXT)
        return false;
    if (!contexts->zstd_editor)
        contexts->zstd_editor = calloc(1, sizeof(editor));
    editor *self = contexts->zstd_editor;
    const uint32_t *map = pcow_kept_map(old->kept, old->kept_count, &contexts->scratch);
    out->failed |= !self || !map;
    if (!self || !map || !pcow_zstd_open(&self->reader, old->stream, old->size))
        return false;
    self->kept = self->next_range = old->kept;
    self->kept_end = old->kept + old->kept_count;
    self->map = map;
    pcow_buffer_clear(&self->lost);
    pcow_zstd_begin(&self->writer, contexts, plain, out);
    return edit_frame(self);
}

void pcow_zstd_editor_free(editor *self) {
    if (!self)
        return;
    pcow_buffer_free(&self->old_matches);
    pcow_buffer_free(&self->matches);
    pcow_buffer_free(&self->lost);
    pcow_zstd_writer_free(&self->writer);
    free(self);
}
