#include "io/s3/address.h"

#include <ctype.h>
#include <stdlib.h>

#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZ" LOWER_CASE_AND_DIGITS
#define DIRECTORY_BUCKET "--x-s3" /* how Amazon ends the name of one */

enum { LONGEST_KEY = 1024 };

pcow_status pcow_s3_split(const char *path, pcow_s3_name *name, pcow_error *error) {
    const char *bucket = path + strlen(PCOW_S3_SCHEME);
    const size_t size = strcspn(bucket, "/");
    if (size == 0 || strspn(bucket, ALPHANUMERIC "._-") != size || !strchr(ALPHANUMERIC, *bucket))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "this is not of the form s3://bucket/key");
    *name = (pcow_s3_name){pcow_bytes_of(bucket, size), bucket + size + (bucket[size] == '/')};
    if (size > strlen(DIRECTORY_BUCKET) &&
        pcow_starts_with(bucket + size - strlen(DIRECTORY_BUCKET), DIRECTORY_BUCKET))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "a directory bucket (S3 Express) is not supported");
    if (strlen(name->key) > LONGEST_KEY)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the key is longer than %d bytes",
                         LONGEST_KEY);
    return PCOW_OK;
}

const char *pcow_s3_encode(pcow_arena *arena, const char *text, const char *kept) {
    static const char DIGITS[] = "0123456789ABCDEF";
    char *encoded = PCOW_NEW(arena, char, 3 * strlen(text) + 1);
    if (!encoded)
        return "";
    for (char *to = encoded; *text; text++) {
        if (strchr(ALPHANUMERIC "-._~", *text) || strchr(kept, *text)) {
            *to++ = *text;
            continue;
        }
        *to++ = '%';
        *to++ = DIGITS[(uint8_t)*text >> 4];
        *to++ = DIGITS[(uint8_t)*text & 15];
    }
    return encoded;
}

void pcow_s3_decode(char *text) {
    char *to = text;
    for (const char *from = text; *from; to++) {
        if (from[0] == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2])) {
            *to = (char)strtol((char[]){from[1], from[2], 0}, NULL, 16);
            from += 3;
        } else {
            *to = (char)(*from == '+' ? ' ' : *from);
            from++;
        }
    }
    *to = 0;
}

/* A dot in the name would not match Amazon's wildcard certificate. */
static bool goes_in_host(const pcow_s3_settings *settings, const char *bucket) {
    if (settings->addressing != PCOW_ADDRESSING_AUTO)
        return settings->addressing == PCOW_ADDRESSING_HOST;
    return !settings->endpoint && !bucket[strspn(bucket, LOWER_CASE_AND_DIGITS "-")];
}

pcow_status pcow_s3_locate(const pcow_s3_settings *settings, pcow_s3_name name, pcow_arena *arena,
                           pcow_s3_address *address, pcow_error *error) {
    const char *endpoint = settings->endpoint;
    if (!endpoint)
        endpoint = pcow_arena_printf(arena, "https://s3.%s.amazonaws.com%s", settings->region,
                                     strncmp(settings->region, "cn-", 3) == 0 ? ".cn" : "");
    const char *bucket = pcow_arena_text(arena, name.bucket);
    const char *key = pcow_s3_encode(arena, name.key, "/");
    PCOW_TRY(pcow_arena_status(arena, error));

    const char *host = strstr(endpoint, "://") + 3;
    const int host_size = (int)strcspn(host, "/");
    const char *base = host + host_size;
    address->scheme = pcow_arena_text(arena, pcow_bytes_of(endpoint, (size_t)(host - endpoint)));
    if (goes_in_host(settings, bucket)) {
        address->host = pcow_arena_printf(arena, "%s.%.*s", bucket, host_size, host);
        address->path = pcow_arena_printf(arena, "%s/%s", base, key);
    } else {
        address->host = pcow_arena_printf(arena, "%.*s", host_size, host);
        address->path = pcow_arena_printf(arena, "%s/%s%s%s", base, bucket, *key ? "/" : "", key);
    }
    return pcow_arena_status(arena, error);
}

bool pcow_s3_is_same_bucket(const char *path, const char *other) {
    const size_t scheme = strlen(PCOW_S3_SCHEME);
    return other && strncmp(path, other, scheme + strcspn(path + scheme, "/") + 1) == 0;
}
