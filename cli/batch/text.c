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

static pcow_status read_rows(span text, sheet *rows, struct ArrowArrayStream *stream,
                             pcow_error *error) {
    if (span_is_empty(span_trim(text)))
        return FAIL(error, PCOW_BAD_BATCH, NULL, "the batch is empty");
    TRY(is_json(text) ? json_lines_read(text, rows, error) : csv_read(text, rows, error));
    TRY(sheet_check_columns(rows, error));
    return sheet_export(rows, stream, error);
}

pcow_status text_batch_read(GString *bytes, const text_options *options,
                            struct ArrowArrayStream *stream, GArray *lines, pcow_error *error) {
    span text = {0};
    g_auto(sheet) rows = sheet_new(options);
    pcow_status status =
        unicode_decode(span_of_string(bytes), options->dialect.encoding, &text, error);
    g_string_free(bytes, TRUE);
    if (status == PCOW_OK)
        status = read_rows(without_fence(text), &rows, stream, error);
    g_free((char *)text.at);
    g_array_append_vals(lines, rows.lines->data, rows.lines->len);
    return status;
}
