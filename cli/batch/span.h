/* Borrowed text, and the steps that parsers take through it. */
#ifndef PCOW_CLI_BATCH_SPAN_H
#define PCOW_CLI_BATCH_SPAN_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The bytes from `at` up to `end`. A parser moves `at`. */
typedef struct span {
    const char *at;
    const char *end;
} span;

/* For "%.*s" in a message: the start of a span, cut at a character's boundary. */
#define QUOTED(text) span_shown(text), (text).at

static inline size_t span_size(span text) {
    return (size_t)(text.end - text.at);
}

static inline void span_append(GString *out, span text) {
    g_string_append_len(out, text.at, text.end - text.at);
}

static inline span span_of(const char *text) {
    return (span){text, text + strlen(text)};
}

static inline span span_of_string(const GString *text) {
    return (span){text->str, text->str + text->len};
}

static inline bool span_is_empty(span text) {
    return text.at == text.end;
}

/* The first byte, or zero at the end. */
static inline char span_peek(span text) {
    return (char)(text.at < text.end ? *text.at : 0);
}

static inline bool is_line_end(char letter) {
    return letter == '\n' || letter == '\r';
}

/* Passes `word` if the text starts with it, in either case. */
bool span_take(span *text, const char *word);

/* Passes any run of these, and tells whether there was one. */
bool span_take_any(span *text, const char *letters);

span span_take_digits(span *text);

/* Passes a line and its end, of any kind, and returns the line. */
span span_take_line(span *text);

/* Whether the text is `word`, in either case. */
bool span_is(span text, const char *word);

/* Without the white space, no-break spaces included, at either end. */
span span_trim(span text);

size_t span_count_line_ends(span text);
int span_shown(span text);

#endif
