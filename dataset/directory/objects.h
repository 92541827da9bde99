/* What a dataset needs of S3, where a directory is only a prefix that some keys share. */
#ifndef PCOW_DATASET_DIRECTORY_OBJECTS_H
#define PCOW_DATASET_DIRECTORY_OBJECTS_H

#include "dataset/table/listing.h"
#include "io/s3/lease.h"
#include "io/s3/list.h"

/* The size, and a hash of the ETag. */
pcow_identity pcow_object_identity(uint64_t size, const pcow_etag *etag);

/* Whether `path` is s3://bucket, with no key. */
bool pcow_is_bucket(const char *path);

/* Whether it is an empty object "directory/", by which consoles and Hadoop mark a folder. */
bool pcow_is_folder_object(const pcow_s3_entry *entry);

/* pcow_s3_list of what lies below `directory`; the query's prefix is ignored. */
pcow_status pcow_list_below(pcow_storage *storage, const char *directory, pcow_s3_query query,
                            pcow_arena *arena, pcow_buffer *entries, pcow_error *error);

/* Removes a folder object that has nothing below it. `*is_gone` tells whether nothing is left. */
pcow_status pcow_folder_object_retire(pcow_storage *storage, const char *directory, bool *is_gone,
                                      pcow_error *error);

/* Removes all that lies below a directory of our own, and its versions. With a `lease`, only if
 * that is still held after the listing. */
pcow_status pcow_objects_discard(pcow_storage *storage, const char *directory, pcow_s3_lease *lease,
                                 pcow_error *error);

#endif
