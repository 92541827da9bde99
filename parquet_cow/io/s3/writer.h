/* Objects as sinks. What is copied from another object stays inside the server, where S3's limits
 * allow: a part is either sent or copied, and all but the last have at least 5 MiB. */
#ifndef PCOW_IO_S3_WRITER_H
#define PCOW_IO_S3_WRITER_H

#include "io/s3/upload.h"

/* The object so far is the upload's parts, then `gathered`, then `run`. */
typedef struct pcow_s3_writer {
    pcow_s3_upload upload;
    pcow_buffer gathered;
    const pcow_source *origin; /* NULL unless the server can copy from it */
    pcow_byte_span run;        /* of the origin; it waits to see how long it grows */
} pcow_s3_writer;

/* `origin`, which may be NULL, is the source that the sink will be asked to copy from. All is
 * borrowed until the end. End the writer after a failure too. */
pcow_status pcow_s3_writer_begin(pcow_s3_writer *writer, pcow_storage *storage,
                                 const pcow_s3_target *target, const pcow_source *origin,
                                 pcow_error *error);

pcow_sink pcow_s3_writer_sink(pcow_s3_writer *writer);

/* Begins the upload if need be, and sends all that it has. */
pcow_status pcow_s3_writer_announce(void *writing, pcow_error *error);

/* Makes the object appear, whole. */
pcow_status pcow_s3_writer_publish(pcow_s3_writer *writer, pcow_error *error);

/* Leaves nothing behind of an object that was not published. A zeroed writer is allowed. */
void pcow_s3_writer_end(pcow_s3_writer *writer);

/* The least size of the part that follows `count` others. It doubles every thousand parts, so that
 * the 10,000 that S3 allows hold 4.8 TiB however the edits fall. */
uint64_t pcow_s3_least_part(size_t count);

/* The size of the next part that is copied from a run of `left` bytes, which are at least a part.
 * It leaves nothing, or enough for another. */
uint64_t pcow_s3_copied_part(size_t count, uint64_t left);

#endif
