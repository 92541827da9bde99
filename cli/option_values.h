/* Reads the value of an option into its field of the request. A failure is wrong usage. */
#ifndef PCOW_CLI_OPTION_VALUES_H
#define PCOW_CLI_OPTION_VALUES_H

#include <parquet_cow/common.h>

/* An option's value, which is not empty, and the field that it goes to. */
typedef struct argument {
    const char *flag;
    const char *value;
    void *field;
} argument;

typedef pcow_status option_reader(argument given, pcow_error *error);

option_reader read_names; /* these three: a GPtrArray of texts */
option_reader read_repeated;
option_reader read_property;
option_reader read_assignment; /* these five: assignments */
option_reader read_renaming;
option_reader read_formula;
option_reader read_null;
option_reader read_redactions;
option_reader read_where;   /* the whole request */
option_reader read_ranges;  /* a GArray of row_range */
option_reader read_threads; /* these two: size_t */
option_reader read_hash_bits;
option_reader read_limit;      /* pcow_limits */
option_reader read_date_order; /* these two: unsigned */
option_reader read_decimal_mark;
option_reader read_duration; /* int64_t */
option_reader read_level;    /* int64_t */
option_reader read_size;     /* uint64_t */

#endif
