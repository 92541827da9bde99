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

static bool follows_delete(const pcow_events *events, uint32_t event) {
    return event > 0 && extent_of(events, event) == PCOW_EXTENT_PARTIAL &&
           pcow_event_deletes(events, event - 1) &&
           pcow_positions_share_place(pcow_column_value(&events->order, event),
                                      pcow_column_value(&events->order, event - 1));
}

static pcow_status find_heir(pcow_events *events, pcow_age since, uint32_t key, uint32_t create,
                             pcow_history *heir, pcow_error *error) {
    pcow_history history;
    bool is_deleted;
    PCOW_TRY(pcow_events_since(events, key, since, &history, &is_deleted, error));
    uint32_t oldest = history.newest;
    for (uint32_t n = 1; n < history.depth; n++)
        oldest = pcow_event_before(events, oldest);
    if (history.depth == 0 || oldest != create || find_whole(events, history) != PCOW_NONE)
        return PCOW_OK;
    *heir = history;
    if (events->before)
        events->before[create] = events->before[create - 1];
    return PCOW_OK;
}

pcow_status pcow_omissions_find_heirs(pcow_events *events, const pcow_remembered *remembered,
                                      const pcow_keys *keys, const pcow_buffer *matches,
                                      size_t file_count, pcow_history **heirs, pcow_error *error) {
    const size_t rows = events->input->rows;
    uint32_t row = 0;
    while (row < rows && !follows_delete(events, row))
        row++;
    *heirs = NULL;
    if (row == rows)
        return PCOW_OK;
    bool *is_settled = PCOW_NEW(&events->arena, bool, rows);
    *heirs = PCOW_NEW(&events->arena, pcow_history, rows);
    PCOW_TRY_MEMORY(is_settled && *heirs, error);
    for (size_t i = 0; i < file_count; i++)
        PCOW_EACH (const pcow_match, match, matches[i])
            is_settled[match->batch_row] = true;
    for (; row < rows; row++) {
        const uint32_t key = keys->of_row[row], old = keys->of_row[row - 1];
        if (is_settled[key] || !follows_delete(events, row) ||
            pcow_event_newest(events, old) != row - 1)
            continue;
        PCOW_TRY(find_heir(events, pcow_remembered_age(remembered, key), key, row, &(*heirs)[old],
                           error));
        is_settled[key] = (*heirs)[old].depth > 0;
    }
    return PCOW_OK;
}

pcow_status pcow_omissions_inherit(const pcow_events *events, uint32_t key, pcow_age age,
                                   pcow_history *heir, pcow_error *error) {
    for (uint32_t at = pcow_event_before(events, pcow_event_newest(events, key));
         heir->depth > 0 && at != PCOW_NONE; at = pcow_event_before(events, at)) {
        int order = 0;
        if (age.value.data)
            PCOW_TRY(pcow_event_compare(events, at, age, &order, error));
        if (order < 0)
            break;
        heir->depth = pcow_event_deletes(events, at) ? 0 : heir->depth + 1;
    }
    return PCOW_OK;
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
                      "that value: send the earlier events first, or after a change of key send "
                      "its delete just before it"),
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
