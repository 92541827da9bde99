#include "batch/sheet.h"

/* Text copied from Markdown comes between two lines of backticks. The first line's end stays, so
 * that lines keep their numbers. */
static span without_fence(span text) {
    span inner = span_trim(text);
    if (!span_take(&inner, "```") || span_size(inner) < 3 || memcmp(inner.end - 3, "```", 3) != 0)
        return text;
    inner.end -= 3;
    const span opening = span_take_line(&inner);
    /* It may name a language, and nothing else: no row is to be lost. */
    span language = span_trim(opening);
    while (!span_is_empty(language) && g_ascii_isalpha(*language.at))
        language.at++;
    return span_is_empty(language) ? (span){opening.end, inner.end} : text;
}

/* A title such as "[draft]" starts with a bracket too. */
static bool is_json(span text) {
    text = span_trim(text);
    while (span_take(&text, "//")) {
        span_take_line(&text);
        text = span_trim(text);
    }
    const bool is_array = span_take(&text, "[");
    text = span_trim(text);
    return span_peek(text) == '{' || (is_array && span_peek(text) == ']');
}

static pcow_status read_rows(span text, sheet *rows, pcow_error *error) {
    if (span_is_empty(span_trim(text)))
        return PCOW_OK;
    TRY(is_json(text) ? json_lines_read(text, rows, error) : csv_read(text, rows, error));
    TRY(sheet_check_columns(rows, error));
    return normalize(rows, error);
}

pcow_status text_batch_add(sheet *rows, GString *bytes, pcow_error *error) {
    span text = {0};
    g_auto(sheet) own = sheet_new(rows->options);
    pcow_status status =
        unicode_decode(span_of_string(bytes), rows->options->dialect.encoding, &text, error);
    g_string_free(bytes, TRUE);
    if (status == PCOW_OK)
        status = read_rows(without_fence(text), &own, error);
    g_free((char *)text.at);
    TRY(status);
    if (rows->lines->len == 0 && column_child_count(rows->root) == 0) {
        const sheet blank = *rows;
        *rows = own;
        own = blank;
    } else {
        column_append(rows->root, own.root);
        g_array_append_vals(rows->lines, own.lines->data, own.lines->len);
    }
    return PCOW_OK;
}
