/* Keeps the ids and versions of a table's rows when they go to a new file. table.h has the rules.
 *
 * 1. A file's two columns count as dropped, so no name finds them, but conforming keeps them.
 * 2. What the rows inherit is written out before any row is deleted, so positions are the old ones.
 * 3. A column that the file has already is patched, so only its pages with nulls are rewritten.
 *
 * For a file that is of no table with lineage, these calls do nothing. */
#ifndef PCOW_DATASET_TABLE_LINEAGE_H
#define PCOW_DATASET_TABLE_LINEAGE_H

#include "dataset/table/mapping.h"

/* Gives a conformed edit both columns, with what each row has or inherits. The rows in `updated`, a
 * bitmap or NULL, lose their versions. That alone does not make the file count as changed. It comes
 * after all changes to columns, and before any update or append. */
pcow_status pcow_lineage_store(const pcow_data_file *listed, pcow_edit *edit,
                               const uint8_t *updated, pcow_error *error);

/* Appends to `values` an int64_t for each of some ascending rows of the open file, or for the first
 * `count` if `rows` is NULL: what it has or inherits, or -1. */
pcow_status pcow_lineage_read(const pcow_data_file *listed, const pcow_file *file,
                              pcow_lineage_column column, const int64_t *rows, size_t count,
                              pcow_buffer *values, pcow_error *error);

/* Gives such values to the rows of the edit's last append, which takes all of its batch in order.
 * The edit has the columns from pcow_lineage_store. It uses up `values`, which are still to be
 * freed. */
pcow_status pcow_lineage_give(pcow_edit *edit, pcow_lineage_column column, pcow_buffer *values,
                              pcow_error *error);

#endif
