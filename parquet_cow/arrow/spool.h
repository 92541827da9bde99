/* Moves the arrays of a stream to its input's spill as they come, once they are too many to hold.
 */
#ifndef PCOW_ARROW_SPOOL_H
#define PCOW_ARROW_SPOOL_H

#include "arrow/input.h"

/* All zeros is that of a new input. */
typedef struct pcow_spool {
    size_t copied;          /* so many of the input's arrays, from the first */
    struct ArrowArray last; /* the original of the last of those */
    uint8_t *room;          /* in the newest block */
    size_t room_size;
} pcow_spool;

/* Call it for each array, once that is the input's last and is found valid. */
pcow_status pcow_spool_take(pcow_spool *s, pcow_input *input, pcow_error *error);

void pcow_spool_free(pcow_spool *s);

#endif
