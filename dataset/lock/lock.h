/* Keeps apart the writers of paths that overlap: a dataset, its partitions, its files, and any
 * directory above it, by their real paths.
 *
 * 1. Of the writers of overlapping paths, one at a time lists files and changes them. Others, also
 *    in the same directory, do not wait for each other.
 * 2. On a disk the locks are on the data itself, so that writers meet wherever they keep their
 *    state. A writer takes its turn in a queue and then holds flock(2) on its path. Both end with
 *    the process, and no child inherits them.
 * 3. While it commits, it also holds flock on the rest of its dataset that it changes (readers.h).
 * 4. Off the disk it takes the lease in its own state, and then looks for those of overlapping
 *    paths (neighbours.h), so of two writers at least one sees the other. The one further down
 *    gives its lease up, and the one above waits. So none waits with a lease for one that outranks
 *    it.
 * 5. Before it reads a data file, a writer has found no journal of an overlapping path, in any
 *    place where that may keep its state. It finishes one under that path's own lock (entry.c).
 * 6. An index is told only of changes through its own path. It knows each file's version, so a
 *    change through another leaves it known to be stale. An erasure first takes the files that it
 *    changes out of every such index (index_neighbours.h). */
#ifndef PCOW_DATASET_LOCK_LOCK_H
#define PCOW_DATASET_LOCK_LOCK_H

#include "base/pool.h"
#include "dataset/table/dataset.h"
#include "io/files.h"

/* All zeros is in no queue. */
typedef struct pcow_queue {
    pcow_buffer directories; /* int: descriptors, from the innermost up */
    int64_t arrival;
    bool is_first;
} pcow_queue;

typedef struct pcow_hold {
    pcow_queue queue;
    int descriptor;
    pcow_lease *lease;
} pcow_hold;

/* All that a call holds. */
typedef struct pcow_locks {
    pcow_hold own;
    pcow_buffer barred; /* int: the descriptors of readers.h */
    bool has_made_state;
} pcow_locks;

#define PCOW_NOT_HELD ((pcow_hold){.descriptor = -1})

static inline bool pcow_is_held(pcow_hold lock) {
    return lock.descriptor >= 0 || lock.lease;
}

/* PCOW_CONFLICT if it is a lease that has been lost. */
static inline pcow_status pcow_lock_confirm(pcow_hold lock, pcow_error *error) {
    return pcow_lease_confirm(lock.lease, error);
}

/* The lock is a lease if this, which may be NULL, is off the disk. */
static inline const char *pcow_lock_home(const pcow_dataset *dataset) {
    return dataset->path ? dataset->beside : dataset->state;
}

/* Sets `lock` to what you unlock; it is not held while another writer has it. */
pcow_status pcow_lock_try(const pcow_dataset *dataset, pcow_hold *lock, pcow_error *error);

/* Waits for the lock, unless the dataset's options or the pool's callback say not to. */
pcow_status pcow_lock(const pcow_dataset *dataset, pcow_pool *pool, pcow_hold *lock,
                      pcow_error *error);

/* Pauses before the next try, on the same terms. `tries` is how many have failed before. */
pcow_status pcow_wait_for_writer(const pcow_dataset *dataset, pcow_pool *pool, size_t tries,
                                 pcow_error *error);

/* Locks a staged file that is about to replace a dataset of one file. */
pcow_status pcow_lock_heir(const char *path, pcow_hold *lock, pcow_error *error);

/* Locks a local directory of staged files, if it is there. Paths that do not overlap share one if
 * they are given the same index directory, and the second is refused. */
pcow_status pcow_lock_staging(const char *path, pcow_hold *lock, pcow_error *error);

/* A lock that is not held is allowed. */
void pcow_unlock(pcow_hold *lock);

#endif
