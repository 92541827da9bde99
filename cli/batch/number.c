#include "batch/spellings.h"

typedef struct number {
    bool is_negative;
    span whole; /* with its grouping */
    span fraction;
    span exponent; /* with its letter */
} number;

static bool take_minus(span *text) {
    return span_take(text, "-") || span_take(text, "\xE2\x88\x92");
}

static bool take_sign(span *text) {
    if (span_size(*text) > 2 && text->end[-1] == ')' && span_take(text, "(")) {
        text->end--;
        return true;
    }
    if (take_minus(text))
        return true;
    if (span_take(text, "+") || span_size(*text) < 2 || text->end[-1] != '-')
        return false;
    text->end--;
    return true;
}

/* Groups are parted by the other mark, or by some kind of space or apostrophe. */
static bool take_group_mark(span *text, unsigned mark) {
    static const char *const MARKS[] = {
        " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99"};
    if (span_take(text, mark == DECIMAL_POINT ? "," : "."))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(MARKS); i++)
        if (span_take(text, MARKS[i]))
            return true;
    return false;
}

/* The last group has three digits. Those before it have two in India. */
static bool take_whole(span *text, unsigned mark, span *whole) {
    *whole = span_take_digits(text);
    const bool can_lead = span_size(*whole) >= 1 && span_size(*whole) <= 3 && *whole->at != '0';
    size_t last = 3;
    while (!span_is_empty(*text) && take_group_mark(text, mark)) {
        last = span_size(span_take_digits(text));
        if (!can_lead || last < 2 || last > 3)
            return false;
    }
    whole->end = text->at;
    return last == 3;
}

static bool parse(span text, unsigned mark, number *parsed) {
    parsed->is_negative = take_sign(&text);
    if (!take_whole(&text, mark, &parsed->whole))
        return false;
    span_take(&text, mark == DECIMAL_POINT ? "." : ",");
    parsed->fraction = span_take_digits(&text);
    parsed->exponent = text;
    if (span_take(&text, "e")) {
        if (!span_take(&text, "-"))
            span_take(&text, "+");
        /* Nobody groups the digits before an exponent. */
        span whole = parsed->whole;
        span_take_digits(&whole);
        if (span_is_empty(span_take_digits(&text)) || !span_is_empty(whole))
            return false;
    }
    return span_is_empty(text) && span_size(parsed->whole) + span_size(parsed->fraction) > 0;
}

bool number_has_mark(span text) {
    return memchr(text.at, '.', span_size(text)) || memchr(text.at, ',', span_size(text));
}

unsigned number_marks(span text) {
    number parsed;
    const bool by_point = parse(text, DECIMAL_POINT, &parsed);
    const bool by_comma = number_has_mark(text) ? parse(text, DECIMAL_COMMA, &parsed) : by_point;
    return (by_point ? DECIMAL_POINT : 0U) | (by_comma ? DECIMAL_COMMA : 0U);
}

void number_write(span text, unsigned mark, GString *out) {
    number parsed;
    if (!parse(text, mark, &parsed))
        return;
    if (parsed.is_negative)
        g_string_append_c(out, '-');
    if (span_is_empty(parsed.whole))
        g_string_append_c(out, '0');
    for (const char *at = parsed.whole.at; at < parsed.whole.end; at++)
        if (g_ascii_isdigit(*at))
            g_string_append_c(out, *at);
    if (!span_is_empty(parsed.fraction))
        g_string_append_c(out, '.');
    span_append(out, parsed.fraction);
    span_append(out, parsed.exponent);
}

/* Spreadsheets turn to exponents at twelve digits. */
bool number_is_rounded(span text) {
    number parsed;
    if (!parse(text, DECIMAL_POINT, &parsed) || span_peek(parsed.exponent) != 'E' ||
        !span_take(&parsed.exponent, "E+") || span_size(parsed.exponent) != 2)
        return false;
    const size_t exponent =
        (size_t)(10 * (parsed.exponent.at[0] - '0') + parsed.exponent.at[1] - '0');
    return exponent >= 11 && exponent > span_size(parsed.fraction);
}
