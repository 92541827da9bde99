/* A number as it is written: its digits, with no zero at either end, times a power of ten. */
#ifndef PCOW_ARROW_NUMERAL_H
#define PCOW_ARROW_NUMERAL_H

#include "base/bytes.h"

/* No digit after this many decides how a double rounds, but for being there at all. */
enum { PCOW_NUMERAL_DIGITS = 770 };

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

#endif
