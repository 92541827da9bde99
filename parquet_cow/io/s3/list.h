/* Listings of objects, of their versions and of unfinished uploads, through all their pages. */
#ifndef PCOW_IO_S3_LIST_H
#define PCOW_IO_S3_LIST_H

#include "io/s3/object.h"

pcow_status pcow_s3_list(void *storage, const pcow_query *query, pcow_object_fn on_object,
                         void *listener, pcow_error *error);

/* For a folder that seems to have none. */
pcow_status pcow_s3_find_uploads(pcow_storage *storage, const char *folder, pcow_arena *arena,
                                 pcow_buffer *uploads, pcow_error *error);

#endif
