#include "io/s3/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define TAIL_RANGE "bytes=-131072"
_Static_assert(PCOW_TAIL_FETCH == 131072, "the request that opens an object brings its tail");

enum { PIECE = 8 << 20 }; /* the most that one request brings */

typedef struct piece {
    pcow_byte_span span;
    uint8_t *into;
} piece;

typedef struct fetching {
    const pcow_s3_reader *reader;
    const piece *pieces;
} fetching;

/* The ETag and the range are checked here too, for servers that ignore what was asked. */
static pcow_status check_piece(const pcow_s3_reader *reader, pcow_byte_span span, const char *range,
                               const pcow_etag *etag, const pcow_http_reply *reply,
                               pcow_error *error) {
    if (strcmp(etag->text, reader->etag.text) != 0)
        return PCOW_FAIL(error, PCOW_CONFLICT, PCOW_S3_CHANGED);
    char expected[96];
    (void)snprintf(expected, sizeof expected, "bytes %s/%" PRIu64, range, reader->size);
    const char *given = pcow_header_get(reply->headers, "content-range");
    if (reply->body.size != span.size ||
        (given ? strcmp(given, expected) != 0 : span.size != reader->size))
        return pcow_s3_bad_reply(reader->path, "the range that was asked for", error);
    return PCOW_OK;
}

static pcow_status fetch_piece(void *context, size_t index, pcow_error *error) {
    const fetching *f = context;
    const piece *p = &f->pieces[index];
    const uint64_t tail = f->reader->size - f->reader->tail.size;
    if (p->span.offset >= tail) {
        memcpy(p->into, f->reader->tail.data + (p->span.offset - tail), p->span.size);
        return PCOW_OK;
    }
    char range[64];
    (void)snprintf(range, sizeof range, "bytes=%" PRIu64 "-%" PRIu64, p->span.offset,
                   p->span.offset + p->span.size - 1);
    pcow_header ranged = {"range", range, NULL};
    pcow_header pinned = {"if-match", f->reader->etag.text, &ranged};
    PCOW_AUTO(pcow_s3_client) client = {.storage = f->reader->client.storage};
    pcow_s3_request request = {
        "read", "GET", f->reader->path, .headers = &pinned, .into = p->into, .room = p->span.size};
    pcow_etag etag;
    pcow_status status = pcow_s3_send_for_etag(&client, &request, &etag, error);
    /* A range beyond the end: the object has been replaced by a shorter one. */
    if (request.reply.status == 416)
        status = PCOW_FAIL(error, PCOW_CONFLICT, "the object shrank while it was being read");
    if (status == PCOW_OK)
        status =
            check_piece(f->reader, p->span, range + strlen("bytes="), &etag, &request.reply, error);
    return pcow_in_file(status, error, f->reader->path);
}

static pcow_status fetch(void *context, const pcow_byte_span *spans, uint8_t *const *into,
                         size_t count, pcow_error *error) {
    const pcow_s3_reader *reader = context;
    PCOW_AUTO(pcow_buffer) pieces = {0};
    for (size_t i = 0; i < count; i++)
        for (uint64_t done = 0; done < spans[i].size; done += PIECE) {
            const uint64_t size = PCOW_MIN(spans[i].size - done, (uint64_t)PIECE);
            const piece p = {{spans[i].offset + done, size}, into[i] + done};
            pcow_buffer_append(&pieces, &p, sizeof p);
        }
    PCOW_TRY(pcow_buffer_status(&pieces, error));
    return pcow_for_requests(reader->client.storage, reader->path, PCOW_ITEM_COUNT(piece, pieces),
                             fetch_piece, &(fetching){reader, PCOW_ITEMS(piece, pieces)}, error);
}

static pcow_status read_object(void *context, uint64_t offset, size_t size, void *out,
                               pcow_error *error) {
    return fetch(context, &(pcow_byte_span){offset, size}, &(uint8_t *){out}, 1, error);
}

static void close_object(void *reader) {
    pcow_arena_free(&((pcow_s3_reader *)reader)->client.arena);
    free(reader);
}

static bool is_tail(const pcow_http_reply *reply, uint64_t *size) {
    const char *range = pcow_header_get(reply->headers, "content-range");
    const size_t got = reply->body.size;
    *size = got;
    if (reply->status != 206 || (got == 0 && !range))
        return true;
    const char *slash = range ? strchr(range, '/') : NULL;
    if (!slash || !pcow_s3_number(slash + 1, size) || *size < got || *size > INT64_MAX)
        return false;
    char expected[96];
    (void)snprintf(expected, sizeof expected, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, *size - got,
                   *size - 1, *size);
    return *size == 0 || strcmp(range, expected) == 0;
}

static pcow_status read_tail(pcow_s3_reader *reader, bool *is_missing, pcow_error *error) {
    pcow_s3_request request = {"open", "GET", reader->path,
                               .headers = &(pcow_header){"range", TAIL_RANGE, NULL}};
    pcow_status status = pcow_s3_send_for_etag(&reader->client, &request, &reader->etag, error);
    if (request.reply.status == 416) { /* an empty object has no range */
        request.headers = NULL;
        status = pcow_s3_send_for_etag(&reader->client, &request, &reader->etag, error);
    }
    *is_missing = pcow_s3_is_missing(&request);
    reader->headers = request.reply.headers;
    reader->tail = request.reply.body;
    if (status == PCOW_OK && !is_tail(&request.reply, &reader->size))
        return pcow_s3_bad_reply(reader->path, "the range that was asked for", error);
    return status;
}

pcow_status pcow_s3_open(void *storage, const char *path, uint64_t size, pcow_source *source,
                         bool *is_missing, pcow_error *error) {
    (void)size;
    pcow_s3_reader *reader = malloc(sizeof *reader);
    PCOW_TRY_MEMORY(reader, error);
    *reader = (pcow_s3_reader){.client.storage = storage, .path = path};
    const pcow_status status = read_tail(reader, is_missing, error);
    if (status == PCOW_OK)
        *source = (pcow_source){sizeof *source,       reader,      path,
                                reader->size,         read_object, close_object,
                                source->request_cost, fetch,       reader->etag.text};
    else
        close_object(reader);
    return status;
}

const pcow_s3_reader *pcow_s3_reader_of(const pcow_source *source) {
    source = pcow_source_unwrapped(source);
    return source && source->read == read_object ? source->context : NULL;
}
