/* Looks at local paths and directories. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/posix/file.h"

static bool means_absent(int reason) {
    return reason == ENOENT || reason == ENOTDIR || reason == EACCES || reason == ENAMETOOLONG;
}

pcow_status pcow_posix_names(const char *path, pcow_query query, pcow_arena *arena,
                             pcow_buffer *names, pcow_error *error) {
    DIR *directory = opendir(path);
    for (size_t seen = 0; directory && (!query.enough || seen < query.enough); seen++) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry)
            break;
        const char *name = pcow_arena_string(arena, entry->d_name);
        if (name && pcow_stays_inside(name))
            pcow_buffer_append(names, (const void *)&name, sizeof name);
        errno = 0;
    }
    const pcow_status status = !errno || (query.is_denied && means_absent(errno))
                                   ? PCOW_OK
                                   : PCOW_FAIL_ERRNO(error, "cannot list the directory");
    if (query.is_denied && errno == EACCES)
        *query.is_denied = !pcow_is_absent(path);
    if (directory)
        closedir(directory);
    return pcow_in_file(status, error, path);
}

bool pcow_is_absent(const char *path) {
    struct stat status;
    errno = lstat(path, &status) == 0 ? 0 : errno;
    return means_absent(errno);
}

pcow_status pcow_find_mode(const char *path, mode_t *mode, pcow_error *error) {
    struct stat status;
    errno = ENOENT;
    const bool found = pcow_is_local(path) && lstat(path, &status) == 0;
    *mode = found ? status.st_mode : 0;
    return found || means_absent(errno) ? PCOW_OK
                                        : PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot open");
}

pcow_status pcow_refuse_links(const char *base, const char *path, pcow_error *error) {
    if (!pcow_is_local(path))
        return PCOW_OK;
    PCOW_AUTO(pcow_arena) arena = {0};
    while (strlen(path = pcow_parent_of(&arena, path)) > PCOW_MAX(strlen(base), strlen("/"))) {
        mode_t mode;
        PCOW_TRY(pcow_find_mode(path, &mode, error));
        if (S_ISLNK(mode))
            return PCOW_FAIL_IN_FILE(error, path, PCOW_UNSUPPORTED, PCOW_LINK_LEADS_OUT);
    }
    return pcow_arena_status(&arena, error);
}

bool pcow_resolves_to(const char *path, const char *real_path) {
    if (!pcow_is_local(path))
        return strcmp(path, real_path) == 0;
    char *real = realpath(path, NULL);
    const bool is_same = real && strcmp(real, real_path) == 0;
    free(real);
    return is_same;
}

pcow_status pcow_is_same_place(const char *a, const char *b, bool *is_same, pcow_error *error) {
    const char *rest = pcow_name_below(a, b);
    *is_same = rest && !*rest;
    if (*is_same || !pcow_is_local(a) || !pcow_is_local(b))
        return PCOW_OK;
    struct stat first, second;
    if (stat(a, &first) != 0 || stat(b, &second) != 0)
        return means_absent(errno) ? PCOW_OK : PCOW_FAIL_ERRNO_IN_FILE(error, a, "cannot open");
    *is_same = pcow_is_same_inode(&first, &second);
    return PCOW_OK;
}

pcow_status pcow_write_file(const char *path, pcow_bytes bytes, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *directory = pcow_join(&arena, pcow_parent_of(&arena, path), ".");
    PCOW_TRY(pcow_arena_status(&arena, error));
    return pcow_in_file(pcow_write_file_like(path, directory, bytes, error), error, path);
}

pcow_status pcow_rename(const char *from, const char *to, pcow_error *error) {
    if (rename(from, to) == 0)
        return PCOW_OK;
    return PCOW_FAIL_ERRNO_IN_FILE(error, to, "cannot put %s in its place", from);
}

pcow_status pcow_posix_remove_directory(const char *path, pcow_error *error) {
    if (pcow_remove_empty_directory(path))
        return PCOW_OK;
    mode_t mode;
    PCOW_TRY(pcow_find_mode(path, &mode, error));
    if (S_ISLNK(mode))
        return pcow_remove_file(NULL, path, error);
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) names = {0};
    PCOW_TRY(pcow_read_directory(NULL, path, &arena, &names, error));
    PCOW_EACH (const char *, name, names)
        PCOW_TRY(pcow_remove_file(NULL, pcow_join(&arena, path, *name), error));
    PCOW_TRY(pcow_arena_status(&arena, error));
    return pcow_remove_empty_directory(path)
               ? PCOW_OK
               : PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot remove");
}

bool pcow_remove_empty_directory(const char *path) {
    return pcow_is_local(path) && (rmdir(path) == 0 || errno == ENOENT);
}
