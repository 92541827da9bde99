#include "arrow/cast.h"

#include "arrow/floats.h"
#include "arrow/json.h"
#include "arrow/moment.h"
#include "arrow/quote.h"
#include "arrow/text.h"

pcow_domain pcow_domain_of(const pcow_type *type) {
    switch (type->logical) {
    case PCOW_LOGICAL_NULL:
        return PCOW_DOMAIN_NOTHING;
    case PCOW_LOGICAL_DECIMAL:
        return PCOW_DOMAIN_DECIMAL;
    case PCOW_LOGICAL_FLOAT16:
        return PCOW_DOMAIN_FLOAT;
    case PCOW_LOGICAL_DATE:
    case PCOW_LOGICAL_TIMESTAMP:
        return PCOW_DOMAIN_MOMENT;
    case PCOW_LOGICAL_TIME:
        return PCOW_DOMAIN_TIME_OF_DAY;
    case PCOW_LOGICAL_UUID:
        return PCOW_DOMAIN_UUID;
    default:
        break;
    }
    static const pcow_domain of_physical[] = {
        [PCOW_BOOLEAN] = PCOW_DOMAIN_BOOLEAN,  [PCOW_INT32] = PCOW_DOMAIN_INTEGER,
        [PCOW_INT64] = PCOW_DOMAIN_INTEGER,    [PCOW_INT96] = PCOW_DOMAIN_MOMENT,
        [PCOW_FLOAT] = PCOW_DOMAIN_FLOAT,      [PCOW_DOUBLE] = PCOW_DOMAIN_FLOAT,
        [PCOW_BYTE_ARRAY] = PCOW_DOMAIN_BYTES, [PCOW_FIXED_LEN_BYTE_ARRAY] = PCOW_DOMAIN_BYTES};
    return of_physical[type->physical];
}

pcow_target pcow_target_of(const pcow_type *type) {
    pcow_target target = {.type = type, .domain = pcow_domain_of(type), .limit = {.limbs = {1}}};
    target.integer_width = type->logical == PCOW_LOGICAL_INTEGER ? type->bits / 8U : type->width;
    if (type->physical == PCOW_INT96)
        target.per_second = PCOW_NANOS_A_SECOND;
    else if (type->logical == PCOW_LOGICAL_TIME || type->logical == PCOW_LOGICAL_TIMESTAMP)
        target.per_second = pcow_per_second(type->unit);
    if (target.domain == PCOW_DOMAIN_DECIMAL)
        pcow_number_rescale(&target.limit, PCOW_MIN(type->precision, PCOW_NUMBER_DIGITS));
    return target;
}

static pcow_bytes text_at(const pcow_array *array, size_t index) {
    return pcow_text_trim(pcow_array_bytes(array, index));
}

/* Appends a little-endian integer, widened to the run's width. */
static void append_integer(pcow_values *out, const void *bytes, size_t size, bool is_negative) {
    uint8_t *room = pcow_values_extend(out, 1);
    if (!room)
        return;
    memset(room, is_negative ? 0xFF : 0, out->width);
    memcpy(room, bytes, PCOW_MIN(size, out->width));
}

static pcow_fit cast_boolean(const pcow_array *array, size_t index, pcow_values *out) {
    bool value;
    if (array->type.kind == PCOW_ARROW_BOOLEAN)
        value = pcow_bit(array->data, array->offset + index);
    else if (!array->type.is_text || !pcow_boolean_parse(text_at(array, index), &value))
        return PCOW_ALIEN;
    pcow_values_append(out, pcow_bytes_of(&value, 1));
    return PCOW_FITS;
}

static pcow_fit read_number(const pcow_array *array, size_t index, pcow_number *number) {
    const pcow_datatype *type = &array->type;
    if (type->is_text)
        return pcow_number_parse(text_at(array, index), number);
    if (type->kind == PCOW_ARROW_FLOAT) {
        const double value = pcow_float_load(pcow_array_at(array, index), type->width);
        return pcow_fits_if(pcow_number_from_float(value, type->width, number));
    }
    if (type->kind != PCOW_ARROW_INTEGER && type->kind != PCOW_ARROW_DECIMAL)
        return PCOW_ALIEN;
    const pcow_bytes bytes = pcow_bytes_of(pcow_array_at(array, index), type->width);
    *number = pcow_number_load(bytes, type->is_unsigned, type->scale);
    return PCOW_FITS;
}

