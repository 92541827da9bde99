/* A local file in the making, which gets its name only when it is whole and flushed.
 *
 * The file has no name while it is written, so that not even a crash leaves it behind. Where the
 * file system cannot do that it has a hidden one, which it also takes just before the rename. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/vfs.h>

#include "io/audience.h"
#include "io/path.h"
#include "io/posix/copy.h"
#include "io/posix/file.h"
#include "io/posix/flusher.h"
#include "io/posix/inherit.h"
#include "io/remote.h"

enum {
    FLUSH_STEP = 8 << 20, /* the disk starts on each such part while the next is made */
    MOST_NAME_TRIES = 1000
};

typedef struct pcow_staged {
    const pcow_writing *order;
    const char *target;
    const char *directory;
    const char *name; /* which it has until it is published; NULL while it has none */
    bool can_copy;
    bool is_in_memory;
    bool is_on_ext4;
    int descriptor;
    uint64_t size;
    uint64_t flushed_size; /* which it had when the last flush was started */
    pcow_flusher flusher;
    pcow_arena arena;
} pcow_staged;

static void learn_file_system(pcow_staged *staged, size_t *shared_block) {
    const struct stat *source = pcow_posix_stat(staged->order->source);
    struct stat place;
    struct statfs system;
    if (!source || stat(staged->directory, &place) != 0 || place.st_dev != source->st_dev ||
        statfs(staged->directory, &system) != 0)
        return;
    const uint32_t kind = (uint32_t)system.f_type;
    staged->is_in_memory = kind == TMPFS_MAGIC;
    staged->is_on_ext4 = kind == EXT4_SUPER_MAGIC;
    if (kind == XFS_SUPER_MAGIC || kind == BTRFS_SUPER_MAGIC)
        *shared_block = (size_t)system.f_bsize;
}

static pcow_status resolve(pcow_staged *staged, const char *path, pcow_error *error) {
    struct stat there;
    const bool exists = stat(path, &there) == 0;
    if (exists && !S_ISREG(there.st_mode))
        return PCOW_FAIL(error, PCOW_IO_ERROR, "cannot write: it is %s",
                         S_ISDIR(there.st_mode) ? "a directory" : "not a regular file");
    char real[PATH_MAX];
    if (exists && !realpath(path, real))
        return errno == ENOMEM ? PCOW_OUT_OF_MEMORY(error) : PCOW_FAIL_ERRNO(error, "cannot write");
    staged->target = pcow_arena_string(&staged->arena, exists ? real : path);
    staged->directory = dirname(pcow_arena_string(&staged->arena, exists ? real : path));
    return pcow_arena_status(&staged->arena, error);
}

/* A copy of private data is private until it has the source's permissions. */
static mode_t first_mode(const pcow_staged *staged) {
    const bool is_stored =
        pcow_posix_stat(staged->order->source) || pcow_remote_of(staged->order->source);
    return is_stored || staged->order->file.like ? PCOW_PRIVATE_MODE : DEFFILEMODE;
}

