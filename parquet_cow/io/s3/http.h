/* One HTTP exchange, on a connection that is kept for the next. It knows nothing of S3. */
#ifndef PCOW_IO_S3_HTTP_H
#define PCOW_IO_S3_HTTP_H

#include "io/s3/headers.h"

typedef struct pcow_http_request {
    const char *method;
    const char *url;
    const pcow_header *headers;
    pcow_bytes body;
    const char *ca_file; /* NULL for the system's certificates */
    /* Optional: where the body of a 2xx reply goes, in place of the arena. */
    uint8_t *into;
    size_t room;
} pcow_http_request;

typedef struct pcow_http_reply {
    long status; /* 0 unless a whole reply came */
    pcow_header *headers;
    pcow_bytes body;
    bool may_pass; /* the exchange failed for a reason that another attempt may not meet */
} pcow_http_reply;

/* Comes before any exchange. PCOW_UNSUPPORTED if libcurl is missing, or the build has no S3. */
pcow_status pcow_http_start(pcow_error *error);

/* `connection` is NULL at first, and serves one thread at a time. Any whole reply is a success,
 * whatever its status. Redirects are not followed, and certificates are always verified. */
pcow_status pcow_http_exchange(void **connection, const pcow_http_request *request,
                               pcow_arena *arena, pcow_http_reply *reply, pcow_error *error);

void pcow_http_disconnect(void *connection);

#endif
