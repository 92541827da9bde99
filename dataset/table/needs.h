/* What a call asks of the leaves of a table's file, and whether that file gives it as it is. */
#ifndef PCOW_DATASET_TABLE_NEEDS_H
#define PCOW_DATASET_TABLE_NEEDS_H

#include "arrow/shape.h"
#include "surgery/edit.h"

/* What is asked of a leaf. Each of the first four asks more than the one before. */
typedef enum pcow_need {
    PCOW_NEEDS_NOTHING,
    PCOW_NEEDS_PRESENCE,   /* it is there */
    PCOW_NEEDS_NULLS,      /* and null wherever the table allows */
    PCOW_NEEDS_VALUES,     /* and takes each value of the table's type */
    PCOW_NEEDS_READABLE,   /* it is there, and Iceberg's readers take it for the table's type */
    PCOW_NEEDS_COMPARABLE, /* it is there, and its canonical values are the table's */
} pcow_need;

/* In these, `needs` has a pcow_need for each leaf of the table's schema. */

/* The most that is asked at or below a field. */
pcow_need pcow_need_of(const uint8_t *needs, const pcow_node *field);

/* Whether the edit's file can keep its own node for a field. What lies below is judged apart. */
bool pcow_meets_needs(const uint8_t *needs, const pcow_edit *edit, const pcow_shape *field,
                      const pcow_shape *own);

bool pcow_is_shredded(const pcow_shape *field, const pcow_shape *own);

#endif
