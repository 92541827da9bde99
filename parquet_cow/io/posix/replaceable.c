/* Foresees the renames and removals that the system would refuse. */
#include "io/local.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef STATX_ATTR_MOUNT_ROOT
#define STATX_ATTR_MOUNT_ROOT 0x2000
#endif

/* O_NOATIME asks for the privilege that a sticky directory asks for. */
static bool acts_as_owner(const char *path) {
    const int descriptor = open(path, O_RDONLY | O_NOATIME | O_NONBLOCK | O_CLOEXEC);
    const bool is_denied = descriptor < 0 && (errno == EPERM || errno == EACCES);
    if (descriptor >= 0)
        close(descriptor);
    return !is_denied;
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
