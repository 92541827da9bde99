/* The slots of the tables in Arrow's Message.fbs and Schema.fbs, and the members of its unions. */
#ifndef PCOW_ARROW_IPC_H
#define PCOW_ARROW_IPC_H

#include "arrow/flatbuffer.h"

enum { MESSAGE_VERSION = 0, MESSAGE_HEADER_KIND = 1, MESSAGE_HEADER = 2, HEADER_IS_SCHEMA = 1 };
enum { SCHEMA_FIELDS = 1, SCHEMA_METADATA = 2 };
enum { PAIR_KEY = 0, PAIR_VALUE = 1 };
enum { DICTIONARY_ID = 0, DICTIONARY_INDEX_TYPE = 1, DICTIONARY_IS_ORDERED = 2 };
enum { INT_BITS = 0, INT_IS_SIGNED = 1, FIXED_LIST_SIZE = 0, TIMESTAMP_ZONE = 1 };

enum {
    FIELD_NAME = 0,
    FIELD_IS_NULLABLE = 1,
    FIELD_KIND = 2,
    FIELD_TYPE = 3,
    FIELD_DICTIONARY = 4,
    FIELD_CHILDREN = 5,
    FIELD_METADATA = 6
};

enum {
    KIND_NULL = 1,
    KIND_INT = 2,
    KIND_FLOAT = 3,
    KIND_BINARY = 4,
    KIND_TEXT = 5,
    KIND_BOOLEAN = 6,
    KIND_DECIMAL = 7,
    KIND_DATE = 8,
    KIND_TIME = 9,
    KIND_TIMESTAMP = 10,
    KIND_INTERVAL = 11,
    KIND_LIST = 12,
    KIND_STRUCT = 13,
    KIND_UNION = 14,
    KIND_FIXED_BINARY = 15,
    KIND_FIXED_LIST = 16,
    KIND_MAP = 17,
    KIND_DURATION = 18,
    KIND_LARGE_BINARY = 19,
    KIND_LARGE_TEXT = 20,
    KIND_LARGE_LIST = 21,
    KIND_BINARY_VIEW = 23,
    KIND_TEXT_VIEW = 24,
    KIND_LIST_VIEW = 25,
    KIND_LARGE_LIST_VIEW = 26,
    KIND_COUNT
};

/* The type of a field: a member of the union Type, and its table. */
typedef struct pcow_stored_type {
    uint8_t kind; /* 0 when it is not known */
    pcow_flat_table parameters;
    pcow_bytes zone; /* borrowed from what it was read from */
} pcow_stored_type;

/* `kind` is below KIND_COUNT. */
pcow_stored_type pcow_stored_type_read(const pcow_buffer *from, uint8_t kind, size_t field);

/* `type` is what a Parquet schema says of a field that was given in `format`. Adds what Parquet has
 * no word for. With a zeroed `type`, gives that of the format. */
pcow_stored_type pcow_stored_type_refine(pcow_stored_type type, const char *format);

#endif
