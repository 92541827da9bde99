/* Respells the numbers, dates and booleans of a batch in the forms that the library parses.
 *
 * A value with two readings, such as 03/04/2024 or 1,234, is settled by the options, or else by
 * the other values of its column, or else by those of the file; failing that it is an error. What
 * has no reading stays as it is, for the library to refuse. */
#include "batch/sheet.h"
#include "batch/spellings.h"

enum { BOTH = 3 };

/* The flags that values with only one reading have shown. */
typedef struct habits {
    unsigned decimal_marks;
    unsigned date_orders;
} habits;

/* One leaf column as it is respelled. */
typedef struct speller {
    const sheet *rows;
    const column *cells;
    size_t index;
    bool is_surveyed; /* few columns need their habits, so they are found on demand */
    habits habits;
    GString *out;
    pcow_error *error;
} speller;

#define REFUSE(s, ...)                                                                           \
    FAIL_AT((s)->error, STORED(size_t, (s)->rows->lines)[column_row_of((s)->cells, (s)->index)], \
            (s)->cells, __VA_ARGS__)

static bool is_number(column_kind kind) {
    return kind == KIND_INTEGER || kind == KIND_FRACTION;
}

static void survey(const column *cells, habits *seen) {
    for (size_t i = 0; i < column_child_count(cells); i++)
        survey(column_child(cells, i), seen);
    for (size_t i = 0; is_number(cells->kind) && i < column_size(cells); i++) {
        const unsigned marks = number_marks(column_text(cells, i));
        seen->decimal_marks |= marks == BOTH ? 0 : marks;
    }
    const bool has_dates = cells->kind == KIND_DATE || cells->kind == KIND_TIMESTAMP;
    for (size_t i = 0; has_dates && i < column_size(cells); i++) {
        moment date;
        if (moment_parse(column_text(cells, i), &date) && date.is_order_open)
            seen->date_orders |= moment_orders(&date) == BOTH ? 0 : moment_orders(&date);
    }
}

static habits habits_of(speller *s) {
    if (s->is_surveyed)
        return s->habits;
    s->is_surveyed = true;
    survey(s->cells, &s->habits);
    if (!(is_number(s->cells->kind) ? s->habits.decimal_marks : s->habits.date_orders))
        survey(s->rows->root, &s->habits);
    return s->habits;
}

/* For 1.234 or 1,234. Gives 0 when it stays open. Semicolons part the fields where the comma is the
 * decimal mark, so with them not even the point is taken on trust. */
static unsigned settle_mark(speller *s, span text) {
    const bool has_point = memchr(text.at, '.', span_size(text));
    if (s->rows->is_json && has_point)
        return DECIMAL_POINT;
    if (s->rows->options->dialect.decimal_mark)
        return s->rows->options->dialect.decimal_mark;
    const unsigned marks = s->rows->is_json ? 0 : habits_of(s).decimal_marks;
    if (marks)
        return marks == BOTH ? 0 : marks;
    const bool is_plain = has_point || s->cells->kind == KIND_INTEGER;
    return is_plain && s->rows->separator != ';' ? DECIMAL_POINT : 0;
}

/* A plus stays, since in a partition's value it may be no sign. */
static bool is_digits(span text) {
    span_take(&text, "+");
    span_take_digits(&text);
    return span_is_empty(text);
}

static pcow_status spell_number(speller *s, span text) {
    unsigned mark = is_digits(text) ? 0 : number_marks(text);
    if (mark == 0) {
        span_append(s->out, text);
        return PCOW_OK;
    }
    if (mark == BOTH)
        mark = number_has_mark(text) ? settle_mark(s, text) : DECIMAL_POINT;
    if (mark == 0)
        return REFUSE(s,
                      "\"%.*s\" is ambiguous: the mark may be a decimal one or part thousands; "
                      "say which with --decimal-mark point or --decimal-mark comma",
                      QUOTED(text));
    const size_t start = s->out->len;
    number_write(text, mark, s->out);
    const span plain = {s->out->str + start, s->out->str + s->out->len};
    if (s->cells->kind == KIND_INTEGER && !s->rows->is_json && number_is_rounded(plain))
        return REFUSE(s,
                      "\"%.*s\" looks like an integer that a spreadsheet has rounded; save it "
                      "with all its digits",
                      QUOTED(text));
    return PCOW_OK;
}

/* No country that writes dates with dots puts the month first. */
static pcow_status settle_order(speller *s, span text, moment *date) {
    unsigned order = s->rows->options->dialect.date_order;
    if (!order)
        order = date->day == date->month ? DAY_FIRST : moment_orders(date);
    if (order == BOTH)
        order = habits_of(s).date_orders;
    if (order == 0 && (date->has_dots || moment_orders(date) == 0))
        order = DAY_FIRST;
    if (order == 0 || order == BOTH)
        return REFUSE(s,
                      "\"%.*s\" is ambiguous: the day or the month may come first%s; write it as "
                      "YYYY-MM-DD, or say which with --date-order dmy or --date-order mdy",
                      QUOTED(text),
                      order ? ", and other dates in the batch have it both ways" : "");
    if (order == MONTH_FIRST) {
        const unsigned month = date->day;
        date->day = date->month;
        date->month = month;
    }
    return PCOW_OK;
}

