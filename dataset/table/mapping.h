/* A table's schema, mapped to each of its files.
 *
 * 1. The model is a file with no rows and the table's whole schema. It is the layout of every file,
 *    so batches, keys and stored rows are all in its leaves, and are checked against them.
 * 2. An open file's nodes bear the table's names. Its Thrift, which is what gets written, does not.
 * 3. A leaf that a file lacks reads as its identity partition, its initial default, or null.
 *
 * A file that is no table's has no mapping, and the calls that take one then add nothing. */
#ifndef PCOW_DATASET_TABLE_MAPPING_H
#define PCOW_DATASET_TABLE_MAPPING_H

#include "arrow/convert.h"
#include "dataset/table/listing.h"
#include "surgery/edit.h"

typedef struct pcow_mapped_field {
    const char *stored_name; /* empty if no file holds it */
    pcow_bytes aliases;      /* these two as their keys have them */
    pcow_bytes former_names;
    pcow_bytes initial_default; /* as text; no data for null */
    pcow_records write_default;
    bool is_always_stored;
} pcow_mapped_field;

/* A column of lineage.h. */
typedef struct pcow_hidden_field {
    const char *name; /* NULL if the table has none */
    int32_t id;       /* or 0 */
} pcow_hidden_field;

typedef struct pcow_mapping {
    pcow_file *model;
    pcow_mapped_field *fields; /* by element of the model's schema */
    pcow_matching matching;
    pcow_codec_level level;
    pcow_hidden_field lineage[PCOW_LINEAGE_COLUMNS];
    pcow_arena arena;
} pcow_mapping;

/* It borrows nothing. Free it after a failure too; a zeroed one is allowed. */
pcow_status pcow_mapping_make(pcow_mapping *mapping, const pcow_table *table, pcow_error *error);
void pcow_mapping_free(pcow_mapping *mapping);

typedef enum pcow_naming {
    PCOW_AS_FOUND, /* as the table's readers find its fields */
    PCOW_AS_STORED,
    PCOW_AS_MODEL
} pcow_naming;

/* Gives a file that was just opened its counterparts and the table's names, which it borrows. */
pcow_status pcow_mapping_label(const pcow_mapping *mapping, pcow_naming naming, pcow_file *file,
                               pcow_error *error);

/* The same for an edit whose columns may just have changed. */
pcow_status pcow_mapping_label_view(const pcow_mapping *mapping, pcow_edit *edit,
                                    pcow_error *error);

/* Whether a labelled file's node goes when the file is conformed. */
static inline bool pcow_is_stale(const pcow_node *node) {
    return node->is_dropped && !node->is_lineage;
}

static inline bool pcow_has_stale_field(const pcow_file *file) {
    for (size_t i = 0; i < file->footer.schema.leaf_count; i++)
        if (pcow_is_stale(file->footer.schema.leaves[i].node))
            return true;
    return false;
}

/* Whether a field of the model has or had this name in files, in any case. */
bool pcow_mapping_was_named(const pcow_mapping *mapping, const pcow_node *field, const char *name);

/* The rest take a listed file, that file when it is open, and leaves and batches of its layout. */

/* The text of a leaf's value, if the file lacks it; no data for null. It may lie in `scratch`. */
pcow_bytes pcow_mapping_constant(const pcow_data_file *listed, const pcow_node *leaf,
                                 pcow_buffer *scratch);

/* How to read `leaf` from the file as `to`, which is of the same shape. `constant` holds a value
 * that it borrows: free that after a failure too. */
pcow_status pcow_mapping_conversion(const pcow_data_file *listed, const pcow_file *file,
                                    const pcow_leaf *leaf, const pcow_leaf *to,
                                    pcow_values *constant, pcow_conversion *conversion,
                                    pcow_error *error);

/* Gives a new edit the stored names and ids, no dropped field, and room for all that `batch` sets,
 * which may be NULL. That alone does not make the file count as changed. */
pcow_status pcow_mapping_conform(const pcow_data_file *listed, pcow_edit *edit,
                                 const pcow_batch *batch, pcow_error *error);

/* The same, with room for every value of every column. */
pcow_status pcow_mapping_conform_whole(const pcow_data_file *listed, pcow_edit *edit,
                                       pcow_error *error);

/* The same, with a pcow_need of needs.h for each leaf. */
pcow_status pcow_mapping_meet_needs(const pcow_data_file *listed, pcow_edit *edit,
                                    const uint8_t *needs, pcow_error *error);

/* pcow_edit_add_update and pcow_edit_add_append, once the edit is conformed. An append needs that
 * to be whole. */
pcow_status pcow_mapping_add_update(pcow_edit *edit, pcow_update update, pcow_error *error);
pcow_status pcow_mapping_add_append(pcow_edit *edit, pcow_append append, pcow_error *error);

#endif
