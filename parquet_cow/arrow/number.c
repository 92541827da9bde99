#include "arrow/number.h"

#include <math.h>
#include <stdio.h>

__extension__ typedef unsigned __int128 uint128;

enum { LIMBS = 4 };

static bool is_zero(const pcow_number *number) {
    return !(number->limbs[0] | number->limbs[1] | number->limbs[2] | number->limbs[3]);
}

static bool multiply_add(pcow_number *number, uint64_t factor, uint64_t carry) {
    for (size_t i = 0; i < LIMBS; i++) {
        const uint128 product = (uint128)number->limbs[i] * factor + carry;
        number->limbs[i] = (uint64_t)product;
        carry = (uint64_t)(product >> 64);
    }
    return carry == 0;
}

/* Divides by ten, and returns the remainder. */
static unsigned take_digit(pcow_number *number) {
    uint64_t rest = 0;
    for (size_t i = LIMBS; i-- > 0;) {
        const uint64_t limb = number->limbs[i];
        number->limbs[i] = rest ? (uint64_t)(((uint128)rest << 64 | limb) / 10) : limb / 10;
        rest = limb - number->limbs[i] * 10;
    }
    return (unsigned)rest;
}

static void negate(uint64_t limbs[LIMBS]) {
    bool carry = true;
    for (size_t i = 0; i < LIMBS; i++) {
        limbs[i] = ~limbs[i] + carry;
        carry = carry && limbs[i] == 0;
    }
}

pcow_number pcow_number_load(pcow_bytes bytes, bool is_unsigned, int32_t scale) {
    pcow_number number = {.scale = scale,
                          .is_negative = !is_unsigned && bytes.data[bytes.size - 1] >> 7};
    memset(number.limbs, number.is_negative ? 0xFF : 0, sizeof number.limbs);
    memcpy(number.limbs, bytes.data, bytes.size);
    if (number.is_negative)
        negate(number.limbs);
    return number;
}

bool pcow_number_store(const pcow_number *number, bool is_unsigned, uint8_t *out, size_t width) {
    pcow_number complement = *number;
    if (number->is_negative)
        negate(complement.limbs);
    memcpy(out, complement.limbs, width);
    const pcow_number stored = pcow_number_load(pcow_bytes_of(out, width), is_unsigned, 0);
    return stored.is_negative == number->is_negative && pcow_number_compare(&stored, number) == 0;
}

bool pcow_number_rescale(pcow_number *number, int32_t scale) {
    if (is_zero(number))
        number->scale = scale;
    for (; number->scale < scale; number->scale++)
        if (!multiply_add(number, 10, 0))
            return false;
    for (; number->scale > scale; number->scale--)
        if (take_digit(number) != 0)
            return false;
    return true;
}

int pcow_number_compare(const pcow_number *a, const pcow_number *b) {
    for (size_t i = LIMBS; i-- > 0;)
        if (a->limbs[i] != b->limbs[i])
            return a->limbs[i] < b->limbs[i] ? -1 : 1;
    return 0;
}

pcow_fit pcow_number_parse(pcow_bytes text, pcow_number *number) {
    pcow_numeral written;
    if (!pcow_numeral_read(text, &written))
        return PCOW_ALIEN;
    *number = (pcow_number){.scale = (int32_t)-written.exponent,
                            .is_negative = written.is_negative && written.count > 0};
    for (size_t i = 0; i < written.count; i++)
        if (!multiply_add(number, 10, (uint64_t)(written.digits[i] - '0')))
            return PCOW_LOSES;
    return PCOW_FITS;
}

const char *pcow_number_format(const pcow_number *number, char text[PCOW_NUMBER_TEXT_SIZE]) {
    const bool needs_exponent = number->scale < 0 || number->scale > PCOW_NUMBER_DIGITS;
    const int32_t places = needs_exponent ? 0 : number->scale;
    char digits[PCOW_NUMBER_DIGITS + 8] = "";
    char *first = digits + sizeof digits - 1;
    pcow_number rest = *number;
    for (int32_t place = 0; place <= places || !is_zero(&rest); place++) {
        if (place == places && place > 0)
            *--first = '.';
        *--first = (char)('0' + take_digit(&rest));
    }
    if (number->is_negative)
        *--first = '-';
    char *end = stpcpy(text, first);
    if (needs_exponent)
        (void)snprintf(end, sizeof "e-2147483648", "e%d", -number->scale);
    return text;
}

bool pcow_number_from_whole(double value, pcow_number *number) {
    const int shift = fabs(value) < 0x1p64 ? 0 : ilogb(value) - 63;
    *number = (pcow_number){{(uint64_t)ldexp(fabs(value), -shift)}, .is_negative = value < 0};
    for (int i = 0; i < shift; i++)
        if (!multiply_add(number, 2, 0))
            return false;
    return true;
}
