/* Stores a spilled batch so that files can be written from it without jumping about on the disk.
 *
 * The batch is cut into slices, of which one column fits in memory. Within its slice each row moves
 * to its turn in the writing. The writer then reads on at one place in each slice. */
#ifndef PCOW_ARROW_ARRANGE_H
#define PCOW_ARROW_ARRANGE_H

#include "arrow/shred.h"

typedef struct pcow_arrangement {
    size_t rows;
    unsigned slice_bits;
    uint32_t *places;  /* by batch row; until it is finished, one more than that, or 0 */
    uint32_t *origins; /* the other way */
    uint32_t *taken;   /* by slice: so many of its places */
} pcow_arrangement;

/* Its memory, which the batch will borrow, is the arena's. */
pcow_status pcow_arrangement_begin(pcow_arrangement *arrangement, const pcow_input *input,
                                   pcow_arena *arena, pcow_error *error);

/* Tells of the next rows that will be read. They may repeat. */
void pcow_arrangement_add(pcow_arrangement *arrangement, const uint32_t *rows, size_t count);

/* Places all other rows, and tells whether any row moves. */
bool pcow_arrangement_finish(pcow_arrangement *arrangement);

/* pcow_batch_import, with the rows moved, unless `arrangement` is NULL. */
pcow_status pcow_batch_import_arranged(const pcow_input *input, const pcow_binding *bindings,
                                       size_t count, const pcow_schema *schema, pcow_pool *pool,
                                       const pcow_arrangement *arrangement, pcow_batch *batch,
                                       pcow_error *error);

/* pcow_shred, with the rows in their new places. */
pcow_status pcow_shred_arranged(const pcow_parts *parts, pcow_binding binding,
                                const pcow_arrangement *arrangement, pcow_cells *cells,
                                pcow_error *error);

#endif
