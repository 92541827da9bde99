/* The larger of the calls in S3's table. */
#ifndef PCOW_IO_S3_CALLS_H
#define PCOW_IO_S3_CALLS_H

#include "io/s3/object.h"
#include "io/writing.h"

pcow_status pcow_s3_list(void *storage, const pcow_query *query, pcow_object_fn on_object,
                         void *listener, pcow_error *error);

/* For a folder that seems to have none. */
pcow_status pcow_s3_find_uploads(pcow_storage *storage, const char *folder, pcow_arena *arena,
                                 pcow_buffer *uploads, pcow_error *error);

/* The new object takes the properties of its source, or else of the object `like`, if that is in
 * the same bucket. `file` is that of a pcow_writing. */
pcow_status pcow_s3_create(void *storage, const pcow_new_file *file, pcow_sink *sink,
                           pcow_error *error);
pcow_status pcow_s3_announce(void *writing, pcow_error *error);
pcow_status pcow_s3_complete(void *writing, pcow_error *error);
void pcow_s3_close(void *writing);

/* In the place of an `original`, the copy takes its storage class and its lock. */
pcow_status pcow_s3_move(pcow_storage *storage, pcow_relocation order, pcow_error *error);

pcow_status pcow_s3_check_original(pcow_storage *storage, const char *path, pcow_identity original,
                                   pcow_error *error);
pcow_status pcow_s3_settle_move(pcow_storage *storage, const char *from, const char *to,
                                pcow_error *error);

pcow_status pcow_s3_lease_try(void *storage, const char *path, void **lease, pcow_error *error);
pcow_status pcow_s3_lease_confirm(void *held, pcow_error *error);
void pcow_s3_lease_release(void *held);

#endif
