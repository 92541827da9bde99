#include "io/copy.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bytes.h"

/* A multiple of any page size. */
enum { SLICE = 1 << 20, FEWEST_SLICES = 4 };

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

/* Only the kernel touches the mapping, so a full file system is an error and never a signal. */
static bool read_into_mapping(pcow_copy copy) {
    const size_t skipped = copy.to_offset % SLICE, size = skipped + copy.size;
    const size_t first_page = skipped - skipped % (size_t)getpagesize();
    char *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, copy.to,
                         (off_t)(copy.to_offset - skipped));
    if (mapping == MAP_FAILED)
        return false;
    /* One call costs less than a fault for each page. Old kernels refuse it, and lose only time. */
    (void)madvise(mapping + first_page, size - first_page, MADV_POPULATE_WRITE);
    const ssize_t got = pread(copy.from, mapping + skipped, copy.size, (off_t)copy.from_offset);
    munmap(mapping, size);
    return got == (ssize_t)copy.size;
}

typedef struct shared_copy {
    pcow_copy copy;
    atomic_flag is_writing;
} shared_copy;

/* Writes to one file take turns, and faults in a mapping of it do not. So one thread writes, which
 * is the cheaper way, and the others map. */
static pcow_status copy_slice(void *context, size_t index, pcow_error *error) {
    shared_copy *shared = context;
    const uint64_t skipped = shared->copy.to_offset % SLICE;
    const pcow_copy slice = part_of(shared->copy, index ? index * SLICE - skipped : 0,
                                    PCOW_MIN((index + 1) * SLICE - skipped, shared->copy.size));
    bool is_copied;
    if (atomic_flag_test_and_set(&shared->is_writing)) {
        is_copied = read_into_mapping(slice);
    } else {
        is_copied = copy_range(slice, 0, true) == slice.size;
        atomic_flag_clear(&shared->is_writing);
    }
    return is_copied ? PCOW_OK : PCOW_FAIL(error, PCOW_IO_ERROR, "cannot copy");
}

uint64_t pcow_copy_on_pool(pcow_copy copy, pcow_pool *pool) {
    const size_t slices = (copy.to_offset % SLICE + copy.size + SLICE - 1) / SLICE;
    const off_t end = (off_t)(copy.to_offset + copy.size);
    if (slices < FEWEST_SLICES || pcow_pool_threads(pool) == 1 || ftruncate(copy.to, end) != 0)
        return pcow_copy_in_kernel(copy, 0);
    shared_copy shared = {copy, ATOMIC_FLAG_INIT};
    /* After a failure the file keeps its new size, which ordinary writes then fill. */
    const bool is_copied = pcow_pool_for_idle(pool, slices, copy_slice, &shared, NULL) == PCOW_OK &&
                           lseek(copy.to, end, SEEK_SET) == end;
    return is_copied ? copy.size : 0;
}
