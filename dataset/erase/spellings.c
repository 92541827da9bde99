#include "dataset/erase/spellings.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "arrow/text.h"
#include "key/canonical.h"

enum { SHORTEST_WORD = 4, SHORTEST_TELLING = 8 };

static bool is_digit(uint8_t byte) {
    return byte >= '0' && byte <= '9';
}

static bool is_wordy(uint8_t byte) {
    return is_digit(byte) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static bool is_numeral(pcow_bytes text) {
    pcow_text_take(&text, '-');
    for (size_t i = 0; i < text.size; i++)
        if (!is_digit(text.data[i]))
            return false;
    return text.size > 0;
}

static bool needs_escape(uint8_t byte) {
    return byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
}

static void escape_character(unsigned code, pcow_buffer *out) {
    static const char BRIEF[] = "\"\\\b\f\n\r\t";
    const char *brief = code && code < 0x80 ? strchr(BRIEF, (int)code) : NULL;
    if (brief)
        pcow_buffer_printf(out, "\\%c", "\"\\bfnrt"[brief - BRIEF]);
    else if (code > 0xFFFF)
        pcow_buffer_printf(out, "\\u%04x\\u%04x", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
    else
        pcow_buffer_printf(out, "\\u%04x", code);
}

/* As Python's json module does. Appends nothing for text that needs no escape. */
static void spell_as_json(pcow_bytes text, pcow_buffer *out) {
    size_t plain = 0;
    while (plain < text.size && !needs_escape(text.data[plain]))
        plain++;
    if (plain == text.size || !pcow_is_utf8(text))
        return;
    for (size_t at = 0, size; at < text.size; at += size) {
        int32_t code;
        size = (size_t)utf8proc_iterate(text.data + at, (ssize_t)(text.size - at), &code);
        if (needs_escape(text.data[at]))
            escape_character((unsigned)code, out);
        else
            pcow_buffer_append_u8(out, text.data[at]);
    }
}

static void spell_as_uuid(pcow_bytes value, pcow_buffer *out) {
    for (size_t i = 0; i < value.size; i++)
        pcow_buffer_printf(out, "%s%02x", pcow_uuid_has_hyphen(i) ? "-" : "", value.data[i]);
}

static bool is_bytes(const pcow_type *type) {
    return (type->physical == PCOW_BYTE_ARRAY || type->physical == PCOW_FIXED_LEN_BYTE_ARRAY) &&
           type->logical != PCOW_LOGICAL_DECIMAL && type->logical != PCOW_LOGICAL_FLOAT16;
}

static void spell_otherwise(const pcow_type *type, pcow_bytes value, pcow_buffer *out) {
    pcow_buffer_clear(out);
    if (type->logical == PCOW_LOGICAL_UUID)
        spell_as_uuid(value, out);
    else if (is_bytes(type))
        spell_as_json(value, out);
    else if (type->physical != PCOW_BOOLEAN && !pcow_canonical_print(out, type, value))
        out->size = 0;
}

static int compare_spellings(const void *a, const void *b) {
    return pcow_bytes_compare(((const pcow_spelling *)a)->text, ((const pcow_spelling *)b)->text);
}

pcow_spellings pcow_spellings_sort(pcow_spelling *items, size_t count) {
    qsort(items, count, sizeof *items, compare_spellings);
    return (pcow_spellings){items, count, false};
}

pcow_status pcow_spell(const pcow_value_set *set, const pcow_type *type, bool with_numbers,
                       pcow_arena *arena, pcow_spellings *spellings, pcow_error *error) {
    *spellings = (pcow_spellings){0};
    if (!is_bytes(type) && !with_numbers)
        return PCOW_OK;
    pcow_spelling *items = PCOW_NEW(arena, pcow_spelling, 2 * set->distinct);
    PCOW_TRY_MEMORY(items, error);
    PCOW_AUTO(pcow_buffer) other = {0};
    size_t count = 0;
    for (uint32_t id = 0; id < set->values->count && !other.failed; id++) {
        if (set->ids[id] != id)
            continue;
        const pcow_bytes value = pcow_values_get(set->values, id);
        if (is_bytes(type) && value.size > 0)
            items[count++] = (pcow_spelling){value, id, is_numeral(value)};
        spell_otherwise(type, value, &other);
        if (other.size > 0) {
            const pcow_bytes text = pcow_arena_copy(arena, pcow_buffer_bytes(&other));
            items[count++] = (pcow_spelling){text, id, is_numeral(text)};
        }
    }
    arena->failed |= other.failed;
    PCOW_TRY(pcow_arena_status(arena, error));
    *spellings = pcow_spellings_sort(items, count);
    return PCOW_OK;
}

/* How many of the spellings, which agree in their first `depth` bytes, go on with less than `byte`
 * or end there. */
static size_t count_below(pcow_spellings spellings, size_t depth, unsigned byte) {
    size_t first = 0;
    for (size_t end = spellings.count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        const pcow_bytes text = spellings.items[middle].text;
        if (text.size == depth || text.data[depth] < byte)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static pcow_spellings narrow(pcow_spellings spellings, size_t depth, uint8_t byte) {
    const size_t first = count_below(spellings, depth, byte);
    return (pcow_spellings){spellings.items + first,
                            count_below(spellings, depth, byte + 1U) - first,
                            spellings.counts_short};
}

pcow_spellings pcow_spellings_starting(pcow_spellings spellings, pcow_bytes prefix) {
    for (size_t depth = 0; depth < prefix.size && spellings.count > 0; depth++)
        spellings = narrow(spellings, depth, prefix.data[depth]);
    return spellings;
}

/* Whether the word or number that has the byte at `edge` goes on in the direction of `step`. An
 * index before the text's start wraps around, and so lies beyond its end. */
static bool runs_on(const pcow_spelling *spelling, pcow_bytes text, size_t edge, size_t step) {
    const size_t next = edge + step, after = next + step;
    if (next >= text.size)
        return false;
    if (spelling->is_numeral && text.data[next] == '.')
        return after < text.size && is_digit(text.data[after]);
    if (spelling->is_numeral || spelling->text.size < SHORTEST_TELLING)
        return is_wordy(text.data[edge]) && is_wordy(text.data[next]);
    return is_digit(text.data[edge]) && is_digit(text.data[next]);
}

static bool is_meant(const pcow_spelling *spelling, pcow_bytes text, size_t offset,
                     bool counts_short) {
    const size_t size = spelling->text.size;
    if (size < SHORTEST_WORD && !counts_short)
        return size == text.size && !spelling->is_numeral;
    return !runs_on(spelling, text, offset, SIZE_MAX) &&
           !runs_on(spelling, text, offset + size - 1, 1);
}

void pcow_spellings_search_at(pcow_spellings spellings, pcow_bytes text, size_t offset,
                              pcow_spelling_fn on_found, void *context) {
    for (size_t depth = 0; spellings.count > 0 && offset + depth < text.size; depth++) {
        spellings = narrow(spellings, depth, text.data[offset + depth]);
        for (size_t i = 0; i < spellings.count && spellings.items[i].text.size == depth + 1; i++)
            if (is_meant(&spellings.items[i], text, offset, spellings.counts_short))
                on_found(context, &spellings.items[i], offset);
    }
}

void pcow_spellings_search(pcow_spellings spellings, pcow_bytes text, pcow_spelling_fn on_found,
                           void *context) {
    if (spellings.count == 0)
        return;
    pcow_spellings by_first_byte[UINT8_MAX + 1] = {0};
    for (size_t offset = 0; offset < text.size; offset++) {
        pcow_spellings *known = &by_first_byte[text.data[offset]];
        if (!known->items)
            *known = narrow(spellings, 0, text.data[offset]);
        pcow_spellings_search_at(*known, text, offset, on_found, context);
    }
}

bool pcow_spelling_is_telling(const pcow_spelling *spelling) {
    return spelling->text.size >= SHORTEST_TELLING && !spelling->is_numeral;
}
