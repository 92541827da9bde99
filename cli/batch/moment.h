/* Dates and times as people write them: 31/01/2024, 31 Jan 2024, Jan 31, 2024 9:05 PM. */
#ifndef PCOW_CLI_BATCH_MOMENT_H
#define PCOW_CLI_BATCH_MOMENT_H

#include "batch/span.h"

typedef struct moment {
    bool has_date;
    unsigned year;
    unsigned month; /* where their order is open, these two are as if the day came first */
    unsigned day;
    bool is_order_open; /* day and month are both numbers before the year */
    bool has_dots;      /* between them */
    bool has_short_year;

    bool has_time;
    unsigned hour;
    unsigned minute;
    unsigned second;
    span fraction;
    char zone; /* 0 for none, 'Z', or the sign of the offset */
    unsigned zone_minutes;
} moment;

/* Reads a date, a time, or both. Whether the day exists is left to the library. */
bool moment_parse(span text, moment *parsed);

/* In which orders of day and month the date makes sense. */
unsigned moment_orders(const moment *date);

/* These two append ISO 8601. */
void moment_write_date(const moment *date, GString *out);
void moment_write_time(const moment *time, GString *out);

#endif
