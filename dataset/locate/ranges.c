#include "dataset/locate/ranges.h"

#include "surgery/edit.h"

void pcow_ranges_add_within(pcow_buffer *ranges, const pcow_buffer *from, pcow_row_range within) {
    const pcow_row_range *all = PCOW_ITEMS(const pcow_row_range, *from);
    const size_t count = PCOW_ITEM_COUNT(pcow_row_range, *from);
    const size_t before = pcow_count_before(all, sizeof *all, count, within.first);
    for (size_t i = before - (before > 0); i < count && all[i].first < within.end; i++)
        if (all[i].end > within.first)
            pcow_ranges_add(ranges, PCOW_MAX(all[i].first, within.first),
                            PCOW_MIN(all[i].end, within.end));
}

void pcow_ranges_add_matches(pcow_buffer *ranges, const pcow_buffer *matches) {
    PCOW_EACH (const pcow_match, match, *matches)
        pcow_ranges_add(ranges, match->row, match->row + 1);
}

size_t pcow_ranges_count(const pcow_buffer *ranges) {
    size_t count = 0;
    PCOW_EACH (const pcow_row_range, range, *ranges)
        count += (size_t)(range->end - range->first);
    return count;
}

int64_t *pcow_ranges_list(const pcow_buffer *ranges, pcow_arena *arena) {
    int64_t *rows = PCOW_NEW(arena, int64_t, pcow_ranges_count(ranges)), *next = rows;
    PCOW_EACH (const pcow_row_range, range, *ranges)
        for (int64_t row = range->first; rows && row < range->end; row++)
            *next++ = row;
    return rows;
}

pcow_status pcow_ranges_replace(pcow_buffer *ranges, pcow_buffer *others, pcow_error *error) {
    pcow_buffer_free(ranges);
    *ranges = *others;
    *others = (pcow_buffer){0};
    return pcow_buffer_status(ranges, error);
}
