/* Bisects lanes. Neighbours in a lane may share one value: the greatest of the first and the least
 * of the second. */
#include "index/lanes.h"

static pcow_status load_range(pcow_index *index, pcow_member *member, pcow_error *error) {
    if (member->range.min.data)
        return PCOW_OK;
    pcow_file *file;
    pcow_error heard;
    pcow_callback_prepare(&heard);
    const pcow_status status =
        index->open_file ? index->open_file(index->open_context, member->name, &file, &heard)
                         : pcow_file_open(member->name, &index->run_options, &file, &heard);
    PCOW_TRY(pcow_in_file(pcow_callback_status(status, &heard, error), error, member->name));
    if (file->footer.rows == member->rows)
        member->range = pcow_range_of(&file->footer, member->leaf, &index->arena);
    pcow_file_close(file);
    PCOW_TRY(pcow_arena_status(&index->arena, error));
    if (member->range.min.data)
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, member->name, PCOW_CONFLICT,
                             "it is not the file that was indexed");
}

/* How many members end before `value`; with `or_at`, also those that end at it. */
static pcow_status count_before(pcow_index *index, const pcow_lane *lane, pcow_bytes value,
                                bool or_at, size_t *count, pcow_error *error) {
    size_t low = 0;
    for (size_t high = pcow_pointer_count(&lane->members); low < high;) {
        const size_t middle = low + (high - low) / 2;
        pcow_member *member = pcow_member_at(&lane->members, middle);
        PCOW_TRY(load_range(index, member, error));
        const int order = pcow_bytes_compare(member->range.max, value);
        if (order < 0 || (or_at && order == 0))
            low = middle + 1;
        else
            high = middle;
    }
    *count = low;
    return PCOW_OK;
}

static pcow_status try_lane(pcow_index *index, pcow_lane *lane, pcow_member *member,
                            pcow_error *error) {
    size_t at;
    PCOW_TRY(count_before(index, lane, member->range.min, true, &at, error));
    if (at < pcow_pointer_count(&lane->members) &&
        pcow_bytes_compare(pcow_member_at(&lane->members, at)->range.min, member->range.max) < 0)
        return PCOW_OK;
    PCOW_TRY(pcow_pointers_insert(&lane->members, at, member, error));
    member->lane = lane;
    return PCOW_OK;
}

pcow_status pcow_lane_place(pcow_index *index, pcow_member *member, const pcow_key_source *source,
                            size_t column, pcow_error *error) {
    if (member->lane)
        pcow_pointers_remove(&member->lane->members, member);
    member->lane = NULL;
    if (column == PCOW_UNSORTED)
        return PCOW_OK;
    member->leaf = source->leaves[column];
    member->range = pcow_range_of(&source->file->footer, member->leaf, &index->arena);
    PCOW_TRY(pcow_arena_status(&index->arena, error));
    for (size_t i = 0; member->range.min.data && !member->lane && i < PCOW_LANES; i++) {
        pcow_lane *lane = &index->lanes[i];
        if (lane->members.size == 0)
            lane->column = column;
        if (lane->column == column)
            PCOW_TRY(try_lane(index, lane, member, error));
    }
    return PCOW_OK;
}

static pcow_status find_value(pcow_index *index, const pcow_lane *lane, size_t key,
                              pcow_bytes value, pcow_hit_fn on_hit, void *context,
                              pcow_error *error) {
    size_t at;
    PCOW_TRY(count_before(index, lane, value, false, &at, error));
    for (; at < pcow_pointer_count(&lane->members); at++) {
        pcow_member *member = pcow_member_at(&lane->members, at);
        PCOW_TRY(load_range(index, member, error));
        if (pcow_bytes_compare(member->range.min, value) > 0)
            break;
        PCOW_TRY(on_hit(context, key, member, PCOW_ROW_BY_BOUNDS, error));
        if (pcow_bytes_compare(member->range.max, value) > 0)
            break;
    }
    return PCOW_OK;
}

pcow_status pcow_lanes_find(pcow_index *index, const pcow_records *cells, pcow_hit_fn on_hit,
                            void *context, pcow_error *error) {
    for (const pcow_lane *lane = index->lanes; lane < index->lanes + PCOW_LANES; lane++) {
        const pcow_records *column = &cells[lane->column];
        for (size_t key = 0; lane->members.size && key < column->rows; key++) {
            uint8_t space[PCOW_ORDINAL_SIZE];
            const pcow_bytes value =
                pcow_key_ordinal(&column->leaf->type, pcow_values_get(&column->values, key), space);
            if (value.data)
                PCOW_TRY(find_value(index, lane, key, value, on_hit, context, error));
        }
    }
    return PCOW_OK;
}
