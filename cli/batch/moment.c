#include "batch/spellings.h"

static const char *const MONTHS[] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};
static const char *const WEEKDAYS[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};

/* Passes a number of `least` to `most` digits. */
static bool take_number(span *text, size_t least, size_t most, unsigned *number) {
    span rest = *text;
    unsigned value = 0;
    for (; g_ascii_isdigit(span_peek(rest)) && (size_t)(rest.at - text->at) < most; rest.at++)
        value = 10 * value + (unsigned)(*rest.at - '0');
    if ((size_t)(rest.at - text->at) < least)
        return false;
    *text = rest;
    *number = value;
    return true;
}

/* Passes one of the names, or its first three letters or more. Gives its number from 1, or 0. */
static unsigned take_name(span *text, const char *const *names, unsigned count) {
    size_t size = 0;
    while (size < span_size(*text) && (text->at[size] | 0x20) >= 'a' &&
           (text->at[size] | 0x20) <= 'z')
        size++;
    for (unsigned i = 0; size >= 3 && i < count; i++)
        if (strncasecmp(text->at, names[i], size) == 0) {
            text->at += size;
            return i + 1;
        }
    return 0;
}

static bool take_month(span *text, moment *date) {
    date->month = take_name(text, MONTHS, G_N_ELEMENTS(MONTHS));
    return date->month > 0;
}

static bool take_gap(span *text) {
    return span_take_any(text, "-/., ");
}

static bool take_day(span *text, moment *date) {
    if (!take_number(text, 1, 2, &date->day))
        return false;
    (void)(span_take(text, "st") || span_take(text, "nd") || span_take(text, "rd") ||
           span_take(text, "th"));
    return true;
}

static bool take_year(span *text, moment *date) {
    date->has_short_year = !take_number(text, 4, 4, &date->year);
    return !date->has_short_year || take_number(text, 2, 2, &date->year);
}

static bool take_from_year(span *text, moment *date) {
    if (!take_number(text, 4, 4, &date->year))
        return false;
    if (span_take(text, "\xE5\xB9\xB4"))
        return take_number(text, 1, 2, &date->month) && span_take(text, "\xE6\x9C\x88") &&
               take_number(text, 1, 2, &date->day) && span_take(text, "\xE6\x97\xA5");
    if (!take_gap(text))
        return take_number(text, 2, 2, &date->month) && take_number(text, 2, 2, &date->day);
    return (take_number(text, 1, 2, &date->month) || take_month(text, date)) && take_gap(text) &&
           take_day(text, date);
}

static bool take_from_month(span *text, moment *date) {
    return take_month(text, date) && take_gap(text) && take_day(text, date) && take_gap(text) &&
           take_year(text, date);
}

static bool take_from_day(span *text, moment *date) {
    if (!take_day(text, date))
        return false;
    date->has_dots = span_peek(*text) == '.';
    const bool has_gap = take_gap(text);
    if (take_month(text, date)) {
        take_gap(text);
        return take_year(text, date);
    }
    date->is_order_open = true;
    return has_gap && take_number(text, 1, 2, &date->month) && take_gap(text) &&
           take_year(text, date);
}

static bool take_date(span *text, moment *date) {
    static bool (*const FORMS[])(span *, moment *) = {take_from_year, take_from_month,
                                                      take_from_day};
    span start = *text;
    if (take_name(&start, WEEKDAYS, G_N_ELEMENTS(WEEKDAYS)))
        take_gap(&start);
    for (size_t i = 0; i < G_N_ELEMENTS(FORMS); i++) {
        span rest = start;
        moment tried = {.has_date = true};
        if (FORMS[i](&rest, &tried) && !g_ascii_isdigit(span_peek(rest))) {
            *text = rest;
            *date = tried;
            return true;
        }
    }
    return false;
}

static void skip_spaces(span *text) {
    while (span_take(text, " ") || span_take(text, "\xC2\xA0") || span_take(text, "\xE2\x80\xAF"))
        continue;
}

static bool take_half_of_day(span *text, moment *time) {
    skip_spaces(text);
    const bool is_late = span_take(text, "pm") || span_take(text, "p.m.");
    if (!is_late && !span_take(text, "am") && !span_take(text, "a.m."))
        return true;
    const bool is_valid = time->hour >= 1 && time->hour <= 12;
    time->hour = time->hour % 12 + (is_late ? 12 : 0);
    return is_valid;
}

static bool take_zone(span *text, moment *time) {
    skip_spaces(text);
    if (span_take(text, "Z") || span_take(text, "UTC") || span_take(text, "GMT"))
        time->zone = 'Z';
    const char sign = span_peek(*text);
    if (!span_take(text, "+") && !span_take(text, "-"))
        return true;
    unsigned hours = 0, minutes = 0;
    const bool has_hours = take_number(text, 1, 2, &hours);
    const bool has_colon = span_take(text, ":");
    const bool has_minutes = take_number(text, 2, 2, &minutes);
    time->zone = sign;
    time->zone_minutes = 60 * hours + minutes;
    return has_hours && (has_minutes || !has_colon) && minutes < 60;
}

static bool take_time(span *text, moment *time) {
    time->has_time = true;
    if (!take_number(text, 1, 2, &time->hour) || !span_take(text, ":") ||
        !take_number(text, 2, 2, &time->minute))
        return false;
    if (span_take(text, ":")) {
        if (!take_number(text, 2, 2, &time->second))
            return false;
        if (span_take(text, ".") || span_take(text, ","))
            time->fraction = span_take_digits(text);
    }
    return take_half_of_day(text, time) && take_zone(text, time);
}

bool moment_parse(span text, moment *parsed) {
    *parsed = (moment){0};
    if (take_date(&text, parsed)) {
        if (span_is_empty(text))
            return true;
        if (!span_take_any(&text, "Tt, "))
            return false;
    }
    return take_time(&text, parsed) && span_is_empty(text);
}

unsigned moment_orders(const moment *date) {
    return (date->month <= 12 ? DAY_FIRST : 0U) | (date->day <= 12 ? MONTH_FIRST : 0U);
}

/* Far quicker than printf, which would take most of the time of a column of timestamps. */
static void add_part(GString *out, char before, unsigned number) {
    if (before)
        g_string_append_c(out, before);
    g_string_append_c(out, (char)('0' + number / 10));
    g_string_append_c(out, (char)('0' + number % 10));
}

void moment_write_date(const moment *date, GString *out) {
    add_part(out, 0, date->year / 100);
    add_part(out, 0, date->year % 100);
    add_part(out, '-', date->month);
    add_part(out, '-', date->day);
}

void moment_write_time(const moment *time, GString *out) {
    add_part(out, 0, time->hour);
    add_part(out, ':', time->minute);
    add_part(out, ':', time->second);
    if (!span_is_empty(time->fraction)) {
        g_string_append_c(out, '.');
        span_append(out, time->fraction);
    }
    if (time->zone == 'Z') {
        g_string_append_c(out, 'Z');
    } else if (time->zone) {
        add_part(out, time->zone, time->zone_minutes / 60);
        add_part(out, ':', time->zone_minutes % 60);
    }
}
