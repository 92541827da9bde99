/* Values that take the place of dead dictionary entries, so that the others keep their indices. */
#include "surgery/rewrite/dictionary.h"

#include <stdio.h>
#include <stdlib.h>

/* Numbers start where data seldom has any, yet within nine digits and a day's milliseconds. */
enum { FIRST_NUMBER = 0x2F5A3C7, DIGITS = 9, WIDEST = 64, UNIX_EPOCH_JULIAN_DAY = 2440588 };

/* Text is a mark and a number, in quotes, so that it is valid as JSON too. */
enum { MARK = 0x7F, HEXADECIMAL = 16 };

bool pcow_has_placeholders(const pcow_type *type) {
    switch (type->logical) {
    case PCOW_LOGICAL_DECIMAL:
        if (type->precision < DIGITS && type->physical >= PCOW_BYTE_ARRAY)
            return false;
        break;
    case PCOW_LOGICAL_INTEGER:
        return type->bits >= 32;
    case PCOW_LOGICAL_ENUM:
    case PCOW_LOGICAL_BSON:
    case PCOW_LOGICAL_GEOMETRY:
    case PCOW_LOGICAL_GEOGRAPHY:
    case PCOW_LOGICAL_OTHER:
        return false;
    default:
        break;
    }
    return type->width == 0 || (type->width >= sizeof(uint32_t) && type->width <= WIDEST);
}

static bool is_text(const pcow_type *type) {
    return type->width == 0 && type->logical != PCOW_LOGICAL_DECIMAL;
}

static pcow_bytes spell(const pcow_type *type, uint32_t number, uint8_t bytes[WIDEST]) {
    memset(bytes, 0, WIDEST);
    if (is_text(type)) {
        const int size = snprintf((char *)bytes, WIDEST, "\"%c%x\"", MARK, number);
        return pcow_bytes_of(bytes, (size_t)size);
    }
    const size_t size = type->width ? type->width : sizeof number;
    if (type->physical >= PCOW_BYTE_ARRAY)
        pcow_store_u32(bytes + size - sizeof number, __builtin_bswap32(FIRST_NUMBER + number));
    else
        pcow_store_u32(bytes, FIRST_NUMBER + number);
    if (type->physical == PCOW_INT96)
        pcow_store_u32(bytes + sizeof(uint64_t), UNIX_EPOCH_JULIAN_DAY);
    return pcow_bytes_of(bytes, size);
}

/* The only number for which `value` can be the placeholder. */
static uint32_t number_in(const pcow_type *type, pcow_bytes value) {
    if (is_text(type)) {
        if (value.size < 3 || value.size >= WIDEST || value.data[1] != MARK)
            return UINT32_MAX;
        char digits[WIDEST] = "";
        memcpy(digits, value.data + 2, value.size - 2);
        return (uint32_t)strtoul(digits, NULL, HEXADECIMAL);
    }
    if (value.size < sizeof(uint32_t))
        return UINT32_MAX;
    const uint32_t last = pcow_load_u32(value.data + value.size - sizeof last);
    const bool is_big_endian = type->physical >= PCOW_BYTE_ARRAY;
    return (is_big_endian ? __builtin_bswap32(last) : pcow_load_u32(value.data)) - FIRST_NUMBER;
}

pcow_status pcow_make_placeholders(const pcow_type *type, const pcow_values *taken, size_t count,
                                   pcow_values *out, pcow_error *error) {
    pcow_values_reset(out, type->width);
    if (count == 0)
        return PCOW_OK;
    const size_t tries = count + taken->count;
    bool *is_taken = calloc(tries, sizeof *is_taken);
    PCOW_TRY_MEMORY(is_taken, error);
    uint8_t bytes[WIDEST];
    for (size_t i = 0; i < taken->count; i++) {
        const pcow_bytes value = pcow_values_get(taken, i);
        const uint32_t number = number_in(type, value);
        if (number < tries && pcow_bytes_equal(value, spell(type, number, bytes)))
            is_taken[number] = true;
    }
    for (uint32_t number = 0; number < tries && out->count < count; number++)
        if (!is_taken[number])
            pcow_values_append(out, spell(type, number, bytes));
    free(is_taken);
    return pcow_values_status(out, error);
}
