/* What parquet_cow._conditions has prepared, as the library takes it. */
#ifndef PCOW_PYTHON_CONDITION_H
#define PCOW_PYTHON_CONDITION_H

#include "call.h"

/* The call keeps what these give, and what an expression raises. */

/* NULL if there is no value of this name. */
const pcow_expression *get_expression(call *owner, fields from, const char *name);

/* From "comparisons" and "predicate"; NULL if there are none of the former, not even a list. */
const pcow_where *get_condition(call *owner, fields from);

#endif
