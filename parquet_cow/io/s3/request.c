#include "io/s3/request.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "io/s3/sign.h"

enum { FIRST_PAUSE_MS = 50, MOST_DOUBLINGS = 7, LONGEST_PAUSE_SECONDS = 20 };

typedef struct attempt {
    pcow_s3_client *client;
    pcow_s3_request *request;
    pcow_s3_name name;
    const pcow_s3_settings *settings;
    pcow_credentials credentials;
    bool has_renewed_credentials;
} attempt;

static pcow_status exchange(attempt *a, pcow_error *error) {
    pcow_s3_request *request = a->request;
    pcow_arena *arena = &a->client->arena;
    pcow_s3_address address;
    PCOW_TRY(pcow_s3_locate(a->settings, a->name, arena, &address, error));

    const char *query = request->query ? request->query : "";
    pcow_header *headers = NULL;
    pcow_header_set_all(arena, &headers, request->headers);
    pcow_header_set(arena, &headers, "host", address.host);
    if (strcmp(request->method, "PUT") == 0 && !pcow_header_get(headers, "x-amz-copy-source"))
        pcow_s3_add_checksum(request->body, arena, &headers);
    if (!a->settings->anonymous) {
        PCOW_TRY(pcow_storage_credentials(a->client->storage, arena, &a->credentials, error));
        const pcow_s3_message message = {request->method, address.path,        query,
                                         request->body,   a->settings->region, time(NULL)};
        PCOW_TRY(pcow_s3_sign(&message, &a->credentials, arena, &headers, error));
    }
    const char *url = pcow_arena_printf(arena, "%s%s%s%s%s", address.scheme, address.host,
                                        address.path, *query ? "?" : "", query);
    PCOW_TRY(pcow_arena_status(arena, error));

    const pcow_http_request http = {
        request->method,      url,           headers,      request->body,
        a->settings->ca_file, request->into, request->room};
    return pcow_storage_exchange(a->client->storage, &http, arena, &request->reply, error);
}

bool pcow_s3_has_code(const pcow_s3_request *request, const char *const *codes) {
    while (*codes && strcmp(request->code, *codes) != 0)
        codes++;
    return *codes != NULL;
}

static bool refusal_may_pass(attempt *a) {
    static const char *const PASSING[] = {
        "InternalError",    "SlowDown",       "ServiceUnavailable",         "RequestTimeout",
        "OperationAborted", "IncompleteBody", "ConditionalRequestConflict", NULL};
    static const char *const EXPIRED[] = {"ExpiredToken", "TokenRefreshRequired", NULL};
    const long status = a->request->reply.status;
    /* The refusal of a HEAD has no body to name its reason. */
    const bool is_mute = status == 400 && strcmp(a->request->method, "HEAD") == 0;
    if ((is_mute || pcow_s3_has_code(a->request, EXPIRED)) && !a->has_renewed_credentials)
        return a->has_renewed_credentials = pcow_storage_expire_credentials(a->client->storage);
    return (status >= 500 && status != 501) || status == 408 || status == 429 ||
           pcow_s3_has_code(a->request, PASSING);
}

/* A server may quote the request that it refuses. */
static const char *message_of(const attempt *a) {
    const char *message = pcow_xml_text(a->request->xml, "Message");
    const char *secrets[] = {a->credentials.secret_access_key, a->credentials.session_token};
    for (size_t i = 0; message && i < PCOW_COUNT_OF(secrets); i++)
        if (secrets[i] && strstr(message, secrets[i]))
            return "";
    return message ? message : "";
}

/* For a refusal with no body, as that of a HEAD is. */
static const char *usual_cause(long status) {
    switch (status) {
    case 301:
    case 307:
        return ", which usually means another region: check AWS_REGION and AWS_ENDPOINT_URL";
    case 400:
        return ", which usually means another region or an expired token: check AWS_REGION and "
               "AWS_SESSION_TOKEN";
    case 401:
    case 403:
        return ", which usually means wrong credentials or no permission: check AWS_ACCESS_KEY_ID "
               "and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, and the right to read and list the "
               "bucket";
    case 404:
        return ", which usually means no such bucket or object: check the path and "
               "AWS_ENDPOINT_URL";
    default:
        return "";
    }
}

static pcow_status explain_refusal(attempt *a, pcow_error *error) {
    static const char *const CONFLICTS[] = {"PreconditionFailed", "ConditionalRequestConflict",
                                            NULL};
    pcow_s3_request *request = a->request;
    const char *code = pcow_xml_text(request->xml, "Code");
    request->code = code ? code : "";
    request->reply.may_pass = refusal_may_pass(a);

    const pcow_header *asked = a->request->headers;
    const bool is_pinned =
        pcow_header_get(asked, "if-match") || pcow_header_get(asked, "x-amz-copy-source-if-match");
    if (request->reply.status == 412 || pcow_s3_has_code(request, CONFLICTS) ||
        (is_pinned && strcmp(request->code, "NoSuchKey") == 0))
        return PCOW_FAIL(error, PCOW_CONFLICT, "%s",
                         pcow_header_get(asked, "if-none-match") ? "the object exists already"
                                                                 : PCOW_S3_CHANGED);
    const char *region = pcow_header_get(request->reply.headers, "x-amz-bucket-region");
    if (region && *region && strcmp(region, a->settings->region) != 0)
        return PCOW_FAIL(error, PCOW_IO_ERROR,
                         "the bucket is in the region %s, not %s: set AWS_REGION", region,
                         a->settings->region);
    if (!code && !*message_of(a))
        return PCOW_FAIL(error, PCOW_IO_ERROR, "HTTP %ld%s", request->reply.status,
                         usual_cause(request->reply.status));
    return PCOW_FAIL(error, PCOW_IO_ERROR, "HTTP %ld%s%s%s%s", request->reply.status,
                     code ? " " : "", request->code, *message_of(a) ? ": " : "", message_of(a));
}

