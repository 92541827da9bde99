#include "io/posix/copy.h"

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

/* The kernel shares blocks only in a call whose range is made of whole ones. */
static size_t next_step(pcow_copy rest, size_t block) {
    const size_t within = block ? rest.from_offset % block : 0;
    if (!block || within != rest.to_offset % block || rest.size < block)
        return rest.size;
    return within ? block - within : rest.size - rest.size % block;
}

pcow_copy pcow_copy_part(pcow_copy copy, uint64_t start, uint64_t end) {
    return (pcow_copy){copy.from, copy.to, copy.from_offset + start, copy.to_offset + start,
                       end - start};
}

/* Leaves the position of `to` alone when `is_placed`. */
static uint64_t copy_range(pcow_copy copy, size_t block, bool is_placed) {
    uint64_t done = 0;
    while (done < copy.size) {
        const pcow_copy rest = pcow_copy_part(copy, done, copy.size);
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

uint64_t pcow_copy_in_place(pcow_copy copy) {
    return copy_range(copy, 0, true);
}
