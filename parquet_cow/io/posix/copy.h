/* Copies bytes between two local files without moving them through our memory. */
#ifndef PCOW_IO_POSIX_COPY_H
#define PCOW_IO_POSIX_COPY_H

#include "base/pool.h"

typedef struct pcow_copy {
    int from;
    int to; /* open for reading too; it ends at `to_offset`, and its position is there */
    uint64_t from_offset;
    uint64_t to_offset;
    uint64_t size;
} pcow_copy;

/* Returns how many bytes from the start it copied, and moves the position of `to` past them. It
 * stops where the kernel declines: an ordinary write then does the rest, or reports a true fault.
 * `shared_block` is the size of the blocks that the files can share, or 0. */
uint64_t pcow_copy_in_kernel(pcow_copy copy, size_t shared_block);

/* As pcow_copy_in_kernel, where no blocks are shared. That one cuts a copy at the source's pages,
 * so a shifted copy lies in small pieces of memory, which can take a disk twice as long to write.
 * This one cuts it at round offsets of `to`. */
uint64_t pcow_copy_aligned(pcow_copy copy);

/* On tmpfs a write is work for the processor, and most of that work is getting small pages. So past
 * its first few MiB, a file gets huge ones where the kernel has them. Truncate it to its size at
 * the end, to give back the rest of the last. */

/* Before `size` bytes are written at `offset`, the file's end. It may lengthen the file by them. */
void pcow_tmpfs_prepare(int descriptor, uint64_t offset, uint64_t size);

/* As pcow_copy_in_kernel, with the help of idle threads. It prepares what it writes. */
uint64_t pcow_tmpfs_copy(pcow_copy copy, pcow_pool *pool);

#endif
