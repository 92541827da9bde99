#include "dataset/change/omissions.h"

#include "dataset/deletes/fingerprints.h"
#include "dataset/table/position_text.h"

enum { LONGEST_POSITION = 88 };

typedef struct note {
    uint32_t key, size;
    uint8_t position[LONGEST_POSITION];
} note;

static pcow_extent extent_of(const pcow_events *events, uint32_t event) {
    return pcow_position_extent(pcow_column_value(&events->order, event));
}

static uint32_t find_whole(const pcow_events *events, pcow_history history) {
    uint32_t at = history.newest;
    for (uint32_t n = 0; n < history.depth; n++, at = pcow_event_before(events, at))
        if (extent_of(events, at) == PCOW_EXTENT_WHOLE)
            return at;
    return PCOW_NONE;
}

static void note_last_whole(const pcow_events *events, uint32_t key, pcow_history history,
                            pcow_bytes stored, pcow_buffer *notes) {
    const uint32_t whole = find_whole(events, history);
    const pcow_bytes last = whole == PCOW_NONE ? stored : pcow_column_value(&events->order, whole);
    if (history.depth == 0 || whole == history.newest || last.size > LONGEST_POSITION ||
        pcow_position_extent(last) != PCOW_EXTENT_WHOLE)
        return;
    note made = {key, (uint32_t)last.size, {0}};
    memcpy(made.position, last.data, last.size);
    pcow_buffer_append(notes, &made, sizeof made);
}

/* Goes on back to a whole event that the row has not had, if there is one. */
static pcow_status reach_missed(const pcow_events *events, pcow_age last_whole, pcow_age age,
                                pcow_history *history, pcow_error *error) {
    bool has_stored_event = false;
    uint32_t depth = 1;
    for (uint32_t at = history->newest; at != PCOW_NONE && !pcow_event_deletes(events, at);
         at = pcow_event_before(events, at), depth++) {
        int order;
        PCOW_TRY(pcow_event_compare(events, at, age, &order, error));
        has_stored_event |= order == 0;
        if (extent_of(events, at) != PCOW_EXTENT_WHOLE)
            continue;
        const bool is_late = order < 0;
        if (is_late && last_whole.value.data)
            PCOW_TRY(pcow_event_compare(events, at, last_whole, &order, error));
        if (!is_late || (last_whole.value.data && order <= 0))
            return PCOW_OK;
        history->depth = depth;
        if (has_stored_event)
            return PCOW_OK;
        return pcow_in_batch_row(
            PCOW_FAIL(error, PCOW_BAD_BATCH,
                      "this event is late, and has a value for which a later one had only "
                      "__debezium_unavailable_value: send it in one batch with all that follow it"),
            error, at);
    }
    return PCOW_OK;
}

pcow_status pcow_omissions_judge_row(const pcow_events *events, const pcow_remembered *remembered,
                                     uint32_t key, pcow_age age, pcow_history *history,
                                     pcow_buffer *notes, pcow_error *error) {
    if (pcow_position_extent(age.value) == PCOW_EXTENT_PARTIAL)
        PCOW_TRY(reach_missed(events, pcow_remembered_age(remembered, key), age, history, error));
    note_last_whole(events, key, *history, age.value, notes);
    return pcow_buffer_status(notes, error);
}

/* A blank key is a true one if it has a row, or its delete is a replay. */
static pcow_status check_blank_key(const pcow_events *events, pcow_age remembered, uint32_t key,
                                   pcow_error *error) {
    uint32_t oldest = pcow_event_newest(events, key);
    while (pcow_event_before(events, oldest) != PCOW_NONE)
        oldest = pcow_event_before(events, oldest);
    if (extent_of(events, oldest) != PCOW_EXTENT_BLANK)
        return PCOW_OK;
    int order = 1;
    if (remembered.value.data)
        PCOW_TRY(pcow_event_compare(events, oldest, remembered, &order, error));
    /* Sent again by the connector, it has a later time. */
    if (order <= 0 ||
        pcow_positions_share_place(pcow_column_value(&events->order, oldest), remembered.value))
        return PCOW_OK;
    return pcow_in_batch_row(PCOW_FAIL(error, PCOW_BAD_BATCH,
                                       "this delete finds no row, and has 0 or an empty value in "
                                       "its key: " PCOW_IDENTITY_ADVICE),
                             error, oldest);
}

pcow_status pcow_omissions_judge_key(const pcow_events *events, const pcow_remembered *remembered,
                                     uint32_t key, pcow_history history, bool had_row,
                                     pcow_buffer *notes, pcow_error *error) {
    if (!had_row)
        PCOW_TRY(check_blank_key(events, pcow_remembered_age(remembered, key), key, error));
    if (history.depth > 0 && find_whole(events, history) == PCOW_NONE)
        return pcow_in_batch_row(
            PCOW_FAIL(error, PCOW_BAD_BATCH,
                      "a new row has __debezium_unavailable_value, and no event of its key gives "
                      "that value: send the earlier events first, or after a change of key put the "
                      "value in its place"),
            error, history.newest);
    note_last_whole(events, key, history, (pcow_bytes){0}, notes);
    return pcow_buffer_status(notes, error);
}

pcow_status pcow_omissions_remember(pcow_remembered *remembered, const pcow_keys *keys,
                                    int64_t seconds, const pcow_buffer *notes, size_t count,
                                    pcow_error *error) {
    pcow_fingerprints made = {0};
    for (size_t i = 0; remembered->record.columns.data && i < count; i++) {
        if (notes[i].size && !made.count)
            PCOW_TRY(pcow_fingerprints_of_keys(keys, pcow_delete_record_key(&remembered->record),
                                               &(pcow_scope){0}, &remembered->arena, &made, error));
        PCOW_EACH (const note, each, notes[i]) {
            const pcow_tombstone tombstone = {
                .fingerprint = pcow_fingerprint_at(&made, each->key),
                .expires = remembered->record.now + PCOW_MIN(seconds, INT64_MAX / 2),
                .order =
                    pcow_arena_copy(&remembered->arena, pcow_bytes_of(each->position, each->size))};
            pcow_buffer_append(&remembered->tombstones, &tombstone, sizeof tombstone);
        }
    }
    PCOW_TRY(pcow_buffer_status(&remembered->tombstones, error));
    return pcow_arena_status(&remembered->arena, error);
}
