#include "io/s3/upload.h"

#include <inttypes.h>

enum { MOST_WAITING_BYTES = 64 << 20, MOST_WAITING_PARTS = 64 };

typedef struct part {
    pcow_buffer data;
    pcow_byte_span copied; /* has no size in a part that is sent */
    pcow_etag etag;
} part;

size_t pcow_s3_upload_count(const pcow_s3_upload *upload) {
    return PCOW_ITEM_COUNT(part, upload->parts);
}

pcow_status pcow_s3_upload_begin(pcow_s3_upload *upload, pcow_s3_reply *reply, pcow_error *error) {
    pcow_header *headers = NULL;
    PCOW_TRY(pcow_s3_describe(upload->storage, &upload->target, &upload->token, &upload->arena,
                              &headers, error));
    const pcow_s3_request request = {.purpose = "write",
                                     .method = "POST",
                                     .path = upload->target.path,
                                     .query = "uploads=",
                                     .headers = headers,
                                     .result = "InitiateMultipartUploadResult"};
    PCOW_TRY(pcow_s3_send(upload->storage, &request, reply, error));
    const char *id = pcow_xml_text(reply->xml, "UploadId");
    if (!id || !*id)
        return pcow_s3_bad_reply(request.path, "the upload's id", error);
    upload->id = pcow_arena_text(&upload->arena, pcow_bytes_of_text(id));
    return pcow_arena_status(&upload->arena, error);
}

static pcow_header *copy_headers(const pcow_s3_upload *upload, pcow_byte_span span,
                                 pcow_arena *arena) {
    const char *origin = upload->origin.path + strlen(PCOW_S3_SCHEME);
    pcow_header *headers = NULL;
    pcow_header_set(arena, &headers, "x-amz-copy-source",
                    pcow_arena_printf(arena, "/%s", pcow_s3_encode(arena, origin, "/")));
    pcow_header_set(arena, &headers, "x-amz-copy-source-if-match", upload->origin.etag->text);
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
    pcow_arena arena = {0};
    pcow_s3_request request = {.purpose = "write",
                               .method = "PUT",
                               .path = upload->target.path,
                               .body = pcow_buffer_bytes(&p->data)};
    request.query = pcow_arena_printf(&arena, "partNumber=%zu&uploadId=%s", number,
                                      pcow_s3_encode(&arena, upload->id, ""));
    if (p->copied.size > 0) {
        request.headers = copy_headers(upload, p->copied, &arena);
        request.result = "CopyPartResult";
    }
    pcow_s3_reply reply = {0};
    pcow_status status = pcow_arena_status(&arena, error);
    if (status == PCOW_OK)
        status = pcow_s3_send(upload->storage, &request, &reply, error);
    if (status == PCOW_OK)
        status = pcow_etag_read(request.result ? pcow_xml_text(reply.xml, "ETag")
                                               : pcow_header_get(reply.http.headers, "etag"),
                                request.path, &p->etag, error);
    if (status == PCOW_CONFLICT && request.result)
        pcow_error_copy_text(error->file, sizeof error->file, upload->origin.path);
    pcow_s3_reply_free(&reply);
    pcow_arena_free(&arena);
    pcow_buffer_free(&p->data);
    return status;
}

pcow_status pcow_s3_upload_send(pcow_s3_upload *upload, pcow_error *error) {
    if (!upload->id) {
        pcow_s3_reply reply = {0};
        const pcow_status status = pcow_s3_upload_begin(upload, &reply, error);
        pcow_s3_reply_free(&reply);
        PCOW_TRY(status);
    }
    const size_t count = pcow_s3_upload_count(upload);
    PCOW_TRY(pcow_for_requests(upload->storage, upload->target.path, count - upload->sent,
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

static const char *query_of(pcow_arena *arena, const char *id) {
    return pcow_arena_printf(arena, "uploadId=%s", pcow_s3_encode(arena, id, ""));
}

pcow_status pcow_s3_upload_complete(pcow_s3_upload *upload, pcow_error *error) {
    PCOW_TRY(pcow_s3_upload_send(upload, error));
    pcow_buffer list = {0};
    pcow_buffer_printf(&list, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < upload->sent; i++)
        pcow_buffer_printf(&list, "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>", i + 1,
                           PCOW_ITEMS(part, upload->parts)[i].etag.text);
    pcow_buffer_printf(&list, "</CompleteMultipartUpload>");
    const pcow_s3_request request = {.purpose = "write",
                                     .method = "POST",
                                     .path = upload->target.path,
                                     .query = query_of(&upload->arena, upload->id),
                                     .body = pcow_buffer_bytes(&list),
                                     .result = "CompleteMultipartUploadResult"};
    const pcow_status status = list.failed || upload->arena.failed
                                   ? PCOW_OUT_OF_MEMORY(error)
                                   : pcow_s3_publish(upload->storage, &upload->target,
                                                     &upload->token, &request, NULL, error);
    pcow_buffer_free(&list);
    if (status == PCOW_OK)
        upload->id = NULL;
    return status;
}

pcow_status pcow_s3_abort(pcow_storage *storage, const char *path, const char *id,
                          pcow_error *error) {
    pcow_arena arena = {0};
    const pcow_s3_request request = {.purpose = "abort an upload",
                                     .method = "DELETE",
                                     .path = path,
                                     .query = query_of(&arena, id)};
    pcow_s3_reply reply = {0};
    /* Without its query, the request would delete the object. */
    pcow_status status = pcow_arena_status(&arena, error);
    if (status == PCOW_OK && (status = pcow_s3_send(storage, &request, &reply, error)) != PCOW_OK &&
        pcow_s3_is_missing(&reply))
        status = PCOW_OK;
    pcow_s3_reply_free(&reply);
    pcow_arena_free(&arena);
    return status;
}

void pcow_s3_upload_end(pcow_s3_upload *upload) {
    if (upload->id)
        (void)pcow_s3_abort(upload->storage, upload->target.path, upload->id, NULL);
    upload->id = NULL;
    for (size_t i = 0; i < pcow_s3_upload_count(upload); i++)
        pcow_buffer_free(&PCOW_ITEMS(part, upload->parts)[i].data);
    pcow_buffer_free(&upload->parts);
    pcow_arena_free(&upload->arena);
}
