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

/* Whole rows, as a batch that borrows them. The arena tells whether memory has run out. */
pcow_batch pcow_stored_rows_batch(const pcow_stored_rows *stored, size_t count, pcow_arena *arena);

void pcow_stored_rows_free(pcow_stored_rows *stored);

#endif
