/* Reads the cells of the rows that match, one chunk at a time. */
#ifndef PCOW_DATASET_ERASE_CELLS_H
#define PCOW_DATASET_ERASE_CELLS_H

#include "dataset/table/call.h"
#include "page/chunk.h"
#include "surgery/edit.h"

/* The matches in one row group, and the open chunk of one leaf there. */
typedef struct pcow_cell_reader {
    pcow_chunk chunk;
    pcow_workspace *workspace;
    const pcow_match *matches;
    size_t count;
    pcow_records cells; /* after pcow_cell_reader_take: a row for each match */
} pcow_cell_reader;

typedef pcow_status (*pcow_cells_fn)(void *context, pcow_cell_reader *reader, pcow_error *error);

/* Calls `task` for each row group that has some of `matches`. */
pcow_status pcow_for_matched_chunks(pcow_call *call, const pcow_file *file, size_t leaf,
                                    const pcow_buffer *matches, pcow_cells_fn task, void *context,
                                    pcow_error *error);

pcow_status pcow_cell_reader_take(pcow_cell_reader *reader, pcow_error *error);

#endif
