/* One change to an edit's columns, as data, and the steps that carry it out.
 *
 * 1. A call lists the columns as they are to be (columns.c, outline.h).
 * 2. New columns are encoded, into the view's extension (chunks.c).
 * 3. A footer is put together (footer.c), with field ids (field_ids.c) and key-value entries that
 *    describe the new schema (descriptions.c). It becomes the edit's view. */
#ifndef PCOW_SURGERY_COLUMNS_PLAN_H
#define PCOW_SURGERY_COLUMNS_PLAN_H

#include "arrow/convert.h"
#include "surgery/edit.h"
#include "surgery/entries.h"

/* A top-level column as it is to be. It has at least one of the first two. */
typedef struct pcow_planned_column {
    const pcow_node *old;   /* the column of the edit's file that it is, or replaces */
    const pcow_node *fresh; /* the column of the plan's `fresh` that gives its type and values */
    const char *name;
    const pcow_node *ids;   /* NULL, or the column whose field ids it takes */
    const pcow_node *model; /* NULL, or the column of the plan's `donor` that it is made after */
    /* NULL, or by leaf of `fresh`: the old one whose chunks it keeps, or PCOW_NEW_LEAF. */
    const size_t *leaves;
} pcow_planned_column;

typedef struct pcow_column_plan {
    pcow_edit *edit;
    const pcow_footer *old; /* of the edit's file */
    pcow_planned_column *columns;
    size_t count;
    pcow_file *fresh;          /* NULL, or a file with no rows that has just the new columns */
    pcow_batch values;         /* of those: a row for each of the file's, or one for all */
    pcow_values *categories;   /* NULL; or by leaf of those, the ordered ones */
    pcow_thrift *fresh_chunks; /* a ColumnChunk for each of their leaves, row group by row group */
    const pcow_footer *donor;
    pcow_key_value_change entry; /* in a plan that changes no column; else its `key` is NULL */
    bool changes_ids;
    bool needs_stored_schema; /* the fresh file's says more than its Parquet schema */
    pcow_arena arena;
} pcow_column_plan;

/* Whether a column keeps its type and values. */
static inline bool pcow_column_is_kept(const pcow_planned_column *column) {
    return !column->fresh;
}

/* Where a top-level column stands among the others. */
static inline size_t pcow_column_position(const pcow_node *column) {
    return (size_t)(column - column->parent->children);
}

/* What becomes of the top-level column that has this name now; NULL if it is dropped, or none has.
 */
const pcow_planned_column *pcow_planned_fate(const pcow_column_plan *plan, const char *name);

/* Whether a column is dropped, added, replaced or renamed. */
bool pcow_plan_reshapes(const pcow_column_plan *plan);

/* Starts a plan that keeps every column, with room for `more`. End it after a failure too. */
pcow_status pcow_plan_begin(pcow_column_plan *plan, pcow_edit *edit, size_t more,
                            pcow_error *error);

/* Carries the plan out if `status` is PCOW_OK. */
pcow_status pcow_plan_end(pcow_column_plan *plan, pcow_status status, pcow_error *error);

/* Refuses a new name that is none, or that another column of the plan has. */
pcow_status pcow_plan_check_names(pcow_column_plan *plan, pcow_error *error);

/* Opens `fresh`, with the schema in `described`. `given` is NULL, or what that was derived from. */
pcow_status pcow_plan_open_fresh(pcow_column_plan *plan, pcow_thrift *described,
                                 const struct ArrowSchema *given, pcow_error *error);

/* Lists the columns of `fresh` after the last. */
pcow_status pcow_plan_add_fresh(pcow_column_plan *plan, pcow_error *error);

/* Gives `described`, whose schema was derived from `given`, the stored Arrow schema of that. */
pcow_status pcow_describe_given(pcow_column_plan *plan, const struct ArrowSchema *given,
                                pcow_thrift *described, pcow_error *error);

/* Makes `values` from the edit's file, with a conversion for each fresh leaf; a zeroed one for a
 * leaf that is kept. */
pcow_status pcow_plan_convert(pcow_column_plan *plan, const pcow_conversion *conversions,
                              pcow_error *error);

/* Fills `fresh_chunks`. */
pcow_status pcow_encode_fresh_columns(pcow_column_plan *plan, pcow_error *error);

/* Makes a file of a FileMetaData whose offsets are those of the origin and its extension. */
pcow_status pcow_view_open_file(pcow_edit *edit, const pcow_thrift *metadata, pcow_file **file,
                                pcow_error *error);

/* Gives the edit its new view, unless nothing changes. */
pcow_status pcow_apply_column_plan(pcow_column_plan *plan, pcow_error *error);

/* Sets the ids in `elements`, which `root` was read from, and notes whether any changes. */
pcow_status pcow_assign_field_ids(pcow_column_plan *plan, const pcow_node *root,
                                  pcow_thrift *elements, pcow_error *error);

/* `metadata` is the new FileMetaData, in the plan's arena, and `root` is its schema. */
pcow_status pcow_refresh_descriptions(pcow_column_plan *plan, const pcow_node *root,
                                      pcow_thrift *metadata, pcow_error *error);

/* Each of these brings a JSON document that describes the schema, or NULL, in line with a plan. */
void pcow_reshape_pandas(const pcow_column_plan *plan, pcow_json *document);
void pcow_reshape_geoparquet(const pcow_column_plan *plan, pcow_json *document);
void pcow_reshape_huggingface(const pcow_column_plan *plan, pcow_json *document);
void pcow_reshape_spark(const pcow_column_plan *plan, const pcow_node *root, pcow_json *document);

#endif
