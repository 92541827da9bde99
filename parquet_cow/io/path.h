/* Chooses the back end for a path, and refuses a path that has none or cannot name a file. */
#ifndef PCOW_IO_PATH_H
#define PCOW_IO_PATH_H

#include "io/posix.h"
#include "io/s3/reader.h"

/* Fails for a URL that is not s3://, which would pass for a local name. NULL is allowed. */
pcow_status pcow_check_scheme(const char *path, pcow_error *error);

/* Whether objects lie below an s3:// `path` that has no final slash, by one small listing. A
 * folder's own empty object does not count, nor does what we may not list. `storage` may be NULL.
 */
pcow_status pcow_is_prefix(pcow_storage *storage, const char *path, bool *is_prefix,
                           pcow_error *error);

/* For a file that a caller asks for by name. S3 lets an object share its name with a prefix, and
 * readers then take the one for the other. `storage` may be NULL. */
pcow_status pcow_check_target(pcow_storage *storage, const char *path, pcow_error *error);

/* The source borrows `path` as its name. `storage` may be NULL. */
static inline pcow_status pcow_open_path(pcow_storage *storage, const char *path,
                                         pcow_source *source, pcow_error *error) {
    PCOW_TRY(pcow_check_scheme(path, error));
    return pcow_is_s3(path) ? pcow_s3_open(storage, path, source, NULL, error)
                            : pcow_posix_open(path, source, error);
}

#endif
