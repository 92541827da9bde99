/* Reads CSV: finds the header and the separator, and splits the records. */
#include "batch/sheet.h"
#include "batch/spellings.h"

#include <strings.h>

/* The header is looked for in this many lines that are not blank. */
enum { MOST_TITLE_LINES = 50 };

static const char SEPARATORS[] = ",;\t|";

typedef struct field {
    span text; /* without its quotes, but with those inside still doubled */
    bool is_quoted;
} field;

typedef struct parser {
    span rest;
    size_t line;    /* of `rest` */
    char separator; /* a line end where there is only one column */
    GArray *fields; /* of the last record */
} parser;

static GArray *fields_new(void) {
    return g_array_new(FALSE, FALSE, sizeof(field));
}

static size_t field_count(const parser *p) {
    return p->fields->len;
}

static field field_at(const parser *p, size_t index) {
    return g_array_index(p->fields, field, index);
}

static bool ends_field(const parser *p, const char *at) {
    return at == p->rest.end || *at == p->separator || is_line_end(*at);
}

static const char *after_spaces(const parser *p, const char *at) {
    while (at < p->rest.end && *at == ' ')
        at++;
    return at;
}

/* `open` is the opening quote. Returns what is wrong, or NULL. */
static const char *take_quoted(parser *p, const char *open, field *taken) {
    const char *close = open + 1;
    while ((close = memchr(close, '"', (size_t)(p->rest.end - close))) && close + 1 < p->rest.end &&
           close[1] == '"')
        close += 2;
    if (!close)
        return "a quote is never closed";
    *taken = (field){{open + 1, close}, true};
    p->rest.at = after_spaces(p, close + 1);
    if (!ends_field(p, p->rest.at))
        return "text follows a closing quote; write a quote inside a value as two quotes";
    p->line += span_count_line_ends(taken->text);
    return NULL;
}

/* Returns what is wrong, or NULL. */
static const char *take_record(parser *p) {
    g_array_set_size(p->fields, 0);
    for (;; p->rest.at++) {
        field taken = {{p->rest.at, p->rest.at}, false};
        const char *first = after_spaces(p, p->rest.at);
        if (first < p->rest.end && *first == '"') {
            const char *fault = take_quoted(p, first, &taken);
            if (fault)
                return fault;
        } else {
            while (!ends_field(p, taken.text.end))
                taken.text.end++;
            p->rest.at = taken.text.end;
        }
        g_array_append_val(p->fields, taken);
        if (span_is_empty(p->rest) || is_line_end(*p->rest.at))
            break;
    }
    span_take_line(&p->rest);
    p->line++;
    return NULL;
}

static bool is_blank(field cell) {
    return span_is_empty(span_trim(cell.text));
}

/* A lone "" is how writers save a row of one empty value. */
static bool is_empty_record(const parser *p) {
    for (size_t i = 0; i < field_count(p); i++)
        if (!is_blank(field_at(p, i)))
            return false;
    return field_count(p) > 1 || !field_at(p, 0).is_quoted;
}

static bool is_same_word(span a, span b) {
    return span_size(a) == span_size(b) && strncasecmp(a.at, b.at, span_size(a)) == 0;
}

static void add_unquoted(GString *out, field cell) {
    span rest = cell.text;
    for (const char *quote; cell.is_quoted && (quote = memchr(rest.at, '"', span_size(rest)));) {
        span_append(out, (span){rest.at, quote + 1});
        rest.at = quote + 2;
    }
    span_append(out, rest);
}

/* A line, split one way, that may be the header. */
typedef struct candidate {
    span rest;
    size_t line;
    char separator;
    size_t known; /* of its names */
    size_t unknown;
} candidate;

static candidate judge(const sheet *rows, span rest, size_t line, char separator) {
    candidate header = {rest, line, separator, 0, 0};
    parser p = {rest, line, separator, fields_new()};
    if (!take_record(&p)) {
        for (size_t i = 0; i < field_count(&p); i++)
            if (!is_blank(field_at(&p, i)))
                ++*(sheet_knows(rows, field_at(&p, i).text) ? &header.known : &header.unknown);
        if (field_count(&p) == 1)
            header.separator = '\n';
    }
    g_array_unref(p.fields);
    return header;
}

/* The header is the line that names the most columns. Where none names any, it is the first, so
 * that the complaint is about its names. */
