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

static pcow_status read_cells(store *bytes, sheet *rows, pcow_error *error) {
    span text;
    TRY(unicode_decode(bytes, rows->options->dialect.encoding, &text, error));
    text = without_fence(text);
    if (span_is_empty(span_trim(text)))
        return rows->options->needs_text ? FAIL(error, PCOW_BAD_BATCH, NULL, EMPTY_BATCH) : PCOW_OK;
    TRY(rows->options->is_of_events || is_json(text) ? json_lines_read(text, rows, error)
                                                     : csv_read(text, rows, error));
    return sheet_check_columns(rows, error);
}

pcow_status text_batch_add(sheet *rows, store *bytes, pcow_error *error) {
    const warehouse *home = rows->options->home;
    g_auto(sheet) own = sheet_new(rows->options);
    const pcow_status status = read_cells(bytes, &own, error);
    store_free(bytes);
    TRY(warehouse_status(home, status, error));
    TRY(warehouse_status(home, normalize(&own, error), error));
    if (rows->lines.size == 0 && column_child_count(rows->root) == 0) {
        const sheet blank = *rows;
        *rows = own;
        own = blank;
    } else {
        const column *unlike = column_append(rows->root, own.root);
        if (unlike)
            return FAIL_AT(error, NO_LINE, unlike, "an earlier file gives it another shape");
        store_add(&rows->lines, own.lines.data, own.lines.size);
    }
    return warehouse_status(home, PCOW_OK, error);
}
