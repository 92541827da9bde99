/* A batch's values, cast to the types of the files that they go to. Files of one layout share a
 * cast batch, but those that must gain a column for it share another. Once a
 * batch has spilled, its rows may have moved: see pcow_cells_place. */
#ifndef PCOW_DATASET_CHANGE_CAST_BATCH_H
#define PCOW_DATASET_CHANGE_CAST_BATCH_H

#include "dataset/change/plan.h"

typedef struct pcow_cast_batch {
    pcow_batch whole;
    pcow_batch keyless;  /* a view of it for updates, which need not look at the key's pages */
    pcow_buffer gaps;    /* pcow_gap: the columns and fields that its files gain */
    pcow_edit *widening; /* holds the schema with them */
} pcow_cast_batch;

typedef struct pcow_cast_batches {
    pcow_cast_batch *items; /* two for each layout */
    size_t count;
} pcow_cast_batches;

/* Gives the plan's files their `cast`. Free the cast batches after a failure too. */
pcow_status pcow_cast_batches_make(pcow_cast_batches *casts, const pcow_plan *plan,

                                   pcow_error *error);

/* Adds the columns that the cast batch needs to a new edit of one of its files. */
pcow_status pcow_cast_batch_widen(const pcow_cast_batch *cast, pcow_edit *edit, pcow_error *error);

/* Zeroed cast batches are allowed. */
void pcow_cast_batches_free(pcow_cast_batches *casts);

#endif
