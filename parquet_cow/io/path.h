/* Paths and URLs, as text: nothing here asks a storage. */
#ifndef PCOW_IO_PATH_H
#define PCOW_IO_PATH_H

#include "base/arena.h"

/* As PCOW_FAIL_ERRNO, with the file that the failure is about. */
#define PCOW_FAIL_ERRNO_IN_FILE(error, path, ...) \
    pcow_in_file(PCOW_FAIL_ERRNO(error, __VA_ARGS__), error, path)

/* Whether the system's own calls take it: only there are links, permissions and empty directories.
 * NULL counts as local. */
bool pcow_is_local(const char *path);

/* Whether nothing lies above it: "/", or a whole bucket. */
bool pcow_is_top(const char *path);

/* What follows the last slash. */
const char *pcow_base_name(const char *path);

/* These two give "" when memory has run out, which the arena remembers. The parent of a bare name
 * is "", and joining to "" gives the name. */
const char *pcow_parent_of(pcow_arena *arena, const char *path);
const char *pcow_join(pcow_arena *arena, const char *directory, const char *name);

/* The ".NAME.crc" that Hadoop keeps beside a file. NULL when memory has run out. */
const char *pcow_checksum_path(pcow_arena *arena, const char *path);

/* Whether a name stays below the directory to which it is relative. */
bool pcow_stays_inside(const char *name);

/* What follows `directory` and a slash in `path`; "" for the directory itself, and NULL for a path
 * that is not within it. */
const char *pcow_name_below(const char *directory, const char *path);

/* By strcmp. */
void pcow_sort_names(const char **names, size_t count);

/* With one slash at its end, and as those two. */
const char *pcow_as_folder(pcow_arena *arena, const char *path);

pcow_status pcow_make_absolute(const char **path, pcow_arena *arena, pcow_error *error);

/* Random text, for a name that is never used twice. */
typedef struct pcow_token {
    char text[33];
} pcow_token;

pcow_status pcow_token_new(pcow_token *token, pcow_error *error);

#endif
