/* The calls on files, alike for every storage. `storage` may be NULL for a local path.
 *
 * Off the disk, a directory exists while something is in it. */
#ifndef PCOW_IO_FILES_H
#define PCOW_IO_FILES_H

#include "base/buffer.h"
#include "base/pool.h"
#include "io/path.h"
#include "parquet_cow/storage.h"

#define PCOW_CHANGED "another writer changed it meanwhile"

/* The PCOW_CONFLICT for what is no longer as it was seen. */
static inline pcow_status pcow_changed_meanwhile(const char *path, pcow_error *error) {
    return PCOW_FAIL_IN_FILE(error, path, PCOW_CONFLICT, PCOW_CHANGED);
}

/* Gives one more reference to `storage`, or a new one with the defaults if that is NULL. End it
 * with pcow_storage_free. */
pcow_status pcow_storage_hold(pcow_storage *storage, pcow_storage **held, pcow_error *error);

/* Fails for a URL that no storage has. Both may be NULL, here and in the next two. */
pcow_status pcow_check_scheme(pcow_storage *storage, const char *path, pcow_error *error);

/* For a file that a caller asks for by name. An object may share its name with a prefix, and
 * readers then take the one for the other. */
pcow_status pcow_check_target(pcow_storage *storage, const char *path, pcow_error *error);

/* The source borrows `path` as its name. `size` is from a listing, or PCOW_UNKNOWN_SIZE. If
 * `is_missing` is not NULL, a missing file sets it, and is no failure. */
pcow_status pcow_open_sized(pcow_storage *storage, const char *path, uint64_t size,
                            pcow_source *source, bool *is_missing, pcow_error *error);

static inline pcow_status pcow_open_path(pcow_storage *storage, const char *path,
                                         pcow_source *source, pcow_error *error) {
    return pcow_open_sized(storage, path, PCOW_UNKNOWN_SIZE, source, NULL, error);
}

pcow_status pcow_read_file(pcow_storage *storage, const char *path, pcow_buffer *bytes,
                           pcow_error *error);

/* Whether each request for `path` is costly. */
bool pcow_storage_is_remote(pcow_storage *storage, const char *path);

/* Runs tasks that wait for the storage of `path`, as many at once as that allows. */
pcow_status pcow_for_requests(pcow_storage *storage, const char *path, size_t count,
                              pcow_task_fn task, void *context, pcow_error *error);

/* Tells one version of a file from another. A rename keeps it. Journals and indexes store it. */
typedef struct pcow_identity {
    uint64_t size;
    uint64_t version[2]; /* opaque */
} pcow_identity;

static inline bool pcow_identity_equal(pcow_identity a, pcow_identity b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

/* Of a source that was opened by its path; zero for any other. */
pcow_identity pcow_source_identity(const pcow_source *source);

/* Whether `path` names the file that `source` reads, or did when that was opened. */
bool pcow_was_source(const pcow_source *source, const char *path);

/* What `path` stands for now, if anything. */
pcow_status pcow_identify(pcow_storage *storage, const char *path, bool *exists,
                          pcow_identity *identity, pcow_error *error);

/* On a disk anything of that name counts, a broken link too. */
pcow_status pcow_has_file(pcow_storage *storage, const char *path, bool *found, pcow_error *error);

/* The absolute path with no symbolic link and no final slash. On a disk it must exist. Off it, it
 * is a file only if that `may_be_file`, and one is there. */
pcow_status pcow_resolve(pcow_storage *storage, const char *path, bool may_be_file,
                         pcow_arena *arena, const char **real, bool *is_file, pcow_error *error);

/* A storage's lock. Off the disk, a holder that stalls can lose it unawares. */
typedef struct pcow_lease pcow_lease;

/* Sets `lease` to NULL while another has it. `storage` is borrowed. */
pcow_status pcow_lease_try(pcow_storage *storage, const char *path, pcow_lease **lease,
                           pcow_error *error);

/* PCOW_CONFLICT if it has been lost. These two allow NULL. */
pcow_status pcow_lease_confirm(pcow_lease *lease, pcow_error *error);
void pcow_lease_release(pcow_lease *lease);

/* A file is looked at, this is judged, and then the file is changed if it is still the same. */
typedef struct pcow_condition {
    const pcow_identity *original; /* optional: what must be there */
    bool is_vacant;                /* nothing may be */
    pcow_lease *lease;             /* optional: is confirmed */
} pcow_condition;

typedef struct pcow_relocation {
    const char *from;
    const char *to;                  /* may exist */
    const pcow_condition *condition; /* optional, for `to` */
    bool is_commit;                  /* of a caller's own file: doubt is PCOW_COMMIT_UNKNOWN */
    bool is_staged;                  /* a commit will move it on */
} pcow_relocation;

/* Without an atomic rename it succeeds once the copy is made, even if `from` stays. */
pcow_status pcow_move_file(pcow_storage *storage, pcow_relocation move, pcow_error *error);

/* After a crash: stops the copies to `to` that were under way, and removes `from` if its copy had
 * been made. `original` is what `to` was before. */
pcow_status pcow_settle_move(pcow_storage *storage, const char *from, const char *to,
                             pcow_identity original, pcow_error *error);

/* Fails unless `path` is still `original`, and what protects it can be kept by a move onto it. */
pcow_status pcow_check_original(pcow_storage *storage, const char *path, pcow_identity original,
                                pcow_error *error);

/* For these, what is gone already is no failure, and a symbolic link goes itself. Unless it is an
 * `original`, a file is our own, and where we may, its version goes with it. */
pcow_status pcow_remove_if(pcow_storage *storage, const char *path, pcow_condition condition,
                           pcow_error *error);

static inline pcow_status pcow_remove_file(pcow_storage *storage, const char *path,
                                           pcow_error *error) {
    return pcow_remove_if(storage, path, (pcow_condition){0}, error);
}

#endif
