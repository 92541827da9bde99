/* Local files as sources, and what the rest of io/ needs of a disk. */
#ifndef PCOW_IO_POSIX_FILE_H
#define PCOW_IO_POSIX_FILE_H

#include <limits.h>
#include <unistd.h>

#include "io/listing.h"
#include "io/local.h"
#include "io/writing.h"

static inline void pcow_posix_close(const int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
}

/* Declares one that is closed when its scope ends. It may be -1. */
#define PCOW_DESCRIPTOR PCOW_CLEANUP(pcow_posix_close) const int

static inline uint64_t pcow_nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec;
}

static inline bool pcow_is_same_inode(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A file's version is its time of change and its inode. */
typedef struct pcow_posix_version {
    char text[2 * sizeof "ffffffffffffffff"];
} pcow_posix_version;

pcow_posix_version pcow_posix_version_of(const struct stat *facts);
pcow_identity pcow_posix_identity(uint64_t size, const char *version);

pcow_status pcow_posix_open(void *context, const char *path, uint64_t size, pcow_source *source,
                            bool *is_missing, pcow_error *error);

/* The file as it was when it was opened; NULL for a source of another kind. */
const struct stat *pcow_posix_stat(const pcow_source *source);

/* -1 for a source of another kind. */
int pcow_posix_descriptor(const pcow_source *source);

/* Whether it is at `path`, or was opened by that name and has been replaced or removed since. */
bool pcow_posix_was_source(const pcow_source *source, const char *path);

/* The absolute path with no symbolic link, of a file that exists. */
pcow_status pcow_posix_resolve(const char *path, char real[PATH_MAX], struct stat *facts,
                               pcow_error *error);

pcow_status pcow_posix_write(int descriptor, pcow_bytes bytes, pcow_error *error);

pcow_status pcow_posix_look(pcow_entry *entry, pcow_error *error);

/* Appends the names in a directory, in any order. Of the query, the last two count. */
pcow_status pcow_posix_names(const char *path, pcow_query query, pcow_arena *arena,
                             pcow_buffer *names, pcow_error *error);

pcow_status pcow_posix_remove_directory(const char *path, pcow_error *error);

/* The new file will stand at its path, or where a symbolic link there leads. It takes after its
 * source if that is local, and else after `like`; a copy of an object is private. Nothing is
 * created before the first byte arrives. `file` is that of a pcow_writing. */
pcow_status pcow_staged_new(void *context, const pcow_new_file *file, pcow_sink *sink,
                            pcow_error *error);
pcow_status pcow_staged_publish(void *writing, pcow_error *error);
void pcow_staged_free(void *writing);

#endif
