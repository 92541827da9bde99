/* Exact decimal numbers of up to 256 bits, and their ways to and from text.
 * A call that returns a bool gives false when the result cannot hold the value. */
#ifndef PCOW_ARROW_NUMBER_H
#define PCOW_ARROW_NUMBER_H

#include "base/bytes.h"

enum { PCOW_NUMBER_BYTES = 32, PCOW_NUMBER_DIGITS = 76, PCOW_NUMBER_TEXT_SIZE = 176 };

/* The magnitude, divided by ten to the power of `scale`. Zero is never negative. */
typedef struct pcow_number {
    uint64_t limbs[4]; /* the least first */
    int32_t scale;
    bool is_negative;
} pcow_number;

/* How a conversion went. */
typedef enum pcow_fit {
    PCOW_FITS,
    PCOW_LOSES, /* the value is of the right kind, but too large or too fine */
    PCOW_ALIEN  /* it is not of the right kind at all */
} pcow_fit;

static inline pcow_fit pcow_fits_if(bool is_exact) {
    return is_exact ? PCOW_FITS : PCOW_LOSES;
}

/* These two read and write a little-endian integer of at most PCOW_NUMBER_BYTES, unscaled. */
pcow_number pcow_number_load(pcow_bytes bytes, bool is_unsigned, int32_t scale);
bool pcow_number_store(const pcow_number *number, bool is_unsigned, uint8_t *out, size_t width);

bool pcow_number_rescale(pcow_number *number, int32_t scale);

/* Orders the unscaled magnitudes. */
int pcow_number_compare(const pcow_number *a, const pcow_number *b);

/* No digit after this many decides how a double rounds, but for being there at all. */
enum { PCOW_NUMERAL_DIGITS = 770 };

/* A number as it is written: its digits, with no zero at either end, times a power of ten. */
typedef struct pcow_numeral {
    char digits[PCOW_NUMERAL_DIGITS + 32];
    size_t count;
    int64_t exponent;
    bool is_negative;
} pcow_numeral;

/* Moves past a sign, if there is one, and tells whether it is a minus. */
bool pcow_take_sign(pcow_bytes *text);

/* False unless all of the text is a number. */
bool pcow_numeral_read(pcow_bytes text, pcow_numeral *written);

/* Text is such as "-12.5" or "1e3" in any locale. */
pcow_fit pcow_number_parse(pcow_bytes text, pcow_number *number);
const char *pcow_number_format(const pcow_number *number, char text[PCOW_NUMBER_TEXT_SIZE]);

/* `value` is finite, and has no fraction. */
bool pcow_number_from_whole(double value, pcow_number *number);

#endif
