/* An Arrow type, parsed from a format string of the C data interface. */
#ifndef PCOW_ARROW_DATATYPE_H
#define PCOW_ARROW_DATATYPE_H

#include "base/bytes.h"

typedef enum pcow_arrow_kind {
    PCOW_ARROW_OTHER, /* malformed, or of no use to us; its buffers are never looked at */
    PCOW_ARROW_NULL,
    PCOW_ARROW_BOOLEAN,
    PCOW_ARROW_INTEGER, /* also a duration, which Parquet stores as a bare count */
    PCOW_ARROW_FLOAT,
    PCOW_ARROW_DECIMAL,
    PCOW_ARROW_DATE,
    PCOW_ARROW_TIME,
    PCOW_ARROW_TIMESTAMP,
    PCOW_ARROW_FIXED_BYTES,
    PCOW_ARROW_BYTES,
    PCOW_ARROW_BYTES_VIEW,
    PCOW_ARROW_STRUCT,
    PCOW_ARROW_LIST,
    PCOW_ARROW_LIST_VIEW,
    PCOW_ARROW_FIXED_LIST,
    PCOW_ARROW_MAP,
    PCOW_ARROW_SPARSE_UNION, /* both only with two children */
    PCOW_ARROW_DENSE_UNION
} pcow_arrow_kind;

typedef struct pcow_datatype {
    pcow_arrow_kind kind;
    uint8_t stored_kind; /* of ipc.h; 0 where Parquet's schema is to say it */
    size_t width;        /* bytes of a value, an offset or a view; elements of a fixed list */
    int64_t per_second;  /* of a time, date, timestamp or duration; 0 where it counts days */
    int32_t precision;   /* of a decimal */
    int32_t scale;       /* of a decimal */
    bool is_unsigned;
    bool is_text;
    uint8_t type_ids[2]; /* of a union */
} pcow_datatype;

pcow_datatype pcow_datatype_parse(const char *format);

static inline bool pcow_datatype_is_bytes(const pcow_datatype *type) {
    return type->kind >= PCOW_ARROW_FIXED_BYTES && type->kind <= PCOW_ARROW_BYTES_VIEW;
}

static inline bool pcow_datatype_is_list(const pcow_datatype *type) {
    return type->kind >= PCOW_ARROW_LIST && type->kind <= PCOW_ARROW_MAP;
}

static inline bool pcow_datatype_is_union(const pcow_datatype *type) {
    return type->kind == PCOW_ARROW_SPARSE_UNION || type->kind == PCOW_ARROW_DENSE_UNION;
}

#endif
