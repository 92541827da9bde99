/* What an edit kept of a page's plain text, which lets a codec keep the work that it did on that.
 *
 * Looking for matches is most of what compression costs. After a few rows change, nearly all of the
 * old stream's matches still hold, at shifted places. */
#ifndef PCOW_CODEC_KEPT_H
#define PCOW_CODEC_KEPT_H

#include "base/buffer.h"

/* Bytes that the old and the new plain text share. */
typedef struct pcow_kept {
    uint32_t old_start;
    uint32_t new_start;
    uint32_t size;
} pcow_kept;

/* The page that a new one takes the place of. */
typedef struct pcow_edited {
    pcow_bytes stream;     /* it has been decompressed */
    size_t size;           /* of its plain text */
    const pcow_kept *kept; /* ascends in both texts, and has no empty item */
    size_t kept_count;
    bool was_expected; /* the stream is the last that the contexts read while they expected an edit
                        */
} pcow_edited;

/* Appends a range to a list of them, or lengthens the last if the two touch in both texts. */
void pcow_kept_add(pcow_buffer *list, size_t old_start, size_t new_start, size_t size);

/* How much of the longer text is not kept, from 0 to 1. */
double pcow_lost_share(const pcow_edited *old, size_t new_size);

enum { PCOW_KEPT_CELL_BITS = 7 };

/* For each cell of the old text, the first of the ranges that ends after the cell's start. There is
 * a range at the least. NULL when memory has run out. */
const uint32_t *pcow_kept_map(const pcow_kept *kept, size_t count, pcow_buffer *scratch);

/* Nearly always the first range that ends after `place`, and else an earlier one. Some range must.
 */
static inline const pcow_kept *pcow_kept_near(const pcow_kept *kept, const uint32_t *map,
                                              size_t place) {
    const size_t first = map[place >> PCOW_KEPT_CELL_BITS];
    return &kept[first + ((uint32_t)place >= kept[first].old_start + kept[first].size)];
}

#endif
