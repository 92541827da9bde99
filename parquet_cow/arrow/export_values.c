#include "arrow/export_values.h"

#include <inttypes.h>
#include <stdio.h>

#include "arrow/cast.h"
#include "arrow/moment.h"
#include "arrow/owned.h"

enum { DIGITS_IN_128_BITS = 38 };

pcow_type pcow_exported_type(const pcow_export *what, const pcow_node *leaf) {
    pcow_type type = leaf->type;
    if (type.physical == PCOW_INT96)
        type.unit = what->in_micros && what->in_micros[leaf->first_leaf] ? PCOW_MICROS : PCOW_NANOS;
    return type;
}

static size_t exported_width(const pcow_type *type) {
    if (type->logical == PCOW_LOGICAL_DECIMAL)
        return type->precision <= DIGITS_IN_128_BITS ? 16 : 32;
    if (type->logical == PCOW_LOGICAL_INTEGER)
        return type->bits / 8U;
    return type->physical == PCOW_INT96 ? sizeof(int64_t) : type->width;
}

static const char *plain_format(const pcow_type *type) {
    static const char *const integers[][9] = {{[1] = "c", [2] = "s", [4] = "i", [8] = "l"},
                                              {[1] = "C", [2] = "S", [4] = "I", [8] = "L"}};
    static const char *const floats[] = {[2] = "e", [4] = "f", [8] = "g"};
    static const char *const times[] = {NULL, "ttm", "ttu", "ttn"};
    static const char *const moments[][4] = {{"tdD", "tsm:", "tsu:", "tsn:"},
                                             {NULL, "tsm:UTC", "tsu:UTC", "tsn:UTC"}};
    switch (pcow_domain_of(type)) {
    case PCOW_DOMAIN_NOTHING:
        return "n";
    case PCOW_DOMAIN_BOOLEAN:
        return "b";
    case PCOW_DOMAIN_INTEGER:
        return integers[type->is_unsigned][exported_width(type)];
    case PCOW_DOMAIN_FLOAT:
        return floats[type->width];
    case PCOW_DOMAIN_TIME_OF_DAY:
        return times[type->unit];
    case PCOW_DOMAIN_MOMENT:
        return moments[type->is_utc][type->unit];
    case PCOW_DOMAIN_BYTES:
        return type->width ? NULL : pcow_type_is_text(type) ? "u" : "z";
    default:
        return NULL;
    }
}

pcow_status pcow_export_format(const pcow_type *type, char format[PCOW_FORMAT_SIZE],
                               pcow_error *error) {
    const char *plain = plain_format(type);
    if (plain)
        (void)snprintf(format, PCOW_FORMAT_SIZE, "%s", plain);
    else if (type->logical != PCOW_LOGICAL_DECIMAL)
        (void)snprintf(format, PCOW_FORMAT_SIZE, "w:%zu", type->width);
    else if (type->precision <= PCOW_NUMBER_DIGITS)
        (void)snprintf(format, PCOW_FORMAT_SIZE, "d:%d,%d%s", type->precision, type->scale,
                       type->precision > DIGITS_IN_128_BITS ? ",256" : "");
    else
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "Arrow has no decimal of %d digits",
                         type->precision);
    return PCOW_OK;
}

/* Each of the next three writes one value in `width` bytes. */
typedef pcow_status (*convert_fn)(const pcow_type *type, pcow_bytes value, uint8_t *out,
                                  size_t width, pcow_error *error);

static pcow_status narrow_integer(const pcow_type *type, pcow_bytes value, uint8_t *out,
                                  size_t width, pcow_error *error) {
    const int64_t number = pcow_load_signed(value.data, value.size);
    const int64_t least = type->is_unsigned ? 0 : -(1 << (type->bits - 1));
    char name[PCOW_TYPE_NAME_SIZE];
    if (number < least || number >= least + (1 << type->bits))
        return PCOW_FAIL(error, PCOW_CORRUPT, "%" PRId64 " is out of the range of %s", number,
                         pcow_type_name(type, name));
    memcpy(out, &number, width);
    return PCOW_OK;
}

static pcow_status widen_decimal(const pcow_type *type, pcow_bytes value, uint8_t *out,
                                 size_t width, pcow_error *error) {
    const bool is_little = type->physical == PCOW_INT32 || type->physical == PCOW_INT64;
    const bool is_negative = value.size && value.data[is_little ? value.size - 1 : 0] >> 7;
    const uint8_t sign = is_negative ? 0xFF : 0;
    for (size_t i = 0; i < width; i += 8)
        pcow_store_u64(out + i, is_negative ? UINT64_MAX : 0);
    bool fits = true;
    for (size_t i = 0; i < value.size; i++) {
        const uint8_t byte = value.data[is_little ? i : value.size - 1 - i];
        if (i < width)
            out[i] = byte;
        else
            fits = fits && byte == sign && out[width - 1] >> 7 == is_negative;
    }
    return fits ? PCOW_OK
                : PCOW_FAIL(error, PCOW_CORRUPT, "a decimal has over %d digits", type->precision);
}

