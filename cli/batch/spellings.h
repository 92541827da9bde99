/* Numbers, dates and times as people write them: 1.234,5 and (12), 31/01/2024 and 9:05 PM. */
#ifndef PCOW_CLI_BATCH_SPELLINGS_H
#define PCOW_CLI_BATCH_SPELLINGS_H

#include "batch/span.h"
#include "batch/text.h"

/* In a field of CSV that is not text. */
static inline bool spells_null(span text) {
    return span_is(text, "null") || span_is(text, "\\N");
}

/* Under which decimal marks the text is a number: none, one, or both. 1,234 is one under both, and
 * so is 12, which has no mark. */
unsigned number_marks(span text);
bool number_has_mark(span text);

/* Appends the number with a point and no grouping. It must be one under `mark`. */
void number_write(span text, unsigned mark, GString *out);

/* Whether this looks like what a spreadsheet leaves of a long integer, as 1.23457E+15 does. */
bool number_is_rounded(span text);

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