/* S3 sends the status of a slow request before it knows the outcome, so a 200 may hold an error,
 * or break off. */
static pcow_status judge(attempt *a, pcow_error *error) {
    pcow_s3_request *request = a->request;
    const char *result = a->request->result;
    const bool is_success = request->reply.status / 100 == 2;
    if (is_success && !result && strcmp(a->request->method, "GET") == 0)
        return PCOW_OK;
    request->xml = pcow_xml_parse(request->reply.body, &a->client->arena);
    PCOW_TRY(pcow_arena_status(&a->client->arena, error));
    if (!is_success || (request->xml && strcmp(request->xml->name, "Error") == 0))
        return explain_refusal(a, error);
    request->reply.may_pass = result && (!request->xml || strcmp(request->xml->name, result) != 0);
    if (request->reply.may_pass)
        return PCOW_FAIL(error, PCOW_IO_ERROR, "the server's reply is no whole %s", result);
    return PCOW_OK;
}

/* The pause doubles, and half of it is random, so that those who failed together part. */
static void back_off(size_t failures, const pcow_s3_request *request) {
    uint16_t chance = 0;
    if (getrandom(&chance, sizeof chance, GRND_NONBLOCK) < 0)
        chance = UINT16_MAX;
    const uint64_t half = (uint64_t)FIRST_PAUSE_MS / 2 << PCOW_MIN(failures - 1, MOST_DOUBLINGS);
    uint64_t pause = half + half * chance / UINT16_MAX, asked;
    if (pcow_s3_number(pcow_header_get(request->reply.headers, "retry-after"), &asked))
        pause = PCOW_MAX(pause, 1000 * PCOW_MIN(asked, LONGEST_PAUSE_SECONDS));
    nanosleep(&(struct timespec){(time_t)(pause / 1000), (long)(pause % 1000) * 1000000}, NULL);
}

static void forget_reply(pcow_s3_request *request) {
    request->reply = (pcow_http_reply){0};
    request->xml = NULL;
    request->code = "";
}

static pcow_status send_until_done(attempt *a, pcow_error *error) {
    pcow_s3_request *request = a->request;
    PCOW_TRY(pcow_arena_status(&a->client->arena, error));
    PCOW_TRY(pcow_s3_split(request->path, &a->name, error));
    if (!*a->name.key && !request->is_listing)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, PCOW_NAMES_BUCKET);
    PCOW_TRY(pcow_storage_settings(a->client->storage, &a->settings, error));
    for (size_t count = 1;; count++) {
        pcow_error cause;
        pcow_status status = exchange(a, &cause);
        if (status == PCOW_OK)
            status = judge(a, &cause);
        if (status == PCOW_OK)
            return PCOW_OK;
        const bool is_last = !request->reply.may_pass || count >= a->settings->attempts;
        if (is_last && status != PCOW_IO_ERROR)
            return PCOW_FAIL(error, status, "%s", cause.message);
        if (is_last && count == 1)
            return PCOW_FAIL(error, status, "cannot %s: %s", request->purpose, cause.message);
        if (is_last)
            return PCOW_FAIL(error, status, "cannot %s, in %zu attempts: %s", request->purpose,
                             count, cause.message);
        back_off(count, request);
        forget_reply(request);
    }
}

pcow_status pcow_s3_send(pcow_s3_client *client, pcow_s3_request *request, pcow_error *error) {
    forget_reply(request);
    return pcow_in_file(send_until_done(&(attempt){client, .request = request}, error), error,
                        request->path);
}

pcow_status pcow_etag_read(const char *text, const char *path, pcow_etag *etag, pcow_error *error) {
    if (!text || !*text || strlen(text) + 2 >= sizeof etag->text || strpbrk(text, "<>&\r\n"))
        return pcow_s3_bad_reply(path, "an ETag", error);
    const char *quote = strchr(text, '"') ? "" : "\"";
    (void)snprintf(etag->text, sizeof etag->text, "%s%s%s", quote, text, quote);
    return PCOW_OK;
}

pcow_status pcow_s3_send_for_etag(pcow_s3_client *client, pcow_s3_request *request, pcow_etag *etag,
                                  pcow_error *error) {
    PCOW_TRY(pcow_s3_send(client, request, error));
    const char *text = request->result ? pcow_xml_text(request->xml, "ETag")
                                       : pcow_header_get(request->reply.headers, "etag");
    return pcow_etag_read(text, request->path, etag, error);
}

pcow_status pcow_s3_bad_reply(const char *path, const char *lacking, pcow_error *error) {
    pcow_error_set(error, PCOW_IO_ERROR, "the server's reply lacks %s", lacking);
    return pcow_in_file(PCOW_IO_ERROR, error, path);
}

bool pcow_s3_number(const char *text, uint64_t *number) {
    if (!text || !*text || text[strspn(text, "0123456789")])
        return false;
    errno = 0;
    *number = strtoull(text, NULL, 10);
    return errno == 0;
}
