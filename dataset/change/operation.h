/* The words by which change streams say what an event does. */
#ifndef PCOW_DATASET_CHANGE_OPERATION_H
#define PCOW_DATASET_CHANGE_OPERATION_H

#include "arrow/input.h"

typedef enum pcow_operation {
    PCOW_OP_SET,
    PCOW_OP_AFTER_IMAGE, /* sets too */
    PCOW_OP_BEFORE_IMAGE,
    PCOW_OP_DELETE
} pcow_operation;

/* Fills in a pcow_operation for each row, from the column with this name. */
pcow_status pcow_operations_read(const pcow_input *input, const char *name, uint8_t *operations,
                                 pcow_error *error);

#endif
