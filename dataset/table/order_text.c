#include "dataset/table/order_text.h"

#include <math.h>
#include <stdio.h>

#include "arrow/cast.h"
#include "arrow/floats.h"
#include "arrow/moment.h"
#include "arrow/text.h"
#include "base/sort.h"
#include "dataset/table/column.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdefABCDEF"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    RAW_BYTES = 0xFF, /* starts the spelling of binary, and no UTF-8 */
    DATE_SIZE = 10,
    LONGEST_MONTH = 9,
    UUID_TEXT_SIZE = 36
};

static bool is_one_of(uint8_t character, const char *set) {
    return character && strchr(set, character);
}

/* Takes the longest start that has only characters of `set`. */
static pcow_bytes take_run(pcow_bytes *text, const char *set) {
    pcow_bytes run = {text->data, 0};
    while (run.size < text->size && is_one_of(run.data[run.size], set))
        run.size++;
    *text = pcow_bytes_of(text->data + run.size, text->size - run.size);
    return run;
}

static bool is_all(pcow_bytes text, const char *set) {
    return take_run(&text, set).size > 0 && text.size == 0;
}

/* Of decimal or hexadecimal digits. */
static int compare_counters(pcow_bytes a, pcow_bytes b) {
    take_run(&a, "0");
    take_run(&b, "0");
    int order = PCOW_COMPARE(a.size, b.size);
    for (size_t i = 0; order == 0 && i < a.size; i++)
        order = PCOW_COMPARE(a.data[i] | ' ', b.data[i] | ' ');
    return order;
}

static int compare_numerals(const pcow_numeral *a, const pcow_numeral *b) {
    const int sign = a->count ? 1 - 2 * a->is_negative : 0;
    int order = PCOW_COMPARE(sign, b->count ? 1 - 2 * b->is_negative : 0);
    if (order != 0)
        return order;
    order = PCOW_COMPARE(a->exponent + (int64_t)a->count, b->exponent + (int64_t)b->count);
    if (order == 0)
        order = pcow_bytes_compare(pcow_bytes_of(a->digits, a->count),
                                   pcow_bytes_of(b->digits, b->count));
    return sign * PCOW_COMPARE(order, 0);
}

/* 12E4 is a number, and a hexadecimal counter too. Zeros before it mark the counter. */
static int compare_numbers(pcow_bytes a, pcow_bytes b, int as_numerals) {
    if (a.size != b.size || !is_all(a, HEX) || !is_all(b, HEX))
        return as_numerals;
    const int order = compare_counters(a, b);
    return order == as_numerals || a.data[0] == '0' || b.data[0] == '0' ? order : PCOW_UNORDERED;
}

static bool names_zone(pcow_bytes text, size_t from) {
    for (; from < text.size; from++)
        if (is_one_of(text.data[from], "+-ZzUuGg"))
            return true;
    return false;
}

/* False unless both are of the kind that `parse` reads. Their clocks start after `date_size`. */
static bool compare_moments(pcow_bytes a, pcow_bytes b, pcow_fit parse(pcow_bytes, pcow_moment *),
                            size_t date_size, int *order) {
    pcow_moment x, y;
    if (parse(a, &x) != PCOW_FITS || parse(b, &y) != PCOW_FITS)
        return false;
    *order = x.seconds == y.seconds ? PCOW_COMPARE(x.nanos, y.nanos)
                                    : PCOW_COMPARE(x.seconds, y.seconds);
    if (x.offset != y.offset && names_zone(a, date_size) != names_zone(b, date_size))
        *order = PCOW_UNORDERED;
    return true;
}

/* Also takes 2024/01/31 for the date, and Java's [Europe/Paris] after an offset. */
static pcow_fit parse_moment(pcow_bytes text, pcow_moment *moment) {
    uint8_t iso[2 * PCOW_MOMENT_TEXT_SIZE];
    if (text.size < DATE_SIZE || text.size > sizeof iso)
        return pcow_moment_parse(text, moment);
    memcpy(iso, text.data, text.size);
    if (iso[4] == '/' && iso[7] == '/')
        iso[4] = iso[7] = '-';
    const uint8_t *region = memchr(iso, '[', text.size);
    pcow_bytes taken = pcow_bytes_of(iso, region ? (size_t)(region - iso) : text.size);
    if (region && !names_zone(taken, DATE_SIZE))
        taken.size = text.size;
    return pcow_moment_parse(taken, moment);
}

