/* Describes a C struct as a dataclass. record_types.c has the descriptions; records.c uses them. */
#ifndef PCOW_PYTHON_RECORD_TYPE_H
#define PCOW_PYTHON_RECORD_TYPE_H

#include "records.h"

typedef struct record_field record_field;

/* Gives a new reference to the value of `field` in `record`. */
typedef PyObject *field_reader(const record_field *field, const void *record);

struct record_field {
    const char *name;
    field_reader *read;
    size_t offset;
    size_t count_offset;     /* of the size_t that says how long an array is */
    const record_type *type; /* of what it points to */
};

struct record_type {
    const char *module;
    const char *name;
    const record_field *fields; /* ends with one that has no name */
};

field_reader read_flag, read_int32, read_int64, read_text, read_record;
field_reader read_count; /* an int64_t, in which -1 is None */
field_reader read_bytes, read_int64s, read_texts, read_records;

#endif
