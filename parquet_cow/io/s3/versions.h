/* What a versioned bucket keeps of objects that were replaced or deleted. */
#ifndef PCOW_IO_S3_VERSIONS_H
#define PCOW_IO_S3_VERSIONS_H

#include "io/s3/list.h"

/* Appends a pcow_s3_entry for each version that is not the current one, and for each marker of a
 * delete: of the object `path`, and of all that lie below it as a folder. They are in the
 * order of their paths. */
pcow_status pcow_s3_old_versions(pcow_storage *storage, const char *path, pcow_arena *arena,
                                 pcow_buffer *versions, pcow_error *error);

/* Whether one can tell a value: by its content, or by a partition in its key. */
static inline bool pcow_s3_version_tells(const pcow_s3_entry *version) {
    return version->size > 0 || strchr(version->name, '=');
}

/* Removes them for good. `versions` must have all those of each of its keys. */
pcow_status pcow_s3_purge(pcow_storage *storage, const pcow_s3_entry *versions, size_t count,
                          pcow_error *error);

#endif
