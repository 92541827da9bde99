#include "format/type.h"

#include <inttypes.h>
#include <stdio.h>

#include "encoding/encoding.h"
#include "format/fields.h"

enum { CONVERTED_DECIMAL = 5, LOGICAL_FINITE_VECTOR = 20, UUID_SIZE = 16, INTERVAL_SIZE = 12 };

/* By the number of the ConvertedType. */
static const pcow_type converted_types[] = {
    {.logical = PCOW_LOGICAL_STRING},
    {.logical = PCOW_LOGICAL_MAP},
    {.logical = PCOW_LOGICAL_MAP_KEY_VALUE},
    {.logical = PCOW_LOGICAL_LIST},
    {.logical = PCOW_LOGICAL_ENUM},
    {.logical = PCOW_LOGICAL_DECIMAL},
    {.logical = PCOW_LOGICAL_DATE},
    {.logical = PCOW_LOGICAL_TIME, .unit = PCOW_MILLIS, .is_utc = true},
    {.logical = PCOW_LOGICAL_TIME, .unit = PCOW_MICROS, .is_utc = true},
    {.logical = PCOW_LOGICAL_TIMESTAMP, .unit = PCOW_MILLIS, .is_utc = true},
    {.logical = PCOW_LOGICAL_TIMESTAMP, .unit = PCOW_MICROS, .is_utc = true},
    {.logical = PCOW_LOGICAL_INTEGER, .bits = 8, .is_unsigned = true},
    {.logical = PCOW_LOGICAL_INTEGER, .bits = 16, .is_unsigned = true},
    {.logical = PCOW_LOGICAL_INTEGER, .bits = 32, .is_unsigned = true},
    {.logical = PCOW_LOGICAL_INTEGER, .bits = 64, .is_unsigned = true},
    {.logical = PCOW_LOGICAL_INTEGER, .bits = 8},
    {.logical = PCOW_LOGICAL_INTEGER, .bits = 16},
    {.logical = PCOW_LOGICAL_INTEGER, .bits = 32},
    {.logical = PCOW_LOGICAL_INTEGER, .bits = 64},
    {.logical = PCOW_LOGICAL_JSON},
    {.logical = PCOW_LOGICAL_BSON},
    {.logical = PCOW_LOGICAL_INTERVAL},
};

static const char *const logical_names[] = {
    "",     "STRING",    "MAP",      "LIST",     "ENUM",      "DECIMAL",       "DATE",
    "TIME", "TIMESTAMP", "INTERVAL", "INTEGER",  "NULL",      "JSON",          "BSON",
    "UUID", "FLOAT16",   "VARIANT",  "GEOMETRY", "GEOGRAPHY", "MAP_KEY_VALUE", "UNKNOWN"};

static int32_t small_int(const pcow_thrift *parent, int id, int32_t absent) {
    const int64_t value = pcow_thrift_int(parent, id, absent);
    return value < 0 || value > INT32_MAX ? -1 : (int32_t)value;
}

static pcow_type read_converted(const pcow_thrift *element) {
    const int64_t number = pcow_thrift_int(element, ELEMENT_CONVERTED_TYPE, -1);
    if (number < 0 || number >= (int64_t)PCOW_COUNT_OF(converted_types))
        return (pcow_type){.logical = number == -1 ? PCOW_LOGICAL_NONE : PCOW_LOGICAL_OTHER};
    pcow_type type = converted_types[number];
    if (number == CONVERTED_DECIMAL) {
        type.precision = small_int(element, ELEMENT_PRECISION, 0);
        type.scale = small_int(element, ELEMENT_SCALE, 0);
    }
    return type;
}

static pcow_type read_logical(const pcow_thrift *member) {
    if (member->id == LOGICAL_FINITE_VECTOR)
        return (pcow_type){.logical = PCOW_LOGICAL_LIST};
    if (member->id <= PCOW_LOGICAL_NONE || member->id > PCOW_LOGICAL_GEOGRAPHY)
        return (pcow_type){.logical = PCOW_LOGICAL_OTHER};
    pcow_type type = {.logical = (pcow_logical)member->id};
    if (type.logical == PCOW_LOGICAL_DECIMAL) {
        type.precision = small_int(member, DECIMAL_PRECISION, 0);
        type.scale = small_int(member, DECIMAL_SCALE, 0);
    } else if (type.logical == PCOW_LOGICAL_INTEGER) {
        type.bits = (uint8_t)pcow_thrift_int(member, INTEGER_BITS, 0);
        type.is_unsigned = !pcow_thrift_bool(member, INTEGER_IS_SIGNED, true);
    } else if (type.logical == PCOW_LOGICAL_TIME || type.logical == PCOW_LOGICAL_TIMESTAMP) {
        type.is_utc = pcow_thrift_bool(member, TIME_IS_UTC, false);
        for (pcow_time_unit unit = PCOW_MILLIS; unit <= PCOW_NANOS; unit++)
            if (pcow_thrift_struct(pcow_thrift_struct(member, TIME_UNIT), (int)unit))
                type.unit = unit;
    }
    return type;
}

