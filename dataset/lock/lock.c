/* The local writers of overlapping paths go one at a time, in the order in which they came.
 *
 * Each marks the directory that it writes, and every directory above its path, with a read lock of
 * fcntl(2) on one byte, whose offset is its time of arrival. Such locks never block, are apart from
 * those of flock(2), and end with the process. It waits until it sees no earlier mark of an
 * overlapping path. Then it marks time 0, and looks again: of two who do so at once, at least one
 * sees the other, so that exclusion does not rest on the clock. */
#include "dataset/lock/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>

#include "dataset/table/neighbour.h"
#include "dataset/table/paths.h"
#include "io/local.h"

enum { PAUSE_NANOSECONDS = 5 * 1000 * 1000, REMOTE_PAUSE_NANOSECONDS = 250 * 1000 * 1000 };

/* Where the marks start: of a directory's own writers, and of those of anything below it. */
static const int64_t OWN = 0, BELOW = INT64_C(1) << 62;

/* -1 for a directory that we may not read. */
static int descriptor_at(const pcow_queue *queue, size_t level) {
    return PCOW_ITEMS(int, queue->directories)[level];
}

static bool is_own(const pcow_dataset *dataset, size_t level) {
    return level == 0 && !dataset->is_one_file;
}

static pcow_status open_directories(pcow_queue *queue, const char *path, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    for (;; path = pcow_parent_of(&arena, path)) {
        PCOW_TRY(pcow_arena_status(&arena, error));
        const int descriptor = pcow_lock_descriptor_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
        if (descriptor < 0 && errno != EACCES)
            return PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot lock");
        pcow_buffer_append(&queue->directories, &descriptor, sizeof descriptor);
        if (queue->directories.failed)
            pcow_lock_descriptor_close(descriptor);
        if (queue->directories.failed || !path[1])
            return pcow_buffer_status(&queue->directories, error);
    }
}

static pcow_status mark(const pcow_queue *queue, const pcow_dataset *dataset, short type,
                        int64_t time, pcow_error *error) {
    for (size_t level = 0; level < PCOW_ITEM_COUNT(int, queue->directories); level++) {
        struct flock range = {
            .l_type = type, .l_start = (is_own(dataset, level) ? OWN : BELOW) + time, .l_len = 1};
        const int descriptor = descriptor_at(queue, level);
        if (descriptor >= 0 && fcntl(descriptor, F_OFD_SETLK, &range) != 0)
            return PCOW_FAIL_ERRNO_IN_FILE(error, dataset->path, "cannot lock");
    }
    return PCOW_OK;
}

static bool has_mark(int descriptor, int64_t start, int64_t before) {
    struct flock range = {.l_type = F_WRLCK, .l_start = start, .l_len = before};
    return descriptor >= 0 && fcntl(descriptor, F_OFD_GETLK, &range) == 0 &&
           range.l_type != F_UNLCK;
}

static bool has_rival(const pcow_queue *queue, const pcow_dataset *dataset, int64_t before) {
    for (size_t level = 0; level < PCOW_ITEM_COUNT(int, queue->directories); level++)
        if (has_mark(descriptor_at(queue, level), OWN, before) ||
            (is_own(dataset, level) && has_mark(descriptor_at(queue, level), BELOW, before)))
            return true;
    return false;
}

