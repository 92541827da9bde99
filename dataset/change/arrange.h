/* Stores a spilled batch so that files can be written from it without jumping about on the disk.
 *
 * The batch is cut into slices, of which one column fits in memory. Within its slice each row moves
 * to its turn in the writing. The writer then reads on at one place in each slice. */
#ifndef PCOW_DATASET_CHANGE_ARRANGE_H
#define PCOW_DATASET_CHANGE_ARRANGE_H

#include "arrow/batch.h"

typedef struct pcow_arrangement {
    size_t rows;
    unsigned slice_bits;
    uint32_t *places;  /* by batch row; one more than the place until it is applied, or 0 */
    uint32_t *origins; /* the other way */
    uint32_t *taken;   /* by slice: so many of its places */
} pcow_arrangement;

/* Its memory, which the batch will borrow, is the arena's. */
pcow_status pcow_arrangement_begin(pcow_arrangement *arrangement, const pcow_batch *batch,
                                   pcow_arena *arena, pcow_error *error);

/* Tells of the next rows that will be read. They may repeat. */
void pcow_arrangement_add(pcow_arrangement *arrangement, const uint32_t *rows, size_t count);

/* Moves the rows, and gives all cells their `places` and `origins`, unless no row moves. */
pcow_status pcow_arrangement_apply(pcow_arrangement *arrangement, pcow_batch *batch,
                                   pcow_pool *pool, pcow_error *error);

#endif