static bool is_fixed(const pcow_type *type, size_t width) {
    return type->physical == PCOW_FIXED_LEN_BYTE_ARRAY && type->width == width;
}

static bool suits_decimal(const pcow_type *type) {
    const pcow_physical physical = type->physical;
    return type->precision > 0 && type->scale >= 0 && type->scale <= type->precision &&
           (physical == PCOW_INT32 || physical == PCOW_INT64 || physical >= PCOW_BYTE_ARRAY);
}

static bool suits_leaf(const pcow_type *type) {
    switch (type->logical) {
    case PCOW_LOGICAL_NONE:
    case PCOW_LOGICAL_NULL:
        return true;
    case PCOW_LOGICAL_STRING:
    case PCOW_LOGICAL_ENUM:
    case PCOW_LOGICAL_JSON:
    case PCOW_LOGICAL_BSON:
    case PCOW_LOGICAL_GEOMETRY:
    case PCOW_LOGICAL_GEOGRAPHY:
        return type->physical == PCOW_BYTE_ARRAY;
    case PCOW_LOGICAL_DECIMAL:
        return suits_decimal(type);
    case PCOW_LOGICAL_DATE:
        return type->physical == PCOW_INT32;
    case PCOW_LOGICAL_TIME:
        return type->unit &&
               type->physical == (type->unit == PCOW_MILLIS ? PCOW_INT32 : PCOW_INT64);
    case PCOW_LOGICAL_TIMESTAMP:
        return type->unit && type->physical == PCOW_INT64;
    case PCOW_LOGICAL_INTEGER:
        return type->physical == PCOW_INT64
                   ? type->bits == 64
                   : type->physical == PCOW_INT32 &&
                         (type->bits == 8 || type->bits == 16 || type->bits == 32);
    case PCOW_LOGICAL_INTERVAL:
        return is_fixed(type, INTERVAL_SIZE);
    case PCOW_LOGICAL_UUID:
        return is_fixed(type, UUID_SIZE);
    case PCOW_LOGICAL_FLOAT16:
        return is_fixed(type, 2);
    default:
        return false;
    }
}

static bool suits_group(pcow_logical logical) {
    return logical == PCOW_LOGICAL_NONE || logical == PCOW_LOGICAL_LIST ||
           logical == PCOW_LOGICAL_MAP || logical == PCOW_LOGICAL_MAP_KEY_VALUE ||
           logical == PCOW_LOGICAL_VARIANT;
}

static pcow_status read_physical(const pcow_thrift *element, pcow_type *type, pcow_error *error) {
    static const size_t widths[] = {1, 4, 8, 12, 4, 8, 0};
    const int64_t physical = pcow_thrift_int(element, ELEMENT_TYPE, -1);
    if (physical < PCOW_BOOLEAN || physical > PCOW_FIXED_LEN_BYTE_ARRAY)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "physical type %" PRId64 " is unknown", physical);
    type->physical = (pcow_physical)physical;
    if (physical != PCOW_FIXED_LEN_BYTE_ARRAY) {
        type->width = widths[physical];
        return PCOW_OK;
    }
    const int32_t length = small_int(element, ELEMENT_TYPE_LENGTH, 0);
    if (length <= 0)
        return PCOW_FAIL(error, PCOW_CORRUPT, "a FIXED_LEN_BYTE_ARRAY has no length");
    type->width = (size_t)length;
    return PCOW_OK;
}

pcow_status pcow_type_read(const pcow_thrift *element, bool is_group, pcow_type *type,
                           pcow_error *error) {
    const pcow_thrift *logical = pcow_thrift_struct(element, ELEMENT_LOGICAL_TYPE);
    *type = logical && logical->count ? read_logical(logical->items) : read_converted(element);
    if (!is_group)
        PCOW_TRY(read_physical(element, type, error));
    if (is_group ? !suits_group(type->logical) : !suits_leaf(type))
        *type = (pcow_type){
            .physical = type->physical, .width = type->width, .logical = PCOW_LOGICAL_OTHER};
    return PCOW_OK;
}

