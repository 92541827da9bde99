/* The calls that a dataset makes on the file system.
 *
 * A path may be in S3, unless the call says otherwise. There a directory exists while something is
 * in it, so flushing and removing an empty one do nothing. */
#ifndef PCOW_DATASET_DIRECTORY_FILESYSTEM_H
#define PCOW_DATASET_DIRECTORY_FILESYSTEM_H

#include <sys/stat.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "io/directory.h"

/* Appends the names in a directory, sorted, each a `const char *` in `arena`. */
pcow_status pcow_read_directory(pcow_storage *storage, const char *path, pcow_arena *arena,
                                pcow_buffer *names, pcow_error *error);

/* The same, and one that is absent is empty. */
pcow_status pcow_read_directory_if_there(pcow_storage *storage, const char *path, pcow_arena *arena,
                                         pcow_buffer *names, pcow_error *error);

/* Up to `enough` of those names, or all if that is 0. Zero the rest, and free it after any call. */
typedef struct pcow_glance {
    size_t enough;
    pcow_buffer names;
    bool is_denied; /* something may be there that we may not list */
    pcow_arena arena;
} pcow_glance;

/* What is absent, denied or no directory counts as empty. */
pcow_status pcow_glance_at(pcow_storage *storage, const char *path, pcow_glance *glance,
                           pcow_error *error);

/* Whether a local path names nothing that we could use. A disk that fails does not make it so.
 * It leaves the reason, or 0, in errno. */
bool pcow_is_absent(const char *path);

/* The mode of a local path, of a link's own; 0 if the path is absent. */
pcow_status pcow_find_mode(const char *path, mode_t *mode, pcow_error *error);

#define PCOW_LINK_LEADS_OUT "a symbolic link to a directory may lead out of the dataset"

/* Fails if a directory on the way from `base` down to `path`, which starts with it, is a symbolic
 * link. */
pcow_status pcow_refuse_links(const char *base, const char *path, pcow_error *error);

pcow_status pcow_has_file(pcow_storage *storage, const char *path, bool *found, pcow_error *error);
pcow_status pcow_has_directory(pcow_storage *storage, const char *path, bool *found,
                               pcow_error *error);

/* Whether `path` leads to this absolute path, which has no symbolic link. */
bool pcow_resolves_to(const char *path, const char *real_path);

pcow_status pcow_read_file(pcow_storage *storage, const char *path, pcow_buffer *bytes,
                           pcow_error *error);

/* Makes a new local file for those who may read its directory, and flushes it. */
pcow_status pcow_write_file(const char *path, pcow_bytes bytes, pcow_error *error);

/* Fails unless files may be renamed from one directory into the other. One that does not exist
 * yet is judged by its nearest parent that does. */
pcow_status pcow_check_rename(const char *from, const char *to, pcow_error *error);

/* For local paths. `to` may exist. */
pcow_status pcow_rename(const char *from, const char *to, pcow_error *error);

/* Makes a rename or removal of `path` outlast a crash. */
pcow_status pcow_flush_parent(const char *path, pcow_error *error);

/* For these two, what is gone already is no failure, and a symbolic link goes itself. The
 * directory holds only files. */
pcow_status pcow_remove_file(pcow_storage *storage, const char *path, pcow_error *error);
pcow_status pcow_remove_directory(pcow_storage *storage, const char *path, pcow_error *error);

/* Returns whether the directory is known to be gone. */
bool pcow_remove_empty_directory(const char *path);

#endif
