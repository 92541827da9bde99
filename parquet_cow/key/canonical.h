/* One form for each value of a key, in whichever file and type it lies.
 *
 * A number goes by its value, a date or a time by its nanoseconds, and all else by its bytes.
 * Hashes and ordinals are made of that, and indexes and remembered deletes store them, so they
 * never change: docs/index.md has the bytes.
 *
 * Among types with one unit and scale it is enough to hold a value in brief, which is its canonical
 * value: integers are 8 bytes, floats are doubles with one zero and one NaN, and decimals are the
 * shortest big-endian bytes. Sets and bounds compare those. */
#ifndef PCOW_KEY_CANONICAL_H
#define PCOW_KEY_CANONICAL_H

#include "format/order.h"
#include "page/records.h"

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
 * number appended, for a type other than text, whole number, boolean and date. */
bool pcow_canonical_print(pcow_buffer *out, const pcow_type *type, pcow_bytes value);

/* Whether equal values of the two types have the same hash. */
bool pcow_key_types_agree(const pcow_type *a, const pcow_type *b);

/* A key's hash starts as the seed and takes in each column in turn. A null makes it NO_KEY. */
enum { PCOW_NO_KEY = 0, PCOW_KEY_SEED = 1 };

void pcow_key_hash_start(uint64_t *hashes, size_t count);

/* Takes `count` rows of a column that is not repeated, from row `first`, into `hashes`. */
void pcow_key_hash_column(const pcow_records *records, const pcow_values *dictionary, size_t first,
                          size_t count, uint64_t *hashes);

/* What a null makes of a hash where it is a value like any other. */
uint64_t pcow_key_hash_null(uint64_t hash);

/* pcow_key_hash_column for all rows, with that for each null. */
void pcow_key_hash_with_nulls(const pcow_records *records, const pcow_values *dictionary,
                              uint64_t *hashes);

enum { PCOW_ORDINAL_SIZE = 16 };

/* Whether every value of the type has an ordinal, in the order of the type's bounds. */
bool pcow_key_is_ordered(const pcow_leaf *leaf);

/* Bytes that sort as the value does, in `space` or in the value itself. Their `data` is NULL for
 * a number that is not whole. */
pcow_bytes pcow_key_ordinal(const pcow_type *type, pcow_bytes value,
                            uint8_t space[PCOW_ORDINAL_SIZE]);

#endif
