#include "dataset/table/position_text.h"

#include <inttypes.h>

#include "base/sort.h"

/* The tail is such as 1:018DF9E2B2FA:W. */
enum { VERSION_SIZE = sizeof PCOW_POSITION_VERSION - 1, TIME_DIGITS = 12, TAIL = TIME_DIGITS + 4 };

void pcow_position_end(pcow_buffer *out, bool is_snapshot, int64_t sent, pcow_extent extent) {
    const bool fits = pcow_bit_width((uint64_t)sent) <= 4 * TIME_DIGITS;
    pcow_buffer_printf(out, "%d:%0*" PRIX64 ":%c", !is_snapshot, TIME_DIGITS,
                       fits ? (uint64_t)sent : 0, (char)extent);
}

bool pcow_is_position(pcow_bytes text) {
    return text.size > VERSION_SIZE + TAIL &&
           pcow_bytes_start_with(text, pcow_bytes_of_text("dbz")) &&
           text.data[VERSION_SIZE - 1] == ':';
}

static bool is_known(pcow_bytes text) {
    return pcow_is_position(text) &&
           pcow_bytes_start_with(text, pcow_bytes_of_text(PCOW_POSITION_VERSION));
}

pcow_extent pcow_position_extent(pcow_bytes text) {
    const uint8_t last = is_known(text) ? text.data[text.size - 1] : 0;
    return last && strchr("WPB", last) ? (pcow_extent)last : PCOW_EXTENT_NONE;
}

bool pcow_positions_share_place(pcow_bytes a, pcow_bytes b) {
    return is_known(a) && a.size == b.size && memcmp(a.data, b.data, a.size - TAIL) == 0;
}

static bool is_read(pcow_bytes text) {
    return text.data[text.size - TAIL] == '0';
}

static pcow_bytes time_of(pcow_bytes text) {
    return pcow_bytes_of(text.data + text.size - TAIL + 2, TIME_DIGITS);
}

static bool is_zero(pcow_bytes counters) {
    for (size_t i = 0; i < counters.size; i++)
        if (counters.data[i] != '0' && counters.data[i] != ':')
            return false;
    return true;
}

/* Whether the one that is lower in the log is yet the newer. A snapshot does not see a transaction
 * that was open, whose changes lie below it and are sent after it. Any other change that is sent
 * after a snapshot has all the later ones behind it, so to take it does no lasting harm. */
static int overtakes(pcow_bytes low, pcow_bytes high) {
    const bool has_times = !is_zero(time_of(low)) && !is_zero(time_of(high));
    const int by_time = pcow_bytes_compare(time_of(low), time_of(high));
    if (!is_read(low) && is_read(high))
        return has_times ? by_time >= 0 : PCOW_UNORDERED;
    /* An incremental snapshot may have no place in the log. It sees what was sent before it. */
    return is_read(low) && has_times && by_time > 0 &&
           is_zero(pcow_bytes_of(low.data + VERSION_SIZE, low.size - VERSION_SIZE - TAIL));
}

int pcow_position_compare(pcow_bytes a, pcow_bytes b, const char **why) {
    *why = "one is no position of a version that this release knows";
    if (!is_known(a) || !is_known(b))
        return PCOW_UNORDERED;
    *why = "they are positions in the logs of two connectors";
    if (a.size != b.size)
        return PCOW_UNORDERED;
    const int order = PCOW_COMPARE(memcmp(a.data, b.data, a.size - 1), 0);
    const int turns = order < 0 ? overtakes(a, b) : order > 0 ? overtakes(b, a) : 0;
    *why = "only the events' \"ts_ms\" could tell whether the snapshot saw the change";
    return turns == PCOW_UNORDERED ? turns : turns ? -order : order;
}
