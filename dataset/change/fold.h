/* Makes one row of several: the events of a key, laid one over another, and for a row that moves,
 * over the cells that it had. */
#ifndef PCOW_DATASET_CHANGE_FOLD_H
#define PCOW_DATASET_CHANGE_FOLD_H

#include "dataset/change/events.h"
#include "dataset/table/stored.h"

/* Cells that a table's rules give some rows, over all else. All zeros is none. */
typedef struct pcow_computed {
    pcow_batch batch;
    pcow_values *partitions; /* by field: each row's text, or none if it follows from other cells */
    size_t field_count;
} pcow_computed;

/* What goes into a row. */
typedef struct pcow_draft {
    pcow_history history;
    const pcow_stored_rows *stored; /* NULL, or all leaves of the rows that leave a file */
    size_t stored_row;
    const pcow_computed *computed; /* or NULL */
    size_t computed_row;
} pcow_draft;

/* Whether one of the events gives the leaf a cell. */
bool pcow_history_sets(const pcow_events *events, const pcow_cells *cells, pcow_history history);

/* Adds a row that means nothing, but has the value that a required leaf needs. */
void pcow_add_blank(pcow_records *records);

/* Whether rows of one schema fit another as they are: it has all their columns, in one shape. */
bool pcow_schema_covers(const pcow_schema *wide, const pcow_schema *narrow);

/* Gives a batch with a row for each draft. `batch` has the events, and its schema covers that of
 * the stored rows. Free the result, which borrows from `arena`, after a failure too. */
pcow_status pcow_fold(const pcow_events *events, const pcow_batch *batch, const pcow_buffer *drafts,
                      pcow_pool *pool, pcow_arena *arena, pcow_batch *folded, pcow_error *error);

#endif