static pcow_status join(pcow_queue *queue, const pcow_dataset *dataset, pcow_error *error) {
    PCOW_TRY(open_directories(queue, pcow_real_root(dataset), error));
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    queue->arrival = (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000 + 1;
    return mark(queue, dataset, F_RDLCK, queue->arrival, error);
}

static void leave_queue(pcow_queue *queue) {
    PCOW_EACH (int, descriptor, queue->directories)
        pcow_lock_descriptor_close(*descriptor);
    pcow_buffer_free(&queue->directories);
    *queue = (pcow_queue){0};
}

/* Joins if need be, and sets `is_first` once it is our turn. */
static pcow_status advance_in_queue(pcow_queue *queue, const pcow_dataset *dataset,
                                    pcow_error *error) {
    while (!queue->is_first) {
        if (!queue->arrival)
            PCOW_TRY(join(queue, dataset, error));
        if (has_rival(queue, dataset, queue->arrival))
            return PCOW_OK;
        PCOW_TRY(mark(queue, dataset, F_RDLCK, 0, error));
        if (has_rival(queue, dataset, 1))
            return mark(queue, dataset, F_UNLCK, 0, error);
        /* A writer before us may have emptied the directory, and another made it anew. */
        const int descriptor = descriptor_at(queue, 0);
        queue->is_first =
            descriptor < 0 || pcow_descriptor_is_at(descriptor, pcow_real_root(dataset));
        if (!queue->is_first)
            leave_queue(queue);
    }
    return PCOW_OK;
}

static pcow_status judge(int lock, const char *path, pcow_error *error) {
    if (lock >= 0 || errno == EWOULDBLOCK)
        return PCOW_OK;
    return PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot lock");
}

/* A file that is yet to be made is locked through its directory, for as long as it is absent. */
static int lock_data(const pcow_dataset *dataset) {
    int lock = pcow_lock_path(dataset->real_path, O_RDONLY);
    if (lock >= 0 || errno != ENOENT || !dataset->is_one_file || !dataset->options.create)
        return lock;
    lock = pcow_lock_path(dataset->root, O_RDONLY);
    if (lock < 0 || pcow_is_absent(dataset->real_path))
        return lock;
    pcow_lock_descriptor_close(lock);
    errno = EWOULDBLOCK;
    return -1;
}

/* Keeps our place in the queue if the lock is not to be had. */
static pcow_status advance(const pcow_dataset *dataset, pcow_hold *lock, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *home = pcow_lock_home(dataset);
    if (!pcow_is_local(home)) {
        const char *path = pcow_join(&arena, home, PCOW_LOCK);
        PCOW_TRY(pcow_arena_status(&arena, error));
        return pcow_lease_try(dataset->run.storage, path, &lock->lease, error);
    }
    if (dataset->path) {
        PCOW_TRY(advance_in_queue(&lock->queue, dataset, error));
        if (!lock->queue.is_first)
            return PCOW_OK;
        lock->descriptor = lock_data(dataset);
        /* NFS locks only what is open for writing. */
        if (lock->descriptor >= 0 || errno != EBADF)
            return judge(lock->descriptor, dataset->path, error);
    }
    if (!dataset->state)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "a list of files with no path needs an index directory");
    PCOW_TRY(pcow_storage_make_directory(dataset->state, pcow_dataset_model(dataset), error));
    lock->descriptor =
        pcow_lock_path(pcow_join(&arena, dataset->state, PCOW_LOCK), O_RDWR | O_CREAT | O_NOFOLLOW);
    if (lock->descriptor >= 0)
        pcow_share_lock(lock->descriptor, dataset->state);
    return judge(lock->descriptor, dataset->state, error);
}

pcow_status pcow_lock_try(const pcow_dataset *dataset, pcow_hold *lock, pcow_error *error) {
    *lock = PCOW_NOT_HELD;
    const pcow_status status = advance(dataset, lock, error);
    if (!pcow_is_held(*lock))
        pcow_unlock(lock);
    return status;
}

pcow_status pcow_wait_for_writer(const pcow_dataset *dataset, pcow_pool *pool, size_t tries,
                                 pcow_error *error) {
    if (dataset->options.no_wait)
        return PCOW_FAIL_IN_FILE(error, dataset->path ? dataset->path : dataset->state,
                                 PCOW_CONFLICT, "another writer is at work");
    if (tries == 0)
        pcow_note(dataset, "waiting for another writer");
    PCOW_TRY(pcow_pool_progress(pool, "waiting for another writer", 0, 0, error));
    const long pause = pcow_storage_is_remote(dataset->run.storage, pcow_lock_home(dataset))
                           ? REMOTE_PAUSE_NANOSECONDS
                           : PAUSE_NANOSECONDS;
    nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    return PCOW_OK;
}

pcow_status pcow_lock(const pcow_dataset *dataset, pcow_pool *pool, pcow_hold *lock,
                      pcow_error *error) {
    *lock = PCOW_NOT_HELD;
    pcow_status status = PCOW_OK;
    for (size_t tries = 0; status == PCOW_OK; tries++) {
        status = advance(dataset, lock, error);
        if (pcow_is_held(*lock))
            return PCOW_OK;
        if (status == PCOW_OK)
            status = pcow_wait_for_writer(dataset, pool, tries, error);
    }
    pcow_unlock(lock);
    return status;
}

pcow_status pcow_lock_heir(const char *path, pcow_hold *lock, pcow_error *error) {
    lock->descriptor = pcow_lock_path(path, O_RDONLY);
    /* Where that lock cannot be had, the dataset's own is a file in its state. */
    return lock->descriptor < 0 && errno == EBADF ? PCOW_OK : judge(lock->descriptor, path, error);
}

pcow_status pcow_lock_staging(const char *path, pcow_hold *lock, pcow_error *error) {
    lock->descriptor = pcow_lock_path(path, O_RDONLY);
    if (lock->descriptor >= 0 || errno == EBADF || errno == ENOENT || errno == ENOTDIR)
        return PCOW_OK;
    PCOW_TRY(judge(lock->descriptor, path, error));
    return PCOW_FAIL_IN_FILE(error, path, PCOW_CONFLICT,
                             "the writer of another path is at work here: give each path an "
                             "index directory of its own");
}

void pcow_unlock(pcow_hold *lock) {
    pcow_lock_descriptor_close(lock->descriptor);
    leave_queue(&lock->queue);
    pcow_lease_release(lock->lease);
    *lock = PCOW_NOT_HELD;
}
