#include "io/s3/object.h"

#include "io/s3/properties.h"

#define TOKEN_HEADER "x-amz-meta-pcow-write"

pcow_status pcow_s3_head(pcow_s3_client *client, const char *path, const char *query,
                         pcow_s3_object *object, pcow_error *error) {
    pcow_s3_request request = {"open", "HEAD", path, .query = query};
    *object = (pcow_s3_object){0};
    const pcow_status status = pcow_s3_send_for_etag(client, &request, &object->etag, error);
    if (status != PCOW_OK)
        return pcow_s3_is_missing(&request) ? PCOW_OK : status;
    const pcow_header *headers = object->headers = request.reply.headers;
    object->exists = true;
    pcow_error_copy_text(object->token.text, sizeof object->token.text,
                         pcow_header_get(headers, TOKEN_HEADER));
    const char *version = pcow_header_get(headers, "x-amz-version-id");
    object->version = version && *version && strcmp(version, "null") != 0 ? version : NULL;
    if (!pcow_s3_number(pcow_header_get(headers, "content-length"), &object->size))
        return pcow_s3_bad_reply(path, "the object's size", error);
    return PCOW_OK;
}

pcow_status pcow_s3_describe(pcow_s3_client *client, pcow_s3_target *target,
                             pcow_s3_request *request, pcow_error *error) {
    const pcow_s3_settings *settings;
    PCOW_TRY(pcow_in_file(pcow_storage_settings(client->storage, &settings, error), error,
                          target->path));
    if (!target->token.text[0])
        PCOW_TRY(pcow_token_new(&target->token, error));
    pcow_arena *arena = &client->arena;
    pcow_header **headers = &request->headers;
    /* The storage's encryption takes the place of all that the properties say of it. */
    for (const pcow_header *p = target->properties; p; p = p->next)
        if (!settings->encryption || !pcow_starts_with(p->name, PCOW_S3_ENCRYPTION))
            pcow_header_set(arena, headers, p->name, p->value);
    pcow_header_set(arena, headers, PCOW_S3_ENCRYPTION, settings->encryption);
    pcow_header_set(arena, headers, PCOW_S3_KMS_KEY, settings->kms_key_id);
    pcow_header_set(arena, headers, PCOW_S3_ENCRYPTION "-bucket-key-enabled",
                    settings->kms_bucket_key);
    pcow_header_set(arena, headers, TOKEN_HEADER, target->token.text);
    return pcow_arena_status(arena, error);
}

static pcow_status in_doubt(const pcow_s3_target *target, pcow_status status, pcow_error *error) {
    return target->is_commit ? pcow_past_commit(status, error) : status;
}

/* Tells what became of a write that ended with `status`. */
static pcow_status find_outcome(pcow_s3_client *client, pcow_s3_target *target, pcow_status status,
                                pcow_error *error) {
    pcow_s3_object found;
    if (pcow_s3_head(client, target->path, NULL, &found, NULL) != PCOW_OK) {
        pcow_error_set(error, PCOW_IO_ERROR, "%s; whether it was written is not known",
                       error ? error->message : "");
        return in_doubt(target, pcow_in_file(PCOW_IO_ERROR, error, target->path), error);
    }
    target->written = found.etag;
    if (strcmp(found.token.text, target->token.text) == 0)
        return PCOW_OK;
    /* An upload that loses a race is dropped, so its next attempt hears only that it is gone. */
    if (status != PCOW_CONFLICT && target->expected &&
        strcmp(found.etag.text, target->expected) != 0)
        return PCOW_FAIL_IN_FILE(error, target->path, PCOW_CONFLICT, PCOW_S3_CHANGED);
    return status;
}

pcow_status pcow_s3_publish(pcow_s3_client *client, pcow_s3_target *target,
                            pcow_s3_request *request, pcow_error *error) {
    if (target->expected && *target->expected)
        pcow_header_set(&client->arena, &request->headers, "if-match", target->expected);
    else if (target->expected)
        pcow_header_set(&client->arena, &request->headers, "if-none-match", "*");
    pcow_status status = pcow_s3_send_for_etag(client, request, &target->written, error);
    /* libcurl itself may have sent the request twice, so any refusal but for access is in doubt. */
    if ((status == PCOW_CONFLICT || status == PCOW_IO_ERROR) && request->reply.status != 403)
        status = find_outcome(client, target, status, error);
    /* Unless the server refused it, it may still be at work on it. */
    if ((status == PCOW_IO_ERROR || status == PCOW_NO_MEMORY) && request->reply.status / 100 != 4)
        status = in_doubt(target, status, error);
    return status;
}

pcow_status pcow_s3_put(pcow_s3_client *client, pcow_s3_target *target, pcow_bytes data,
                        pcow_error *error) {
    pcow_s3_request request = {"write", "PUT", target->path, .body = data};
    PCOW_TRY(pcow_s3_describe(client, target, &request, error));
    return pcow_s3_publish(client, target, &request, error);
}

static pcow_status send_delete(pcow_s3_client *client, pcow_s3_request *request,
                               pcow_error *error) {
    const pcow_status status = pcow_s3_send(client, request, error);
    /* Some servers refuse a condition where others ignore it. */
    if (!request->headers || request->reply.status != 501)
        return pcow_s3_is_missing(request) ? PCOW_OK : status;
    request->headers = NULL;
    return send_delete(client, request, error);
}

pcow_status pcow_s3_remove(void *storage, const char *path, const char *expected,
                           pcow_error *error) {
    PCOW_AUTO(pcow_s3_client) client = {.storage = storage};
    pcow_s3_request request = {"remove", "DELETE", .path = path};
    pcow_header_set(&client.arena, &request.headers, "if-match", expected);
    const pcow_status status = send_delete(&client, &request, error);
    /* After a lost reply, the condition fails on the marker of our own delete. */
    pcow_s3_object now;
    const bool is_gone = status == PCOW_CONFLICT &&
                         pcow_s3_head(&client, path, NULL, &now, NULL) == PCOW_OK && !now.exists;
    return is_gone ? PCOW_OK : status;
}

pcow_status pcow_s3_purge(void *storage, pcow_listed what, const char *path, const char *id,
                          pcow_error *error) {
    const bool is_upload = what == PCOW_LIST_UPLOADS;
    PCOW_AUTO(pcow_s3_client) client = {.storage = storage};
    pcow_s3_request request = {is_upload ? "abort an upload" : "remove", "DELETE", .path = path};
    request.query = pcow_arena_printf(&client.arena, "%s=%s", is_upload ? "uploadId" : "versionId",
                                      pcow_s3_encode(&client.arena, id, ""));
    return send_delete(&client, &request, error);
}
