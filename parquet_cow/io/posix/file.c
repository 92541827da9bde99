#include "io/posix/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct local_file {
    int descriptor;
    struct stat opened;
    pcow_posix_version version;
} local_file;

pcow_posix_version pcow_posix_version_of(const struct stat *facts) {
    pcow_posix_version version;
    (void)snprintf(version.text, sizeof version.text, "%" PRIx64 " %" PRIx64,
                   pcow_nanoseconds(facts->st_mtim), (uint64_t)facts->st_ino);
    return version;
}

pcow_identity pcow_posix_identity(uint64_t size, const char *version) {
    char *rest;
    const uint64_t modified = strtoull(version, &rest, 16);
    return (pcow_identity){size, {modified, strtoull(rest, NULL, 16)}};
}

pcow_status pcow_posix_look(pcow_entry *entry, pcow_error *error) {
    struct stat facts;
    const bool found = lstat(entry->path, &facts) == 0;
    entry->is_link = found && S_ISLNK(facts.st_mode);
    if (!found || (entry->is_link && stat(entry->path, &facts) != 0)) {
        entry->kind = found ? PCOW_ENTRY_BROKEN_LINK : PCOW_ENTRY_GONE;
        return !found && errno == ENOENT
                   ? PCOW_OK
                   : PCOW_FAIL_ERRNO_IN_FILE(error, entry->path, "cannot open");
    }
    entry->kind = S_ISREG(facts.st_mode)   ? PCOW_ENTRY_FILE
                  : S_ISDIR(facts.st_mode) ? PCOW_ENTRY_DIRECTORY
                                           : PCOW_ENTRY_OTHER;
    entry->identity =
        (pcow_identity){(uint64_t)facts.st_size, {pcow_nanoseconds(facts.st_mtim), facts.st_ino}};
    entry->changed = pcow_nanoseconds(facts.st_ctim);
    return PCOW_OK;
}

static pcow_status read_local(void *context, uint64_t offset, size_t size, void *out,
                              pcow_error *error) {
    const local_file *file = context;
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(file->descriptor, (char *)out + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return PCOW_FAIL(error, PCOW_CONFLICT, "the file shrank while it was being read");
        if (got < 0 && errno != EINTR)
            return PCOW_FAIL_ERRNO(error, "cannot read");
        done += got < 0 ? 0 : (size_t)got;
    }
    return PCOW_OK;
}

static void close_local(void *context) {
    local_file *file = context;
    pcow_posix_close(&file->descriptor);
    free(file);
}

pcow_status pcow_posix_open(void *context, const char *path, uint64_t size, pcow_source *source,
                            bool *is_missing, pcow_error *error) {
    (void)context, (void)size;
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    PCOW_CLEANUP(pcow_posix_close) int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    *is_missing = descriptor < 0 && errno == ENOENT;
    struct stat facts;
    if (descriptor < 0 || fstat(descriptor, &facts) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot open");
    if (!S_ISREG(facts.st_mode))
        return PCOW_FAIL(error, PCOW_IO_ERROR, "cannot open: it is %s",
                         S_ISDIR(facts.st_mode) ? "a directory" : "not a regular file");
    local_file *file = malloc(sizeof *file);
    PCOW_TRY_MEMORY(file, error);
    *file = (local_file){descriptor, facts, pcow_posix_version_of(&facts)};
    descriptor = -1; /* NOLINT(clang-analyzer-deadcode.DeadStores): its cleanup reads it */
    *source = (pcow_source){sizeof *source,
                            file,
                            path,
                            (uint64_t)facts.st_size,
                            read_local,
                            close_local,
                            .version = file->version.text};
    return PCOW_OK;
}

static const local_file *local_file_of(const pcow_source *source) {
    return source && source->read == read_local ? source->context : NULL;
}

const struct stat *pcow_posix_stat(const pcow_source *source) {
    const local_file *file = local_file_of(source);
    return file ? &file->opened : NULL;
}

int pcow_posix_descriptor(const pcow_source *source) {
    const local_file *file = local_file_of(source);
    return file ? file->descriptor : -1;
}

pcow_status pcow_check_unchanged(const pcow_source *source, pcow_error *error) {
    const local_file *file = local_file_of(source);
    struct stat now;
    if (!file)
        return PCOW_OK;
    if (fstat(file->descriptor, &now) != 0)
        return PCOW_FAIL_ERRNO_IN_FILE(error, source->name, "cannot read");
    if (now.st_size == file->opened.st_size &&
        pcow_nanoseconds(now.st_mtim) == pcow_nanoseconds(file->opened.st_mtim))
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, source->name, PCOW_CONFLICT,
                             "another writer changed the file meanwhile; try again");
}

bool pcow_is_source_at(const pcow_source *source, const char *path) {
    const struct stat *opened = pcow_posix_stat(source);
    struct stat named;
    return opened && stat(path, &named) == 0 && pcow_is_same_inode(&named, opened);
}

bool pcow_posix_was_source(const pcow_source *source, const char *path) {
    struct stat named, reopened;
    if (!local_file_of(source))
        return false;
    if (pcow_is_source_at(source, path) || strcmp(source->name, path) == 0)
        return true;
    return stat(path, &named) == 0 && stat(source->name, &reopened) == 0 &&
           pcow_is_same_inode(&named, &reopened);
}

pcow_status pcow_posix_resolve(const char *path, char real[PATH_MAX], struct stat *facts,
                               pcow_error *error) {
    if (realpath(path, real) && stat(real, facts) == 0)
        return PCOW_OK;
    return errno == ENOMEM ? PCOW_OUT_OF_MEMORY(error)
                           : PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot open");
}

pcow_status pcow_posix_write(int descriptor, pcow_bytes bytes, pcow_error *error) {
    for (size_t done = 0; done < bytes.size;) {
        const ssize_t put = write(descriptor, bytes.data + done, bytes.size - done);
        if (put < 0 && errno != EINTR)
            return PCOW_FAIL_ERRNO(error, "cannot write");
        done += put < 0 ? 0 : (size_t)put;
    }
    return PCOW_OK;
}

pcow_status pcow_flush(const char *path, pcow_error *error) {
    if (!pcow_is_local(path))
        return PCOW_OK;
    PCOW_DESCRIPTOR descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return descriptor >= 0 && fsync(descriptor) == 0
               ? PCOW_OK
               : PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot flush");
}

pcow_status pcow_flush_parent(const char *path, pcow_error *error) {
    if (!pcow_is_local(path))
        return PCOW_OK;
    /* This follows a rename, which cannot be taken back, so it must not run out of memory. */
    char copy[PATH_MAX];
    (void)snprintf(copy, sizeof copy, "%s", path);
    PCOW_DESCRIPTOR directory = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some file systems cannot flush a directory, and one that we may not list cannot be opened. */
    const bool flushed = directory < 0 ? errno == EACCES : fsync(directory) == 0 || errno == EINVAL;
    return flushed ? PCOW_OK : PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot flush its directory");
}
