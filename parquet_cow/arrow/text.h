/* Reads text, the same in every locale: UTF-8, single characters, booleans and UUIDs. */
#ifndef PCOW_ARROW_TEXT_H
#define PCOW_ARROW_TEXT_H

#include "base/buffer.h"

enum { PCOW_UUID_SIZE = 16 };

bool pcow_is_ascii(pcow_bytes text);

/* The size of the valid UTF-8 character that starts `text`, which is not empty, or else 0. */
size_t pcow_utf8_character(pcow_bytes text);

bool pcow_is_utf8(pcow_bytes text);

/* The text if it is UTF-8, or else a copy in `room` with U+FFFD for each byte that is not. */
pcow_bytes pcow_utf8_mend(pcow_bytes text, pcow_buffer *room);

/* These two move past the first character, if it is the one asked for. */

static inline bool pcow_text_take(pcow_bytes *text, char character) {
    if (text->size == 0 || text->data[0] != (uint8_t)character)
        return false;
    *text = pcow_bytes_of(text->data + 1, text->size - 1);
    return true;
}

static inline bool pcow_text_take_digit(pcow_bytes *text, unsigned *digit) {
    if (text->size == 0 || text->data[0] < '0' || text->data[0] > '9')
        return false;
    *digit = (unsigned)text->data[0] - '0';
    *text = pcow_bytes_of(text->data + 1, text->size - 1);
    return true;
}

/* Without the spaces and tabs at its ends. */
pcow_bytes pcow_text_trim(pcow_bytes text);

/* Whether the text is `word`, which is in lower case, in any case. */
bool pcow_text_is(pcow_bytes text, const char *word);

/* Takes true, t, yes, y and 1, and their opposites. */
bool pcow_boolean_parse(pcow_bytes text, bool *value);

static inline bool pcow_uuid_has_hyphen(size_t before_byte) {
    return before_byte >= 4 && before_byte <= 10 && before_byte % 2 == 0;
}

/* Takes 32 hexadecimal digits, with the four usual hyphens or with none. */
bool pcow_uuid_parse(pcow_bytes text, uint8_t uuid[PCOW_UUID_SIZE]);

#endif