/* Creates the file under `name`, or links it there if it is open. */
static bool take_name(pcow_staged *staged, const char *name) {
    if (staged->descriptor < 0) {
        staged->descriptor = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, first_mode(staged));
        return staged->descriptor >= 0;
    }
    char own[sizeof "/proc/self/fd/2147483647"];
    (void)snprintf(own, sizeof own, "/proc/self/fd/%u", (unsigned)staged->descriptor);
    return linkat(AT_FDCWD, own, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

static pcow_status take_hidden_name(pcow_staged *staged, pcow_error *error) {
    for (int attempt = 0; attempt < MOST_NAME_TRIES; attempt++) {
        const char *name = pcow_arena_printf(&staged->arena, "%s/.pcow-%d-%d.tmp",
                                             staged->directory, (int)getpid(), attempt);
        PCOW_TRY_MEMORY(name, error);
        if (take_name(staged, name)) {
            staged->name = name;
            return PCOW_OK;
        }
        if (errno != EEXIST)
            break;
    }
    return PCOW_FAIL_ERRNO(error, "cannot write in its directory");
}

static pcow_status create(pcow_staged *staged, pcow_error *error) {
    if (staged->descriptor < 0 && access("/proc/self/fd", X_OK) == 0)
        staged->descriptor =
            open(staged->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, first_mode(staged));
    return staged->descriptor >= 0 ? PCOW_OK : take_hidden_name(staged, error);
}

static void grow(pcow_staged *staged, uint64_t size) {
    staged->size += size;
    if (!staged->order->audience && !staged->is_in_memory &&
        staged->size - staged->flushed_size >= FLUSH_STEP &&
        pcow_flusher_start(&staged->flusher, staged->descriptor))
        staged->flushed_size = staged->size;
}

static pcow_status write_all(pcow_staged *staged, const char *data, size_t size,
                             pcow_error *error) {
    if (staged->descriptor < 0)
        PCOW_TRY(create(staged, error));
    if (staged->is_in_memory)
        pcow_tmpfs_prepare(staged->descriptor, staged->size, size);
    PCOW_TRY(pcow_posix_write(staged->descriptor, pcow_bytes_of(data, size), error));
    grow(staged, size);
    return PCOW_OK;
}

static pcow_status write_bytes(void *context, const void *data, size_t size, pcow_error *error) {
    pcow_staged *staged = context;
    return pcow_in_file(write_all(staged, data, size, error), error, staged->order->file.path);
}

static pcow_status copy_bytes(void *context, const pcow_source *source, uint64_t offset,
                              uint64_t size, uint64_t *copied, pcow_error *error) {
    pcow_staged *staged = context;
    PCOW_TRY(write_bytes(staged, NULL, 0, error));
    /* Booking the blocks at once costs less than one by one. The copy reports any failure. */
    if (staged->is_on_ext4 && size >= FLUSH_STEP)
        (void)fallocate(staged->descriptor, FALLOC_FL_KEEP_SIZE, (off_t)staged->size, (off_t)size);
    for (*copied = 0; staged->can_copy && *copied < size;) {
        const uint64_t left = size - *copied;
        const bool is_stepped = !staged->is_in_memory && !staged->order->shared_block;
        const pcow_copy step = {
            pcow_posix_descriptor(source), staged->descriptor, offset + *copied, staged->size,
            is_stepped ? PCOW_MIN(left, FLUSH_STEP - staged->size % FLUSH_STEP) : left};
        const uint64_t moved = staged->is_in_memory ? pcow_tmpfs_copy(step, staged->order->pool)
                               : staged->is_on_ext4
                                   ? pcow_copy_aligned(step)
                                   : pcow_copy_in_kernel(step, staged->order->shared_block);
        staged->can_copy = moved == step.size;
        *copied += moved;
        if (staged->order->shared_block)
            staged->flushed_size += moved; /* shared blocks are on the disk already */
        grow(staged, moved);
    }
    return PCOW_OK;
}

/* A part of an index is written under its own name. */
static pcow_status create_directly(pcow_staged *staged, const pcow_audience *audience,
                                   pcow_error *error) {
    PCOW_TRY(pcow_remove_file(NULL, staged->order->file.path, error));
    staged->name = staged->order->file.path;
    staged->descriptor = open(staged->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                              audience->knows_readers ? PCOW_PRIVATE_MODE : DEFFILEMODE);
    if (staged->descriptor < 0)
        return PCOW_FAIL_ERRNO(error, "cannot create");
    return audience->knows_readers
               ? pcow_access_give(staged->descriptor, &audience->readers, false, error)
               : PCOW_OK;
}

pcow_status pcow_staged_new(void *context, const pcow_new_file *file, pcow_sink *sink,
                            pcow_error *error) {
    (void)context;
    pcow_writing *order = (pcow_writing *)file;
    pcow_staged *made = malloc(sizeof *made);
    PCOW_TRY_MEMORY(made, error);
    *made = (pcow_staged){order, .descriptor = -1};
    *sink = (pcow_sink){sizeof *sink, made, write_bytes, .copy = copy_bytes};
    if (order->audience)
        return create_directly(made, order->audience, error);
    PCOW_TRY(resolve(made, file->path, error));
    made->can_copy = pcow_posix_descriptor(order->source) >= 0;
    order->replaces_source = pcow_posix_was_source(order->source, file->path);
    learn_file_system(made, &order->shared_block);
    return PCOW_OK;
}

static pcow_status take_permissions(const pcow_staged *staged, pcow_error *error) {
    if (pcow_posix_stat(staged->order->source))
        return pcow_inherit(staged->descriptor, pcow_posix_descriptor(staged->order->source),
                            error);
    return staged->order->file.like ? pcow_take_after(staged->descriptor, staged->directory,
                                                      staged->order->file.like, error)
                                    : PCOW_OK;
}

/* Hadoop's readers fail on a stale one, and need none. */
static pcow_status remove_checksum(pcow_staged *staged, pcow_error *error) {
    const char *name = pcow_checksum_path(&staged->arena, staged->target);
    PCOW_TRY_MEMORY(name, error);
    return access(name, F_OK) == 0 && unlink(name) != 0
               ? PCOW_FAIL_ERRNO(error, "cannot remove its stale .crc file")
               : PCOW_OK;
}

static pcow_status switch_over(pcow_staged *staged, pcow_error *error) {
    PCOW_TRY(pcow_check_unchanged(staged->order->source, error));
    errno = 0;
    if (staged->order->replaces_source && !pcow_is_source_at(staged->order->source, staged->target))
        return errno && errno != ENOENT
                   ? PCOW_FAIL_ERRNO(error, "cannot look at the old file")
                   : PCOW_FAIL(error, PCOW_CONFLICT,
                               "another writer replaced the file meanwhile; try again");
    PCOW_TRY(pcow_check_replaceable(staged->target, error));
    if (!staged->name)
        PCOW_TRY(take_hidden_name(staged, error));
    PCOW_TRY(remove_checksum(staged, error));
    if (rename(staged->name, staged->target) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot put the new file in its place");
    staged->name = NULL;
    return PCOW_OK;
}

/* Writers that replace one file take turns between the last check and the rename. */
static pcow_status switch_in_turn(pcow_staged *staged, pcow_error *error) {
    const int source = pcow_posix_descriptor(staged->order->source);
    const bool is_locked = staged->order->replaces_source && flock(source, LOCK_EX) == 0;
    const pcow_status status = switch_over(staged, error);
    if (is_locked)
        flock(source, LOCK_UN);
    return status;
}

pcow_status pcow_staged_publish(void *writing, pcow_error *error) {
    pcow_staged *staged = writing;
    if (staged->order->audience) {
        staged->name = NULL;
        return PCOW_OK;
    }
    PCOW_TRY(create(staged, error));
    if (staged->is_in_memory && ftruncate(staged->descriptor, (off_t)staged->size) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot write");
    PCOW_TRY(take_permissions(staged, error));
    if (fsync(staged->descriptor) != 0 || !pcow_flusher_wait(&staged->flusher))
        return PCOW_FAIL_ERRNO(error, "cannot flush");
    PCOW_TRY(switch_in_turn(staged, error));
    const pcow_status status =
        pcow_error_append(pcow_flush_parent(staged->target, error), error,
                          "; this file is in place, but may not outlast a loss of power");
    return staged->order->replaces_source ? pcow_past_commit(status, error) : status;
}

void pcow_staged_free(void *writing) {
    pcow_staged *staged = writing;
    (void)pcow_flusher_wait(&staged->flusher);
    if (staged->name)
        unlink(staged->name);
    pcow_posix_close(&staged->descriptor);
    pcow_arena_free(&staged->arena);
    free(staged);
}
