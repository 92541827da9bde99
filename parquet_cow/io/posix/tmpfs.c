/* Only the kernel touches the mappings, so a full file system is an error and never a signal. All
 * advice may be refused, as by kernels before 6.1, which loses only time. */
#include "io/posix/tmpfs.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bytes.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

enum {
    BLOCK = 2 << 20,
    FIRST_HUGE = 4 * BLOCK, /* many small files, written at once, gain nothing */
    FEWEST_SHARED_BLOCKS = 3
};

/* A huge page needs an aligned address, so a free one is looked for first. NULL on failure. */
static char *map_block(int descriptor, uint64_t start) {
    char *room = mmap(NULL, 2 * (size_t)BLOCK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    munmap(room, 2 * (size_t)BLOCK);
    char *block = mmap(room + -(uintptr_t)room % BLOCK, BLOCK, PROT_READ | PROT_WRITE, MAP_SHARED,
                       descriptor, (off_t)start);
    return block == MAP_FAILED ? NULL : block;
}

/* The block starts inside the file. The kernel collapses none that is all hole. */
static void make_huge(int descriptor, uint64_t start) {
    char *block = map_block(descriptor, start);
    if (!block)
        return;
    if (madvise(block, 1, MADV_POPULATE_WRITE) == 0)
        (void)madvise(block, BLOCK, MADV_COLLAPSE);
    munmap(block, BLOCK);
}

void pcow_tmpfs_prepare(int descriptor, uint64_t offset, uint64_t size) {
    const uint64_t first = PCOW_MAX((offset + BLOCK - 1) / BLOCK * BLOCK, (uint64_t)FIRST_HUGE);
    if (first >= offset + size || ftruncate(descriptor, (off_t)(offset + size)) != 0)
        return;
    for (uint64_t start = first; start < offset + size; start += BLOCK)
        make_huge(descriptor, start);
}

pcow_status pcow_tmpfs_trim(int descriptor, uint64_t size, pcow_error *error) {
    return ftruncate(descriptor, (off_t)size) == 0 ? PCOW_OK
                                                   : PCOW_FAIL_ERRNO(error, "cannot write");
}

/* The copy lies within one block. */
static bool read_into_mapping(pcow_copy copy) {
    const size_t skipped = copy.to_offset % BLOCK;
    const size_t first_page = skipped - skipped % (size_t)getpagesize();
    char *block = map_block(copy.to, copy.to_offset - skipped);
    if (!block)
        return false;
    /* One call costs less than a fault for each page. */
    (void)madvise(block + first_page, skipped + copy.size - first_page, MADV_POPULATE_WRITE);
    const ssize_t got = pread(copy.from, block + skipped, copy.size, (off_t)copy.from_offset);
    munmap(block, BLOCK);
    return got == (ssize_t)copy.size;
}

typedef struct shared_copy {
    pcow_copy copy;
    atomic_flag is_writing;
} shared_copy;

/* Writes to one file take turns, and faults in a mapping of it do not. So one thread writes, which
 * is the cheaper way, and the others map. */
static pcow_status copy_block(void *context, size_t index, pcow_error *error) {
    shared_copy *shared = context;
    const uint64_t skipped = shared->copy.to_offset % BLOCK;
    const pcow_copy part =
        pcow_copy_part(shared->copy, index ? index * BLOCK - skipped : 0,
                       PCOW_MIN((index + 1) * BLOCK - skipped, shared->copy.size));
    if (part.to_offset % BLOCK == 0 && part.to_offset >= FIRST_HUGE)
        make_huge(part.to, part.to_offset);
    bool is_copied;
    if (atomic_flag_test_and_set(&shared->is_writing)) {
        is_copied = read_into_mapping(part);
    } else {
        is_copied = pcow_copy_in_place(part) == part.size;
        atomic_flag_clear(&shared->is_writing);
    }
    return is_copied ? PCOW_OK : PCOW_FAIL(error, PCOW_IO_ERROR, "cannot copy");
}

uint64_t pcow_tmpfs_copy(pcow_copy copy, pcow_pool *pool) {
    const size_t blocks = (copy.to_offset % BLOCK + copy.size + BLOCK - 1) / BLOCK;
    const off_t end = (off_t)(copy.to_offset + copy.size);
    if (blocks < FEWEST_SHARED_BLOCKS) {
        pcow_tmpfs_prepare(copy.to, copy.to_offset, copy.size);
        return pcow_copy_in_kernel(copy, 0);
    }
    shared_copy shared = {copy, ATOMIC_FLAG_INIT};
    /* After a failure the file keeps its new size, which ordinary writes then fill. */
    const bool is_copied = ftruncate(copy.to, end) == 0 &&
                           pcow_pool_for_idle(pool, blocks, copy_block, &shared, NULL) == PCOW_OK &&
                           lseek(copy.to, end, SEEK_SET) == end;
    return is_copied ? copy.size : 0;
}
