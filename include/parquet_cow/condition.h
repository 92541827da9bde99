/* Changes, reads and erases the rows that meet a condition, with no key.
 *
 * A condition is comparisons, which the library makes and prunes by, and a predicate, which you
 * evaluate. All of them must hold. Otherwise these calls are as their namesakes in dataset.h and
 * forget.h. docs/conditions.md has the rules in full. */
#ifndef PCOW_CONDITION_H
#define PCOW_CONDITION_H

#include "parquet_cow/forget.h"

typedef enum pcow_comparator {
    PCOW_EQUAL = 0,
    PCOW_NOT_EQUAL = 1,
    PCOW_LESS = 2,
    PCOW_LESS_OR_EQUAL = 3,
    PCOW_GREATER = 4,
    PCOW_GREATER_OR_EQUAL = 5
} pcow_comparator;

/* A null matches none. 0.0 equals -0.0, and NaN equals NaN and is above every number. */
typedef struct pcow_comparison {
    size_t struct_size;
    const char *column; /* of primitive type; or such a field of a struct, or a partition column */
    pcow_comparator comparator;
    /* Text that the column's type parses, as in a batch; bytes as they are. Only for PCOW_EQUAL
     * must the type hold it exactly. */
    const char *value;
    size_t value_size;
} pcow_comparison;

/* Something that you work out from some columns of each row, whatever the other rows are. */
typedef struct pcow_expression {
    size_t struct_size;
    void *context;
    const char *const *columns; /* the top-level ones that it reads */
    size_t column_count;
    /* Optional, in place of those: sets `is_read` for each child of `schema` that it reads. It may
     * move the schema. A directory's is at first that of the files which may hold a match, and
     * after PCOW_INVALID_ARGUMENT that of all. */
    pcow_status (*choose_columns)(void *context, struct ArrowSchema *schema, bool *is_read,
                                  pcow_error *error);
    /* Reads `rows`, which last until it returns, and gives a result for each, in their order. There
     * may be no rows. The library releases both streams. */
    pcow_status (*evaluate)(void *context, struct ArrowArrayStream *rows,
                            struct ArrowArrayStream *results, pcow_error *error);
} pcow_expression;

/* It has a comparison or a predicate, at least. */
typedef struct pcow_where {
    size_t struct_size;
    const pcow_comparison *const *comparisons;
    size_t comparison_count;
    /* Optional. It gives one column of booleans, in which null is false, and sees only the rows
     * that pass the comparisons. After a lost race it also sees those that the winner added. */
    const pcow_expression *predicate;
    const char *const *include; /* as in pcow_change_options; an erasure takes none */
    size_t include_count;
} pcow_where;

/* What a row takes. It has one of the two, or both. */
typedef struct pcow_new_values {
    size_t struct_size;
    struct ArrowArrayStream *constants; /* a batch of one row; it is released as any batch is */
    const pcow_expression *computed;    /* it sees the rows as they were, and gives a batch */
} pcow_new_values;

/* The options of these two say nothing of a key, of events or of files to include. */

PCOW_API pcow_status pcow_dataset_update_where(pcow_dataset *dataset, const pcow_where *where,
                                               const pcow_new_values *values,
                                               const pcow_change_options *options,
                                               pcow_change_report **report, pcow_error *error);

PCOW_API pcow_status pcow_dataset_delete_where(pcow_dataset *dataset, const pcow_where *where,
                                               const pcow_change_options *options,
                                               pcow_change_report **report, pcow_error *error);

PCOW_API pcow_status pcow_dataset_get_where(pcow_dataset *dataset, const pcow_where *where,
                                            struct ArrowArrayStream *rows, pcow_error *error);

/* The subjects are what the rows that match, in a table's history too, hold in the columns that the
 * condition reads and in those of the options' key. That may be left out, unless one of the former
 * is null in such a row, or is a list or a map. No row is erased that does not match. */
PCOW_API pcow_status pcow_dataset_forget_where(pcow_dataset *dataset, const pcow_where *where,
                                               const pcow_forget_options *options,
                                               pcow_forget_report **report, pcow_error *error);

#endif
