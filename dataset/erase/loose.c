/* Makes text loose. */
#include <utf8proc.h>

#include "arrow/text.h"
#include "dataset/erase/near.h"

/* Unicode's stream-safe text has at most 30 marks in a row, and no character expands beyond 18. */
enum { LONGEST_CLUSTER = 31, MOST_EXPANSION = 18, LONGEST_CHARACTER = 4 };
enum { DOTLESS_I = 0x131, DOT_ABOVE = 0x307 };

static void append_character(int32_t code, pcow_buffer *out) {
    const utf8proc_category_t kind = utf8proc_category(code);
    if (kind >= UTF8PROC_CATEGORY_ZS && kind <= UTF8PROC_CATEGORY_CC)
        code = ' ';
    /* Turkish pairs "I" with a dotless i, and "i" with a dotted capital. */
    if (code == DOT_ABOVE && out->size > 0 && out->data[out->size - 1] == 'i')
        return;
    uint8_t bytes[LONGEST_CHARACTER];
    pcow_buffer_append(out, bytes,
                       (size_t)utf8proc_encode_char(code == DOTLESS_I ? 'i' : code, bytes));
}

/* Folds a character with the marks on it, whose order is not fixed, and gives their size. */
static size_t fold_cluster(pcow_bytes text, pcow_buffer *out) {
    size_t size = 0;
    for (int32_t code, count = 0; size < text.size && count < LONGEST_CLUSTER; count++) {
        const utf8proc_ssize_t more =
            utf8proc_iterate(text.data + size, (utf8proc_ssize_t)(text.size - size), &code);
        if (more < 0 || (size > 0 && utf8proc_get_property(code)->combining_class == 0))
            break;
        size += (size_t)more;
    }
    uint8_t latin[LONGEST_CHARACTER];
    int32_t codes[LONGEST_CLUSTER * MOST_EXPANSION];
    const utf8proc_ssize_t count = utf8proc_decompose(
        size ? text.data : latin,
        size ? (utf8proc_ssize_t)size : utf8proc_encode_char(text.data[0], latin), codes,
        PCOW_COUNT_OF(codes),
        UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    for (utf8proc_ssize_t i = 0; i < count; i++)
        append_character(codes[i], out);
    return size ? size : 1;
}

static void fold_ascii(const uint8_t *restrict from, size_t size, uint8_t *restrict to) {
    for (size_t i = 0; i < size; i++) {
        const uint8_t lower = (uint8_t)(from[i] - 'A') < 26 ? from[i] | 0x20 : from[i];
        to[i] = PCOW_MAX(lower, (uint8_t)' ');
    }
}

void pcow_casefold(pcow_bytes text, pcow_buffer *out) {
    for (size_t size = pcow_is_ascii(text) ? text.size : 0; text.size > 0; size = 0) {
        while (size < text.size && text.data[size] < 0x80)
            size++;
        uint8_t *to = size ? pcow_buffer_extend(out, size) : NULL;
        if (to)
            fold_ascii(text.data, size, to);
        if (size == 0)
            size = fold_cluster(text, out);
        text = pcow_bytes_of(text.data + size, text.size - size);
    }
}

static bool is_around_items(uint8_t byte) {
    static const bool marks[UINT8_MAX + 1] = {
        [' '] = true, [','] = true,  [';'] = true, ['|'] = true,
        ['"'] = true, ['\''] = true, ['<'] = true, ['>'] = true};
    return marks[byte];
}

pcow_bytes pcow_trim_item(pcow_bytes text) {
    while (text.size > 0 && is_around_items(text.data[0]))
        text = pcow_bytes_of(text.data + 1, text.size - 1);
    while (text.size > 0 && is_around_items(text.data[text.size - 1]))
        text.size--;
    return text;
}

pcow_bytes pcow_loosen(pcow_bytes text, pcow_buffer *scratch) {
    scratch->size = 0;
    pcow_casefold(text, scratch);
    size_t kept = 0;
    uint8_t *bytes = scratch->data;
    for (size_t i = 0, size = scratch->size; i < size; i++) {
        bytes[kept] = bytes[i];
        kept += bytes[i] != ' ';
    }
    return kept ? pcow_trim_item(pcow_bytes_of(bytes, kept)) : pcow_bytes_of_text("");
}

/* The top bit of each byte that is a capital, a space, a control or beyond ASCII. A carry comes
 * only from a byte that is marked itself. */
static uint64_t unusual_bytes(uint64_t word) {
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    const uint64_t capitals = (word + (0x80 - 'A') * ones) & ~(word + (0x7F - 'Z') * ones);
    return (word | capitals | ~(word + (0x7F - ' ') * ones)) & 0x80 * ones;
}

static bool is_loose(pcow_bytes text) {
    uint64_t last = UINT64_MAX / UINT8_MAX * 'a';
    if (text.size >= sizeof last)
        last = pcow_load_u64(text.data + text.size - sizeof last);
    else if (text.size > 0)
        memcpy(&last, text.data, text.size);
    uint64_t unusual = unusual_bytes(last);
    for (size_t at = 0; at + sizeof last < text.size; at += sizeof last)
        unusual |= unusual_bytes(pcow_load_u64(text.data + at));
    return !unusual && pcow_trim_item(text).size == text.size;
}

const pcow_values *pcow_loose_values(const pcow_values *values, pcow_values *scratch) {
    size_t first = 0;
    while (first < values->count && is_loose(pcow_values_get(values, first)))
        first++;
    if (first == values->count)
        return values;
    PCOW_AUTO(pcow_buffer) text = {0};
    pcow_values_reset(scratch, 0);
    for (size_t i = 0; i < values->count; i++) {
        const pcow_bytes value = pcow_values_get(values, i);
        pcow_values_append(scratch, is_loose(value) ? value : pcow_loosen(value, &text));
    }
    scratch->storage.failed |= text.failed;
    return scratch;
}
