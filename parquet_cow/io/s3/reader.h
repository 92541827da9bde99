/* Objects as sources. Every read is pinned to the ETag that the object had when it was opened. */
#ifndef PCOW_IO_S3_READER_H
#define PCOW_IO_S3_READER_H

#include "io/remote.h"
#include "io/s3/object.h"

typedef struct pcow_s3_reader {
    pcow_storage *storage;
    const char *path;
    uint64_t size;
    pcow_etag etag;
    pcow_header *headers; /* of the reply that opened it */
    pcow_buffer tail;     /* which that brought */
    pcow_arena arena;
} pcow_s3_reader;

/* Takes one request, which brings the end of the object too. It borrows `storage` and `path`. */
pcow_status pcow_s3_open(void *storage, const char *path, uint64_t size, pcow_source *source,
                         bool *is_missing, pcow_error *error);

/* NULL for a source of another kind. */
const pcow_s3_reader *pcow_s3_reader_of(const pcow_source *source);

#endif
