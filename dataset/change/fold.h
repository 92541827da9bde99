/* Makes one row of several: the events of a key, laid one over another, and for a row that moves,
 * over the cells that it had. */
#ifndef PCOW_DATASET_CHANGE_FOLD_H
#define PCOW_DATASET_CHANGE_FOLD_H

#include "dataset/change/events.h"
#include "dataset/table/stored.h"

/* What goes into a row. */
typedef struct pcow_draft {
    pcow_history history;
    const pcow_stored_rows *stored; /* NULL, or all leaves of the rows that leave a file */
    size_t stored_row;
} pcow_draft;

/* Whether rows of one schema fit another as they are: it has all their columns, in one shape. */
bool pcow_schema_covers(const pcow_schema *wide, const pcow_schema *narrow);

/* Gives a batch with a row for each draft. `batch` has the events, and its schema covers that of
 * the stored rows. Free the result, which borrows from `arena`, after a failure too. */
pcow_status pcow_fold(const pcow_events *events, const pcow_batch *batch, const pcow_buffer *drafts,
                      pcow_pool *pool, pcow_arena *arena, pcow_batch *folded, pcow_error *error);

#endif
