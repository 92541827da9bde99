#include "arrow/floats.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "arrow/text.h"

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7C00, HALF_NAN = 0x7E00, HALF_ONE_BIT = 0x400 };

static double from_half(unsigned bits) {
    const unsigned magnitude = bits & (HALF_SIGN - 1), fraction = bits % HALF_ONE_BIT;
    const int exponent = (int)(magnitude / HALF_ONE_BIT);
    const double value = magnitude > HALF_INFINITY    ? NAN
                         : magnitude == HALF_INFINITY ? INFINITY
                         : exponent == 0              ? ldexp(fraction, -24)
                                         : ldexp(fraction + HALF_ONE_BIT, exponent - 25);
    return bits & HALF_SIGN ? -value : value;
}

static uint16_t nearest_half(double value) {
    const unsigned sign = signbit(value) ? HALF_SIGN : 0;
    if (!isfinite(value))
        return (uint16_t)(sign | (isnan(value) ? HALF_NAN : HALF_INFINITY));
    /* Rounding up may carry into the exponent, which is just what is needed. */
    const int exponent = value == 0 ? -14 : PCOW_MAX(ilogb(value), -14);
    const long bits = (exponent + 14) * HALF_ONE_BIT + lrint(ldexp(fabs(value), 10 - exponent));
    return (uint16_t)(sign | (unsigned)PCOW_MIN(bits, HALF_INFINITY));
}

double pcow_float_load(const uint8_t *at, size_t width) {
    float single;
    double value;
    if (width == 2)
        return from_half(at[0] | (unsigned)at[1] << 8);
    if (width == 4) {
        memcpy(&single, at, sizeof single);
        return single;
    }
    memcpy(&value, at, sizeof value);
    return value;
}

bool pcow_float_store(double value, uint8_t *out, size_t width) {
    const uint16_t half = width == 2 ? nearest_half(value) : 0;
    const float single = (float)value;
    memcpy(out,
           width == 2   ? (const void *)&half
           : width == 4 ? (const void *)&single
                        : &value,
           width);
    return isnan(value) || pcow_float_load(out, width) == value;
}

/* `text` has the locale's decimal mark, if any. */
static double nearest(const char *text, size_t width) {
    if (width == 4)
        return strtof(text, NULL);
    return width == 2 ? from_half(nearest_half(strtod(text, NULL))) : strtod(text, NULL);
}

/* Up to this power, ten is exact in a double. */
enum { EXACT_POWERS = 22 };

static double nearest_magnitude(pcow_numeral *written, size_t width) {
    if (width == 8 && written->count <= DBL_DIG && labs(written->exponent) <= EXACT_POWERS) {
        double digits = 0, power = 1;
        for (size_t i = 0; i < written->count; i++)
            digits = digits * 10 + (written->digits[i] - '0');
        for (int64_t i = labs(written->exponent); i > 0; i--)
            power *= 10;
        return written->exponent < 0 ? digits / power : digits * power;
    }
    /* With no decimal point in it, the text means the same in every locale. */
    (void)snprintf(written->digits + written->count, sizeof written->digits - written->count,
                   "0e%d", (int)written->exponent - 1);
    return nearest(written->digits, width);
}

pcow_fit pcow_float_parse(pcow_bytes text, size_t width, double *value) {
    pcow_numeral written;
    if (pcow_numeral_read(text, &written)) {
        const double magnitude = nearest_magnitude(&written, width);
        *value = written.is_negative ? -magnitude : magnitude;
        return pcow_fits_if(isfinite(magnitude) && (magnitude != 0 || written.count == 0));
    }
    const bool is_negative = pcow_take_sign(&text);
    if (pcow_text_is(text, "inf") || pcow_text_is(text, "infinity"))
        *value = is_negative ? -INFINITY : INFINITY;
    else if (pcow_text_is(text, "nan"))
        *value = NAN;
    else
        return PCOW_ALIEN;
    return PCOW_FITS;
}

const char *pcow_float_format(double value, size_t width, char text[PCOW_NUMBER_TEXT_SIZE]) {
    /* Any number of this many digits survives the trip, so a shorter one shows as itself. */
    int digits = width == 8 ? DBL_DIG : width == 4 ? FLT_DIG : 3;
    do
        (void)snprintf(text, PCOW_NUMBER_TEXT_SIZE, "%.*g", digits++, value);
    while (digits <= DBL_DECIMAL_DIG && nearest(text, width) != value);
    char *mark = text + strspn(text, "-0123456789");
    const size_t size = strcspn(mark, "0123456789e");
    if (size > 0) {
        *mark = '.';
        memmove(mark + 1, mark + size, strlen(mark + size) + 1);
    }
    return text;
}

bool pcow_number_from_float(double value, size_t width, pcow_number *number) {
    char text[PCOW_NUMBER_TEXT_SIZE];
    if (!isfinite(value))
        return false;
    if (value == trunc(value))
        return pcow_number_from_whole(value, number);
    return pcow_number_parse(pcow_bytes_of_text(pcow_float_format(value, width, text)), number) ==
           PCOW_FITS;
}

bool pcow_number_to_float(const pcow_number *number, size_t width, double *value) {
    const pcow_number always_exact = {
        .limbs = {width == 8 ? (uint64_t)1 << DBL_MANT_DIG : 2 * HALF_ONE_BIT}};
    if (number->scale == 0 && pcow_number_compare(number, &always_exact) <= 0) {
        *value = number->is_negative ? -(double)number->limbs[0] : (double)number->limbs[0];
        return true;
    }
    char text[PCOW_NUMBER_TEXT_SIZE];
    pcow_number back;
    return pcow_float_parse(pcow_bytes_of_text(pcow_number_format(number, text)), width, value) ==
               PCOW_FITS &&
           pcow_number_from_float(*value, width, &back) &&
           pcow_number_rescale(&back, number->scale) && pcow_number_compare(&back, number) == 0;
}
