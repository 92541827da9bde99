#include "base/spill_file.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool is_on_disk(const char *directory) {
    struct statfs system;
    return statfs(directory, &system) == 0 && system.f_type != TMPFS_MAGIC &&
           system.f_type != RAMFS_MAGIC && access(directory, W_OK | X_OK) == 0;
}

static const char *choose_directory(void) {
    const char *named = getenv("TMPDIR");
    if (named && *named)
        return named;
    return !is_on_disk("/tmp") && is_on_disk("/var/tmp") ? "/var/tmp" : "/tmp";
}

/* Some file systems have no nameless files. There the name goes while the file is still empty. */
static int open_and_unlink(const char *directory) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/pcow-XXXXXX", directory);
    const int file = mkostemp(path, O_CLOEXEC);
    if (file < 0 || unlink(path) == 0)
        return file;
    close(file);
    return -1;
}

pcow_status pcow_spill_file_open(int *descriptor, pcow_error *error) {
    const char *directory = choose_directory();
    int file = open(directory, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (file < 0)
        file = open_and_unlink(directory);
    if (file >= 0) {
        *descriptor = file;
        return PCOW_OK;
    }
    pcow_error_set_errno(error, "cannot make a temporary file for the batch");
    pcow_error_append(PCOW_IO_ERROR, error, "; set TMPDIR, or allow more memory");
    return pcow_in_file(PCOW_IO_ERROR, error, directory);
}
