/* Copies an Arrow array into one block of memory, and of a slice no more than it shows. */
#ifndef PCOW_ARROW_COPY_H
#define PCOW_ARROW_COPY_H

#include "arrow/array.h"

/* The array that came before in its stream, which may have the same dictionaries. */
typedef struct pcow_precedent {
    const pcow_array *array; /* NULL for none */
    const struct ArrowArray *copy;
} pcow_precedent;

/* Copies a valid array into zeroed memory that is aligned for
 * any type. The copy stands at its start, has nothing to release, and may borrow from that of
 * `before`. Returns the size that it takes, and with NULL for `memory` does nothing else. */
size_t pcow_array_copy(const pcow_array *array, pcow_precedent before, void *memory);

#endif
