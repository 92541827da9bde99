#include "arrow/moment.h"

#include <inttypes.h>
#include <stdio.h>

#include "arrow/text.h"

enum { JULIAN_DAY_OF_1970 = 2440588, DAYS_IN_400_YEARS = 146097 };

static int64_t floor_divide(int64_t number, int64_t divisor) {
    return number / divisor - (number % divisor < 0);
}

static int64_t floor_rest(int64_t number, int64_t divisor) {
    return number % divisor + (number % divisor < 0 ? divisor : 0);
}

pcow_moment pcow_moment_of(int64_t count, int64_t per_second) {
    if (per_second == 0)
        return (pcow_moment){.seconds = count * PCOW_SECONDS_A_DAY};
    const int64_t nanos = floor_rest(count, per_second) * (PCOW_NANOS_A_SECOND / per_second);
    return (pcow_moment){.seconds = floor_divide(count, per_second), .nanos = (int32_t)nanos};
}

bool pcow_moment_count(pcow_moment moment, int64_t per_second, int64_t *count) {
    if (per_second == 0) {
        *count = moment.seconds / PCOW_SECONDS_A_DAY;
        return moment.nanos == 0 && moment.seconds % PCOW_SECONDS_A_DAY == 0;
    }
    const int32_t nanos_each = (int32_t)(PCOW_NANOS_A_SECOND / per_second);
    /* The whole second before the earliest count is itself out of range. */
    const int64_t borrowed = moment.seconds < 0;
    return moment.nanos % nanos_each == 0 &&
           !__builtin_mul_overflow(moment.seconds + borrowed, per_second, count) &&
           !__builtin_add_overflow(*count, moment.nanos / nanos_each - borrowed * per_second,
                                   count);
}

/* An INT96 is the nanoseconds of the day, and then the Julian day. */
pcow_moment pcow_moment_load_int96(const uint8_t *at) {
    pcow_moment moment = pcow_moment_of((int64_t)pcow_load_u64(at), PCOW_NANOS_A_SECOND);
    const int64_t julian_day = (int32_t)pcow_load_u32(at + 8);
    moment.seconds += (julian_day - JULIAN_DAY_OF_1970) * PCOW_SECONDS_A_DAY;
    return moment;
}

pcow_moment pcow_moment_load(const pcow_type *type, pcow_bytes value) {
    if (value.size == PCOW_INT96_SIZE)
        return pcow_moment_load_int96(value.data);
    return pcow_moment_of(value.size == 4 ? (int32_t)pcow_load_u32(value.data)
                                          : (int64_t)pcow_load_u64(value.data),
                          type->unit ? pcow_per_second(type->unit) : 0);
}

bool pcow_moment_store_int96(pcow_moment moment, uint8_t out[PCOW_INT96_SIZE]) {
    const int64_t julian_day =
        floor_divide(moment.seconds, PCOW_SECONDS_A_DAY) + JULIAN_DAY_OF_1970;
    const int64_t second = floor_rest(moment.seconds, PCOW_SECONDS_A_DAY);
    pcow_store_u64(out, (uint64_t)(second * PCOW_NANOS_A_SECOND + moment.nanos));
    pcow_store_u32(out + 8, (uint32_t)julian_day);
    return julian_day >= 0 && julian_day <= INT32_MAX;
}

static int64_t leap_years_before(int64_t year) {
    return floor_divide(year - 1, 4) - floor_divide(year - 1, 100) + floor_divide(year - 1, 400);
}

/* Days from 1970 to the first of a month. Month 13 is the next January. */
static int64_t first_of_month(int64_t year, int64_t month) {
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    return (year - 1970) * 365 + leap_years_before(year + (month > 2)) - leap_years_before(1970) +
           days_before[month - 1];
}

static bool take_field(pcow_bytes *text, size_t fewest, size_t most, int64_t largest,
                       int64_t *field) {
    size_t count = 0;
    *field = 0;
    for (unsigned digit; count < most && pcow_text_take_digit(text, &digit); count++)
        *field = *field * 10 + digit;
    return count >= fewest && *field <= largest;
}

static bool take_date(pcow_bytes *text, int64_t *days) {
    const bool is_negative = !pcow_text_take(text, '+') && pcow_text_take(text, '-');
    int64_t year, month, day;
    if (!take_field(text, 4, 9, INT64_MAX, &year) || !pcow_text_take(text, '-') ||
        !take_field(text, 1, 2, 12, &month) || !pcow_text_take(text, '-') ||
        !take_field(text, 1, 2, 31, &day) || month == 0 || day == 0)
        return false;
    year = is_negative ? -year : year;
    *days = first_of_month(year, month) + day - 1;
    return *days < first_of_month(year, month + 1);
}

