#include "dataset/erase/near.h"

#include "arrow/text.h"

enum { MARKS_A_SPELLING = 64, LEAST_MARK_BITS = 14 };

static bool is_readable(pcow_bytes value) {
    for (size_t i = 0; i < value.size; i++)
        if (value.data[i] < '\t' || (value.data[i] > '\r' && value.data[i] < ' '))
            return false;
    return pcow_is_utf8(value);
}

/* Hive and Impala store text as bare bytes, so there the subjects tell. */
static bool holds_text(const pcow_type *type, const pcow_values *values) {
    if (type->physical != PCOW_BYTE_ARRAY || type->logical != PCOW_LOGICAL_NONE)
        return pcow_type_is_text(type);
    for (size_t i = 0; i < values->count; i++)
        if (!is_readable(pcow_values_get(values, i)))
            return false;
    return true;
}

/* A number or a date may mean anything, but a telephone number starts with a plus. */
static bool is_more_than_figures(pcow_bytes folded) {
    for (size_t i = 0; i < folded.size; i++)
        if (folded.data[i] >= 'a')
            return true;
    return folded.data[0] == '+';
}

static size_t mark_of(const pcow_near *near, const uint8_t *start) {
    return pcow_load_u64(start) * UINT64_C(0x9E3779B97F4A7C15) >> near->mark_shift;
}

static char common_sign(pcow_spellings spellings) {
    for (const char *sign = "@+_/:-."; *sign; sign++) {
        size_t i = 0;
        while (i < spellings.count &&
               memchr(spellings.items[i].text.data, *sign, spellings.items[i].text.size))
            i++;
        if (i == spellings.count)
            return *sign;
    }
    return 0;
}

static pcow_status fold_spellings(pcow_near *near, pcow_spellings exact, pcow_arena *arena,
                                  pcow_error *error) {
    const unsigned bits =
        PCOW_MAX(pcow_bit_width(exact.count * MARKS_A_SPELLING), (unsigned)LEAST_MARK_BITS);
    pcow_spelling *items = PCOW_NEW(arena, pcow_spelling, exact.count);
    near->marks = PCOW_NEW(arena, uint64_t, ((size_t)1 << bits) / 64);
    near->mark_shift = 64 - bits;
    PCOW_AUTO(pcow_buffer) folded = {0};
    size_t count = 0;
    for (size_t i = 0; i < exact.count && !arena->failed; i++) {
        folded.size = 0;
        pcow_casefold(exact.items[i].text, &folded);
        pcow_spelling one = {pcow_trim_item(pcow_buffer_bytes(&folded)), exact.items[i].id, false};
        if (!pcow_spelling_is_telling(&one) || !is_more_than_figures(one.text))
            continue;
        const size_t mark = mark_of(near, one.text.data);
        near->marks[mark / 64] |= UINT64_C(1) << mark % 64;
        one.text = pcow_bytes_equal(one.text, exact.items[i].text)
                       ? exact.items[i].text
                       : pcow_arena_copy(arena, one.text);
        items[count++] = one;
    }
    arena->failed |= folded.failed;
    PCOW_TRY(pcow_arena_status(arena, error));
    near->spellings = pcow_spellings_sort(items, count);
    near->sign = common_sign(near->spellings);
    return PCOW_OK;
}

static bool ends_address(uint8_t byte) {
    return byte && strchr(" ,;|:<>()[]\"#", byte);
}

static void add_addresses(pcow_near *near, uint32_t owner, pcow_bytes folded) {
    for (size_t start = 0, end = 0; start < folded.size; start = ++end) {
        while (end < folded.size && !ends_address(folded.data[end]))
            end++;
        const pcow_bytes word = pcow_trim_item(pcow_bytes_of(folded.data + start, end - start));
        if (word.size > 2 && word.size < folded.size && memchr(word.data + 1, '@', word.size - 2)) {
            pcow_values_append(&near->addresses, word);
            pcow_buffer_append_u32(&near->address_owners, owner);
        }
    }
}

static pcow_status find_addresses(pcow_near *near, const pcow_values *exact, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) folded = {0};
    pcow_values_reset(&near->addresses, 0);
    for (size_t row = 0; row < exact->count; row++) {
        folded.size = 0;
        pcow_casefold(pcow_values_get(exact, row), &folded);
        add_addresses(near, near->set.ids[row], pcow_buffer_bytes(&folded));
    }
    PCOW_TRY(pcow_buffer_status(&folded, error));
    PCOW_TRY(pcow_buffer_status(&near->address_owners, error));
    PCOW_TRY(pcow_values_status(&near->addresses, error));
    return pcow_value_set_build(&near->address_set, &near->addresses, error);
}

pcow_status pcow_near_make(pcow_near *near, const pcow_value_set *exact, const pcow_type *type,
                           pcow_spellings spellings, pcow_arena *arena, pcow_error *error) {
    const bool is_text = holds_text(type, exact->values);
    if (is_text) {
        const pcow_values *loose = pcow_loose_values(exact->values, &near->values);
        PCOW_TRY(pcow_values_status(loose, error));
        PCOW_TRY(pcow_value_set_build(&near->set, loose, error));
        PCOW_TRY(find_addresses(near, exact->values, error));
    }
    near->is_text = is_text;
    return is_text || type->logical == PCOW_LOGICAL_UUID
               ? fold_spellings(near, spellings, arena, error)
               : PCOW_OK;
}

void pcow_near_free(pcow_near *near) {
    pcow_pair_set_free(&near->joined);
    pcow_value_set_free(&near->address_set);
    pcow_values_free(&near->addresses);
    pcow_buffer_free(&near->address_owners);
    pcow_value_set_free(&near->set);
    pcow_values_free(&near->values);
}

static uint32_t find_address(const pcow_near *near, pcow_bytes loose) {
    const uint32_t id = pcow_value_set_find(&near->address_set, loose);
    return id == PCOW_NONE ? id : PCOW_ITEMS(const uint32_t, near->address_owners)[id];
}

size_t pcow_near_find_all(const pcow_near *near, const pcow_values *loose, uint32_t *ids) {
    size_t found = pcow_value_set_find_all(&near->set, loose, ids);
    for (size_t i = 0; near->addresses.count > 0 && i < loose->count; i++) {
        if (ids[i] != PCOW_NONE)
            continue;
        ids[i] = find_address(near, pcow_values_get(loose, i));
        found += ids[i] != PCOW_NONE;
    }
    return found;
}

uint32_t pcow_near_find(const pcow_near *near, const char *text, bool *lacks_memory) {
    if (!near->is_text)
        return PCOW_NONE;
    PCOW_AUTO(pcow_buffer) scratch = {0};
    const pcow_bytes loose = pcow_loosen(pcow_bytes_of_text(text), &scratch);
    *lacks_memory |= scratch.failed;
    const uint32_t id = pcow_value_set_find(&near->set, loose);
    return id == PCOW_NONE ? find_address(near, loose) : id;
}

void pcow_near_search(const pcow_near *near, pcow_bytes folded, pcow_spelling_fn on_found,
                      void *context) {
    const pcow_near own = *near; /* which no callback can change, so it stays in registers */
    for (size_t at = 0; own.spellings.count && at + sizeof(uint64_t) <= folded.size; at++) {
        const size_t mark = mark_of(&own, folded.data + at);
        if (own.marks[mark / 64] >> mark % 64 & 1)
            pcow_spellings_search_at(own.spellings, folded, at, on_found, context);
    }
}
