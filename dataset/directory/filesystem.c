#include "dataset/directory/filesystem.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dataset/directory/objects.h"
#include "dataset/table/paths.h"
#include "io/inherit.h"
#include "io/path.h"
#include "io/source.h"

static bool means_absent(int reason) {
    return reason == ENOENT || reason == ENOTDIR || reason == EACCES || reason == ENAMETOOLONG;
}

static pcow_status read_prefix(pcow_storage *storage, const char *path, pcow_s3_query query,
                               pcow_arena *arena, pcow_buffer *names, pcow_error *error) {
    pcow_buffer entries = {0};
    query.is_shallow = true;
    const pcow_status status = pcow_list_below(storage, path, query, arena, &entries, error);
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_s3_entry, entries); i++) {
        const char *name = PCOW_ITEMS(pcow_s3_entry, entries)[i].name;
        name = pcow_arena_text(arena, pcow_bytes_of(name, strcspn(name, "/")));
        if (name && pcow_stays_inside(name))
            pcow_buffer_append(names, (const void *)&name, sizeof name);
    }
    pcow_buffer_free(&entries);
    return status;
}

static pcow_status read_local_directory(const char *path, pcow_s3_query query, pcow_arena *arena,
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
    const pcow_status status = !errno || (query.may_be_denied && means_absent(errno))
                                   ? PCOW_OK
                                   : PCOW_FAIL_ERRNO(error, "cannot list the directory");
    if (query.is_denied && errno == EACCES)
        *query.is_denied = !pcow_is_absent(path);
    if (directory)
        closedir(directory);
    return pcow_in_file(status, error, path);
}

static pcow_status read_names(pcow_storage *storage, const char *path, pcow_s3_query query,
                              pcow_arena *arena, pcow_buffer *names, pcow_error *error) {
    const pcow_status status = pcow_is_s3(path)
                                   ? read_prefix(storage, path, query, arena, names, error)
                                   : read_local_directory(path, query, arena, names, error);
    if (arena->failed || names->failed) {
        pcow_buffer_clear(names);
        return PCOW_OUT_OF_MEMORY(error);
    }
    pcow_sort_names(PCOW_ITEMS(const char *, *names), PCOW_ITEM_COUNT(char *, *names));
    return status;
}

pcow_status pcow_read_directory(pcow_storage *storage, const char *path, pcow_arena *arena,
                                pcow_buffer *names, pcow_error *error) {
    return read_names(storage, path, (pcow_s3_query){0}, arena, names, error);
}

pcow_status pcow_read_directory_if_there(pcow_storage *storage, const char *path, pcow_arena *arena,
                                         pcow_buffer *names, pcow_error *error) {
    bool is_there = pcow_is_s3(path);
    PCOW_TRY(pcow_arena_status(arena, error));
    if (!is_there)
        PCOW_TRY(pcow_has_file(NULL, path, &is_there, error));
    return is_there ? pcow_read_directory(storage, path, arena, names, error) : PCOW_OK;
}

pcow_status pcow_glance_at(pcow_storage *storage, const char *path, pcow_glance *glance,
                           pcow_error *error) {
    const pcow_s3_query query = {
        .enough = glance->enough, .may_be_denied = true, .is_denied = &glance->is_denied};
    return read_names(storage, path, query, &glance->arena, &glance->names, error);
}

bool pcow_is_absent(const char *path) {
    struct stat status;
    errno = lstat(path, &status) == 0 ? 0 : errno;
    return means_absent(errno);
}

pcow_status pcow_find_mode(const char *path, mode_t *mode, pcow_error *error) {
    struct stat status;
    const bool found = lstat(path, &status) == 0;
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
    if (pcow_is_s3(path))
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

pcow_status pcow_has_file(pcow_storage *storage, const char *path, bool *found, pcow_error *error) {
    if (!pcow_is_s3(path)) {
        *found = !pcow_is_absent(path);
        return *found && errno ? pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot open"), error, path)
                               : PCOW_OK;
    }
    pcow_s3_object object = {0};
    PCOW_TRY(pcow_s3_head(storage, path, &object, error));
    *found = object.exists;
    return PCOW_OK;
}

pcow_status pcow_has_directory(pcow_storage *storage, const char *path, bool *found,
                               pcow_error *error) {
    if (!pcow_is_s3(path))
        return pcow_has_file(storage, path, found, error);
    pcow_arena arena = {0};
    pcow_buffer entries = {0};
    const pcow_status status =
        pcow_list_below(storage, path, (pcow_s3_query){.enough = 1}, &arena, &entries, error);
    *found = entries.size > 0;
    pcow_buffer_free(&entries);
    pcow_arena_free(&arena);
    return status;
}

bool pcow_resolves_to(const char *path, const char *real_path) {
    if (pcow_is_s3(path))
        return strcmp(path, real_path) == 0;
    char *real = realpath(path, NULL);
    const bool is_same = real && strcmp(real, real_path) == 0;
    free(real);
    return is_same;
}

pcow_status pcow_read_file(pcow_storage *storage, const char *path, pcow_buffer *bytes,
                           pcow_error *error) {
    pcow_source source;
    PCOW_TRY(pcow_open_path(storage, path, &source, error));
    const pcow_status status = pcow_source_load(&source, 0, source.size, bytes, error);
    pcow_source_close(&source);
    return pcow_in_file(status, error, path);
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
    if (pcow_is_s3(to))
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

pcow_status pcow_flush_parent(const char *path, pcow_error *error) {
    return pcow_is_s3(path) ? PCOW_OK : pcow_posix_flush_parent(path, error);
}

pcow_status pcow_remove_file(pcow_storage *storage, const char *path, pcow_error *error) {
    if (pcow_is_s3(path))
        return pcow_s3_discard(storage, path, error);
    if (unlink(path) == 0 || errno == ENOENT)
        return PCOW_OK;
    return pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot remove"), error, path);
}

pcow_status pcow_remove_directory(pcow_storage *storage, const char *path, pcow_error *error) {
    if (pcow_is_s3(path))
        return pcow_objects_discard(storage, path, NULL, error);
    if (pcow_remove_empty_directory(path))
        return PCOW_OK;
    mode_t mode;
    PCOW_TRY(pcow_find_mode(path, &mode, error));
    if (S_ISLNK(mode))
        return pcow_remove_file(storage, path, error);
    pcow_arena arena = {0};
    pcow_buffer names = {0};
    pcow_status status = pcow_read_directory(storage, path, &arena, &names, error);
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(char *, names); i++)
        status =
            pcow_remove_file(storage, pcow_join(&arena, path, PCOW_ITEMS(char *, names)[i]), error);
    if (status == PCOW_OK && !pcow_remove_empty_directory(path))
        status = pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot remove"), error, path);
    pcow_buffer_free(&names);
    pcow_arena_free(&arena);
    return status;
}

bool pcow_remove_empty_directory(const char *path) {
    return !pcow_is_s3(path) && (rmdir(path) == 0 || errno == ENOENT);
}
