#include "key/canonical.h"

#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

#include "arrow/floats.h"
#include "arrow/moment.h"
#include "arrow/number.h"
#include "format/fields.h"

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

/* What the stored bytes of a type are. The first four are canonical as they stand. */
typedef enum form {
    BYTES,
    SIGNED_64,
    UNSIGNED_64,
    INT96,
    SIGNED_32,
    UNSIGNED_32,
    REAL,
    DECIMAL
} form;

static form form_of(const pcow_type *type) {
    if (type->logical == PCOW_LOGICAL_DECIMAL)
        return DECIMAL;
    if (type->logical == PCOW_LOGICAL_FLOAT16 || type->physical == PCOW_FLOAT ||
        type->physical == PCOW_DOUBLE)
        return REAL;
    if (type->physical == PCOW_INT32)
        return type->is_unsigned ? UNSIGNED_32 : SIGNED_32;
    if (type->physical == PCOW_INT64)
        return type->is_unsigned ? UNSIGNED_64 : SIGNED_64;
    return type->physical == PCOW_INT96 ? INT96 : BYTES;
}

pcow_type pcow_canonical_type(const pcow_type *type) {
    pcow_type wide = *type;
    const form kind = form_of(type);
    if (kind == REAL)
        return (pcow_type){.physical = PCOW_DOUBLE, .width = sizeof(double)};
    if (kind == DECIMAL) {
        wide.physical = PCOW_BYTE_ARRAY;
        wide.width = 0;
    } else if (type->physical == PCOW_INT32) {
        wide.physical = PCOW_INT64;
        wide.width = sizeof(int64_t);
        wide.is_unsigned = false;
    }
    if (wide.logical == PCOW_LOGICAL_INTEGER && !wide.is_unsigned)
        return (pcow_type){.physical = PCOW_INT64, .width = sizeof(int64_t)};
    return wide;
}

const pcow_order *pcow_canonical_order(const pcow_type *type) {
    pcow_type wide = pcow_canonical_type(type);
    if (wide.logical == PCOW_LOGICAL_DATE || wide.logical == PCOW_LOGICAL_TIME)
        wide.logical = PCOW_LOGICAL_NONE;
    return pcow_order_of(&wide,
                         wide.physical == PCOW_INT96 ? COLUMN_ORDER_INT96 : COLUMN_ORDER_TYPE);
}

pcow_status pcow_check_comparable(const pcow_type *here, const pcow_type *elsewhere,
                                  pcow_error *error) {
    const pcow_type a = pcow_canonical_type(here), b = pcow_canonical_type(elsewhere);
    const bool same_meaning =
        a.logical == b.logical || ((pcow_type_is_text(&a) || a.logical == PCOW_LOGICAL_NONE) &&
                                   (pcow_type_is_text(&b) || b.logical == PCOW_LOGICAL_NONE));
    if (same_meaning && a.physical == b.physical && a.width == b.width && a.scale == b.scale &&
        a.unit == b.unit)
        return PCOW_OK;
    char names[2][PCOW_TYPE_NAME_SIZE];
    return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                     "its type is %s here and %s in another file, so values cannot be compared",
                     pcow_type_name(here, names[0]), pcow_type_name(elsewhere, names[1]));
}

static uint64_t canonical_real(double real) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return isnan(real) ? UINT64_C(0x7FF8000000000000) : real == 0 ? 0 : bits;
}

static pcow_bytes shortest_decimal(const pcow_type *type, pcow_bytes value, uint8_t *scratch) {
    if (type->physical == PCOW_INT32 || type->physical == PCOW_INT64) {
        for (size_t i = 0; i < value.size; i++)
            scratch[i] = value.data[value.size - 1 - i];
        value.data = scratch;
    }
    while (value.size > 1 && value.data[0] == (value.data[1] & 0x80 ? 0xFF : 0))
        value = pcow_bytes_of(value.data + 1, value.size - 1);
    return value;
}

/* The canonical form of a number that takes eight bytes in it. */
static inline uint64_t widened(form kind, pcow_bytes value) {
    if (kind == SIGNED_32)
        return (uint64_t)(int32_t)pcow_load_u32(value.data);
    return kind == UNSIGNED_32 ? pcow_load_u32(value.data)
                               : canonical_real(pcow_float_load(value.data, value.size));
}

pcow_bytes pcow_key_canonical(const pcow_type *type, pcow_bytes value,
                              uint8_t scratch[PCOW_CANONICAL_SCRATCH]) {
    const form kind = form_of(type);
    if (kind <= INT96)
        return value;
    if (kind == DECIMAL)
        return shortest_decimal(type, value, scratch);
    pcow_store_u64(scratch, widened(kind, value));
    return pcow_bytes_of(scratch, sizeof(uint64_t));
}