/* Drops a zone's abbreviation that both end in, such as CET. AM and PM are shorter. */
static void drop_shared_zone(pcow_bytes *a, pcow_bytes *b) {
    size_t size = 1;
    for (; size < a->size && size < b->size && a->data[a->size - size] == b->data[b->size - size];
         size++)
        if (!is_one_of(a->data[a->size - size], LETTERS))
            break;
    if (size > 3 && a->data[a->size - size] == ' ' && b->data[b->size - size] == ' ') {
        a->size -= size;
        b->size -= size;
    }
}

/* PostgreSQL's 16/B374D848. What could be a month and a year is not taken for one. */
static bool compare_log_positions(pcow_bytes a, pcow_bytes b, int *order) {
    const pcow_bytes x = take_run(&a, HEX), y = take_run(&b, HEX);
    if (!x.size || !y.size || !pcow_text_take(&a, '/') || !pcow_text_take(&b, '/') ||
        !is_all(a, HEX) || !is_all(b, HEX))
        return false;
    *order = compare_counters(x, y);
    if (*order == 0)
        *order = compare_counters(a, b);
    else if (a.size <= 4 && b.size <= 4 && is_all(a, DIGITS) && is_all(b, DIGITS))
        *order = PCOW_UNORDERED;
    return true;
}

/* Where two texts first differ. */
typedef struct difference {
    pcow_bytes a, b; /* letters and digits */
    bool is_first, is_last;
    bool may_be_fraction;
} difference;

static int compare_words(difference d) {
    const size_t size = d.a.size;
    const bool is_aligned = size == d.b.size;
    if (is_all(d.a, DIGITS) && is_all(d.b, DIGITS))
        return d.may_be_fraction && !is_aligned ? PCOW_UNORDERED : compare_counters(d.a, d.b);
    const bool is_whole = d.is_first && d.is_last;
    /* Dec and Feb are hexadecimal too. */
    if (is_aligned && is_all(d.a, HEX) && is_all(d.b, HEX) && (is_whole || size != 3))
        return compare_counters(d.a, d.b);
    if (!d.is_last || is_all(d.a, DIGITS) || is_all(d.b, DIGITS))
        return PCOW_UNORDERED;
    if (is_aligned && (is_whole || size > LONGEST_MONTH))
        return PCOW_COMPARE(pcow_bytes_compare(d.a, d.b), 0);
    const bool is_counted = pcow_bytes_equal(take_run(&d.a, LETTERS), take_run(&d.b, LETTERS)) &&
                            is_all(d.a, DIGITS) && is_all(d.b, DIGITS);
    return is_counted ? compare_counters(d.a, d.b) : PCOW_UNORDERED;
}

/* As 31/12/2023, 1.10.2 and Jan-5-2024 do. */
static bool may_start_with_a_small_unit(pcow_bytes text) {
    const pcow_bytes word = take_run(&text, DIGITS LETTERS);
    return word.size <= 3 && text.size > 0 &&
           is_one_of(text.data[0], is_all(word, DIGITS) ? "/-." : "/-");
}

/* Only those of version 7 start with their time. */
static bool starts_with_random_uuid(pcow_bytes text) {
    uint8_t uuid[PCOW_UUID_SIZE];
    return text.size >= UUID_TEXT_SIZE &&
           pcow_uuid_parse(pcow_bytes_of(text.data, UUID_TEXT_SIZE), uuid) && uuid[6] >> 4 != 7;
}

/* Words between the same marks, the weightiest first: mysql-bin.000003:154. */
static int compare_parts(pcow_bytes a, pcow_bytes b) {
    const bool only_last_counts = may_start_with_a_small_unit(a) || starts_with_random_uuid(a) ||
                                  may_start_with_a_small_unit(b) || starts_with_random_uuid(b);
    const bool is_uuid = a.size == UUID_TEXT_SIZE && starts_with_random_uuid(a);
    int order = 0;
    for (difference d = {.is_first = true}; !d.is_last; d.is_first = false) {
        d.a = take_run(&a, DIGITS LETTERS);
        d.b = take_run(&b, DIGITS LETTERS);
        d.is_last = a.size == 0 && b.size == 0;
        const uint8_t mark = a.size ? a.data[0] : 0;
        if (is_uuid || !d.a.size || !d.b.size ||
            !(d.is_last || (is_one_of(mark, "-_:./#") && pcow_text_take(&a, (char)mark) &&
                            pcow_text_take(&b, (char)mark))))
            return PCOW_UNORDERED;
        if (order == 0 && !pcow_bytes_equal(d.a, d.b))
            order = compare_words(d);
        if (order != 0 && only_last_counts && !d.is_last)
            return PCOW_UNORDERED;
        d.may_be_fraction = mark == '.' && is_all(d.a, DIGITS);
    }
    return order;
}

