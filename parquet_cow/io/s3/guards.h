/* What guards an object and takes a request of its own to learn: tags, grants and Object Lock. A
 * store that lacks one of them has nothing to keep. Not being allowed to ask is a failure, unless
 * the store shows in another way that there is nothing. */
#ifndef PCOW_IO_S3_GUARDS_H
#define PCOW_IO_S3_GUARDS_H

#include "io/s3/object.h"

/* The headers that give a new object the guards of another. Zero it, but for the client. */
typedef struct pcow_s3_guards {
    pcow_s3_client *client;
    pcow_header *headers;
    bool has_tags;
    bool has_grants;
    const char *sole_owner; /* the account that alone has a grant, as in a new object; or NULL */
} pcow_s3_guards;

pcow_status pcow_s3_read_tags(pcow_s3_guards *guards, const char *path, pcow_error *error);
pcow_status pcow_s3_read_grants(pcow_s3_guards *guards, const char *path, pcow_error *error);

/* Adds the header by which a move knows what to ask for. */
void pcow_s3_mark_guards(pcow_s3_guards *guards);

/* A new object may belong to its writer's account. If so, this lets the sole owner back in. */
pcow_status pcow_s3_keep_owner(const pcow_s3_guards *guards, const char *path, pcow_error *error);

/* S3 leaves a lock out of the `reply` to a HEAD for those who may not see it. This fails for them.
 */
pcow_status pcow_s3_check_lock_is_seen(pcow_s3_client *client, const char *path,
                                       const pcow_header *reply, pcow_error *error);

/* The same, and fails unless we may give that lock to an object in its place. */
pcow_status pcow_s3_check_lock_is_kept(pcow_s3_client *client, const char *path,
                                       const pcow_header *reply, pcow_error *error);

#endif
