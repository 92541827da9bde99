/* One request to S3: signed, sent, and sent again while it fails for a reason that may pass. */
#ifndef PCOW_IO_S3_REQUEST_H
#define PCOW_IO_S3_REQUEST_H

#include "io/s3/address.h"
#include "io/s3/xml.h"

#define PCOW_S3_CHANGED "another writer changed the object meanwhile; try again"

/* Serves one operation on one thread. Its arena holds what the requests and replies are made of. */
typedef struct pcow_s3_client {
    pcow_storage *storage;
    pcow_arena arena;
} pcow_s3_client;

static inline void pcow_s3_client_free(pcow_s3_client *client) {
    pcow_arena_free(&client->arena);
}

typedef struct pcow_s3_request {
    const char *purpose; /* for errors: "read" gives "cannot read: ..." */
    const char *method;
    const char *path;  /* s3://... */
    const char *query; /* optional; as sign.h wants it */
    pcow_header *headers;
    pcow_bytes body;
    const char *result; /* the root element of a success; NULL if that has no XML */
    uint8_t *into;      /* these two as in http.h */
    size_t room;
    bool is_listing; /* no other request may name a bare bucket: it would act on that */
                     /* These are set for you, and tell more after a failure too. */
    pcow_http_reply reply;
    const pcow_xml *xml;
    const char *code; /* S3's name for the error, or "" */
} pcow_s3_request;

/* A condition that does not hold is PCOW_CONFLICT, and any other refusal PCOW_IO_ERROR. Nothing is
 * sent once the client's memory has run out, for the request may then lack its query. */
pcow_status pcow_s3_send(pcow_s3_client *client, pcow_s3_request *request, pcow_error *error);

/* Whether the failure was only that the key, version or upload does not exist. */
static inline bool pcow_s3_is_missing(const pcow_s3_request *request) {
    return request->reply.status == 404 && strcmp(request->code, "NoSuchBucket") != 0;
}

/* `codes` ends with NULL. */
bool pcow_s3_has_code(const pcow_s3_request *request, const char *const *codes);

/* With its quotes, as in a header. "" stands for an object that does not exist. */
typedef struct pcow_etag {
    char text[128];
} pcow_etag;

/* `text`, which may be NULL, comes from the server's reply about `path`. */
pcow_status pcow_etag_read(const char *text, const char *path, pcow_etag *etag, pcow_error *error);

/* As pcow_s3_send, for a reply that must have an ETag. */
pcow_status pcow_s3_send_for_etag(pcow_s3_client *client, pcow_s3_request *request, pcow_etag *etag,
                                  pcow_error *error);

/* For a success that lacks what it must have. */
pcow_status pcow_s3_bad_reply(const char *path, const char *lacking, pcow_error *error);

/* Reads a whole decimal number. `text` may be NULL. */
bool pcow_s3_number(const char *text, uint64_t *number);

#endif
