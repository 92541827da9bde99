/* Chooses the table of calls for a path, and makes those calls. For this folder alone. */
#ifndef PCOW_IO_BACKEND_H
#define PCOW_IO_BACKEND_H

#include "io/audience.h"
#include "io/listing.h"

typedef struct pcow_backend {
    pcow_storage_calls calls;
    /* Optional: where our own storages do more than their calls add up to. Each stands in for the
     * function of the like name. */
    pcow_status (*check_name)(const char *path, pcow_error *error);
    pcow_status (*create_like)(pcow_storage *storage, const char *path, const char *like,
                               pcow_bytes data, pcow_error *error);
    pcow_status (*move_file)(pcow_storage *storage, pcow_relocation move, pcow_error *error);
    pcow_status (*settle_move)(pcow_storage *storage, const char *from, const char *to,
                               pcow_error *error);
    pcow_status (*check_original)(pcow_storage *storage, const char *path, pcow_identity original,
                                  pcow_error *error);
    pcow_status (*recall)(pcow_audience *audience, pcow_storage *storage, const char *path,
                          pcow_error *error);
    pcow_status (*admit)(pcow_audience *audience, pcow_storage *storage, pcow_admission admission,
                         pcow_error *error);
    /* Looks once more for the uploads below a folder that seems to have none. */
    pcow_status (*find_uploads)(pcow_storage *storage, const char *folder, pcow_arena *arena,
                                pcow_buffer *uploads, pcow_error *error);
    const char *rights_to_abort;
} pcow_backend;

extern const pcow_backend pcow_posix_backend, pcow_s3_backend;

struct pcow_storage {
    _Atomic size_t references;
    struct pcow_s3_session *session;
    pcow_arena arena;
    pcow_backend *backends; /* the caller's, and then S3's */
    size_t backend_count;
};

/* One with no calls for a URL that `storage` does not have. */
const pcow_backend *pcow_backend_of(const pcow_storage *storage, const char *path);

pcow_status pcow_backend_lacks(const pcow_backend *backend, const char *call, const char *path,
                               pcow_error *error);

/* Makes a call that takes the table's context. It needs `error`, and a pcow_error `heard`. */
#define PCOW_ASK(backend, call, path, ...)                                              \
    ((backend)->calls.call                                                              \
         ? PCOW_HEAR(path, (backend)->calls.call((backend)->calls.context, __VA_ARGS__, \
                                                 pcow_callback_prepare(&heard)))        \
         : pcow_backend_lacks(backend, #call, path, error))
#define PCOW_HEAR(path, status) \
    pcow_in_file(pcow_callback_status(status, &heard, error), error, path)

/* Fills `entry`, with text in `arena`. An absent file is PCOW_ENTRY_GONE, with the version "". */
pcow_status pcow_stat(pcow_storage *storage, const char *path, pcow_arena *arena, pcow_entry *entry,
                      pcow_error *error);

pcow_identity pcow_identity_of(const char *path, uint64_t size, const char *version);

/* `now` is NULL where nothing is. */
pcow_status pcow_condition_judge(pcow_condition condition, const char *path,
                                 const pcow_identity *now, pcow_error *error);

/* Removes a file that still has `version`, and where we may, the old version `id` that this makes
 * of it. `id` may be NULL. */
pcow_status pcow_remove_version(pcow_storage *storage, const char *path, const char *version,
                                const char *id, pcow_error *error);

#define PCOW_NAMES_BUCKET "this names a bucket: name an object in it"

#endif