static pcow_status count_int96(const pcow_type *type, pcow_bytes value, uint8_t *out, size_t width,
                               pcow_error *error) {
    const pcow_moment moment = pcow_moment_load_int96(value.data);
    int64_t count;
    char text[PCOW_MOMENT_TEXT_SIZE];
    if (!pcow_moment_count(moment, pcow_per_second(type->unit), &count))
        return PCOW_FAIL(
            error, PCOW_UNSUPPORTED, "the INT96 %s does not fit an Arrow timestamp in %sseconds",
            pcow_moment_format(moment, text), type->unit == PCOW_NANOS ? "nano" : "micro");
    memcpy(out, &count, width);
    return PCOW_OK;
}

/* NULL where Arrow has the same bits. */
static convert_fn converter_of(const pcow_type *type) {
    if (type->logical == PCOW_LOGICAL_DECIMAL)
        return widen_decimal;
    if (type->physical == PCOW_INT96)
        return count_int96;
    return exported_width(type) < type->width ? narrow_integer : NULL;
}

/* Copies at every entry, and moves on only past those that count: nulls would defeat a branch. */
static inline void spread(const uint8_t *from, const uint8_t *end, size_t width,
                          const uint8_t *filled, size_t length, uint8_t *out) {
    size_t i = 0;
    for (; from < end; i++) {
        memcpy(out + i * width, from, width);
        from += pcow_bit(filled, i) * width;
    }
    memset(out + i * width, 0, (length - i) * width);
}

static pcow_status export_fixed(const pcow_type *type, const pcow_values *values,
                                struct ArrowArray *array, pcow_error *error) {
    const size_t width = exported_width(type), length = (size_t)array->length;
    const uint8_t *filled = array->buffers[0], *from = pcow_values_bytes(values).data;
    const size_t size = (length - (size_t)array->null_count) * width;
    const convert_fn convert = converter_of(type);
    uint8_t *out = pcow_owned_buffer(array, length, width);
    PCOW_TRY_MEMORY(out, error);
    if (convert || size == 0) {
        memset(out, 0, length * width);
        for (size_t i = 0, value = 0; convert && i < length; i++)
            if (pcow_bit(filled, i))
                PCOW_TRY(
                    convert(type, pcow_values_get(values, value++), out + i * width, width, error));
    } else if (array->null_count == 0) {
        memcpy(out, from, size);
    } else if (width == 4) {
        spread(from, from + size, 4, filled, length, out);
    } else if (width == 8) {
        spread(from, from + size, 8, filled, length, out);
    } else {
        spread(from, from + size, width, filled, length, out);
    }
    return PCOW_OK;
}

static pcow_status export_booleans(const pcow_values *values, struct ArrowArray *array,
                                   pcow_error *error) {
    const size_t length = (size_t)array->length;
    const uint8_t *filled = array->buffers[0], *from = pcow_values_bytes(values).data;
    uint8_t *bits = pcow_owned_buffer(array, length / 8 + 1, 1);
    PCOW_TRY_MEMORY(bits, error);
    memset(bits, 0, length / 8 + 1);
    for (size_t i = 0; i < length; i++)
        if (pcow_bit(filled, i))
            bits[i / 8] |= (uint8_t)((*from++ != 0) << i % 8);
    return PCOW_OK;
}

static pcow_status export_byte_arrays(const pcow_values *values, struct ArrowArray *array,
                                      pcow_error *error) {
    const size_t length = (size_t)array->length, count = length - (size_t)array->null_count;
    const size_t size = pcow_values_offset(values, count) - 4 * count;
    if (size > INT32_MAX)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "over 2 GiB of bytes do not fit an Arrow array");
    int32_t *offsets = pcow_owned_buffer(array, length + 1, sizeof *offsets);
    uint8_t *bytes = pcow_owned_buffer(array, size, 1);
    PCOW_TRY_MEMORY(offsets && bytes, error);
    const uint8_t *filled = array->buffers[0];
    const pcow_values from = *values;
    size_t used = 0;
    for (size_t i = 0, next = 0; i < length; i++) {
        offsets[i] = (int32_t)used;
        if (!pcow_bit(filled, i))
            continue;
        const pcow_bytes value = pcow_values_get(&from, next++);
        memcpy(bytes + used, value.data, value.size);
        used += value.size;
    }
    offsets[length] = (int32_t)used;
    return PCOW_OK;
}

pcow_status pcow_export_values(const pcow_type *type, const pcow_values *values,
                               struct ArrowArray *array, pcow_error *error) {
    if (type->logical == PCOW_LOGICAL_NULL) {
        array->n_buffers = 0;
        array->null_count = array->length;
        return PCOW_OK;
    }
    if (type->physical == PCOW_BOOLEAN)
        return export_booleans(values, array, error);
    return exported_width(type) ? export_fixed(type, values, array, error)
                                : export_byte_arrays(values, array, error);
}

pcow_status pcow_export_all_values(const pcow_type *type, const pcow_values *values,
                                   struct ArrowArray *array, pcow_error *error) {
    PCOW_TRY(pcow_owned_array(array, 0, error));
    array->length = (int64_t)values->count;
    uint8_t *filled = pcow_owned_buffer(array, values->count / 8 + 1, 1);
    PCOW_TRY_MEMORY(filled, error);
    memset(filled, UINT8_MAX, values->count / 8 + 1);
    return pcow_export_values(type, values, array, error);
}
