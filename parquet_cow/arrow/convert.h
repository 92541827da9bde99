/* Turns rows of one leaf into rows of the same field in another schema, where it may have another
 * type, be optional or not, and have its lists spelt otherwise. */
#ifndef PCOW_ARROW_CONVERT_H
#define PCOW_ARROW_CONVERT_H

#include "page/records.h"

typedef struct pcow_conversion {
    const pcow_leaf *from; /* NULL if every row is the same, so that nothing need be read */
    const pcow_leaf *to;
    uint8_t levels[PCOW_MAX_DEPTH + 1]; /* by definition level of `from` */
    uint8_t repetition;                 /* slots that repeat a deeper list are passed over */
    bool is_lacking;                    /* `from` is a neighbour, and gives only levels */
    bool keeps_levels;
    bool unshreds; /* `to` is a VARIANT's whole value, which takes pcow_leaf_read and many leaves */
    pcow_bytes constant;
} pcow_conversion;

/* The ways down to the two leaves have their first `shared` shapes in common, or SIZE_MAX for all.
 * What follows is `constant` wherever its struct is present, or null if that has no data. */
pcow_conversion pcow_conversion_of(const pcow_leaf *from, const pcow_leaf *to, size_t shared,
                                   pcow_bytes constant);

/* Appends all of `from`, or else so many `rows`. PCOW_BAD_BATCH when something does not fit. */
pcow_status pcow_convert(const pcow_conversion *conversion, const pcow_records *from, size_t rows,
                         pcow_records *to, pcow_error *error);

/* For a misfit that no batch is the cause of. */
pcow_status pcow_blame_data(pcow_status status, pcow_error *error);

/* Appends a value that is spelt as in a batch, and comes from none. */
pcow_status pcow_convert_text(pcow_bytes text, const pcow_type *type, pcow_values *to,
                              pcow_error *error);

/* Whether equal values have equal bytes. */
bool pcow_types_agree(const pcow_type *a, const pcow_type *b);

#endif
