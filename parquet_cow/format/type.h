/* The type of a schema element. The legacy converted types are folded into the logical ones. */
#ifndef PCOW_FORMAT_TYPE_H
#define PCOW_FORMAT_TYPE_H

#include "encoding/values.h"
#include "thrift/thrift.h"

/* The format's numbers for the members of its LogicalType union, then two of our own. */
typedef enum pcow_logical {
    PCOW_LOGICAL_NONE = 0,
    PCOW_LOGICAL_STRING = 1,
    PCOW_LOGICAL_MAP = 2,
    PCOW_LOGICAL_LIST = 3,
    PCOW_LOGICAL_ENUM = 4,
    PCOW_LOGICAL_DECIMAL = 5,
    PCOW_LOGICAL_DATE = 6,
    PCOW_LOGICAL_TIME = 7,
    PCOW_LOGICAL_TIMESTAMP = 8,
    PCOW_LOGICAL_INTERVAL = 9,
    PCOW_LOGICAL_INTEGER = 10,
    PCOW_LOGICAL_NULL = 11,
    PCOW_LOGICAL_JSON = 12,
    PCOW_LOGICAL_BSON = 13,
    PCOW_LOGICAL_UUID = 14,
    PCOW_LOGICAL_FLOAT16 = 15,
    PCOW_LOGICAL_VARIANT = 16,
    PCOW_LOGICAL_GEOMETRY = 17,
    PCOW_LOGICAL_GEOGRAPHY = 18,
    PCOW_LOGICAL_MAP_KEY_VALUE, /* only ever a converted type */
    PCOW_LOGICAL_OTHER          /* one that we do not know, or that does not suit its element */
} pcow_logical;

typedef enum pcow_time_unit { PCOW_MILLIS = 1, PCOW_MICROS = 2, PCOW_NANOS = 3 } pcow_time_unit;

typedef struct pcow_type {
    pcow_physical physical; /* a group has only a logical type */
    size_t width;           /* in a pcow_values */
    pcow_logical logical;
    int32_t precision; /* DECIMAL */
    int32_t scale;
    pcow_time_unit unit; /* TIME and TIMESTAMP */
    bool is_utc;
    uint8_t bits; /* INTEGER */
    bool is_unsigned;
} pcow_type;

enum { PCOW_TYPE_NAME_SIZE = 48 };

pcow_status pcow_type_read(const pcow_thrift *element, bool is_group, pcow_type *type,
                           pcow_error *error);

/* Gives a type to an element that has none. */
void pcow_type_write(const pcow_type *type, bool is_group, pcow_arena *arena, pcow_thrift *element);

/* Writes and returns a name such as "DECIMAL(7,2)", or "" for no logical type. */
const char *pcow_logical_name(const pcow_type *type, char name[PCOW_TYPE_NAME_SIZE]);

/* The same, or else the physical type's name: what an error calls the type. */
const char *pcow_type_name(const pcow_type *type, char name[PCOW_TYPE_NAME_SIZE]);

/* Whether readers take the values as UTF-8. */
static inline bool pcow_type_is_text(const pcow_type *type) {
    return type->logical == PCOW_LOGICAL_STRING || type->logical == PCOW_LOGICAL_ENUM ||
           type->logical == PCOW_LOGICAL_JSON;
}

#endif
