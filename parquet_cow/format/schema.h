/* A file's schema: the tree of its elements, and the leaves, which are the stored columns. */
#ifndef PCOW_FORMAT_SCHEMA_H
#define PCOW_FORMAT_SCHEMA_H

#include "format/limits.h"
#include "format/order.h"
#include "format/type.h"

/* The format's numbers. */
typedef enum pcow_repetition {
    PCOW_REQUIRED = 0,
    PCOW_OPTIONAL = 1,
    PCOW_REPEATED = 2
} pcow_repetition;

typedef struct pcow_node {
    const char *name;
    const char *path; /* names from the top, joined by dots */
    pcow_repetition repetition;
    pcow_type type;
    int32_t field_id;
    bool has_field_id;
    bool is_leaf;
    uint8_t definition_level; /* the levels of a slot in which this element is present */
    uint8_t repetition_level;
    const struct pcow_node *parent;
    const struct pcow_node *children;
    size_t child_count;
    size_t first_leaf; /* the leaves at or below it */
    size_t leaf_count;
    size_t first_element; /* its own in the footer's list, which those below it follow */
    size_t element_count;
    bool is_dropped; /* the table that has the file has no such field, so no name finds it */
    bool is_lineage; /* it holds the ids or the versions of that table's rows */
    const struct pcow_records *fill; /* NULL, or one row: a leaf's value in new rows that lack it */
} pcow_node;

typedef struct pcow_leaf {
    const pcow_node *node;
    const char *path;
    pcow_type type;
    const pcow_order *order; /* NULL when undefined */
    uint8_t max_definition;
    uint8_t max_repetition;
} pcow_leaf;

typedef struct pcow_schema {
    const pcow_node *root;
    const pcow_leaf *leaves;
    size_t leaf_count;
    /* NULL, or a hash table of the top-level columns, by the names that they were read with. It has
     * two slots for each, with a column's number plus one. */
    const uint32_t *by_name;
} pcow_schema;

/* The top-level column that a node is, or is in. */
static inline const pcow_node *pcow_top_of(const pcow_node *node) {
    while (node->parent->parent)
        node = node->parent;
    return node;
}

/* Builds the schema of a FileMetaData, in `arena`. */
pcow_status pcow_schema_read(const pcow_thrift *metadata, pcow_arena *arena, pcow_schema *schema,
                             pcow_error *error);

/* A node's SchemaElement in the FileMetaData that it was read from. Those below it follow. */
const pcow_thrift *pcow_element_of(const pcow_thrift *metadata, const pcow_node *node);

/* Gives a ColumnMetaData the path of a leaf, with the names that `metadata` has for it. */
void pcow_chunk_set_path(const pcow_thrift *metadata, const pcow_node *leaf, pcow_arena *arena,
                         pcow_thrift *meta);

/* The top-level column of this name, or else the field that this dotted path reaches through
 * structs alone, or else either in another case; NULL when there is none. */
const pcow_node *pcow_schema_lookup(const pcow_schema *schema, const char *name);

/* The same, with a PCOW_INVALID_ARGUMENT where two have the name in another case. */
pcow_status pcow_schema_resolve(const pcow_schema *schema, const char *name, const pcow_node **node,
                                pcow_error *error);

/* The same, and none is an error too, which suggests the nearest name if one is close. */
pcow_status pcow_schema_find(const pcow_schema *schema, const char *name, const pcow_node **node,
                             pcow_error *error);

#endif
