/* Flushes a file while it is still being written, so that little is left for its last flush.
 *
 * Starting the write-back is not enough: a disk with a cache, as most virtual ones have, takes the
 * bytes at once, and does its work only when it is told to flush. That is a wait and no work for
 * us, so it has a thread of its own, outside the pool. */
#ifndef PCOW_IO_POSIX_FLUSHER_H
#define PCOW_IO_POSIX_FLUSHER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* All zeros is an idle one. It must not move. */
typedef struct pcow_flusher {
    pthread_t thread;
    bool has_thread;
    atomic_bool is_busy;
    int descriptor;
    int failure; /* the errno of the first flush that failed */
} pcow_flusher;

/* Starts a flush. False if one is under way, or none can be started. */
bool pcow_flusher_start(pcow_flusher *flusher, int descriptor);

/* Waits, which must come before the descriptor is closed. False, with errno set, if any flush has
 * failed: the kernel tells of lost bytes only once, so the last flush would succeed. */
bool pcow_flusher_wait(pcow_flusher *flusher);

#endif
