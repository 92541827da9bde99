/* Some rows of a file, as a buffer of pcow_row_range that ascend and do not touch. */
#ifndef PCOW_DATASET_LOCATE_RANGES_H
#define PCOW_DATASET_LOCATE_RANGES_H

#include "base/arena.h"
#include "base/buffer.h"

typedef struct pcow_row_range {
    int64_t first;
    int64_t end;
} pcow_row_range;

/* Adds rows, if there are any, that follow all the others. */
static inline void pcow_ranges_add(pcow_buffer *ranges, int64_t first, int64_t end) {
    const size_t count = PCOW_ITEM_COUNT(pcow_row_range, *ranges);
    if (count > 0 && PCOW_ITEMS(pcow_row_range, *ranges)[count - 1].end == first)
        PCOW_ITEMS(pcow_row_range, *ranges)[count - 1].end = end;
    else if (first < end)
        pcow_buffer_append(ranges, &(pcow_row_range){first, end}, sizeof(pcow_row_range));
}

/* Adds those rows of `from` that lie `within`. */
void pcow_ranges_add_within(pcow_buffer *ranges, const pcow_buffer *from, pcow_row_range within);

/* Adds the rows of some pcow_match. */
void pcow_ranges_add_matches(pcow_buffer *ranges, const pcow_buffer *matches);

size_t pcow_ranges_count(const pcow_buffer *ranges);

/* Each of the rows, in `arena`. */
int64_t *pcow_ranges_list(const pcow_buffer *ranges, pcow_arena *arena);

/* Moves `others` into their place, and tells whether memory ran out while those were made. */
pcow_status pcow_ranges_replace(pcow_buffer *ranges, pcow_buffer *others, pcow_error *error);

#endif
