/* A multipart upload, whose parts are sent from memory or copied inside the server. Nothing shows
 * until it is completed. */
#ifndef PCOW_IO_S3_UPLOAD_H
#define PCOW_IO_S3_UPLOAD_H

#include "io/s3/object.h"

#define PCOW_S3_LEAST_PART ((uint64_t)5 << 20) /* but for the last */
#define PCOW_S3_LARGEST_PART ((uint64_t)5 << 30)
enum { PCOW_S3_MOST_PARTS = 10000 };

typedef struct pcow_s3_origin {
    const char *path;
    const char *etag;
    uint64_t size;
} pcow_s3_origin;

/* Set the first three fields, and leave the rest zero. What they point to is borrowed. */
typedef struct pcow_s3_upload {
    pcow_s3_client *client;
    pcow_s3_target target;
    pcow_s3_origin origin; /* of the copied parts */
    const char *id;        /* NULL until it has begun, and again when it is complete */
    pcow_buffer parts;
    size_t sent; /* the parts after these wait, to go in parallel */
    uint64_t waiting_bytes;
} pcow_s3_upload;

size_t pcow_s3_upload_count(const pcow_s3_upload *upload);

/* Takes over `data`, on failure too. */
pcow_status pcow_s3_upload_add(pcow_s3_upload *upload, pcow_buffer *data, pcow_error *error);

pcow_status pcow_s3_upload_add_copy(pcow_s3_upload *upload, pcow_byte_span span, pcow_error *error);

/* For a caller that needs the reply. */
pcow_status pcow_s3_upload_begin(pcow_s3_upload *upload, pcow_s3_request *request,
                                 pcow_error *error);

/* Begins the upload if need be, and sends the parts that wait. */
pcow_status pcow_s3_upload_send(pcow_s3_upload *upload, pcow_error *error);

pcow_status pcow_s3_upload_complete(pcow_s3_upload *upload, pcow_error *error);

/* Aborts it, unless it is complete. */
void pcow_s3_upload_free(pcow_s3_upload *upload);

/* The least size of the part that follows `count` others. It doubles every thousand parts, so that
 * the 10,000 that S3 allows hold 4.8 TiB however the edits fall. */
uint64_t pcow_s3_least_part(size_t count);

/* The size of the next part that is copied from a run of `left` bytes, which are at least a part.
 * It leaves nothing, or enough for another. */
uint64_t pcow_s3_copied_part(size_t count, uint64_t left);

#endif
