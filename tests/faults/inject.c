/* CMakeLists.txt finds the wrapped functions by the lines here that start with a macro. */
#include "inject.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static fault_plan armed;
static atomic_size_t calls;
static const char *struck;

void fault_arm(fault_plan planned) {
    armed = planned;
    calls = 0;
    struck = NULL;
}

const char *fault_disarm(void) {
    armed.kind = FAULT_NONE;
    return struck;
}

static bool strikes(fault_kind kind, const char *name) {
    if (kind != armed.kind)
        return false;
    const size_t number = calls++;
    if (number == armed.at) {
        struck = name;
        if (armed.meddle)
            armed.meddle();
    }
    if (armed.meddle || number < armed.at || (number > armed.at && !armed.lasts))
        return false;
    errno = kind == FAULT_MEMORY  ? ENOMEM
            : kind == FAULT_SHORT ? EINTR
            : armed.lasts         ? ENOSPC
                                  : EIO;
    return true;
}

#define REPLACED(type, name, parameters)                  \
    type real_##name parameters __asm__("__real_" #name); \
    type wrap_##name parameters __asm__("__wrap_" #name); \
    type wrap_##name parameters

#define FAILING(type, name, kind, failure, parameters, arguments)      \
    REPLACED(type, name, parameters) {                                 \
        return strikes(kind, #name) ? failure : real_##name arguments; \
    }

typedef const char *path;

// clang-format off
FAILING(void *, malloc, FAULT_MEMORY, NULL, (size_t size), (size))
FAILING(void *, calloc, FAULT_MEMORY, NULL, (size_t count, size_t size), (count, size))
FAILING(void *, realloc, FAULT_MEMORY, NULL, (void *old, size_t size), (old, size))
FAILING(char *, strdup, FAULT_MEMORY, NULL, (const char *text), (text))
FAILING(char *, realpath, FAULT_MEMORY, NULL, (path name, char *out), (name, out))

FAILING(int, open, FAULT_IO, -1, (path name, int flags, mode_t mode), (name, flags, mode))
FAILING(int, openat, FAULT_IO, -1, (int at, path name, int flags, mode_t mode),
        (at, name, flags, mode))
FAILING(FILE *, fopen, FAULT_IO, NULL, (path name, const char *mode), (name, mode))
FAILING(int, fflush, FAULT_IO, EOF, (FILE *file), (file))
FAILING(DIR *, opendir, FAULT_IO, NULL, (path name), (name))
FAILING(struct dirent *, readdir, FAULT_IO, NULL, (DIR *directory), (directory))
FAILING(int, stat, FAULT_IO, -1, (path name, struct stat *out), (name, out))
FAILING(int, lstat, FAULT_IO, -1, (path name, struct stat *out), (name, out))
FAILING(int, fstat, FAULT_IO, -1, (int file, struct stat *out), (file, out))
FAILING(int, fchmod, FAULT_IO, -1, (int file, mode_t mode), (file, mode))
FAILING(int, mkdir, FAULT_IO, -1, (path name, mode_t mode), (name, mode))
FAILING(int, rmdir, FAULT_IO, -1, (path name), (name))
FAILING(int, unlinkat, FAULT_IO, -1, (int at, path name, int flags), (at, name, flags))
FAILING(int, rename, FAULT_IO, -1, (path from, path to), (from, to))
FAILING(int, renameat, FAULT_IO, -1, (int at, path from, int to_at, path to), (at, from, to_at, to))
FAILING(int, linkat, FAULT_IO, -1, (int at, path from, int to_at, path to, int flags),
        (at, from, to_at, to, flags))
FAILING(void *, mmap, FAULT_IO, MAP_FAILED,
        (void *at, size_t size, int access, int flags, int file, off_t offset),
        (at, size, access, flags, file, offset))
// clang-format on

/* A disk that stays full still lets a file be removed. */
REPLACED(int, unlink, (path name)) {
    return !armed.lasts && strikes(FAULT_IO, "unlink") ? -1 : real_unlink(name);
}

/* Thousands of runs cannot wait for the disk. */
REPLACED(int, fsync, (int file)) {
    (void)file;
    return strikes(FAULT_IO, "fsync") ? -1 : 0;
}

/* Whether a transfer goes ahead, perhaps with fewer bytes. */
static bool transfers(const char *name, size_t *size) {
    if (!strikes(FAULT_SHORT, name))
        return !strikes(FAULT_IO, name);
    *size -= *size / 2;
    return calls % 3 != 0;
}

REPLACED(ssize_t, pread, (int file, void *out, size_t size, off_t offset)) {
    return transfers("pread", &size) ? real_pread(file, out, size, offset) : -1;
}

REPLACED(ssize_t, write, (int file, const void *data, size_t size)) {
    return transfers("write", &size) ? real_write(file, data, size) : -1;
}

REPLACED(ssize_t, copy_file_range,
         (int from, off_t *offset, int to, off_t *to_offset, size_t size, unsigned flags)) {
    return transfers("copy_file_range", &size)
               ? real_copy_file_range(from, offset, to, to_offset, size, flags)
               : -1;
}
