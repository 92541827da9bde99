/* Dates, timestamps and times of day, in any unit and as ISO 8601 text.
 * A call that returns a bool gives false when the result cannot hold the value. */
#ifndef PCOW_ARROW_MOMENT_H
#define PCOW_ARROW_MOMENT_H

#include "arrow/number.h"
#include "format/type.h"

enum {
    PCOW_SECONDS_A_DAY = 86400,
    PCOW_NANOS_A_SECOND = 1000000000,
    PCOW_INT96_SIZE = 12,
    PCOW_MOMENT_TEXT_SIZE = 96
};

/* Counts from 1970 in the proleptic Gregorian calendar, or from midnight for a time of day. */
typedef struct pcow_moment {
    int64_t seconds;
    int32_t nanos;  /* after those, never negative */
    int32_t offset; /* of the zone that text named, in seconds; `seconds` is in UTC already */
} pcow_moment;

static inline int64_t pcow_per_second(pcow_time_unit unit) {
    return unit == PCOW_MILLIS ? 1000 : unit == PCOW_MICROS ? 1000000 : PCOW_NANOS_A_SECOND;
}

/* A `per_second` of 0 counts days. */
pcow_moment pcow_moment_of(int64_t count, int64_t per_second);
bool pcow_moment_count(pcow_moment moment, int64_t per_second, int64_t *count);

/* A date, time or timestamp of 4, 8 or 12 bytes. */
pcow_moment pcow_moment_load(const pcow_type *type, pcow_bytes value);

pcow_moment pcow_moment_load_int96(const uint8_t *at);
bool pcow_moment_store_int96(pcow_moment moment, uint8_t out[PCOW_INT96_SIZE]);

/* Takes "2024-03-01", perhaps with "T" or a space and a time of day. */
pcow_fit pcow_moment_parse(pcow_bytes text, pcow_moment *moment);

/* Takes "14:30", "14:30:05" or "14:30:05.25", perhaps with "Z", "UTC" or such as "+02:00". */
pcow_fit pcow_time_of_day_parse(pcow_bytes text, pcow_moment *moment);

typedef struct pcow_date {
    int64_t year;
    int month, day;
    uint32_t second; /* of that day */
} pcow_date;

pcow_date pcow_date_of(pcow_moment moment);

const char *pcow_moment_format(pcow_moment moment, char text[PCOW_MOMENT_TEXT_SIZE]);
const char *pcow_time_of_day_format(pcow_moment moment, char text[PCOW_MOMENT_TEXT_SIZE]);

#endif