static bool append_whole(const pcow_target *target, pcow_number *number, pcow_values *out) {
    uint8_t bytes[8];
    if (!pcow_number_rescale(number, 0) ||
        !pcow_number_store(number, target->type->is_unsigned, bytes, target->integer_width))
        return false;
    append_integer(out, bytes, target->integer_width, number->is_negative);
    return true;
}

/* A decimal in a byte array is big-endian, and has the fewest bytes where it has the choice. */
static bool append_decimal(const pcow_target *target, pcow_number *number, pcow_values *out) {
    const pcow_type *type = target->type;
    if (!pcow_number_rescale(number, type->scale) ||
        pcow_number_compare(number, &target->limit) >= 0)
        return false;
    uint8_t little[PCOW_NUMBER_BYTES], big[PCOW_NUMBER_BYTES];
    size_t size = type->width ? PCOW_MIN(type->width, sizeof little) : 1;
    for (; !pcow_number_store(number, false, little, size); size++)
        if (type->width || size == sizeof little)
            return false;
    if (type->physical == PCOW_INT32 || type->physical == PCOW_INT64) {
        pcow_values_append(out, pcow_bytes_of(little, size));
        return true;
    }
    const size_t padding = type->width ? type->width - size : 0;
    uint8_t *room = type->width ? pcow_values_extend(out, 1) : big;
    if (room) {
        memset(room, number->is_negative ? 0xFF : 0, padding);
        for (size_t i = 0; i < size; i++)
            room[padding + i] = little[size - 1 - i];
    }
    if (!type->width)
        pcow_values_append(out, pcow_bytes_of(big, size));
    return true;
}

static pcow_fit cast_number(const pcow_target *target, const pcow_array *array, size_t index,
                            pcow_values *out) {
    pcow_number number;
    const pcow_fit fit = read_number(array, index, &number);
    if (fit != PCOW_FITS)
        return fit;
    return pcow_fits_if(target->domain == PCOW_DOMAIN_DECIMAL ? append_decimal(target, &number, out)
                                                              : append_whole(target, &number, out));
}

static pcow_fit read_float(const pcow_array *array, size_t index, size_t width, double *value) {
    if (array->type.is_text)
        return pcow_float_parse(text_at(array, index), width, value);
    if (array->type.kind == PCOW_ARROW_FLOAT) {
        *value = pcow_float_load(pcow_array_at(array, index), array->type.width);
        return PCOW_FITS;
    }
    pcow_number number;
    const pcow_fit fit = read_number(array, index, &number);
    return fit == PCOW_FITS ? pcow_fits_if(pcow_number_to_float(&number, width, value)) : fit;
}

static pcow_fit cast_float(const pcow_array *array, size_t index, pcow_values *out) {
    /* Bit for bit, so that a NaN stays the NaN that it is. */
    if (array->type.kind == PCOW_ARROW_FLOAT && array->type.width == out->width) {
        pcow_values_append(out, pcow_bytes_of(pcow_array_at(array, index), out->width));
        return PCOW_FITS;
    }
    double value;
    uint8_t bytes[sizeof value];
    const pcow_fit fit = read_float(array, index, out->width, &value);
    if (fit != PCOW_FITS)
        return fit;
    if (!pcow_float_store(value, bytes, out->width))
        return PCOW_LOSES;
    pcow_values_append(out, pcow_bytes_of(bytes, out->width));
    return PCOW_FITS;
}

static pcow_fit read_moment(bool is_time_of_day, const pcow_array *array, size_t index,
                            pcow_moment *moment) {
    const pcow_arrow_kind kind = array->type.kind;
    if (array->type.is_text)
        return is_time_of_day ? pcow_time_of_day_parse(text_at(array, index), moment)
                              : pcow_moment_parse(text_at(array, index), moment);
    if (is_time_of_day ? kind != PCOW_ARROW_TIME
                       : kind != PCOW_ARROW_DATE && kind != PCOW_ARROW_TIMESTAMP)
        return PCOW_ALIEN;
    *moment = pcow_moment_of(pcow_array_integer(array, index), array->type.per_second);
    return PCOW_FITS;
}

