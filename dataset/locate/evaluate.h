/* Shows a caller's expression the columns that it reads of some rows, and takes its results. Make
 * these calls on the caller's thread only. */
#ifndef PCOW_DATASET_LOCATE_EVALUATE_H
#define PCOW_DATASET_LOCATE_EVALUATE_H

#include "arrow/input.h"
#include "dataset/locate/rows.h"
#include "parquet_cow/condition.h"

/* Merges the layouts, and gives those of the columns that the expression reads. */
pcow_status pcow_expression_columns(pcow_call *call, const pcow_expression *expression,
                                    pcow_export *columns, pcow_error *error);

/* Gives a result for each row of `ranges`, which is by listed file. Free the results after a
 * failure too. */
pcow_status pcow_evaluate(pcow_call *call, const pcow_expression *expression,
                          const pcow_buffer *ranges, pcow_input *results, pcow_error *error);

/* Keeps the rows of which a predicate is true. */
pcow_status pcow_keep_where_true(pcow_call *call, const pcow_expression *predicate,
                                 pcow_buffer *ranges, pcow_error *error);

#endif
