#include "dataset/lock/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>

#include "dataset/table/neighbour.h"
#include "dataset/table/paths.h"
#include "io/local.h"

enum { PAUSE_NANOSECONDS = 5 * 1000 * 1000, REMOTE_PAUSE_NANOSECONDS = 250 * 1000 * 1000 };

static pcow_status judge(int lock, const char *path, pcow_error *error) {
    if (lock >= 0 || errno == EWOULDBLOCK)
        return PCOW_OK;
    return pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot lock"), error, path);
}

static pcow_status try_lease(const pcow_dataset *dataset, const char *home, pcow_hold *lock,
                             pcow_error *error) {
    pcow_arena arena = {0};
    const char *path = pcow_join(&arena, home, PCOW_LOCK);
    pcow_status status = pcow_arena_status(&arena, error);
    if (status == PCOW_OK)
        status = pcow_lease_try(dataset->run.storage, path, &lock->lease, error);
    pcow_arena_free(&arena);
    return status;
}

/* Keeps our place in the queue if the lock is not to be had. */
static pcow_status advance(const pcow_dataset *dataset, pcow_hold *lock, pcow_error *error) {
    if (!pcow_is_local(pcow_lock_home(dataset)))
        return try_lease(dataset, pcow_lock_home(dataset), lock, error);
    if (dataset->path) {
        PCOW_TRY(pcow_queue_advance(&lock->queue, dataset, error));
        if (!lock->queue.is_first)
            return PCOW_OK;
        lock->descriptor = pcow_lock_path(dataset->real_path, O_RDONLY);
        /* NFS locks only what is open for writing. */
        if (lock->descriptor >= 0 || errno != EBADF)
            return judge(lock->descriptor, dataset->path, error);
    }
    if (!dataset->state)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "a list of files with no path needs an index directory");
    PCOW_TRY(pcow_make_directory_for(dataset->state, pcow_dataset_model(dataset), error));
    pcow_arena arena = {0};
    lock->descriptor =
        pcow_lock_path(pcow_join(&arena, dataset->state, PCOW_LOCK), O_RDWR | O_CREAT | O_NOFOLLOW);
    const pcow_status status = judge(lock->descriptor, dataset->state, error);
    if (lock->descriptor >= 0)
        pcow_share_lock(lock->descriptor, dataset->state);
    pcow_arena_free(&arena);
    return status;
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
        return pcow_in_file(PCOW_FAIL(error, PCOW_CONFLICT, "another writer is at work"), error,
                            dataset->path ? dataset->path : dataset->state);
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
    return pcow_in_file(PCOW_FAIL(error, PCOW_CONFLICT,
                                  "the writer of another path is at work here: give each path an "
                                  "index directory of its own"),
                        error, path);
}

void pcow_unlock(pcow_hold *lock) {
    pcow_lock_descriptor_close(lock->descriptor);
    pcow_queue_leave(&lock->queue);
    pcow_lease_release(lock->lease);
    *lock = PCOW_NOT_HELD;
}
