/* Stands between the index and the system, for the target that fuzzes it. A mapped file becomes a
 * copy on the heap, where ASan sees a read past its end, and nothing waits for the disk. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

WRAPPER(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset)) {
    (void)at, (void)flags;
    void *copy = malloc(size);
    REQUIRE(copy && access == PROT_READ && pread(file, copy, size, offset) == (ssize_t)size);
    return copy;
}

WRAPPER(int, munmap, (void *copy, size_t size)) {
    (void)size;
    free(copy);
    return 0;
}

WRAPPER(int, madvise, (void)) {
    return 0;
}

WRAPPER(int, fsync, (void)) {
    return 0;
}
