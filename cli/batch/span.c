#include "batch/span.h"

#include <strings.h>

enum { MOST_SHOWN = 60 };

bool span_take(span *text, const char *word) {
    /* Most calls end here: the two cases of a letter differ in one bit. */
    if ((span_peek(*text) | 0x20) != (word[0] | 0x20))
        return false;
    const size_t size = strlen(word);
    if (size > span_size(*text) || strncasecmp(text->at, word, size) != 0)
        return false;
    text->at += size;
    return true;
}

bool span_take_any(span *text, const char *letters) {
    const char *start = text->at;
    while (span_peek(*text) && strchr(letters, *text->at))
        text->at++;
    return text->at > start;
}

span span_take_digits(span *text) {
    const char *start = text->at;
    while (g_ascii_isdigit(span_peek(*text)))
        text->at++;
    return (span){start, text->at};
}

span span_take_line(span *text) {
    span line = {text->at, text->at};
    while (line.end < text->end && !is_line_end(*line.end))
        line.end++;
    text->at = line.end;
    span_take(text, "\r");
    span_take(text, "\n");
    return line;
}

bool span_is(span text, const char *word) {
    return span_take(&text, word) && span_is_empty(text);
}

static bool is_space(char letter) {
    return letter == ' ' || letter == '\t' || is_line_end(letter);
}

static bool is_no_break_space(const char *at) {
    return at[0] == '\xC2' && at[1] == '\xA0';
}

span span_trim(span text) {
    while (!span_is_empty(text)) {
        if (is_space(text.at[0]))
            text.at++;
        else if (is_space(text.end[-1]))
            text.end--;
        else if (span_size(text) >= 2 && is_no_break_space(text.at))
            text.at += 2;
        else if (span_size(text) >= 2 && is_no_break_space(text.end - 2))
            text.end -= 2;
        else
            break;
    }
    return text;
}

size_t span_count_line_ends(span text) {
    size_t count = 0;
    for (const char *at = text.at; at < text.end; at++)
        count += *at == '\n' || (*at == '\r' && (at + 1 == text.end || at[1] != '\n'));
    return count;
}

int span_shown(span text) {
    size_t size = 0;
    while (size < span_size(text) && size < MOST_SHOWN && !is_line_end(text.at[size]))
        size++;
    while (size > 0 && size < span_size(text) && (text.at[size] & 0xC0) == 0x80)
        size--;
    return (int)size;
}