static pcow_fit take_fraction(pcow_bytes *text, int32_t *nanos) {
    if (!pcow_text_take(text, '.') && !pcow_text_take(text, ','))
        return PCOW_FITS;
    const size_t size = text->size;
    bool is_exact = true;
    unsigned digit;
    for (int32_t worth = PCOW_NANOS_A_SECOND / 10; pcow_text_take_digit(text, &digit);
         worth /= 10) {
        *nanos += (int32_t)digit * worth;
        is_exact = is_exact && (worth > 0 || digit == 0);
    }
    return text->size == size ? PCOW_ALIEN : pcow_fits_if(is_exact);
}

static bool read_zone(pcow_bytes text, int32_t *offset) {
    text = pcow_text_trim(text);
    if (text.size == 0 || pcow_text_is(text, "z") || pcow_text_is(text, "utc") ||
        pcow_text_is(text, "gmt"))
        return true;
    const bool is_west = pcow_text_take(&text, '-');
    int64_t hours, minutes = 0;
    if ((!is_west && !pcow_text_take(&text, '+')) || !take_field(&text, 2, 2, 23, &hours))
        return false;
    if ((pcow_text_take(&text, ':') || text.size > 0) && !take_field(&text, 2, 2, 59, &minutes))
        return false;
    *offset = (int32_t)(hours * 60 + minutes) * (is_west ? -60 : 60);
    return text.size == 0;
}

pcow_fit pcow_time_of_day_parse(pcow_bytes text, pcow_moment *moment) {
    *moment = (pcow_moment){0};
    int64_t hour, minute, second = 0;
    pcow_fit fit = PCOW_FITS;
    if (!take_field(&text, 1, 2, 23, &hour) || !pcow_text_take(&text, ':') ||
        !take_field(&text, 2, 2, 59, &minute))
        return PCOW_ALIEN;
    if (pcow_text_take(&text, ':'))
        fit = take_field(&text, 2, 2, 59, &second) ? take_fraction(&text, &moment->nanos)
                                                   : PCOW_ALIEN;
    if (!read_zone(text, &moment->offset))
        return PCOW_ALIEN;
    moment->seconds = (hour * 60 + minute) * 60 + second - moment->offset;
    return fit;
}

pcow_fit pcow_moment_parse(pcow_bytes text, pcow_moment *moment) {
    *moment = (pcow_moment){0};
    int64_t days;
    if (!take_date(&text, &days))
        return PCOW_ALIEN;
    pcow_fit fit = text.size == 0 ? PCOW_FITS : PCOW_ALIEN;
    if (pcow_text_take(&text, 'T') || pcow_text_take(&text, 't') || pcow_text_take(&text, ' '))
        fit = pcow_time_of_day_parse(text, moment);
    moment->seconds += days * PCOW_SECONDS_A_DAY;
    return fit;
}

const char *pcow_time_of_day_format(pcow_moment moment, char text[PCOW_MOMENT_TEXT_SIZE]) {
    int size =
        snprintf(text, PCOW_MOMENT_TEXT_SIZE, "%02" PRId64 ":%02d:%02d.%09" PRId32,
                 floor_divide(moment.seconds, 3600), (int)floor_rest(moment.seconds, 3600) / 60,
                 (int)floor_rest(moment.seconds, 60), moment.nanos);
    while (text[size - 1] == '0')
        size--;
    text[size - (text[size - 1] == '.')] = '\0';
    return text;
}

pcow_date pcow_date_of(pcow_moment moment) {
    const int64_t days = floor_divide(moment.seconds, PCOW_SECONDS_A_DAY);
    int64_t year = 1971 + floor_divide(days * 400, DAYS_IN_400_YEARS), month = 12;
    while (first_of_month(year, 1) > days)
        year--;
    while (month > 1 && first_of_month(year, month) > days)
        month--;
    return (pcow_date){year, (int)month, (int)(days - first_of_month(year, month) + 1),
                       (uint32_t)floor_rest(moment.seconds, PCOW_SECONDS_A_DAY)};
}

const char *pcow_moment_format(pcow_moment moment, char text[PCOW_MOMENT_TEXT_SIZE]) {
    const pcow_date date = pcow_date_of(moment);
    char time[PCOW_MOMENT_TEXT_SIZE] = "";
    moment.seconds = date.second;
    if (moment.seconds || moment.nanos)
        pcow_time_of_day_format(moment, time);
    (void)snprintf(text, PCOW_MOMENT_TEXT_SIZE, "%04" PRId64 "-%02d-%02d%s%.32s", date.year,
                   date.month, date.day, time[0] ? "T" : "", time);
    return text;
}
