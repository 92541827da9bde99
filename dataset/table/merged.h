/* The columns of many files as one Arrow schema, and each file's rows in that schema. */
#ifndef PCOW_DATASET_TABLE_MERGED_H
#define PCOW_DATASET_TABLE_MERGED_H

#include "dataset/table/call.h"
#include "dataset/table/partition.h"

typedef struct pcow_merged_column {
    const char *name;
    const pcow_layout *layout; /* gives its type; NULL for one that only the paths hold */
    const pcow_node *node;
    size_t partition_column; /* SIZE_MAX for one that only the files hold */
    pcow_partition_kind kind;
    bool *in_micros; /* NULL, or by leaf of the layout: an INT96 counts microseconds */
} pcow_merged_column;

typedef struct pcow_merged {
    const pcow_layout **layouts;
    size_t layout_count;
    pcow_buffer columns; /* pcow_merged_column */
    struct ArrowSchema schema;
} pcow_merged;

/* Merges the layouts that `wanted` marks by number, or all surveyed ones when it is NULL. It
 * borrows from the call. Free the result after a failure too. */
pcow_status pcow_merged_make(pcow_merged *merged, pcow_call *call, const bool *wanted,
                             pcow_error *error);

/* Takes over the INT96 leaves that count microseconds in `own`, which is the schema of a stream of
 * all the columns of `layout`. Tells whether there is any. */
pcow_status pcow_merged_fit_int96(pcow_merged *merged, pcow_call *call, const pcow_layout *layout,
                                  const struct ArrowSchema *own, bool *has_any, pcow_error *error);

/* Gives a schema that you release. */
pcow_status pcow_merged_schema(const pcow_merged *merged, struct ArrowSchema *schema,
                               pcow_error *error);

/* Takes the columns out of `rows`, which a file's stream of schema `own` gave, and adds the rest.
 * After a failure there is nothing to release in `out`. */
pcow_status pcow_merged_rows(const pcow_merged *merged, const pcow_data_file *file,
                             const struct ArrowSchema *own, struct ArrowArray *rows,
                             struct ArrowArray *out, pcow_error *error);

/* A zeroed one is allowed. */
void pcow_merged_free(pcow_merged *merged);

#endif
