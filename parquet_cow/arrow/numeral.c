/* Reads the digits of a number, for exact numbers and floats alike. */
#include "arrow/number.h"
#include "arrow/text.h"

enum { LARGEST_EXPONENT = 100000 };

bool pcow_take_sign(pcow_bytes *text) {
    return !pcow_text_take(text, '+') && pcow_text_take(text, '-');
}

static bool take_mantissa(pcow_bytes *text, pcow_numeral *written) {
    bool has_digit = false, in_fraction = false;
    for (unsigned digit;;) {
        if (!in_fraction && pcow_text_take(text, '.'))
            in_fraction = true;
        if (!pcow_text_take_digit(text, &digit))
            return has_digit;
        has_digit = true;
        written->exponent -= in_fraction;
        if (written->count == PCOW_NUMERAL_DIGITS) {
            written->exponent++;
            if (digit)
                written->digits[PCOW_NUMERAL_DIGITS - 1] = '1';
        } else if (digit || written->count) {
            written->digits[written->count++] = (char)('0' + digit);
        }
    }
}

static bool take_exponent(pcow_bytes *text, pcow_numeral *written) {
    if (!pcow_text_take(text, 'e') && !pcow_text_take(text, 'E'))
        return true;
    const bool is_negative = pcow_take_sign(text);
    const size_t size = text->size;
    int64_t exponent = 0;
    for (unsigned digit; pcow_text_take_digit(text, &digit);)
        exponent = PCOW_MIN(exponent * 10 + digit, (int64_t)1 << 50);
    written->exponent += is_negative ? -exponent : exponent;
    return text->size < size;
}

bool pcow_numeral_read(pcow_bytes text, pcow_numeral *written) {
    written->count = 0;
    written->exponent = 0;
    written->is_negative = pcow_take_sign(&text);
    if (!take_mantissa(&text, written) || !take_exponent(&text, written) || text.size > 0)
        return false;
    for (; written->count > 0 && written->digits[written->count - 1] == '0'; written->count--)
        written->exponent++;
    written->exponent = PCOW_MAX(-LARGEST_EXPONENT, PCOW_MIN(written->exponent, LARGEST_EXPONENT));
    return true;
}
