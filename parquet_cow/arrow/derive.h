/* The Parquet schema in which a new file stores the columns of an Arrow schema. */
#ifndef PCOW_ARROW_DERIVE_H
#define PCOW_ARROW_DERIVE_H

#include "format/schema.h"
#include "parquet_cow/arrow.h"
#include "thrift/thrift.h"

/* Sets the schema and the column orders of a FileMetaData, in `arena`, from a struct of the
 * columns. A type that Parquet cannot hold is PCOW_UNSUPPORTED. */
pcow_status pcow_derive_schema(const struct ArrowSchema *schema, pcow_arena *arena,
                               pcow_thrift *metadata, pcow_error *error);

/* Whether `given` is a top-level column of text or bytes whose categories have an order. */
static inline bool pcow_orders_categories(const struct ArrowSchema *given, const pcow_node *node) {
    return given->dictionary && (given->flags & ARROW_FLAG_DICTIONARY_ORDERED) && node->is_leaf &&
           node->type.physical == PCOW_BYTE_ARRAY && !node->parent->parent;
}

/* Goes through the metadata of a field. */
typedef struct pcow_field_pairs {
    const char *next;
    uint32_t left;
    pcow_bytes key;
    pcow_bytes value;
} pcow_field_pairs;

pcow_field_pairs pcow_field_pairs_of(const struct ArrowSchema *field);

/* Sets the key and the value; false after the last. */
bool pcow_field_pairs_next(pcow_field_pairs *pairs);

bool pcow_field_is_extension(const struct ArrowSchema *field, const char *name);

/* `data` is NULL when the key is absent. */
pcow_bytes pcow_field_metadata(const struct ArrowSchema *field, const char *wanted);

#endif
