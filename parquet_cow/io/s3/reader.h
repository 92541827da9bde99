/* Objects as sources. Every read is pinned to the ETag that the object had when it was opened. */
#ifndef PCOW_IO_S3_READER_H
#define PCOW_IO_S3_READER_H

#include "io/remote.h"
#include "io/s3/object.h"

typedef struct pcow_s3_reader {
    pcow_s3_client client; /* which opened it */
    const char *path;
    uint64_t size;
    pcow_etag etag;
    const pcow_header *headers; /* of that reply */
    pcow_bytes tail;            /* which it brought */
} pcow_s3_reader;

/* Takes one request, which brings the end of the object too. It borrows `storage` and `path`. */
pcow_status pcow_s3_open(void *storage, const char *path, uint64_t size, pcow_source *source,
                         bool *is_missing, pcow_error *error);

/* NULL for a source of another kind. */
const pcow_s3_reader *pcow_s3_reader_of(const pcow_source *source);

/* Whether `object`, which may be NULL, is in the bucket of `path`. Another bucket has its own keys
 * for encryption, and its own defaults. */
static inline bool pcow_s3_is_akin(const pcow_storage *storage, const char *path,
                                   const pcow_s3_reader *object) {
    return object && pcow_s3_is_same_bucket(path, object->path) &&
           pcow_storage_is_same_server(storage, object->client.storage);
}

#endif
