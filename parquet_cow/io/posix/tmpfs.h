/* Fills a file on tmpfs, where a write is work for the processor, and most of that work is getting
 * small pages. So past its first few MiB, the file gets huge ones where the kernel has them. */
#ifndef PCOW_IO_POSIX_TMPFS_H
#define PCOW_IO_POSIX_TMPFS_H

#include "base/pool.h"
#include "io/posix/copy.h"

/* Before `size` bytes are written at `offset`, the file's end. It may lengthen the file by them. */
void pcow_tmpfs_prepare(int descriptor, uint64_t offset, uint64_t size);

/* As pcow_copy_in_kernel, with the help of idle threads. It prepares what it writes. */
uint64_t pcow_tmpfs_copy(pcow_copy copy, pcow_pool *pool);

/* Gives back what the last page has beyond the file's `size`. */
pcow_status pcow_tmpfs_trim(int descriptor, uint64_t size, pcow_error *error);

#endif
