/* Turns one Arrow value into a value of a Parquet type, when nothing is lost. */
#ifndef PCOW_ARROW_CAST_H
#define PCOW_ARROW_CAST_H

#include "arrow/array.h"
#include "arrow/number.h"
#include "page/records.h"

/* What the values of a type mean. */
typedef enum pcow_domain {
    PCOW_DOMAIN_NOTHING, /* the column holds only nulls */
    PCOW_DOMAIN_BOOLEAN,
    PCOW_DOMAIN_INTEGER,
    PCOW_DOMAIN_DECIMAL,
    PCOW_DOMAIN_FLOAT,
    PCOW_DOMAIN_MOMENT, /* a date or a timestamp */
    PCOW_DOMAIN_TIME_OF_DAY,
    PCOW_DOMAIN_UUID,
    PCOW_DOMAIN_BYTES
} pcow_domain;

pcow_domain pcow_domain_of(const pcow_type *type);

/* A type, and what is worked out once for all the values that are cast to it. */
typedef struct pcow_target {
    const pcow_type *type;
    pcow_domain domain;
    size_t integer_width; /* the bytes that an integer may fill */
    pcow_number limit;    /* the least magnitude with too many digits for a decimal */
    int64_t per_second;   /* of a time; 0 where it counts days */
} pcow_target;

pcow_target pcow_target_of(const pcow_type *type);

/* Appends a value of `array`, which is not null and has no dictionary, to `out`. */
pcow_status pcow_cast(const pcow_target *target, const pcow_array *array, size_t index,
                      pcow_values *out, pcow_error *error);

/* Appends `count` rows at once to the records of a leaf that is not repeated, a null as one level
 * less than a value. False, with nothing appended, if any needs pcow_cast or would be refused. */
bool pcow_bulk_import(const pcow_target *target, const pcow_array *array, size_t first,
                      size_t count, pcow_records *out);

/* Fails with the value and `wanted`, the name of a type that it is not of. */
pcow_status pcow_refuse(const pcow_array *array, size_t index, pcow_fit fit, const char *wanted,
                        pcow_error *error);

#endif