/* The ConvertedType, which old readers take in place of the logical type; -1 if there is none. */
static int find_converted(const pcow_type *type) {
    for (int number = 0; number < (int)PCOW_COUNT_OF(converted_types); number++) {
        const pcow_type *known = &converted_types[number];
        if (known->logical == type->logical && known->unit == type->unit &&
            known->is_utc == type->is_utc && known->bits == type->bits &&
            known->is_unsigned == type->is_unsigned)
            return number;
    }
    return -1;
}

void pcow_type_write(const pcow_type *type, bool is_group, pcow_arena *arena,
                     pcow_thrift *element) {
    if (!is_group)
        pcow_thrift_set_i32(arena, element, ELEMENT_TYPE, type->physical);
    if (!is_group && type->physical == PCOW_FIXED_LEN_BYTE_ARRAY)
        pcow_thrift_set_i32(arena, element, ELEMENT_TYPE_LENGTH, (int64_t)type->width);
    if (type->logical == PCOW_LOGICAL_NONE)
        return;
    const int converted = find_converted(type);
    if (converted >= 0)
        pcow_thrift_set_i32(arena, element, ELEMENT_CONVERTED_TYPE, converted);
    pcow_thrift *logical = pcow_thrift_set_struct(
        arena, pcow_thrift_set_struct(arena, element, ELEMENT_LOGICAL_TYPE), (int)type->logical);
    if (type->logical == PCOW_LOGICAL_DECIMAL) {
        pcow_thrift_set_i32(arena, logical, DECIMAL_SCALE, type->scale);
        pcow_thrift_set_i32(arena, logical, DECIMAL_PRECISION, type->precision);
        pcow_thrift_set_i32(arena, element, ELEMENT_SCALE, type->scale);
        pcow_thrift_set_i32(arena, element, ELEMENT_PRECISION, type->precision);
    } else if (type->logical == PCOW_LOGICAL_VARIANT) {
        pcow_thrift_set_int(arena, logical, VARIANT_VERSION, PCOW_THRIFT_I8, 1);
    } else if (type->logical == PCOW_LOGICAL_INTEGER) {
        pcow_thrift_set_int(arena, logical, INTEGER_BITS, PCOW_THRIFT_I8, type->bits);
        pcow_thrift_set_bool(arena, logical, INTEGER_IS_SIGNED, !type->is_unsigned);
    } else if (type->logical == PCOW_LOGICAL_TIME || type->logical == PCOW_LOGICAL_TIMESTAMP) {
        pcow_thrift_set_bool(arena, logical, TIME_IS_UTC, type->is_utc);
        pcow_thrift_set_struct(arena, pcow_thrift_set_struct(arena, logical, TIME_UNIT),
                               (int)type->unit);
    }
}

const char *pcow_logical_name(const pcow_type *type, char name[PCOW_TYPE_NAME_SIZE]) {
    static const char *const units[] = {"", "MILLIS", "MICROS", "NANOS"};
    const char *kind = logical_names[type->logical];
    if (type->logical == PCOW_LOGICAL_DECIMAL)
        (void)snprintf(name, PCOW_TYPE_NAME_SIZE, "%s(%d,%d)", kind, type->precision, type->scale);
    else if (type->logical == PCOW_LOGICAL_INTEGER)
        (void)snprintf(name, PCOW_TYPE_NAME_SIZE, "%sINT%d", type->is_unsigned ? "U" : "",
                       type->bits);
    else if (type->unit)
        (void)snprintf(name, PCOW_TYPE_NAME_SIZE, "%s(%s%s)", kind, units[type->unit],
                       type->is_utc ? ",UTC" : "");
    else
        (void)snprintf(name, PCOW_TYPE_NAME_SIZE, "%s", kind);
    return name;
}

const char *pcow_type_name(const pcow_type *type, char name[PCOW_TYPE_NAME_SIZE]) {
    if (type->logical != PCOW_LOGICAL_NONE && type->logical != PCOW_LOGICAL_OTHER)
        return pcow_logical_name(type, name);
    const char *physical = pcow_physical_name(type->physical);
    if (type->physical == PCOW_FIXED_LEN_BYTE_ARRAY)
        (void)snprintf(name, PCOW_TYPE_NAME_SIZE, "%s(%zu)", physical, type->width);
    else
        (void)snprintf(name, PCOW_TYPE_NAME_SIZE, "%s", physical);
    return name;
}
