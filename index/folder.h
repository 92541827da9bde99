/* The directory of one index: its files are written once, flushed, mapped, and removed. */
#ifndef PCOW_INDEX_FOLDER_H
#define PCOW_INDEX_FOLDER_H

#include <limits.h>

#include "io/audience.h"
#include "io/mirror.h"
#include "io/writing.h"

#define PCOW_MANIFEST "manifest"
#define PCOW_STAGED_MANIFEST "manifest.new"

typedef struct pcow_folder {
    const char *path;
    const char *base; /* the same, whatever the working directory becomes */
    pcow_storage *storage;
    pcow_lease *lease;
    bool is_guarded;   /* by a dataset's lock, so that it needs no lease off the disk */
    const char *model; /* optional: the data that a new directory takes after */
    pcow_audience audience;
    pcow_arena arena;
} pcow_folder;

/* The name of a file in the folder. */
typedef struct pcow_part_name {
    char text[32];
} pcow_part_name;

typedef struct pcow_part_path {
    char text[PATH_MAX + 1];
} pcow_part_path;

pcow_part_name pcow_run_name(uint64_t id);
pcow_part_name pcow_rows_name(uint64_t id);

/* Borrows `path` and `storage`. A directory that is missing is no error. */
pcow_status pcow_folder_open(pcow_folder *folder, pcow_storage *storage, const char *path,
                             pcow_error *error);
void pcow_folder_close(pcow_folder *folder);

/* Makes the directory if it is missing. PCOW_CONFLICT when another writer has the lock. */
pcow_status pcow_folder_lock(pcow_folder *folder, pcow_error *error);
void pcow_folder_unlock(pcow_folder *folder);

/* Closes what is written from now on to those who may not read `data`. With `is_only`, the files
 * that were admitted before no longer count. After the lock. */
pcow_status pcow_folder_admit(pcow_folder *folder, const pcow_source *data, bool is_staged,
                              bool is_only, pcow_error *error);

/* Gives an older file the readers that new ones get, as far as it is ours to change. */
pcow_status pcow_folder_align(const pcow_folder *folder, const char *name, pcow_error *error);

/* As pcow_map. */
pcow_status pcow_folder_map(const pcow_folder *folder, const char *name, pcow_bytes *bytes,
                            pcow_mirror **mirror, uint64_t *changed, pcow_error *error);

/* A file that is being written. */
typedef struct pcow_new_part {
    pcow_part_path path;
    pcow_writing writing;
} pcow_new_part;

/* Begins a file, in place of any of that name. */
pcow_status pcow_folder_create(const pcow_folder *folder, const char *name, pcow_new_part *part,
                               pcow_error *error);

/* Ends a part whose writing gave `status`. Unless the result is a failure, it can now be mapped. */
pcow_status pcow_part_end(pcow_new_part *part, pcow_status status, pcow_error *error);

/* Writes a whole file and flushes it. */
pcow_status pcow_folder_put(const pcow_folder *folder, const char *name, pcow_bytes bytes,
                            pcow_error *error);

/* "." flushes the directory itself. */
pcow_status pcow_folder_flush(const pcow_folder *folder, const char *name, pcow_error *error);

pcow_status pcow_folder_rename(const pcow_folder *folder, const char *from, const char *to,
                               pcow_error *error);

/* A file that is missing is no error. */
pcow_status pcow_folder_remove(const pcow_folder *folder, const char *name, pcow_error *error);

/* Appends the uint64_t id of every run and row map in the directory. */
pcow_status pcow_folder_list(const pcow_folder *folder, pcow_buffer *ids, pcow_error *error);

/* Raises PCOW_CORRUPT in the file `name`. */
#define PCOW_DAMAGED(folder, name, what, error) \
    (pcow_folder_set_damage(folder, name, what, error), PCOW_CORRUPT)
void pcow_folder_set_damage(const pcow_folder *folder, const char *name, const char *what,
                            pcow_error *error);

/* Whether `error` tells of damage to an index, and not to a data file. */
bool pcow_is_index_damage(const pcow_error *error);

#endif
