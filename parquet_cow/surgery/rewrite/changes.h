/* What an edit asks of one chunk, and what that makes of each cell. */
#ifndef PCOW_SURGERY_REWRITE_CHANGES_H
#define PCOW_SURGERY_REWRITE_CHANGES_H

#include "page/workspace.h"
#include "surgery/edit.h"

/* One row group of the new file. */
typedef struct pcow_group_plan {
    size_t number;                /* in the source; new row groups count on from its last */
    const pcow_row_group *source; /* NULL for a new one */
    const int64_t *deletes;       /* rows of the file */
    size_t delete_count;
    const pcow_update *updates; /* cut to this row group, oldest first */
    size_t update_count;
    size_t first_appended; /* among all the rows that the edit appends */
    size_t appended;
    int64_t rows; /* afterwards */
} pcow_group_plan;

/* Lists the new file's row groups, in `arena`. Appended rows fill each up to `group_rows`. */
pcow_status pcow_plan_groups(const pcow_edit *edit, int64_t group_rows, pcow_arena *arena,
                             pcow_group_plan **groups, size_t *count, pcow_error *error);

/* A stored row that is deleted, or of which an update speaks. */
typedef struct pcow_change {
    int64_t row;             /* in the row group */
    const pcow_cells *cells; /* NULL for a delete */
    uint32_t batch_row;
    uint32_t turn; /* orders the changes of one row; a delete comes last */
} pcow_change;

/* In the next three, `first` counts from the row group's start. */

size_t pcow_count_deletes(const pcow_group_plan *group, int64_t first, int64_t rows);

/* At least as many as pcow_list_changes would give. */
size_t pcow_count_changes(const pcow_group_plan *group, size_t leaf, int64_t first, int64_t rows);

/* Fills `changes` with pcow_change, by row and turn. */
pcow_status pcow_list_changes(const pcow_group_plan *group, size_t leaf, int64_t first,
                              int64_t rows, pcow_buffer *changes, pcow_error *error);

/* A batch is in no order, so each of its cells misses the caches. In short loops those misses
 * overlap. This copies the cells of the workspace's changes, in their order, and points the changes
 * at `gathered`, which borrows from the workspace. It leaves out all but the plain cells of one
 * batch and a flat column. The copies do not know their batch rows, so no error can name those. */
pcow_status pcow_gather_cells(pcow_workspace *workspace, pcow_cells *gathered, pcow_error *error);

/* Neighbouring rows of some records; or, with no records, one slot with no value at `level`. */
typedef struct pcow_cell {
    const pcow_records *records;
    pcow_span span;
    uint8_t level;
} pcow_cell;

/* Makes `cell`, which is one row, what a row of a batch asks for. */
void pcow_cell_update(pcow_cell *cell, const pcow_cells *cells, size_t batch_row);

/* What a row of a batch gives a new row, or else the default of the leaf `node`. */
pcow_cell pcow_appended_cell(const pcow_cells *cells, const pcow_node *node, size_t batch_row);

/* PCOW_BAD_BATCH when the leaf cannot hold the cell, or readers would not get it back. */
pcow_status pcow_cell_check(const pcow_cell *cell, const pcow_edit *edit, const pcow_leaf *leaf,
                            size_t leaf_number, pcow_error *error);

#endif
