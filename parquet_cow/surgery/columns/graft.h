/* Adds, drops and renames a file's fields at any depth, and copies every leaf that stays. */
#ifndef PCOW_SURGERY_COLUMNS_GRAFT_H
#define PCOW_SURGERY_COLUMNS_GRAFT_H

#include "base/name_table.h"
#include "surgery/edit.h"

/* What becomes of one node. */
typedef struct pcow_graft {
    /* Of the edit's file; or of the one that it began with, if that has only gained fields since.
     */
    const pcow_node *place;
    /* A field of the donor, which is null in every row: one that is required there is optional
     * here. The root or a struct gains it as its last. An optional leaf of the type that holds only
     * nulls makes way for it. */
    const pcow_node *field;
    const char *name; /* with no field: the new name of the place, or NULL to drop that */
} pcow_graft;

/* Makes them all at once. `donor` may be NULL if none has a field. Batches are then for the changed
 * schema of `edit->file`. */
pcow_status pcow_edit_graft_all(pcow_edit *edit, const pcow_footer *donor, const pcow_graft *grafts,
                                size_t count, pcow_error *error);

static inline pcow_status pcow_edit_graft(pcow_edit *edit, const pcow_node *place,
                                          const pcow_footer *donor, const pcow_node *field,
                                          pcow_error *error) {
    return pcow_edit_graft_all(edit, donor, &(pcow_graft){place, field, NULL}, 1, error);
}

/* Appends a pcow_graft for each field that `other` has and `own` lacks, or has only the null type
 * for. It passes over the keys of maps, the parts of a VARIANT, and what cannot be null. */
void pcow_find_grafts(const pcow_schema *own, const pcow_schema *other, pcow_buffer *grafts);

/* The child of this name, or else of this name in another case; or NULL. */
const pcow_node *pcow_child_named(const pcow_node *group, const char *name);

/* The same for many searches, with a table that the first of these makes. */
pcow_name_table pcow_names_of_children(const pcow_node *group, pcow_arena *arena);
const pcow_node *pcow_child_among(const pcow_node *group, pcow_name_table names, const char *name);

static inline bool pcow_holds_only_nulls(const pcow_node *node) {
    return node->type.logical == PCOW_LOGICAL_NULL;
}

#endif
