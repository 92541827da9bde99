/* What only a disk has: links, permissions, directories, flushes, and locks on descriptors. Unless
 * it says otherwise, a call takes any path, and off the disk finds nothing and does nothing. */
#ifndef PCOW_IO_LOCAL_H
#define PCOW_IO_LOCAL_H

#include <sys/stat.h>

#include "io/files.h"

/* Whether a local path names nothing that we could use. A disk that fails does not make it so.
 * It leaves the reason, or 0, in errno. */
bool pcow_is_absent(const char *path);

/* The mode of a path, of a link's own; 0 if the path is absent. */
pcow_status pcow_find_mode(const char *path, mode_t *mode, pcow_error *error);

#define PCOW_LINK_LEADS_OUT "a symbolic link to a directory may lead out of the dataset"

/* Fails if a directory on the way from `base` down to `path`, which starts with it, is a symbolic
 * link. */
pcow_status pcow_refuse_links(const char *base, const char *path, pcow_error *error);

/* Whether `path` leads to this absolute path, which has no symbolic link. */
bool pcow_resolves_to(const char *path, const char *real_path);

/* Whether both are spelt alike, or lead to the same thing on a disk. */
pcow_status pcow_is_same_place(const char *a, const char *b, bool *is_same, pcow_error *error);

/* PCOW_CONFLICT when a local source has been written to since it was opened. */
pcow_status pcow_check_unchanged(const pcow_source *source, pcow_error *error);

/* Whether `path` now names the very file that a local `source` reads. */
bool pcow_is_source_at(const pcow_source *source, const char *path);

/* Fails if a file could be neither replaced nor removed. One that is absent passes. */
pcow_status pcow_check_replaceable(const char *path, pcow_error *error);

/* Fails unless files may be renamed from one directory into the other. One that does not exist
 * yet is judged by its nearest parent that does. */
pcow_status pcow_check_rename(const char *from, const char *to, pcow_error *error);

/* For local paths. `to` may exist. */
pcow_status pcow_rename(const char *from, const char *to, pcow_error *error);

/* Makes a new local file, and flushes it. With no `like`, the umask decides who may use it. */
pcow_status pcow_write_file_like(const char *path, const char *like, pcow_bytes bytes,
                                 pcow_error *error);

/* The same for those who may read its directory. */
pcow_status pcow_write_file(const char *path, pcow_bytes bytes, pcow_error *error);

/* Of a file or a directory. */
pcow_status pcow_flush(const char *path, pcow_error *error);

/* Makes a rename or removal of `path` outlast a crash. */
pcow_status pcow_flush_parent(const char *path, pcow_error *error);

/* These two make a directory and its missing parents, so that they outlast a crash. */

/* As pcow_storage_make_directory, but the last is only for those who may write in `data`: the files
 * in it may have had the protection of a directory. */
pcow_status pcow_make_staging_directory(const char *path, const char *data, pcow_error *error);

/* Each takes after another partition of its level, or else after its parent. For one writer
 * at a time. */
pcow_status pcow_make_partition(const char *path, pcow_error *error);

/* Returns whether the directory is known to be gone. */
bool pcow_remove_empty_directory(const char *path);

/* As openat(2), for a descriptor that carries locks. A forked child would share them for as long as
 * it lives, so it does not inherit this. */
int pcow_lock_descriptor_open(int directory, const char *path, int flags);

/* Ends its locks. -1 is allowed, and errno is kept. */
void pcow_lock_descriptor_close(int descriptor);

/* False too if that cannot be told. */
bool pcow_descriptor_is_at(int descriptor, const char *path);

/* Locks a local path with flock(2), and does not wait. Returns the descriptor, or -1 with errno. */
int pcow_lock_path(const char *path, int flags);

/* Whoever may write in the directory has to open the lock's file, which holds nothing, to write. */
void pcow_share_lock(int lock, const char *directory);

#endif
