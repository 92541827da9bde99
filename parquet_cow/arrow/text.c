#include "arrow/text.h"

#include <utf8proc.h>

bool pcow_is_ascii(pcow_bytes text) {
    uint64_t seen = 0;
    size_t i = 0;
    for (; i + 8 <= text.size; i += 8)
        seen |= pcow_load_u64(text.data + i);
    for (; i < text.size; i++)
        seen |= text.data[i];
    return (seen & 0x8080808080808080) == 0;
}

size_t pcow_utf8_character(pcow_bytes text) {
    int32_t code;
    const utf8proc_ssize_t size =
        text.data[0] < 0x80 ? 1 : utf8proc_iterate(text.data, (utf8proc_ssize_t)text.size, &code);
    return size > 0 ? (size_t)size : 0;
}

bool pcow_is_utf8(pcow_bytes text) {
    if (pcow_is_ascii(text))
        return true;
    while (text.size > 0) {
        const size_t size = pcow_utf8_character(text);
        if (size == 0)
            return false;
        text = pcow_bytes_of(text.data + size, text.size - size);
    }
    return true;
}

pcow_bytes pcow_utf8_mend(pcow_bytes text, pcow_buffer *room) {
    if (pcow_is_utf8(text))
        return text;
    while (text.size > 0) {
        const size_t size = pcow_utf8_character(text), taken = size ? size : 1;
        pcow_buffer_append(room, size ? (const char *)text.data : "\xEF\xBF\xBD", size ? size : 3);
        text = pcow_bytes_of(text.data + taken, text.size - taken);
    }
    return pcow_buffer_bytes(room);
}

pcow_bytes pcow_text_trim(pcow_bytes text) {
    while (pcow_text_take(&text, ' ') || pcow_text_take(&text, '\t'))
        continue;
    while (text.size > 0 && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\t'))
        text.size--;
    return text;
}

static int lower(uint8_t character) {
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

bool pcow_text_is(pcow_bytes text, const char *word) {
    if (text.size != strlen(word))
        return false;
    for (size_t i = 0; i < text.size; i++)
        if (lower(text.data[i]) != word[i])
            return false;
    return true;
}

bool pcow_boolean_parse(pcow_bytes text, bool *value) {
    static const char *const words[] = {"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"};
    for (size_t i = 0; i < PCOW_COUNT_OF(words); i++) {
        *value = i % 2;
        if (pcow_text_is(text, words[i]))
            return true;
    }
    return false;
}

static bool take_hex_digit(pcow_bytes *text, unsigned *digit) {
    if (pcow_text_take_digit(text, digit))
        return true;
    const int letter = text->size ? lower(text->data[0]) : 0;
    *digit = (unsigned)(letter - 'a' + 10);
    return letter >= 'a' && letter <= 'f' && pcow_text_take(text, (char)text->data[0]);
}

bool pcow_uuid_parse(pcow_bytes text, uint8_t uuid[PCOW_UUID_SIZE]) {
    const bool has_hyphens = text.size > 2 * (size_t)PCOW_UUID_SIZE;
    for (size_t i = 0; i < PCOW_UUID_SIZE; i++) {
        unsigned high, low;
        if (has_hyphens && pcow_uuid_has_hyphen(i) && !pcow_text_take(&text, '-'))
            return false;
        if (!take_hex_digit(&text, &high) || !take_hex_digit(&text, &low))
            return false;
        uuid[i] = (uint8_t)(high << 4 | low);
    }
    return text.size == 0;
}