static pcow_fit cast_moment(const pcow_target *target, const pcow_array *array, size_t index,
                            pcow_values *out) {
    const bool is_time_of_day = target->domain == PCOW_DOMAIN_TIME_OF_DAY;
    pcow_moment moment;
    const pcow_fit fit = read_moment(is_time_of_day, array, index, &moment);
    if (fit != PCOW_FITS)
        return fit;
    if (target->type->physical == PCOW_INT96) {
        uint8_t bytes[PCOW_INT96_SIZE];
        if (!pcow_moment_store_int96(moment, bytes))
            return PCOW_LOSES;
        pcow_values_append(out, pcow_bytes_of(bytes, sizeof bytes));
        return PCOW_FITS;
    }
    /* A column of local times could keep the reading of the clock or the instant, but not both. */
    if (moment.offset != 0 && !target->type->is_utc)
        return PCOW_LOSES;
    if (is_time_of_day && (moment.seconds < 0 || moment.seconds >= PCOW_SECONDS_A_DAY))
        return PCOW_LOSES;
    int64_t count;
    if (!pcow_moment_count(moment, target->per_second, &count) ||
        (out->width == 4 && count != (int32_t)count))
        return PCOW_LOSES;
    append_integer(out, &count, sizeof count, count < 0);
    return PCOW_FITS;
}

static pcow_fit cast_bytes(const pcow_target *target, const pcow_array *array, size_t index,
                           pcow_values *out) {
    if (!pcow_datatype_is_bytes(&array->type))
        return PCOW_ALIEN;
    pcow_bytes bytes = pcow_array_bytes(array, index);
    uint8_t uuid[PCOW_UUID_SIZE];
    if (target->domain == PCOW_DOMAIN_UUID && array->type.is_text) {
        if (!pcow_uuid_parse(pcow_text_trim(bytes), uuid))
            return PCOW_ALIEN;
        bytes = pcow_bytes_of(uuid, sizeof uuid);
    }
    if (out->width ? bytes.size != out->width : bytes.size > INT32_MAX)
        return PCOW_LOSES;
    if (pcow_type_is_text(target->type) && !pcow_is_utf8(bytes))
        return PCOW_ALIEN;
    if (target->type->logical == PCOW_LOGICAL_JSON && !pcow_is_json(bytes, &out->storage.failed))
        return PCOW_ALIEN;
    pcow_values_append(out, bytes);
    return PCOW_FITS;
}

static pcow_fit cast(const pcow_target *target, const pcow_array *array, size_t index,
                     pcow_values *out) {
    switch (target->domain) {
    case PCOW_DOMAIN_BOOLEAN:
        return cast_boolean(array, index, out);
    case PCOW_DOMAIN_INTEGER:
    case PCOW_DOMAIN_DECIMAL:
        return cast_number(target, array, index, out);
    case PCOW_DOMAIN_FLOAT:
        return cast_float(array, index, out);
    case PCOW_DOMAIN_MOMENT:
    case PCOW_DOMAIN_TIME_OF_DAY:
        return cast_moment(target, array, index, out);
    case PCOW_DOMAIN_UUID:
    case PCOW_DOMAIN_BYTES:
        return cast_bytes(target, array, index, out);
    default:
        return PCOW_ALIEN;
    }
}

pcow_status pcow_refuse(const pcow_array *array, size_t index, pcow_fit fit, const char *wanted,
                        pcow_error *error) {
    char value[PCOW_QUOTE_SIZE];
    const bool is_garbled = fit == PCOW_ALIEN && pcow_datatype_is_bytes(&array->type) &&
                            !pcow_is_utf8(pcow_array_bytes(array, index));
    return PCOW_FAIL(error, PCOW_BAD_BATCH, "%s %s %s %s%s", pcow_quote(array, index, value),
                     fit == PCOW_LOSES ? "does not fit" : "is not",
                     strchr("AEIO", wanted[0]) ? "an" : "a", wanted,
                     is_garbled ? ": it is not valid UTF-8" : "");
}

pcow_status pcow_cast(const pcow_target *target, const pcow_array *array, size_t index,
                      pcow_values *out, pcow_error *error) {
    char name[PCOW_TYPE_NAME_SIZE];
    const pcow_fit fit = cast(target, array, index, out);
    if (fit == PCOW_FITS)
        return PCOW_OK;
    PCOW_TRY(pcow_buffer_status(&out->storage, error));
    return pcow_refuse(array, index, fit, pcow_type_name(target->type, name), error);
}
