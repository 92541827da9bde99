#include "dataset/lock/queue.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>

#include "dataset/table/paths.h"
#include "io/local.h"

/* Where the marks start: of a directory's own writers, and of those of anything below it. */
static const int64_t OWN = 0, BELOW = INT64_C(1) << 62;

static size_t count_of(const pcow_queue *queue) {
    return PCOW_ITEM_COUNT(int, queue->directories);
}

/* -1 for a directory that we may not read. */
static int descriptor_at(const pcow_queue *queue, size_t level) {
    return PCOW_ITEMS(int, queue->directories)[level];
}

static bool is_own(const pcow_dataset *dataset, size_t level) {
    return level == 0 && !dataset->is_one_file;
}

static pcow_status open_directories(pcow_queue *queue, const char *path, pcow_arena *arena,
                                    pcow_error *error) {
    for (;; path = pcow_parent_of(arena, path)) {
        PCOW_TRY(pcow_arena_status(arena, error));
        const int descriptor = pcow_lock_descriptor_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
        if (descriptor < 0 && errno != EACCES)
            return pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot lock"), error, path);
        pcow_buffer_append(&queue->directories, &descriptor, sizeof descriptor);
        if (queue->directories.failed)
            pcow_lock_descriptor_close(descriptor);
        if (queue->directories.failed || !path[1])
            return pcow_buffer_status(&queue->directories, error);
    }
}

static pcow_status mark(const pcow_queue *queue, const pcow_dataset *dataset, short type,
                        int64_t time, pcow_error *error) {
    for (size_t level = 0; level < count_of(queue); level++) {
        struct flock range = {
            .l_type = type, .l_start = (is_own(dataset, level) ? OWN : BELOW) + time, .l_len = 1};
        const int descriptor = descriptor_at(queue, level);
        if (descriptor >= 0 && fcntl(descriptor, F_OFD_SETLK, &range) != 0)
            return pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot lock"), error, dataset->path);
    }
    return PCOW_OK;
}

static bool has_mark(int descriptor, int64_t start, int64_t before) {
    struct flock range = {.l_type = F_WRLCK, .l_start = start, .l_len = before};
    return descriptor >= 0 && fcntl(descriptor, F_OFD_GETLK, &range) == 0 &&
           range.l_type != F_UNLCK;
}

static bool has_rival(const pcow_queue *queue, const pcow_dataset *dataset, int64_t before) {
    for (size_t level = 0; level < count_of(queue); level++)
        if (has_mark(descriptor_at(queue, level), OWN, before) ||
            (is_own(dataset, level) && has_mark(descriptor_at(queue, level), BELOW, before)))
            return true;
    return false;
}

static pcow_status join(pcow_queue *queue, const pcow_dataset *dataset, pcow_error *error) {
    pcow_arena arena = {0};
    const pcow_status status = open_directories(queue, pcow_real_root(dataset), &arena, error);
    pcow_arena_free(&arena);
    PCOW_TRY(status);
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    queue->arrival = (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000 + 1;
    return mark(queue, dataset, F_RDLCK, queue->arrival, error);
}

pcow_status pcow_queue_advance(pcow_queue *queue, const pcow_dataset *dataset, pcow_error *error) {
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
            pcow_queue_leave(queue);
    }
    return PCOW_OK;
}

void pcow_queue_leave(pcow_queue *queue) {
    for (size_t level = 0; level < count_of(queue); level++)
        pcow_lock_descriptor_close(descriptor_at(queue, level));
    pcow_buffer_free(&queue->directories);
    *queue = (pcow_queue){0};
}
