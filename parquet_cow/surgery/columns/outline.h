/* A plan in which columns change inside. Their new schema is written down an element at a time, and
 * each leaf either keeps the chunks of one that the file has, or is made by a conversion. */
#ifndef PCOW_SURGERY_COLUMNS_OUTLINE_H
#define PCOW_SURGERY_COLUMNS_OUTLINE_H

#include "surgery/columns/plan.h"

typedef struct pcow_outline {
    /* Its columns that have a `fresh`, which may be any node, are those of `elements` in turn. */
    pcow_column_plan plan;
    pcow_buffer elements; /* pcow_thrift, from the root on */
    pcow_buffer kept;     /* size_t, by leaf of those: the file's, or PCOW_NEW_LEAF */
    pcow_buffer causes;   /* const void *, likewise: the caller's own */
    /* Says how to make a new leaf from the file. The conversion may borrow from `constant`. */
    pcow_status (*convert)(const struct pcow_outline *outline, const void *cause,
                           const pcow_leaf *to, pcow_values *constant, pcow_conversion *conversion,
                           pcow_error *error);
} pcow_outline;

/* As pcow_plan_begin and pcow_plan_end. The outline is zeroed but for `convert`. */
pcow_status pcow_outline_begin(pcow_outline *outline, pcow_edit *edit, size_t more,
                               pcow_error *error);
pcow_status pcow_outline_end(pcow_outline *outline, pcow_status status, pcow_error *error);

/* Adds a copy of a node's element, and gives its number. A leaf is made for `cause`, or with NULL
 * it is the file's own, and keeps its chunks. */
size_t pcow_outline_put(pcow_outline *outline, const pcow_footer *footer, const pcow_node *node,
                        const void *cause);

/* These two set a member of an element, and tell whether it was otherwise. */
bool pcow_outline_set(pcow_outline *outline, size_t element, int member, int64_t value);
bool pcow_outline_name(pcow_outline *outline, size_t element, const char *name);

#endif
