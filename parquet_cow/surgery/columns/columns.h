/* Changes to columns, for the library's own use. */
#ifndef PCOW_SURGERY_COLUMNS_COLUMNS_H
#define PCOW_SURGERY_COLUMNS_COLUMNS_H

#include "surgery/edit.h"

/* Gives the file a field of another, null in every row: one that is required there is optional
 * here. `place` is the root or a struct, which gains it as its last field, or an optional leaf of
 * the type that holds only nulls, whose place it takes. That may be a node of the schema that the
 * edit began with. Other leaves are copied. Batches are then for the changed schema of
 * `edit->file`. */
pcow_status pcow_edit_graft(pcow_edit *edit, const pcow_node *place, const pcow_footer *other,
                            const pcow_node *field, pcow_error *error);

/* Adds a last column of INT64, whose rows count from `start`. */
pcow_status pcow_edit_add_range_column(pcow_edit *edit, const char *name, int64_t start,
                                       int64_t step, pcow_error *error);

/* pcow_entries_replace, on the file that the edit starts from. With no `value.data`, the entry
 * leaves only the footer. */
pcow_status pcow_edit_replace_entry(pcow_edit *edit, const char *key, pcow_bytes value,
                                    pcow_error *error);

#endif
