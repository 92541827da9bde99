#include "io/path.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool pcow_is_local(const char *path) {
    /* Hadoop writes "file:" with one slash. */
    return !path || strspn(path, LETTERS) == 0 ||
           !(pcow_starts_with(path + strspn(path, LETTERS "0123456789+-."), "://") ||
             pcow_starts_with(path, "file:/"));
}

bool pcow_is_top(const char *path) {
    return pcow_is_local(path) ? strlen(path) <= 1 : !strchr(strchr(path, '/') + 2, '/');
}

const char *pcow_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *pcow_parent_of(pcow_arena *arena, const char *path) {
    const size_t with_slash = (size_t)(pcow_base_name(path) - path);
    const size_t size = with_slash > 1 ? with_slash - 1 : with_slash;
    const char *parent = pcow_arena_text(arena, pcow_bytes_of(path, size));
    return parent ? parent : "";
}

const char *pcow_join(pcow_arena *arena, const char *directory, const char *name) {
    const bool needs_slash = *directory && *name && !pcow_ends_with(directory, "/");
    const char *path = pcow_arena_printf(arena, "%s%s%s", directory, needs_slash ? "/" : "", name);
    return path ? path : "";
}

const char *pcow_checksum_path(pcow_arena *arena, const char *path) {
    const char *base = pcow_base_name(path);
    return pcow_arena_printf(arena, "%.*s.%s.crc", (int)(base - path), path, base);
}

bool pcow_stays_inside(const char *name) {
    for (;;) {
        const size_t size = strcspn(name, "/");
        if (size <= 2 && strspn(name, ".") == size)
            return false;
        if (!name[size])
            return true;
        name += size + 1;
    }
}

const char *pcow_name_below(const char *directory, const char *path) {
    const size_t size = strlen(directory) - pcow_ends_with(directory, "/");
    if (strncmp(path, directory, size) != 0 || !strchr("/", path[size]))
        return NULL;
    return path + size + (path[size] == '/');
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void pcow_sort_names(const char **names, size_t count) {
    if (count > 1)
        qsort((void *)names, count, sizeof *names, compare_names);
}

const char *pcow_as_folder(pcow_arena *arena, const char *path) {
    const char *folder =
        pcow_arena_printf(arena, "%s%s", path, pcow_ends_with(path, "/") ? "" : "/");
    return folder ? folder : "";
}

pcow_status pcow_make_absolute(const char **path, pcow_arena *arena, pcow_error *error) {
    if (**path == '/' || !pcow_is_local(*path))
        return PCOW_OK;
    char here[PATH_MAX];
    if (!getcwd(here, sizeof here))
        return PCOW_FAIL_ERRNO(error, "cannot find the working directory");
    *path = pcow_join(arena, here, *path);
    return pcow_arena_status(arena, error);
}

pcow_status pcow_token_new(pcow_token *token, pcow_error *error) {
    uint64_t bits[2];
    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        return PCOW_FAIL_ERRNO(error, "cannot get random bytes");
    (void)snprintf(token->text, sizeof token->text, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return PCOW_OK;
}
