/* Floats, and their ways to and from text and exact numbers. A call that returns a bool gives
 * false when the result cannot hold the value. */
#ifndef PCOW_ARROW_FLOATS_H
#define PCOW_ARROW_FLOATS_H

#include "arrow/number.h"

/* Floats have a `width` of 2, 4 or 8 bytes, and are held in a double. */
double pcow_float_load(const uint8_t *at, size_t width);
bool pcow_float_store(double value, uint8_t *out, size_t width);

/* The nearest float. Also takes "nan" and "inf". */
pcow_fit pcow_float_parse(pcow_bytes text, size_t width, double *value);

/* The shortest text that parses as the finite `value`, the same in every locale. */
const char *pcow_float_format(double value, size_t width, char text[PCOW_NUMBER_TEXT_SIZE]);

/* A float with a fraction stands for the shortest number that rounds to it: 0.1 is one tenth. */
bool pcow_number_from_float(double value, size_t width, pcow_number *number);
bool pcow_number_to_float(const pcow_number *number, size_t width, double *value);

#endif
