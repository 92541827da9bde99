/* Looks at local paths and directories. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/posix/file.h"
#include "io/posix/inherit.h"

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
    return found || means_absent(errno)
               ? PCOW_OK
               : pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot open"), error, path);
}

static pcow_status refuse_link(const char *path, pcow_error *error) {
    mode_t mode;
    PCOW_TRY(pcow_find_mode(path, &mode, error));
    if (!S_ISLNK(mode))
        return PCOW_OK;
    return pcow_in_file(PCOW_FAIL(error, PCOW_UNSUPPORTED, PCOW_LINK_LEADS_OUT), error, path);
}

pcow_status pcow_refuse_links(const char *base, const char *path, pcow_error *error) {
    if (!pcow_is_local(path))
        return PCOW_OK;
    pcow_arena arena = {0};
    pcow_status status = PCOW_OK;
    for (const char *at = pcow_parent_of(&arena, path);
         status == PCOW_OK && strlen(at) > PCOW_MAX(strlen(base), strlen("/"));
         at = pcow_parent_of(&arena, at))
        status = refuse_link(at, error);
    if (status == PCOW_OK)
        status = pcow_arena_status(&arena, error);
    pcow_arena_free(&arena);
    return status;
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
        return means_absent(errno) ? PCOW_OK
                                   : pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot open"), error, a);
    *is_same = first.st_ino == second.st_ino && first.st_dev == second.st_dev;
    return PCOW_OK;
}

pcow_status pcow_write_file(const char *path, pcow_bytes bytes, pcow_error *error) {
    pcow_arena arena = {0};
    const char *directory = pcow_join(&arena, pcow_parent_of(&arena, path), ".");
    const pcow_status status = arena.failed ? PCOW_OUT_OF_MEMORY(error)
                                            : pcow_write_file_like(path, directory, bytes, error);
    pcow_arena_free(&arena);
    return pcow_in_file(status, error, path);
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
    pcow_arena arena = {0};
    while (*path && pcow_is_absent(path) && errno == ENOENT)
        path = pcow_parent_of(&arena, path);
    path = *path ? path : ".";
    pcow_status status = pcow_arena_status(&arena, error);
    if (status == PCOW_OK &&
        (faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) != 0 || !find_mount(path, mount)))
        status = pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot write in the directory"), error, path);
    pcow_arena_free(&arena);
    return status;
}

pcow_status pcow_check_rename(const char *from, const char *to, pcow_error *error) {
    if (!pcow_is_local(to))
        return PCOW_OK;
    uint64_t mounts[2] = {0};
    PCOW_TRY(find_writable_mount(from, &mounts[0], error));
    PCOW_TRY(find_writable_mount(to, &mounts[1], error));
    if (mounts[0] == mounts[1])
        return PCOW_OK;
    return pcow_in_file(PCOW_FAIL(error, PCOW_UNSUPPORTED,
                                  "it is on another file system than %s: edit it on its own", from),
                        error, to);
}

pcow_status pcow_rename(const char *from, const char *to, pcow_error *error) {
    if (rename(from, to) == 0)
        return PCOW_OK;
    return pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot put %s in its place", from), error, to);
}

pcow_status pcow_posix_remove_directory(const char *path, pcow_error *error) {
    if (pcow_remove_empty_directory(path))
        return PCOW_OK;
    mode_t mode;
    PCOW_TRY(pcow_find_mode(path, &mode, error));
    if (S_ISLNK(mode))
        return pcow_remove_file(NULL, path, error);
    pcow_arena arena = {0};
    pcow_buffer names = {0};
    pcow_status status = pcow_read_directory(NULL, path, &arena, &names, error);
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(char *, names); i++)
        status =
            pcow_remove_file(NULL, pcow_join(&arena, path, PCOW_ITEMS(char *, names)[i]), error);
    if (status == PCOW_OK && !pcow_remove_empty_directory(path))
        status = pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot remove"), error, path);
    pcow_buffer_free(&names);
    pcow_arena_free(&arena);
    return status;
}

bool pcow_remove_empty_directory(const char *path) {
    return pcow_is_local(path) && (rmdir(path) == 0 || errno == ENOENT);
}
