/* Puts the values of a shredded VARIANT together from the leaves that hold their parts. */
#ifndef PCOW_SURGERY_UNSHRED_H
#define PCOW_SURGERY_UNSHRED_H

#include "page/records.h"

/* `leaves` has the same rows of each leaf of `group`. Appends a value for each that is not null. */
pcow_status pcow_unshred(const pcow_node *group, const pcow_records *leaves, pcow_values *out,
                         pcow_error *error);

#endif
