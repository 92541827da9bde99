/* Foresees the renames and removals that the system would refuse. */
#include "io/posix/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>

#ifndef STATX_ATTR_MOUNT_ROOT
#define STATX_ATTR_MOUNT_ROOT 0x2000
#endif

/* O_NOATIME asks for the privilege that a sticky directory asks for. */
static bool acts_as_owner(const char *path) {
    PCOW_DESCRIPTOR descriptor = open(path, O_RDONLY | O_NOATIME | O_NONBLOCK | O_CLOEXEC);
    return descriptor >= 0 || (errno != EPERM && errno != EACCES);
}

/* NULL if there is none. */
static const char *obstacle(const char *path, const struct statx *file,
                            const struct statx *directory) {
    if (file->stx_attributes & STATX_ATTR_IMMUTABLE)
        return "it is immutable";
    if (file->stx_attributes & STATX_ATTR_APPEND)
        return "it is append-only";
    if (file->stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return "it is a mount point";
    if (directory->stx_attributes & STATX_ATTR_APPEND)
        return "its directory is append-only";
    if ((directory->stx_mode & S_ISVTX) && directory->stx_uid != geteuid() &&
        file->stx_uid != geteuid() && !acts_as_owner(path))
        return "it is another user's, in a sticky directory";
    return NULL;
}

static pcow_status check(const char *path, pcow_error *error) {
    char copy[PATH_MAX];
    (void)snprintf(copy, sizeof copy, "%s", path);
    const char *parent = dirname(copy);
    struct statx file, directory;
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_UID, &file) != 0)
        return errno == ENOENT || errno == ENAMETOOLONG ? PCOW_OK
                                                        : PCOW_FAIL_ERRNO(error, "cannot open");
    if (statx(AT_FDCWD, parent, 0, STATX_UID | STATX_MODE, &directory) != 0 ||
        faccessat(AT_FDCWD, parent, W_OK | X_OK, AT_EACCESS) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot write in its directory");
    const char *reason = obstacle(path, &file, &directory);
    return reason ? PCOW_FAIL(error, PCOW_IO_ERROR, "cannot replace or remove it: %s", reason)
                  : PCOW_OK;
}

pcow_status pcow_check_replaceable(const char *path, pcow_error *error) {
    return !pcow_is_local(path) ? PCOW_OK : pcow_in_file(check(path, error), error, path);
}

/* A bind mount shares its device's number, and yet no rename crosses it. */
static bool find_mount(const char *path, uint64_t *mount) {
#ifdef STATX_MNT_ID
    struct statx extended;
    if (statx(AT_FDCWD, path, 0, STATX_MNT_ID, &extended) == 0 &&
        (extended.stx_mask & STATX_MNT_ID)) {
        *mount = extended.stx_mnt_id;
        return true;
    }
#endif
    struct stat status = {0};
    const bool found = stat(path, &status) == 0;
    *mount = status.st_dev;
    return found;
}

static pcow_status find_writable_mount(const char *path, uint64_t *mount, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    while (*path && pcow_is_absent(path) && errno == ENOENT)
        path = pcow_parent_of(&arena, path);
    PCOW_TRY(pcow_arena_status(&arena, error));
    path = *path ? path : ".";
    if (faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) != 0 || !find_mount(path, mount))
        return PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot write in the directory");
    return PCOW_OK;
}

pcow_status pcow_check_rename(const char *from, const char *to, pcow_error *error) {
    if (!pcow_is_local(to))
        return PCOW_OK;
    uint64_t mounts[2] = {0};
    PCOW_TRY(find_writable_mount(from, &mounts[0], error));
    PCOW_TRY(find_writable_mount(to, &mounts[1], error));
    if (mounts[0] == mounts[1])
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, to, PCOW_UNSUPPORTED,
                             "it is on another file system than %s: edit it on its own", from);
}