const pcow_values *pcow_canonical_values(const pcow_type *type, const pcow_values *values,
                                         pcow_values *scratch) {
    const form kind = form_of(type);
    if (kind <= INT96)
        return values;
    pcow_values_reset(scratch, pcow_canonical_type(type).width);
    if (kind == DECIMAL) {
        uint8_t bytes[PCOW_CANONICAL_SCRATCH];
        for (size_t i = 0; i < values->count; i++)
            pcow_values_append(scratch, shortest_decimal(type, pcow_values_get(values, i), bytes));
        return scratch;
    }
    uint8_t *out = pcow_values_extend(scratch, values->count);
    for (size_t i = 0; out && i < values->count; i++)
        pcow_store_u64(out + i * sizeof(uint64_t), widened(kind, pcow_values_get(values, i)));
    return scratch;
}

static bool print_integer(pcow_buffer *out, const pcow_type *type, uint64_t bits) {
    char day[PCOW_MOMENT_TEXT_SIZE];
    if (type->logical == PCOW_LOGICAL_DATE) {
        pcow_buffer_printf(out, "%s", pcow_moment_format(pcow_moment_of((int64_t)bits, 0), day));
        return true;
    }
    if (type->is_unsigned)
        pcow_buffer_printf(out, "%" PRIu64, bits);
    else
        pcow_buffer_printf(out, "%" PRId64, (int64_t)bits);
    return type->logical == PCOW_LOGICAL_NONE || type->logical == PCOW_LOGICAL_INTEGER;
}

static void print_decimal(pcow_buffer *out, pcow_bytes value, int32_t scale) {
    uint8_t little[PCOW_NUMBER_BYTES];
    const size_t size = PCOW_MIN(value.size, sizeof little);
    for (size_t i = 0; i < size; i++)
        little[i] = value.data[value.size - 1 - i];
    const pcow_number number = pcow_number_load(pcow_bytes_of(little, size), false, scale);
    char text[PCOW_NUMBER_TEXT_SIZE];
    pcow_buffer_printf(out, "%s", pcow_number_format(&number, text));
}

bool pcow_canonical_print(pcow_buffer *out, const pcow_type *type, pcow_bytes value) {
    const pcow_type wide = pcow_canonical_type(type);
    if (wide.physical == PCOW_INT64)
        return print_integer(out, &wide, pcow_load_u64(value.data));
    if (wide.physical == PCOW_BOOLEAN) {
        pcow_buffer_printf(out, "%s", value.data[0] ? "true" : "false");
        return true;
    }
    if (pcow_type_is_text(&wide)) {
        pcow_buffer_append(out, value.data, value.size);
        return true;
    }
    if (wide.physical == PCOW_DOUBLE) {
        pcow_buffer_printf(out, "%.15g", pcow_float_load(value.data, value.size));
        return false;
    }
    if (wide.logical == PCOW_LOGICAL_DECIMAL) {
        print_decimal(out, value, wide.scale);
        return wide.scale == 0;
    }
    pcow_buffer_printf(out, "0x");
    for (size_t i = 0; i < value.size; i++)
        pcow_buffer_printf(out, "%02x", value.data[i]);
    return false;
}

typedef enum family { OF_BYTES, OF_NUMBERS, OF_INSTANTS, OF_TIMES, OF_BOOLEANS } family;

static family family_of(const pcow_type *type) {
    if (type->physical == PCOW_BOOLEAN)
        return OF_BOOLEANS;
    if (type->logical == PCOW_LOGICAL_TIME)
        return OF_TIMES;
    if (type->logical == PCOW_LOGICAL_DATE || type->logical == PCOW_LOGICAL_TIMESTAMP ||
        type->physical == PCOW_INT96)
        return OF_INSTANTS;
    return form_of(type) == BYTES ? OF_BYTES : OF_NUMBERS;
}

/* A binary fraction and a decimal one are different numbers. */
bool pcow_key_types_agree(const pcow_type *a, const pcow_type *b) {
    const form x = form_of(a), y = form_of(b);
    return family_of(a) == family_of(b) && !(x == DECIMAL && y == REAL) &&
           !(x == REAL && y == DECIMAL);
}

/* The number `digits` / 10^`scale` with no zero to spare, or else `bytes`. */
typedef struct meaning {
    bool is_number;
    int128 digits;
    int32_t scale;
    pcow_bytes bytes;
} meaning;

/* Scales that no decimal has. With them `digits` holds a double's bits, and nothing. */
enum { SCALE_OF_DOUBLE = -1, SCALE_OF_NAN = -2 };

static meaning whole(int128 digits) {
    return (meaning){.is_number = true, .digits = digits};
}

static meaning real_meaning(double value) {
    if (isnan(value))
        return (meaning){.is_number = true, .scale = SCALE_OF_NAN};
    if (fabs(value) < 0x1p127 && value == trunc(value))
        return whole((int128)value);
    return (meaning){.is_number = true, .digits = pcow_load_u64(&value), .scale = SCALE_OF_DOUBLE};
}

