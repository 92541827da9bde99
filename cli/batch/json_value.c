#include "batch/json_value.h"

/* Passes nothing unless the text starts with a number that is well formed. */
static span take_number(span *text) {
    span rest = *text;
    span_take(&rest, "-");
    bool is_valid = span_take(&rest, "Infinity") || span_take(&rest, "NaN");
    if (!is_valid) {
        is_valid = !span_is_empty(span_take_digits(&rest));
        if (span_take(&rest, "."))
            is_valid &= !span_is_empty(span_take_digits(&rest));
        if (span_take(&rest, "e")) {
            if (!span_take(&rest, "-"))
                span_take(&rest, "+");
            is_valid &= !span_is_empty(span_take_digits(&rest));
        }
    }
    const span number = {text->at, is_valid ? rest.at : text->at};
    text->at = number.end;
    return number;
}

/* Passes the opening quote and all up to the closing one, or to the end of the line. */
static void skip_string(span *text) {
    for (text->at++; text->at < text->end && !is_line_end(*text->at);) {
        const char letter = *text->at++;
        if (letter == '"')
            return;
        if (letter == '\\' && text->at < text->end)
            text->at++;
    }
}

static void copy_with_positions(span *text, GString *copy) {
    const char *start = text->at;
    const char *copied = start;
    for (size_t depth = 0; !span_is_empty(*text);) {
        const char letter = *text->at;
        if (letter == '"') {
            skip_string(text);
            continue;
        }
        const bool may_be_number = g_ascii_isdigit(letter) || (letter && strchr("-NI", letter));
        const span number = may_be_number ? take_number(text) : (span){text->at, text->at};
        if (!span_is_empty(number)) {
            /* The spaces keep it from joining a neighbour into another valid number. */
            span_append(copy, (span){copied, number.at});
            g_string_append_printf(copy, " %td ", number.at - start);
            copied = number.end;
            continue;
        }
        text->at++;
        depth += letter == '{' || letter == '[';
        if ((letter == '}' || letter == ']') && depth-- <= 1)
            break;
    }
    span_append(copy, (span){copied, text->at});
}

json_value json_value_take(span *text, GString *scratch) {
    json_value value = {.source = *text};
    g_string_truncate(scratch, 0);
    copy_with_positions(text, scratch);
    value.source.end = text->at;
    value.root = json_loadb(scratch->str, scratch->len, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES,
                            &value.fault);
    /* A message that quotes a number would show its position. */
    char *near = value.root ? NULL : strstr(value.fault.text, " near '");
    if (near && g_ascii_isdigit(near[strlen(" near '")]))
        *near = '\0';
    return value;
}

span json_value_text(const json_value *value, const json_t *scalar) {
    if (json_is_string(scalar)) {
        const char *text = json_string_value(scalar);
        return (span){text, text + json_string_length(scalar)};
    }
    if (json_is_boolean(scalar))
        return span_of(json_is_true(scalar) ? "true" : "false");
    span rest = {value->source.at + json_integer_value(scalar), value->source.end};
    return take_number(&rest);
}
