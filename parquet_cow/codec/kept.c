#include "codec/kept.h"

void pcow_kept_add(pcow_buffer *list, size_t old_start, size_t new_start, size_t size) {
    const size_t count = PCOW_ITEM_COUNT(pcow_kept, *list);
    pcow_kept *last = count ? PCOW_ITEMS(pcow_kept, *list) + count - 1 : NULL;
    const pcow_kept range = {(uint32_t)old_start, (uint32_t)new_start, (uint32_t)size};
    if (last && last->old_start + last->size == old_start &&
        last->new_start + last->size == new_start)
        last->size += range.size;
    else if (size > 0)
        pcow_buffer_append(list, &range, sizeof range);
}

double pcow_lost_share(const pcow_edited *old, size_t new_size) {
    size_t kept = 0;
    for (size_t i = 0; i < old->kept_count; i++)
        kept += old->kept[i].size;
    return kept ? 1 - (double)kept / (double)PCOW_MAX(old->size, new_size) : 1;
}

const uint32_t *pcow_kept_map(const pcow_kept *kept, size_t count, pcow_buffer *scratch) {
    const size_t end = (size_t)kept[count - 1].old_start + kept[count - 1].size;
    const size_t cells = ((end - 1) >> PCOW_KEPT_CELL_BITS) + 1;
    pcow_buffer_clear(scratch);
    uint32_t *map = (void *)pcow_buffer_extend(scratch, cells * sizeof *map);
    for (size_t cell = 0, range = 0; map && cell < cells; cell++) {
        while ((size_t)kept[range].old_start + kept[range].size <= cell << PCOW_KEPT_CELL_BITS)
            range++;
        map[cell] = (uint32_t)range;
    }
    return map;
}