static bool is_midnight(const moment *time) {
    span fraction = time->fraction;
    span_take_any(&fraction, "0");
    return time->hour + time->minute + time->second + time->zone_minutes == 0 &&
           span_is_empty(fraction);
}

static pcow_status spell_moment(speller *s, span text) {
    const column_kind kind = s->cells->kind;
    moment parsed;
    if (!moment_parse(text, &parsed) || parsed.has_date == (kind == KIND_TIME)) {
        if (number_marks(text))
            return REFUSE(s,
                          "\"%.*s\" is a number, such as a spreadsheet's serial day or a count "
                          "from 1970, whose unit is not known; write it as %s",
                          QUOTED(text), kind == KIND_TIME ? "HH:MM:SS" : "YYYY-MM-DD");
        span_append(s->out, text);
        return PCOW_OK;
    }
    if (parsed.has_short_year)
        return REFUSE(s, "\"%.*s\" is ambiguous: its year has two digits; write it as YYYY-MM-DD",
                      QUOTED(text));
    if (parsed.is_order_open)
        TRY(settle_order(s, text, &parsed));
    const bool writes_time = kind != KIND_DATE || !is_midnight(&parsed);
    if (parsed.has_date)
        moment_write_date(&parsed, s->out);
    if (parsed.has_date && writes_time)
        g_string_append_c(s->out, 'T');
    if (writes_time)
        moment_write_time(&parsed, s->out);
    return PCOW_OK;
}

/* As a column of floats has them. The library knows the other spellings. */
static pcow_status spell_boolean(speller *s, span text) {
    if (span_is(text, "0.0") || span_is(text, "1.0"))
        text.end = text.at + 1;
    span_append(s->out, text);
    return PCOW_OK;
}

static pcow_status respell(const sheet *rows, column *cells, pcow_error *error) {
    for (size_t i = 0; i < column_child_count(cells); i++)
        TRY(respell(rows, column_child(cells, i), error));
    if (cells->kind == KIND_TEXT || !column_is_leaf(cells))
        return PCOW_OK;
    pcow_status (*spell)(speller *, span) = is_number(cells->kind)        ? spell_number
                                            : cells->kind == KIND_BOOLEAN ? spell_boolean
                                                                          : spell_moment;
    cells->respelled = column_new(rows->options->home, NULL);
    speller s = {.rows = rows, .cells = cells, .out = cells->respelled->text, .error = error};
    for (; s.index < column_size(cells); s.index++) {
        if (column_state(cells, s.index) == CELL_GIVEN)
            TRY(spell(&s, column_text(cells, s.index)));
        column_end_cell(cells->respelled, CELL_GIVEN);
    }
    return PCOW_OK;
}

/* For a column that the table lacks, so that 31/12/2023 and 1.234,5 reach the library in spellings
 * that it can order, or tell the type of. */
static column_kind guess_kind(const column *cells, bool skips_null_words) {
    bool are_numbers = true, are_dates = true, have_times = false;
    for (size_t i = 0; i < column_size(cells) && (are_numbers || are_dates); i++) {
        if (column_state(cells, i) != CELL_GIVEN ||
            (skips_null_words && spells_null(column_text(cells, i))))
            continue;
        moment date;
        are_numbers = are_numbers && number_marks(column_text(cells, i));
        are_dates = are_dates && moment_parse(column_text(cells, i), &date) && date.has_date;
        have_times = have_times || (are_dates && date.has_time);
    }
    return are_numbers  ? KIND_FRACTION
           : !are_dates ? KIND_TEXT
           : have_times ? KIND_TIMESTAMP
                        : KIND_DATE;
}

/* A database's export has NULL among numbers and dates, which must not make a new column text. */
static void take_null_words(column *cells) {
    bool is_known = false;
    for (size_t i = 0; i < column_size(cells); i++) {
        if (!spells_null(column_text(cells, i)))
            continue;
        if (!is_known && guess_kind(cells, true) == KIND_TEXT)
            return;
        is_known = true;
        cells->states.data[i] = CELL_NULL;
    }
}

static bool has_decimal_marks(const column *cells) {
    return number_has_mark(store_span(&cells->values));
}

pcow_status normalize(sheet *rows, pcow_error *error) {
    const char *order_by = rows->options->order_by;
    column *order = order_by ? column_find(rows->root, order_by) : NULL;
    const text_dialect told = rows->options->takes_new ? rows->options->dialect : (text_dialect){0};
    for (size_t i = 0; i < column_child_count(rows->root); i++) {
        column *cells = column_child(rows->root, i);
        if (cells->type || !column_is_leaf(cells))
            continue;
        if (rows->options->takes_new && !rows->is_json)
            take_null_words(cells);
        if (!(cells == order || told.decimal_mark || told.date_order))
            continue;
        const column_kind kind = guess_kind(cells, false);
        /* A number in quotes, or with no mark, stays as it is written. */
        if (cells == order || (kind != KIND_FRACTION ? told.date_order
                                                     : told.decimal_mark && !cells->is_quoted &&
                                                           has_decimal_marks(cells)))
            cells->kind = kind;
    }
    return respell(rows, rows->root, error);
}
