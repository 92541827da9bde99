#include "key/canonical.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "format/fields.h"

typedef enum form { AS_IS, SIGNED_32, UNSIGNED_32, HALF, SINGLE, DOUBLE, DECIMAL } form;

static form form_of(const pcow_type *type) {
    if (type->logical == PCOW_LOGICAL_DECIMAL)
        return DECIMAL;
    if (type->logical == PCOW_LOGICAL_FLOAT16)
        return HALF;
    if (type->physical == PCOW_INT32)
        return type->is_unsigned ? UNSIGNED_32 : SIGNED_32;
    if (type->physical == PCOW_FLOAT)
        return SINGLE;
    return type->physical == PCOW_DOUBLE ? DOUBLE : AS_IS;
}

pcow_type pcow_canonical_type(const pcow_type *type) {
    pcow_type wide = *type;
    const form kind = form_of(type);
    if (kind == HALF || kind == SINGLE)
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

static double real_of(form kind, pcow_bytes value) {
    if (kind == HALF) {
        const unsigned bits = value.data[0] | (unsigned)value.data[1] << 8;
        const unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
        const uint64_t units = exponent ? (uint64_t)(fraction + 1024) << (exponent - 1) : fraction;
        const double size = exponent < 31 ? (double)units / 0x1p24 : fraction ? NAN : INFINITY;
        return bits >> 15 ? -size : size;
    }
    float single;
    double real;
    memcpy(kind == SINGLE ? (void *)&single : (void *)&real, value.data, value.size);
    return kind == SINGLE ? single : real;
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
    return kind == UNSIGNED_32 ? pcow_load_u32(value.data) : canonical_real(real_of(kind, value));
}

pcow_bytes pcow_key_canonical(const pcow_type *type, pcow_bytes value,
                              uint8_t scratch[PCOW_CANONICAL_SCRATCH]) {
    const form kind = form_of(type);
    if (kind == AS_IS)
        return value;
    if (kind == DECIMAL)
        return shortest_decimal(type, value, scratch);
    pcow_store_u64(scratch, widened(kind, value));
    return pcow_bytes_of(scratch, sizeof(uint64_t));
}

const pcow_values *pcow_canonical_values(const pcow_type *type, const pcow_values *values,
                                         pcow_values *scratch) {
    const form kind = form_of(type);
    if (kind == AS_IS)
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
    struct tm day;
    if (type->logical == PCOW_LOGICAL_DATE && gmtime_r(&(time_t){(time_t)bits * 86400}, &day)) {
        pcow_buffer_printf(out, "%04d-%02d-%02d", day.tm_year + 1900, day.tm_mon + 1, day.tm_mday);
        return true;
    }
    if (type->is_unsigned)
        pcow_buffer_printf(out, "%" PRIu64, bits);
    else
        pcow_buffer_printf(out, "%" PRId64, (int64_t)bits);
    return type->logical == PCOW_LOGICAL_NONE || type->logical == PCOW_LOGICAL_INTEGER;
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
        pcow_buffer_printf(out, "%.15g", real_of(DOUBLE, value));
        return false;
    }
    pcow_buffer_printf(out, "0x");
    for (size_t i = 0; i < value.size; i++)
        pcow_buffer_printf(out, "%02x", value.data[i]);
    return false;
}
