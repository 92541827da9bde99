#include "io/s3/object.h"

#include <locale.h>
#include <stdio.h>
#include <time.h>

#include "io/s3/properties.h"

#define TOKEN_HEADER "x-amz-meta-pcow-write"

pcow_status pcow_etag_read(const char *text, const char *path, pcow_etag *etag, pcow_error *error) {
    if (!text || !*text || strlen(text) + 2 >= sizeof etag->text || strpbrk(text, "<>&\r\n"))
        return pcow_s3_bad_reply(path, "an ETag", error);
    const char *quote = strchr(text, '"') ? "" : "\"";
    (void)snprintf(etag->text, sizeof etag->text, "%s%s%s", quote, text, quote);
    return PCOW_OK;
}

static bool read_date(const char *text, time_t *moment) {
    const locale_t english = text ? newlocale(LC_ALL_MASK, "C", (locale_t)0) : (locale_t)0;
    if (!english)
        return false;
    struct tm fields = {0};
    const bool is_date = strptime_l(text, "%a, %d %b %Y %H:%M:%S", &fields, english) != NULL;
    freelocale(english);
    *moment = timegm(&fields);
    return is_date;
}

pcow_status pcow_s3_head_reply(pcow_storage *storage, const char *path, const char *query,
                               pcow_s3_object *object, pcow_s3_reply *reply, pcow_error *error) {
    const pcow_s3_request request = {
        .purpose = "open", .method = "HEAD", .path = path, .query = query};
    *object = (pcow_s3_object){.age = -1};
    const pcow_status status = pcow_s3_send(storage, &request, reply, error);
    if (status != PCOW_OK)
        return pcow_s3_is_missing(reply) ? PCOW_OK : status;
    const pcow_header *headers = reply->http.headers;
    object->exists = true;
    pcow_error_copy_text(object->token.text, sizeof object->token.text,
                         pcow_header_get(headers, TOKEN_HEADER));
    pcow_error_copy_text(object->version, sizeof object->version,
                         pcow_header_get(headers, "x-amz-version-id"));
    time_t now, modified;
    if (read_date(pcow_header_get(headers, "date"), &now) &&
        read_date(pcow_header_get(headers, "last-modified"), &modified))
        object->age = PCOW_MAX(now - modified, 0);
    if (!pcow_s3_number(pcow_header_get(headers, "content-length"), &object->size))
        return pcow_s3_bad_reply(path, "the object's size", error);
    return pcow_etag_read(pcow_header_get(headers, "etag"), path, &object->etag, error);
}

pcow_status pcow_s3_head(pcow_storage *storage, const char *path, pcow_s3_object *object,
                         pcow_error *error) {
    pcow_s3_reply reply = {0};
    const pcow_status status = pcow_s3_head_reply(storage, path, NULL, object, &reply, error);
    pcow_s3_reply_free(&reply);
    return status;
}

/* The storage's encryption, if it has one, takes the place of all that the properties say of it. */
static void set_properties(const pcow_s3_settings *settings, const pcow_header *properties,
                           pcow_arena *arena, pcow_header **headers) {
    for (const pcow_header *p = properties; p; p = p->next)
        if (!settings->encryption ||
            strncmp(p->name, PCOW_S3_ENCRYPTION, strlen(PCOW_S3_ENCRYPTION)) != 0)
            pcow_header_set(arena, headers, p->name, p->value);
    pcow_header_set(arena, headers, PCOW_S3_ENCRYPTION, settings->encryption);
    pcow_header_set(arena, headers, PCOW_S3_ENCRYPTION "-aws-kms-key-id", settings->kms_key_id);
    pcow_header_set(arena, headers, PCOW_S3_ENCRYPTION "-bucket-key-enabled",
                    settings->kms_bucket_key);
}

pcow_status pcow_s3_describe(pcow_storage *storage, const pcow_s3_target *target, pcow_token *token,
                             pcow_arena *arena, pcow_header **headers, pcow_error *error) {
    const pcow_s3_settings *settings;
    PCOW_TRY(pcow_s3_check_key(target->path, error));
    PCOW_TRY(pcow_in_file(pcow_storage_settings(storage, &settings, error), error, target->path));
    if (target->token && target->token->text[0])
        *token = *target->token;
    else
        PCOW_TRY(pcow_token_new(token, error));
    set_properties(settings, target->properties, arena, headers);
    pcow_header_set(arena, headers, TOKEN_HEADER, token->text);
    return pcow_arena_status(arena, error);
}

static pcow_status in_doubt(const pcow_s3_target *target, pcow_status status, pcow_error *error) {
    return target->is_commit ? pcow_past_commit(status, error) : status;
}

/* Tells what became of a write that ended with `status`. */
static pcow_status find_outcome(pcow_storage *storage, const pcow_s3_target *target,
                                const pcow_token *token, pcow_status status, pcow_etag *written,
                                pcow_error *error) {
    pcow_s3_object found;
    if (pcow_s3_head(storage, target->path, &found, NULL) != PCOW_OK) {
        pcow_error_set(error, PCOW_IO_ERROR, "%s; whether it was written is not known",
                       error ? error->message : "");
        return in_doubt(target, pcow_in_file(PCOW_IO_ERROR, error, target->path), error);
    }
    *written = found.etag;
    if (strcmp(found.token.text, token->text) == 0)
        return PCOW_OK;
    /* An upload that loses a race is dropped, so its next attempt hears only that it is gone. */
    if (status != PCOW_CONFLICT && target->expected &&
        !pcow_etag_equal(&found.etag, target->expected))
        return pcow_in_file(PCOW_FAIL(error, PCOW_CONFLICT, PCOW_S3_CHANGED), error, target->path);
    return status;
}

