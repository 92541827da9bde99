/* Writes single values as JSON, losing nothing. docs/cli.md lists the forms.
 * yajl prints 0.1 with 20 digits, and nests less deeply than a schema may. */
#ifndef PCOW_CLI_JSON_SCALAR_H
#define PCOW_CLI_JSON_SCALAR_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A string where the bytes are UTF-8, and otherwise {"base64": "..."}. */
void write_bytes(GString *out, const uint8_t *bytes, size_t size);

/* The fewest digits that give back the same value of `size` bytes. */
void write_real(GString *out, double value, size_t size);

/* `bytes` is a little-endian two's complement integer of at most 32 bytes. */
void write_decimal(GString *out, const uint8_t *bytes, size_t size, int scale);

void write_uuid(GString *out, const uint8_t *bytes);
void write_date(GString *out, int64_t days);

/* `digits` is how many decimals of a second one tick has: 0, 3, 6 or 9. */
void write_time(GString *out, int64_t ticks, int digits);
void write_timestamp(GString *out, int64_t ticks, int digits, bool is_utc);

#endif
