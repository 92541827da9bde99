/* Copies bytes between two local files without moving them through our memory. */
#ifndef PCOW_IO_POSIX_COPY_H
#define PCOW_IO_POSIX_COPY_H

#include <stddef.h>
#include <stdint.h>

typedef struct pcow_copy {
    int from;
    int to; /* open for reading too; it ends at `to_offset`, and its position is there */
    uint64_t from_offset;
    uint64_t to_offset;
    uint64_t size;
} pcow_copy;

pcow_copy pcow_copy_part(pcow_copy copy, uint64_t start, uint64_t end);

/* Returns how many bytes from the start it copied, and moves the position of `to` past them. It
 * stops where the kernel declines: an ordinary write then does the rest, or reports a true fault.
 * `shared_block` is the size of the blocks that the files can share, or 0. */
uint64_t pcow_copy_in_kernel(pcow_copy copy, size_t shared_block);

/* The same for a range anywhere in `to`, whose position stays. */
uint64_t pcow_copy_in_place(pcow_copy copy);

#endif