static candidate find_header(const sheet *rows, span text) {
    candidate best = {text, 1, ',', 0, 0};
    for (size_t line = 1, tried = 0; !span_is_empty(text) && tried < MOST_TITLE_LINES; line++) {
        const span rest = text;
        if (span_is_empty(span_trim(span_take_line(&text))))
            continue;
        for (const char *separator = SEPARATORS; *separator; separator++) {
            const candidate next = judge(rows, rest, line, *separator);
            if (next.known > best.known ||
                (next.known == best.known && (best.known ? next.unknown < best.unknown
                                                         : !tried && next.unknown > best.unknown)))
                best = next;
        }
        tried++;
    }
    return best;
}

/* Where the fields at one position go. */
typedef struct target {
    column *cells; /* NULL when they are not read */
    bool must_be_blank;
    span name; /* as the header has it */
} target;

typedef struct reader {
    parser parser;
    sheet *rows;
    GArray *targets;
    size_t needed_fields; /* up to the last that has a name */
    bool is_padded;       /* the header has spaces after its separators, so values have too */
    GString *scratch;
} reader;

static target target_at(const reader *r, size_t index) {
    return g_array_index(r->targets, target, index);
}

static pcow_status read_header(reader *r, pcow_error *error) {
    parser *p = &r->parser;
    const size_t line = p->line;
    const char *fault = take_record(p);
    if (fault)
        return FAIL_AT(error, line, NULL, "%s", fault);
    for (size_t i = 0; i < field_count(p); i++) {
        const field name = field_at(p, i);
        /* pandas and R save row labels as a first column with no name. */
        target to = {.must_be_blank = is_blank(name) && i > 0 && !r->rows->options->columns,
                     .name = span_trim(name.text)};
        if (!is_blank(name)) {
            const size_t before = column_child_count(r->rows->root);
            g_string_truncate(r->scratch, 0);
            add_unquoted(r->scratch, name);
            TRY(sheet_field(r->rows, r->rows->root, r->scratch->str, line, &to.cells, error));
            if (to.cells && column_child_count(r->rows->root) == before)
                return FAIL_AT(error, line, to.cells, "the header has it twice");
            r->needed_fields = i + 1;
            r->is_padded |= i > 0 && name.text.at[name.is_quoted ? -2 : 0] == ' ';
        }
        g_array_append_val(r->targets, to);
    }
    return PCOW_OK;
}

static pcow_status add_cell(reader *r, column *cells, field cell, size_t line, pcow_error *error) {
    const bool is_text = cells->kind == KIND_TEXT;
    if (!is_text || (r->is_padded && !cell.is_quoted))
        cell.text = span_trim(cell.text);
    const bool is_null = is_text ? span_is_empty(cell.text) && !cell.is_quoted
                                 : span_is_empty(cell.text) || spells_null(cell.text);
    if (r->rows->options->is_private && column_is_leaf(cells) &&
        span_count_line_ends(cell.text) > 0)
        return FAIL_AT(error, line, cells,
                       "a quote runs over the end of the line, and may hide other subjects; if the "
                       "value has a line break, give the request as JSON Lines");
    if (!is_null && !column_is_leaf(cells)) {
        g_string_truncate(r->scratch, 0);
        add_unquoted(r->scratch, cell);
        return json_cell_read(span_of_string(r->scratch), line, r->rows, cells, error);
    }
    if (!is_null)
        add_unquoted(cells->text, cell);
    column_end_cell(cells, is_null ? CELL_NULL : CELL_GIVEN);
    return PCOW_OK;
}

/* Files that were joined may have their columns in different orders. */
static bool is_shuffled_header(const reader *r) {
    const size_t width = r->targets->len;
    bool is_shuffled = false;
    for (size_t i = 0; i < field_count(&r->parser) && i < width; i++) {
        const span text = span_trim(field_at(&r->parser, i).text);
        size_t step = 0;
        while (step < width && !is_same_word(text, target_at(r, (i + step) % width).name))
            step++;
        if (step == width || span_is_empty(text))
            return false;
        is_shuffled |= step > 0;
    }
    return is_shuffled && width > 1 && field_count(&r->parser) == width;
}

static bool is_header_again(const reader *r) {
    const size_t width = r->targets->len;
    bool is_same = field_count(&r->parser) == width;
    for (size_t i = 0; is_same && i < width; i++) {
        span text = field_at(&r->parser, i).text;
        span_take(&text, "\xEF\xBB\xBF");
        is_same = is_same_word(span_trim(text), target_at(r, i).name);
    }
    return is_same;
}

