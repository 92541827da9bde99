/* Whole objects: look one up, write a small one, remove one. */
#ifndef PCOW_IO_S3_OBJECT_H
#define PCOW_IO_S3_OBJECT_H

#include "io/s3/request.h"

typedef struct pcow_s3_object {
    bool exists;
    /* "" unless we wrote it. When a write succeeds and its reply is lost, the next attempt fails
     * its condition, on our own object. So each write marks it, and looks after a failure. */
    pcow_token token;
    pcow_etag etag;
    /* NULL unless the bucket keeps them; and where it has ceased to, since "null" then comes to
     * name whatever is written next. */
    const char *version;
    uint64_t size;
    const pcow_header *headers;
} pcow_s3_object;

/* An object that does not exist is no failure. `query` may be NULL. */
pcow_status pcow_s3_head(pcow_s3_client *client, const char *path, const char *query,
                         pcow_s3_object *object, pcow_error *error);

/* Where an object is to appear, and on what condition. */
typedef struct pcow_s3_target {
    const char *path;
    const char *expected;          /* the ETag that must be there at that moment; NULL for any */
    const pcow_header *properties; /* optional */
    pcow_token token;              /* optional: in place of a new one */
    bool is_commit;    /* a write that may have landed, or may yet, is PCOW_COMMIT_UNKNOWN */
    bool is_staged;    /* a commit will move it, so it has parts however small it is */
    pcow_etag written; /* is set for you */
} pcow_s3_target;

pcow_status pcow_s3_put(pcow_s3_client *client, pcow_s3_target *target, pcow_bytes data,
                        pcow_error *error);

/* Chooses a write's token, and adds it, the target's properties and the storage's encryption to the
 * first request. */
pcow_status pcow_s3_describe(pcow_s3_client *client, pcow_s3_target *target,
                             pcow_s3_request *request, pcow_error *error);

/* Sends the request that ends a write, on the target's condition. */
pcow_status pcow_s3_publish(pcow_s3_client *client, pcow_s3_target *target,
                            pcow_s3_request *request, pcow_error *error);

/* As in the table of calls. Of what the first removes, a versioned bucket keeps the content. */
pcow_status pcow_s3_remove(void *storage, const char *path, const char *expected,
                           pcow_error *error);
pcow_status pcow_s3_purge(void *storage, pcow_listed what, const char *path, const char *id,
                          pcow_error *error);

#endif
