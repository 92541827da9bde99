/* Writes a stored Arrow schema anew, for a file whose columns have changed. */
#ifndef PCOW_ARROW_STORED_REBUILD_H
#define PCOW_ARROW_STORED_REBUILD_H

#include "arrow/stored_schema.h"
#include "format/schema.h"
#include "parquet_cow/arrow.h"

/* A column of some stored schema, or else a field that a caller gave; all zeros for neither. */
typedef struct pcow_stored_column {
    const pcow_stored_schema *schema;
    size_t index;
    const struct ArrowSchema *given; /* the column's Parquet type was derived from it */
    /* NULL; or by leaf of the column, the number in `former` of the leaf that it was, or SIZE_MAX.
     * A renamed field finds its model by these. */
    const size_t *leaves;
    const pcow_schema *former;
} pcow_stored_column;

typedef struct pcow_stored_plan {
    const pcow_node *root;
    const pcow_stored_column *models; /* by child of the root */
    const pcow_stored_schema *old;    /* gives the metadata; or NULL */
    const pcow_thrift *entries;       /* else these do: a list of KeyValue, or NULL */
    size_t limit;
} pcow_stored_plan;

/* Describes the children of the root. A column keeps the Arrow types and metadata of its model as
 * far as that has its shape, and else is as the Parquet schema says.
 *
 * `made` is zeroed, and the caller frees it. It stays empty when Arrow has no type for a column, or
 * when it would pass `limit` bytes. `says_more`, unless NULL, tells whether a given field has a
 * type that would read back as another without it. */
pcow_status pcow_stored_schema_rebuild(const pcow_stored_plan *plan, pcow_stored_schema *made,
                                       bool *says_more, pcow_error *error);

#endif
