#include "io/posix/copy.h"

#include <errno.h>
#include <fcntl.h>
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
    FEWEST_SHARED_BLOCKS = 3,
    PIECE = 128 << 10 /* of an aligned copy */
};

/* The kernel shares blocks only in a call whose range is made of whole ones. */
static size_t next_step(pcow_copy rest, size_t block) {
    const size_t within = block ? rest.from_offset % block : 0;
    if (!block || within != rest.to_offset % block || rest.size < block)
        return rest.size;
    return within ? block - within : rest.size - rest.size % block;
}

static pcow_copy part_of(pcow_copy copy, uint64_t start, uint64_t end) {
    return (pcow_copy){copy.from, copy.to, copy.from_offset + start, copy.to_offset + start,
                       end - start};
}

/* Leaves the position of `to` alone when `is_placed`. */
static uint64_t copy_range(pcow_copy copy, size_t block, bool is_placed) {
    uint64_t done = 0;
    while (done < copy.size) {
        const pcow_copy rest = part_of(copy, done, copy.size);
        off_t from = (off_t)rest.from_offset, to = (off_t)rest.to_offset;
        const ssize_t moved = copy_file_range(copy.from, &from, copy.to, is_placed ? &to : NULL,
                                              next_step(rest, block), 0);
        if (moved == 0 || (moved < 0 && errno != EINTR))
            break;
        done += moved < 0 ? 0 : (uint64_t)moved;
    }
    return done;
}

uint64_t pcow_copy_in_kernel(pcow_copy copy, size_t shared_block) {
    return copy_range(copy, shared_block, false);
}

/* The pipe only refers to the source's pages, so each byte is copied once. */
static uint64_t copy_through(pcow_copy copy, const int pipe_ends[2]) {
    uint64_t done = 0;
    while (done < copy.size) {
        off_t from = (off_t)(copy.from_offset + done);
        const size_t size = PCOW_MIN(copy.size - done, PIECE - (copy.to_offset + done) % PIECE);
        const ssize_t held = splice(copy.from, &from, pipe_ends[1], NULL, size, 0);
        const ssize_t put =
            held > 0 ? splice(pipe_ends[0], NULL, copy.to, NULL, (size_t)held, 0) : -1;
        done += put > 0 ? (uint64_t)put : 0;
        if (put <= 0 || put != held)
            break;
    }
    return done;
}

uint64_t pcow_copy_aligned(pcow_copy copy) {
    uint64_t done = 0;
    int pipe_ends[2];
    if (copy.size > PIECE && pipe2(pipe_ends, O_CLOEXEC) == 0) {
        /* A shifted piece takes one page more. */
        if (fcntl(pipe_ends[1], F_SETPIPE_SZ, 2 * PIECE) >= 0)
            done = copy_through(copy, pipe_ends);
        close(pipe_ends[0]);
        close(pipe_ends[1]);
    }
    return done + pcow_copy_in_kernel(part_of(copy, done, copy.size), 0);
}

/* Only the kernel touches the mappings, so a full file system is an error and never a signal. All
 * advice may be refused, as by kernels before 6.1, which loses only time.
 *
 * A huge page needs an aligned address, so a free one is looked for first. NULL on failure. */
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
    const pcow_copy part = part_of(shared->copy, index ? index * BLOCK - skipped : 0,
                                   PCOW_MIN((index + 1) * BLOCK - skipped, shared->copy.size));
    if (part.to_offset % BLOCK == 0 && part.to_offset >= FIRST_HUGE)
        make_huge(part.to, part.to_offset);
    bool is_copied;
    if (atomic_flag_test_and_set(&shared->is_writing)) {
        is_copied = read_into_mapping(part);
    } else {
        is_copied = copy_range(part, 0, true) == part.size;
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
