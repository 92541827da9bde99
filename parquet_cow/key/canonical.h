/* One form for each value, so that equal keys are equal bytes in whichever file they lie:
 * integers are 8 bytes, floats are doubles with one zero and one NaN, and decimals are the
 * shortest big-endian bytes. Indexes store hashes of these forms, so they never change. */
#ifndef PCOW_KEY_CANONICAL_H
#define PCOW_KEY_CANONICAL_H

#include "format/order.h"

enum { PCOW_CANONICAL_SCRATCH = 8 };

/* The type that the canonical values of `type` have. */
pcow_type pcow_canonical_type(const pcow_type *type);

/* How they compare; NULL when they have no order. */
const pcow_order *pcow_canonical_order(const pcow_type *type);

/* PCOW_UNSUPPORTED unless the canonical values of both types mean the same. */
pcow_status pcow_check_comparable(const pcow_type *here, const pcow_type *elsewhere,
                                  pcow_error *error);

/* The result lies in `value` or in `scratch`. */
pcow_bytes pcow_key_canonical(const pcow_type *type, pcow_bytes value,
                              uint8_t scratch[PCOW_CANONICAL_SCRATCH]);

/* Gives `values` when they are canonical as they are, or else fills `scratch` and gives that. Ask
 * for the status of `scratch` before reading the result. */
const pcow_values *pcow_canonical_values(const pcow_type *type, const pcow_values *values,
                                         pcow_values *scratch);

/* Appends a canonical value of `type` as people write it. Returns false, with hex digits or a bare
 * number appended, for a type other than text, integer, boolean and date. */
bool pcow_canonical_print(pcow_buffer *out, const pcow_type *type, pcow_bytes value);

#endif