int pcow_order_text_compare(pcow_bytes a, pcow_bytes b) {
    if (a.size && b.size && a.data[0] == RAW_BYTES && b.data[0] == RAW_BYTES)
        return PCOW_COMPARE(pcow_bytes_compare(a, b), 0);
    const char *why;
    if (pcow_is_position(a) || pcow_is_position(b))
        return pcow_position_compare(a, b, &why);
    a = pcow_text_trim(a);
    b = pcow_text_trim(b);
    if (!a.size || !b.size || pcow_text_is(a, "nan") || pcow_text_is(b, "nan"))
        return PCOW_UNORDERED;
    if (pcow_bytes_equal(a, b))
        return 0;
    pcow_numeral x, y;
    if (pcow_numeral_read(a, &x) && pcow_numeral_read(b, &y))
        return compare_numbers(a, b, compare_numerals(&x, &y));
    int order;
    pcow_bytes local_a = a, local_b = b;
    drop_shared_zone(&local_a, &local_b);
    if (compare_moments(local_a, local_b, parse_moment, DATE_SIZE, &order) ||
        compare_moments(a, b, pcow_time_of_day_parse, 0, &order) ||
        compare_log_positions(a, b, &order))
        return order;
    return compare_parts(a, b);
}

pcow_status pcow_order_text_require(pcow_bytes a, pcow_bytes b, int *order, pcow_error *error) {
    *order = pcow_order_text_compare(a, b);
    if (*order != PCOW_UNORDERED)
        return PCOW_OK;
    const char *why = "order by numbers, ISO 8601 times, log positions or text of a fixed width";
    if (pcow_is_position(a) || pcow_is_position(b))
        (void)pcow_position_compare(a, b, &why);
    return PCOW_FAIL(error, PCOW_BAD_BATCH, "\"%.*s\" and \"%.*s\" have no safe order: %s",
                     pcow_shown_size(a), a.size ? (const char *)a.data : "", pcow_shown_size(b),
                     b.size ? (const char *)b.data : "", why);
}

static void spell_real(pcow_buffer *out, double real) {
    char text[32];
    if (!isfinite(real)) {
        pcow_buffer_printf(out, "%s", isnan(real) ? "NaN" : real < 0 ? "-1e+999" : "1e+999");
        return;
    }
    /* The decimal mark is the locale's. */
    (void)snprintf(text, sizeof text, "%+.16e", real);
    pcow_buffer_printf(out, "%.2s.%s", text, strpbrk(text + 2, DIGITS));
}

static void spell_moment(pcow_buffer *out, const pcow_target *target, pcow_bytes value) {
    const pcow_moment moment = pcow_moment_load(target->type, value);
    char text[PCOW_MOMENT_TEXT_SIZE];
    (target->domain == PCOW_DOMAIN_MOMENT ? pcow_moment_format : pcow_time_of_day_format)(moment,
                                                                                          text);
    const char *zone = !target->type->is_utc ? "" : strchr(text, ':') ? "Z" : "T00:00Z";
    pcow_buffer_printf(out, "%s%s", text, zone);
}

void pcow_order_text_spell(pcow_buffer *out, const pcow_type *type, pcow_bytes value) {
    const pcow_target target = pcow_target_of(type);
    if (target.domain == PCOW_DOMAIN_INTEGER || target.domain == PCOW_DOMAIN_DECIMAL ||
        pcow_type_is_text(type)) {
        pcow_canonical_print(out, type, value);
    } else if (target.domain == PCOW_DOMAIN_FLOAT) {
        spell_real(out, pcow_float_load(value.data, value.size));
    } else if (target.domain == PCOW_DOMAIN_MOMENT || target.domain == PCOW_DOMAIN_TIME_OF_DAY) {
        spell_moment(out, &target, value);
    } else {
        pcow_buffer_append_u8(out, RAW_BYTES);
        pcow_buffer_append(out, value.data, value.size);
    }
}
