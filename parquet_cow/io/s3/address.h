/* From "s3://bucket/key" to the URL of a request. */
#ifndef PCOW_IO_S3_ADDRESS_H
#define PCOW_IO_S3_ADDRESS_H

#include "io/s3/session.h"

#define PCOW_S3_SCHEME "s3://"

/* Both point into the path. */
typedef struct pcow_s3_name {
    pcow_bytes bucket;
    const char *key; /* "" for the bucket itself */
} pcow_s3_name;

pcow_status pcow_s3_split(const char *path, pcow_s3_name *name, pcow_error *error);

/* Percent-encodes all but what RFC 3986 leaves unreserved, and the characters in `kept`. Gives ""
 * when memory has run out, which the arena remembers. */
const char *pcow_s3_encode(pcow_arena *arena, const char *text, const char *kept);

/* Decodes a key of a listing in place, where "+" is a space. */
void pcow_s3_decode(char *text);

/* The URL is these three, joined. */
typedef struct pcow_s3_address {
    const char *scheme; /* with its "://" */
    const char *host;
    const char *path; /* encoded */
} pcow_s3_address;

pcow_status pcow_s3_locate(const pcow_s3_settings *settings, pcow_s3_name name, pcow_arena *arena,
                           pcow_s3_address *address, pcow_error *error);

/* `other` may be local, or NULL. */
bool pcow_s3_is_same_bucket(const char *path, const char *other);

#endif