pcow_status pcow_s3_publish(pcow_storage *storage, const pcow_s3_target *target,
                            const pcow_token *token, const pcow_s3_request *request,
                            pcow_etag *written, pcow_error *error) {
    pcow_arena arena = {0};
    pcow_header *headers = NULL;
    pcow_header_set_all(&arena, &headers, request->headers);
    if (target->expected && target->expected->text[0])
        pcow_header_set(&arena, &headers, "if-match", target->expected->text);
    else if (target->expected)
        pcow_header_set(&arena, &headers, "if-none-match", "*");
    pcow_s3_request conditional = *request;
    conditional.headers = headers;

    pcow_s3_reply reply = {0};
    pcow_etag etag;
    pcow_status status = pcow_arena_status(&arena, error);
    if (status == PCOW_OK)
        status = pcow_s3_send(storage, &conditional, &reply, error);
    if (status == PCOW_OK)
        status = pcow_etag_read(request->result ? pcow_xml_text(reply.xml, "ETag")
                                                : pcow_header_get(reply.http.headers, "etag"),
                                target->path, &etag, error);
    /* libcurl itself may have sent the request twice, so any refusal but for access is in doubt. */
    if ((status == PCOW_CONFLICT || status == PCOW_IO_ERROR) && reply.http.status != 403)
        status = find_outcome(storage, target, token, status, &etag, error);
    /* Unless the server refused it, it may still be at work on it. */
    if ((status == PCOW_IO_ERROR || status == PCOW_NO_MEMORY) && reply.http.status / 100 != 4)
        status = in_doubt(target, status, error);
    if (status == PCOW_OK && written)
        *written = etag;
    pcow_s3_reply_free(&reply);
    pcow_arena_free(&arena);
    return status;
}

pcow_status pcow_s3_put(pcow_storage *storage, const pcow_s3_target *target, pcow_bytes data,
                        pcow_etag *written, pcow_error *error) {
    pcow_token token;
    pcow_arena arena = {0};
    pcow_header *headers = NULL;
    pcow_status status = pcow_s3_describe(storage, target, &token, &arena, &headers, error);
    const pcow_s3_request request = {.purpose = "write",
                                     .method = "PUT",
                                     .path = target->path,
                                     .headers = headers,
                                     .body = data};
    if (status == PCOW_OK)
        status = pcow_s3_publish(storage, target, &token, &request, written, error);
    pcow_arena_free(&arena);
    return status;
}

/* `query` and `expected` may be NULL. */
static pcow_status send_delete(pcow_storage *storage, const char *path, const char *query,
                               const pcow_etag *expected, pcow_error *error) {
    PCOW_TRY(pcow_s3_check_key(path, error));
    const pcow_header condition = {"if-match", expected ? expected->text : "", NULL};
    const pcow_s3_request request = {.purpose = "remove",
                                     .method = "DELETE",
                                     .path = path,
                                     .query = query,
                                     .headers = expected ? &condition : NULL};
    pcow_s3_reply reply = {0};
    pcow_status status = pcow_s3_send(storage, &request, &reply, error);
    if (pcow_s3_is_missing(&reply))
        status = PCOW_OK;
    /* Some servers refuse the condition where others ignore it. */
    else if (expected && reply.http.status == 501)
        status = send_delete(storage, path, query, NULL, error);
    pcow_s3_reply_free(&reply);
    return status;
}

pcow_status pcow_s3_remove(pcow_storage *storage, const char *path, const pcow_etag *expected,
                           pcow_error *error) {
    const pcow_status status = send_delete(storage, path, NULL, expected, error);
    /* After a lost reply, the condition fails on the marker of our own delete. */
    pcow_s3_object now;
    if (status == PCOW_CONFLICT && pcow_s3_head(storage, path, &now, NULL) == PCOW_OK &&
        !now.exists)
        return PCOW_OK;
    return status;
}

pcow_status pcow_s3_remove_version(pcow_storage *storage, const char *path, const char *version,
                                   pcow_error *error) {
    pcow_arena arena = {0};
    const char *query =
        pcow_arena_printf(&arena, "versionId=%s", pcow_s3_encode(&arena, version, ""));
    const pcow_status status =
        arena.failed ? PCOW_OUT_OF_MEMORY(error) : send_delete(storage, path, query, NULL, error);
    pcow_arena_free(&arena);
    return status;
}

pcow_status pcow_s3_discard_seen(pcow_storage *storage, const char *path,
                                 const pcow_s3_object *seen, pcow_error *error) {
    if (!seen->exists)
        return PCOW_OK;
    /* The key goes first, or the version below would become current. */
    PCOW_TRY(pcow_s3_remove(storage, path, &seen->etag, error));
    if (pcow_s3_version_of(seen))
        (void)pcow_s3_remove_version(storage, path, seen->version, NULL);
    return PCOW_OK;
}