static pcow_status add_row(reader *r, size_t line, pcow_error *error) {
    const parser *p = &r->parser;
    const size_t width = r->targets->len;
    if (is_header_again(r))
        return width > 1 ? PCOW_OK
                         : FAIL_AT(error, line, NULL,
                                   "this may be the header again: leave it out, or if it is a "
                                   "value, give the batch as JSON Lines");
    size_t count = field_count(p);
    while (count > width && is_blank(field_at(p, count - 1)))
        count--;
    if (count < r->needed_fields || count > width)
        return FAIL_AT(error, line, NULL, "the header has %zu fields, but this row has %zu%s",
                       width, count,
                       count > width ? "; put quotes around a value that holds the separator" : "");
    if (is_shuffled_header(r))
        return FAIL_AT(error, line, NULL, "this is the header again, in another order");
    sheet_start_row(r->rows, line);
    for (size_t i = 0; i < count; i++) {
        const target to = target_at(r, i);
        if (to.cells)
            TRY(add_cell(r, to.cells, field_at(p, i), line, error));
        else if (to.must_be_blank && !is_blank(field_at(p, i)))
            return FAIL_AT(error, line, NULL, "field %zu has a value, but no name in the header",
                           i + 1);
    }
    column_end_cell(r->rows->root, CELL_GIVEN);
    return PCOW_OK;
}

static bool needs_digit(const column *cells) {
    return cells->kind >= KIND_INTEGER && cells->kind <= KIND_TIMESTAMP;
}

/* A title has another shape than the rows, or no digit where they need one. But a subject may
 * stand in a line of any shape. */
static bool may_be_row(const reader *r, span line) {
    bool has_digit = false, takes_text = false, takes_digits = false;
    for (const char *at = line.at; at < line.end; at++)
        has_digit |= g_ascii_isdigit(*at);
    for (size_t i = 0; i < column_child_count(r->rows->root); i++)
        *(needs_digit(column_child(r->rows->root, i)) ? &takes_digits : &takes_text) = true;
    parser p = {line, 0, r->parser.separator, fields_new()};
    const bool is_record = !take_record(&p);
    size_t filled = 0;
    for (size_t i = 0; i < field_count(&p); i++)
        filled += !is_blank(field_at(&p, i));
    const size_t width = r->targets->len;
    const bool fits = is_record && field_count(&p) == width && filled >= (width > 1 ? 2 : 1);
    g_array_unref(p.fields);
    if (r->rows->options->is_private)
        return (filled > 0 || !is_record) && (has_digit || takes_text);
    return fits && (has_digit || !takes_digits);
}

/* Excel's "sep=;". */
static bool names_separator(span line) {
    return span_take(&line, "sep=") && span_size(line) == 1 && strchr(SEPARATORS, *line.at);
}

/* `sort` moves a header down among the rows. */
static pcow_status check_titles(const reader *r, span titles, size_t header_line,
                                pcow_error *error) {
    for (size_t line = 1; !span_is_empty(titles); line++) {
        const span title = span_take_line(&titles);
        if (!names_separator(title) && may_be_row(r, title))
            return FAIL_AT(error, line, NULL,
                           "this may be a row, but the header comes after it, on line %zu: put the "
                           "header first, and leave out any title",
                           header_line);
    }
    return PCOW_OK;
}

static pcow_status read_records(reader *r, span titles, pcow_error *error) {
    const size_t header_line = r->parser.line;
    TRY(read_header(r, error));
    TRY(check_titles(r, titles, header_line, error));
    while (!span_is_empty(r->parser.rest)) {
        const size_t line = r->parser.line;
        const char *fault = take_record(&r->parser);
        if (fault)
            return FAIL_AT(error, r->parser.line, NULL, "%s", fault);
        if (!is_empty_record(&r->parser))
            TRY(add_row(r, line, error));
    }
    return PCOW_OK;
}

pcow_status csv_read(span text, sheet *rows, pcow_error *error) {
    const candidate header = find_header(rows, text);
    reader r = {.parser = {header.rest, header.line, header.separator, fields_new()},
                .rows = rows,
                .targets = g_array_new(FALSE, FALSE, sizeof(target)),
                .scratch = g_string_new(NULL)};
    rows->separator = header.separator;
    const pcow_status status = read_records(&r, (span){text.at, header.rest.at}, error);
    g_array_unref(r.parser.fields);
    g_array_unref(r.targets);
    g_string_free(r.scratch, TRUE);
    return status;
}