/* What 128 bits cannot hold goes by its bytes. */
static meaning decimal_meaning(const pcow_type *type, pcow_bytes value) {
    uint8_t scratch[PCOW_CANONICAL_SCRATCH];
    const pcow_bytes shortest = shortest_decimal(type, value, scratch);
    if (shortest.size > sizeof(int128))
        return (meaning){.bytes = {value.data + value.size - shortest.size, shortest.size}};
    uint128 bits = shortest.size && shortest.data[0] & 0x80 ? ~(uint128)0 : 0;
    for (size_t i = 0; i < shortest.size; i++)
        bits = bits << 8 | shortest.data[i];
    meaning number = {.is_number = true, .digits = (int128)bits, .scale = type->scale};
    for (; number.scale > 0 && number.digits % 10 == 0; number.scale--)
        number.digits /= 10;
    return number;
}

/* What an integer of the type is worth: the nanoseconds in its unit of time, if it has one. */
static int64_t factor_of(const pcow_type *type) {
    if (type->logical == PCOW_LOGICAL_DATE)
        return (int64_t)PCOW_SECONDS_A_DAY * PCOW_NANOS_A_SECOND;
    return PCOW_NANOS_A_SECOND / pcow_per_second(type->unit);
}

PCOW_INLINE meaning meaning_of(const pcow_type *type, form kind, int64_t factor, pcow_bytes value) {
    switch (kind) {
    case SIGNED_32:
    case UNSIGNED_32:
        return whole((int128)(int64_t)widened(kind, value) * factor);
    case SIGNED_64:
        return whole((int128)(int64_t)pcow_load_u64(value.data) * factor);
    case UNSIGNED_64:
        return whole(pcow_load_u64(value.data));
    case INT96: {
        const pcow_moment moment = pcow_moment_load_int96(value.data);
        return whole((int128)moment.seconds * PCOW_NANOS_A_SECOND + moment.nanos);
    }
    case REAL:
        return real_meaning(pcow_float_load(value.data, value.size));
    case DECIMAL:
        return decimal_meaning(type, value);
    default:
        return (meaning){.bytes = value};
    }
}

static inline uint64_t hash_of(meaning key, uint64_t seed) {
    uint8_t number[sizeof key.digits + sizeof key.scale];
    pcow_bytes bytes = key.bytes;
    if (key.is_number) {
        memcpy(number, &key.digits, sizeof key.digits);
        memcpy(number + sizeof key.digits, &key.scale, sizeof key.scale);
        bytes = pcow_bytes_of(number, key.scale ? sizeof number : sizeof key.digits);
    }
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed) | 1;
}

void pcow_key_hash_start(uint64_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++)
        hashes[i] = PCOW_KEY_SEED;
}

/* No value is hashed with an even seed. */
uint64_t pcow_key_hash_null(uint64_t hash) {
    return XXH3_64bits_withSeed("", 0, hash - 1) | 1;
}

PCOW_INLINE void hash_column(const pcow_records *records, const pcow_values *dictionary,
                             size_t first, size_t count, bool takes_nulls, uint64_t *hashes) {
    const pcow_type *type = &records->leaf->type;
    const form kind = form_of(type);
    const int64_t factor = factor_of(type);
    const uint8_t present = records->leaf->max_definition;
    size_t value = 0;
    for (size_t row = 0; row < first; row++)
        value += pcow_records_definition(records, row) == present;
    for (size_t i = 0; i < count; i++) {
        if (pcow_records_definition(records, first + i) != present) {
            hashes[i] = takes_nulls ? pcow_key_hash_null(hashes[i]) : PCOW_NO_KEY;
            continue;
        }
        const pcow_bytes stored = pcow_records_value(records, dictionary, value++);
        if (hashes[i] != PCOW_NO_KEY)
            hashes[i] = hash_of(meaning_of(type, kind, factor, stored), hashes[i]);
    }
}

void pcow_key_hash_column(const pcow_records *records, const pcow_values *dictionary, size_t first,
                          size_t count, uint64_t *hashes) {
    hash_column(records, dictionary, first, count, false, hashes);
}

void pcow_key_hash_with_nulls(const pcow_records *records, const pcow_values *dictionary,
                              uint64_t *hashes) {
    hash_column(records, dictionary, 0, records->rows, true, hashes);
}

bool pcow_key_is_ordered(const pcow_leaf *leaf) {
    const pcow_type *type = &leaf->type;
    const form kind = form_of(type);
    if (!leaf->order || kind == REAL || kind == INT96)
        return false;
    if (kind == DECIMAL)
        return type->scale == 0 && type->width > 0 && type->width <= sizeof(int128);
    return kind != BYTES || leaf->order->is_bytewise;
}

pcow_bytes pcow_key_ordinal(const pcow_type *type, pcow_bytes value,
                            uint8_t space[PCOW_ORDINAL_SIZE]) {
    const meaning key = meaning_of(type, form_of(type), factor_of(type), value);
    if (!key.is_number)
        return key.bytes;
    if (key.scale != 0)
        return pcow_bytes_of(NULL, 0);
    const uint128 biased = (uint128)key.digits ^ (uint128)1 << 127;
    pcow_store_u64(space, __builtin_bswap64((uint64_t)(biased >> 64)));
    pcow_store_u64(space + 8, __builtin_bswap64((uint64_t)biased));
    return pcow_bytes_of(space, PCOW_ORDINAL_SIZE);
}
