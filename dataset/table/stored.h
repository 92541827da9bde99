/* Cells of a data file, read by position into memory. */
#ifndef PCOW_DATASET_TABLE_STORED_H
#define PCOW_DATASET_TABLE_STORED_H

#include "dataset/table/call.h"

/* All zeros is none. */
typedef struct pcow_stored_rows {
    const pcow_data_file *file;
    pcow_records *leaves; /* by leaf of the file's layout; those that were read have rows mapped */
    pcow_buffer ids;      /* these two of whole rows, as pcow_lineage_read gives them */
    pcow_buffer versions;
} pcow_stored_rows;

/* Reads ascending rows of a surveyed file, in the leaves at or below `node` of its layout. Whole
 * rows are read to move them, and so must mean the same in another file. Free the result after a
 * failure too. */
pcow_status pcow_stored_rows_read(pcow_stored_rows *stored, const pcow_call *call,
                                  const pcow_data_file *file, const pcow_node *node,
                                  const int64_t *rows, size_t count, pcow_error *error);

/* These two take a leaf of the file's layout; or, for whole rows, of a schema in which its columns
 * have the same types, and their structs may have gained fields at the end. */

/* Whether the rows were read in the leaf's column. */
bool pcow_stored_rows_have(const pcow_stored_rows *stored, const pcow_schema *schema, size_t leaf);

/* Gives their records, or NULL. Those of a field that they lack are made in `nulls`. */
pcow_status pcow_stored_rows_find(const pcow_stored_rows *stored, const pcow_schema *schema,
                                  size_t leaf, pcow_records *nulls, const pcow_records **found,
                                  pcow_error *error);

/* Whole rows, as a batch that borrows them. The arena tells whether memory has run out. */
pcow_batch pcow_stored_rows_batch(const pcow_stored_rows *stored, size_t count, pcow_arena *arena);

void pcow_stored_rows_free(pcow_stored_rows *stored);

#endif
