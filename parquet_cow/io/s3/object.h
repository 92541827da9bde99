/* Whole objects: look one up, write a small one, remove one. */
#ifndef PCOW_IO_S3_OBJECT_H
#define PCOW_IO_S3_OBJECT_H

#include "io/path.h"
#include "io/s3/request.h"

/* With its quotes, as in a header. "" stands for an object that does not exist. */
typedef struct pcow_etag {
    char text[128];
} pcow_etag;

/* `text`, which may be NULL, comes from the server's reply about `path`. */
pcow_status pcow_etag_read(const char *text, const char *path, pcow_etag *etag, pcow_error *error);

static inline bool pcow_etag_equal(const pcow_etag *a, const pcow_etag *b) {
    return strcmp(a->text, b->text) == 0;
}

enum { PCOW_S3_LONGEST_VERSION = 1024 };

typedef struct pcow_s3_object {
    bool exists;
    /* "" unless we wrote it. When a write succeeds and its reply is lost, the next attempt fails
     * its condition, on our own object. So each write marks it, and looks after a failure. */
    pcow_token token;
    pcow_etag etag;
    char version[PCOW_S3_LONGEST_VERSION + 1]; /* "" unless the bucket keeps them */
    uint64_t size;
    int64_t age; /* in seconds, by the server's clock; -1 if it does not tell */
} pcow_s3_object;

/* NULL where versioning is suspended too: there "null" comes to name whatever is written next. */
static inline const char *pcow_s3_version_of(const pcow_s3_object *object) {
    return object->version[0] && strcmp(object->version, "null") != 0 ? object->version : NULL;
}

/* An object that does not exist is no failure. */
pcow_status pcow_s3_head(pcow_storage *storage, const char *path, pcow_s3_object *object,
                         pcow_error *error);

/* The same, and the reply, which you free after a failure too. `query` may be NULL. */
pcow_status pcow_s3_head_reply(pcow_storage *storage, const char *path, const char *query,
                               pcow_s3_object *object, pcow_s3_reply *reply, pcow_error *error);

/* Where an object is to appear, and on what condition. */
typedef struct pcow_s3_target {
    const char *path;
    const pcow_etag *expected;     /* what must be there at that moment; NULL for anything */
    const pcow_header *properties; /* optional */
    const pcow_token *token;       /* optional: in place of a new one */
    bool is_commit; /* a write that may have landed, or may yet, is PCOW_COMMIT_UNKNOWN */
    bool is_staged; /* a commit will move it, so it has parts however small it is */
} pcow_s3_target;

/* `written` may be NULL. */
pcow_status pcow_s3_put(pcow_storage *storage, const pcow_s3_target *target, pcow_bytes data,
                        pcow_etag *written, pcow_error *error);

/* Chooses a write's token, and adds it, the target's properties and the storage's encryption to the
 * first request. */
pcow_status pcow_s3_describe(pcow_storage *storage, const pcow_s3_target *target, pcow_token *token,
                             pcow_arena *arena, pcow_header **headers, pcow_error *error);

/* Sends the request that ends a write, on the target's condition. */
pcow_status pcow_s3_publish(pcow_storage *storage, const pcow_s3_target *target,
                            const pcow_token *token, const pcow_s3_request *request,
                            pcow_etag *written, pcow_error *error);

/* Deletes the key, of which a versioned bucket keeps the content. PCOW_CONFLICT if the object is
 * not `expected`, which may be NULL. What does not exist is no failure, here and below. */
pcow_status pcow_s3_remove(pcow_storage *storage, const char *path, const pcow_etag *expected,
                           pcow_error *error);

/* Removes one version for good. */
pcow_status pcow_s3_remove_version(pcow_storage *storage, const char *path, const char *version,
                                   pcow_error *error);

/* Removes an object of our own that is still as `seen`, and where we may, its version with it. */
pcow_status pcow_s3_discard_seen(pcow_storage *storage, const char *path,
                                 const pcow_s3_object *seen, pcow_error *error);

#endif
