/* Reads, searches and cuts the extents of a segment. */
#include "index/segment.h"

#include <xxhash.h>

#include "base/cursor.h"

static bool decode(pcow_segment *segment, pcow_bytes bytes, int64_t file_rows) {
    pcow_cursor in = pcow_cursor_of(bytes);
    uint64_t slot = segment->first_slot;
    uint64_t row = 0;
    uint64_t rows = 0;
    while (in.left) {
        slot = pcow_size_add(slot, pcow_cursor_varint(&in));
        row = pcow_size_add(row, pcow_cursor_varint(&in));
        const uint64_t count = pcow_cursor_varint(&in);
        if (in.failed || count == 0 || pcow_size_add(slot, count) > segment->run->slots ||
            pcow_size_add(row, count) > (uint64_t)file_rows)
            return false;
        const pcow_extent extent = {(int64_t)row, (uint32_t)slot, (uint32_t)count};
        pcow_buffer_append(&segment->extents, &extent, sizeof extent);
        slot += count;
        row += count;
        rows += count;
    }
    return rows == segment->rows;
}

pcow_status pcow_segment_load(pcow_segment *segment, int64_t file_rows, pcow_error *error) {
    if (segment->extents.size || !segment->map)
        return pcow_buffer_status(&segment->extents, error);
    const pcow_bytes bytes =
        pcow_bytes_of(segment->map->file.data + segment->offset, segment->size);
    if (XXH3_64bits(bytes.data, bytes.size) == segment->checksum &&
        decode(segment, bytes, file_rows))
        return pcow_buffer_status(&segment->extents, error);
    pcow_buffer_free(&segment->extents);
    return PCOW_DAMAGED(segment->run->folder, pcow_rows_name(segment->map->id).text,
                        "a list of rows fails its checksum", error);
}

void pcow_segment_encode(const pcow_segment *segment, pcow_buffer *out) {
    pcow_extent last = {.slot = segment->first_slot};
    PCOW_EACH (const pcow_extent, extent, segment->extents) {
        pcow_buffer_append_varint(out, extent->slot - last.slot - last.count);
        pcow_buffer_append_varint(out, (uint64_t)(extent->row - last.row - last.count));
        pcow_buffer_append_varint(out, extent->count);
        last = *extent;
    }
}

void pcow_segment_extend(pcow_segment *segment, pcow_extent extent) {
    const size_t count = pcow_extent_count(segment);
    pcow_extent *last = count ? &pcow_extents(segment)[count - 1] : NULL;
    if (!last)
        segment->first_slot = extent.slot;
    if (last && last->row + last->count == extent.row && last->slot + last->count == extent.slot)
        last->count += extent.count;
    else
        pcow_buffer_append(&segment->extents, &extent, sizeof extent);
    segment->rows += extent.count;
    segment->run->live_slots += extent.count;
    segment->map = NULL;
}

int64_t pcow_segment_row_of(const pcow_segment *segment, uint32_t slot) {
    const pcow_extent *extent = pcow_extents(segment);
    for (size_t left = pcow_extent_count(segment); left > 1; left -= left / 2)
        extent += extent[left / 2].slot <= slot ? left / 2 : 0;
    const uint32_t into = slot - extent->slot;
    return into < extent->count ? extent->row + into : -1;
}

pcow_status pcow_segment_cut(pcow_segment *segment, const int64_t *rows, size_t count,
                             bool close_up, pcow_error *error) {
    PCOW_AUTO(pcow_segment) kept = {.run = segment->run};
    size_t passed = 0;
    for (size_t i = 0; i < pcow_extent_count(segment); i++) {
        const pcow_extent extent = pcow_extents(segment)[i];
        const int64_t end = extent.row + extent.count;
        for (int64_t row = extent.row; row < end;) {
            while (passed < count && rows[passed] < row)
                passed++;
            const int64_t stop = passed < count ? PCOW_MIN(rows[passed], end) : end;
            if (stop > row)
                pcow_segment_extend(&kept, (pcow_extent){row - (close_up ? (int64_t)passed : 0),
                                                         extent.slot + (uint32_t)(row - extent.row),
                                                         (uint32_t)(stop - row)});
            row = stop + 1;
        }
    }
    PCOW_TRY(pcow_buffer_status(&kept.extents, error));
    if (kept.rows == segment->rows && !(close_up && passed > 0))
        return PCOW_OK;
    const pcow_segment old = *segment;
    *segment = kept;
    kept = old;
    return PCOW_OK;
}

void pcow_segment_free(pcow_segment *segment) {
    segment->run->live_slots -= segment->rows;
    segment->rows = 0;
    pcow_buffer_free(&segment->extents);
}
