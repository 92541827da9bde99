#include "io/s3/upload.h"

#include <inttypes.h>

enum { MOST_WAITING_BYTES = 64 << 20, MOST_WAITING_PARTS = 64 };
enum { COPIED_PART = 64 << 20 }; /* the server copies several at once */

typedef struct part {
    pcow_buffer data;
    pcow_byte_span copied; /* has no size in a part that is sent */
    pcow_etag etag;
} part;

uint64_t pcow_s3_least_part(size_t count) {
    return PCOW_S3_LEAST_PART << PCOW_MIN(count / 1000, (size_t)9);
}

uint64_t pcow_s3_copied_part(size_t count, uint64_t left) {
    const uint64_t size = PCOW_MAX((uint64_t)COPIED_PART, pcow_s3_least_part(count));
    return left < size + pcow_s3_least_part(count + 1) ? left : size;
}

size_t pcow_s3_upload_count(const pcow_s3_upload *upload) {
    return PCOW_ITEM_COUNT(part, upload->parts);
}

pcow_status pcow_s3_upload_begin(pcow_s3_upload *upload, pcow_s3_request *request,
                                 pcow_error *error) {
    *request = (pcow_s3_request){"write", "POST", upload->target.path,
                                 "uploads=", .result = "InitiateMultipartUploadResult"};
    PCOW_TRY(pcow_s3_describe(upload->client, &upload->target, request, error));
    PCOW_TRY(pcow_s3_send(upload->client, request, error));
    const char *id = pcow_xml_text(request->xml, "UploadId");
    upload->id = id && *id ? id : NULL;
    return upload->id ? PCOW_OK : pcow_s3_bad_reply(request->path, "the upload's id", error);
}

static pcow_header *copy_headers(const pcow_s3_upload *upload, pcow_byte_span span,
                                 pcow_arena *arena) {
    const char *origin = upload->origin.path + strlen(PCOW_S3_SCHEME);
    pcow_header *headers = NULL;
    pcow_header_set(arena, &headers, "x-amz-copy-source",
                    pcow_arena_printf(arena, "/%s", pcow_s3_encode(arena, origin, "/")));
    pcow_header_set(arena, &headers, "x-amz-copy-source-if-match", upload->origin.etag);
    /* S3 takes a range only of an object above the least size of a part. */
    if (span.size < upload->origin.size)
        pcow_header_set(arena, &headers, "x-amz-copy-source-range",
                        pcow_arena_printf(arena, "bytes=%" PRIu64 "-%" PRIu64, span.offset,
                                          span.offset + span.size - 1));
    return headers;
}

static pcow_status send_part(void *context, size_t index, pcow_error *error) {
    const pcow_s3_upload *upload = context;
    const size_t number = upload->sent + index + 1;
    part *p = &PCOW_ITEMS(part, upload->parts)[number - 1];
    PCOW_AUTO(pcow_s3_client) client = {.storage = upload->client->storage};
    pcow_s3_request request = {"write", "PUT", upload->target.path,
                               .body = pcow_buffer_bytes(&p->data)};
    request.query = pcow_arena_printf(&client.arena, "partNumber=%zu&uploadId=%s", number,
                                      pcow_s3_encode(&client.arena, upload->id, ""));
    if (p->copied.size > 0) {
        request.headers = copy_headers(upload, p->copied, &client.arena);
        request.result = "CopyPartResult";
    }
    const pcow_status status = pcow_s3_send_for_etag(&client, &request, &p->etag, error);
    if (status == PCOW_CONFLICT && request.result && error)
        pcow_error_copy_text(error->file, sizeof error->file, upload->origin.path);
    pcow_buffer_free(&p->data);
    return status;
}

pcow_status pcow_s3_upload_send(pcow_s3_upload *upload, pcow_error *error) {
    if (!upload->id)
        PCOW_TRY(pcow_s3_upload_begin(upload, &(pcow_s3_request){0}, error));
    const size_t count = pcow_s3_upload_count(upload);
    PCOW_TRY(pcow_for_requests(upload->client->storage, upload->target.path, count - upload->sent,
                               send_part, upload, error));
    upload->sent = count;
    upload->waiting_bytes = 0;
    return PCOW_OK;
}

static pcow_status add_part(pcow_s3_upload *upload, part added, pcow_error *error) {
    pcow_buffer_append(&upload->parts, &added, sizeof added);
    if (upload->parts.failed) {
        pcow_buffer_free(&added.data);
        return PCOW_OUT_OF_MEMORY(error);
    }
    const size_t count = pcow_s3_upload_count(upload);
    if (count > PCOW_S3_MOST_PARTS)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "the object would have more than %d parts",
                         PCOW_S3_MOST_PARTS);
    upload->waiting_bytes += added.data.size;
    if (upload->waiting_bytes < MOST_WAITING_BYTES && count - upload->sent < MOST_WAITING_PARTS)
        return PCOW_OK;
    return pcow_s3_upload_send(upload, error);
}

pcow_status pcow_s3_upload_add(pcow_s3_upload *upload, pcow_buffer *data, pcow_error *error) {
    const part added = {.data = *data};
    *data = (pcow_buffer){0};
    return add_part(upload, added, error);
}

pcow_status pcow_s3_upload_add_copy(pcow_s3_upload *upload, pcow_byte_span span,
                                    pcow_error *error) {
    return add_part(upload, (part){.copied = span}, error);
}

pcow_status pcow_s3_upload_complete(pcow_s3_upload *upload, pcow_error *error) {
    PCOW_TRY(pcow_s3_upload_send(upload, error));
    PCOW_AUTO(pcow_buffer) list = {0};
    pcow_buffer_printf(&list, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < upload->sent; i++)
        pcow_buffer_printf(&list, "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>", i + 1,
                           PCOW_ITEMS(part, upload->parts)[i].etag.text);
    pcow_buffer_printf(&list, "</CompleteMultipartUpload>");
    pcow_arena *arena = &upload->client->arena;
    pcow_s3_request request = {"write", "POST", upload->target.path,
                               .body = pcow_buffer_bytes(&list),
                               .result = "CompleteMultipartUploadResult"};
    request.query = pcow_arena_printf(arena, "uploadId=%s", pcow_s3_encode(arena, upload->id, ""));
    PCOW_TRY_MEMORY(!list.failed && request.query, error);
    PCOW_TRY(pcow_s3_publish(upload->client, &upload->target, &request, error));
    upload->id = NULL;
    return PCOW_OK;
}

void pcow_s3_upload_free(pcow_s3_upload *upload) {
    if (upload->id)
        (void)pcow_s3_purge(upload->client->storage, PCOW_LIST_UPLOADS, upload->target.path,
                            upload->id, NULL);
    PCOW_EACH (part, one, upload->parts)
        pcow_buffer_free(&one->data);
    pcow_buffer_free(&upload->parts);
}
