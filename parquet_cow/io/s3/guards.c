#include "io/s3/guards.h"

#include "io/s3/properties.h"
#include "io/s3/upload.h"

typedef struct question {
    const char *query;
    const char *result;
    const char *purpose;
} question;

static const question TAGS = {"tagging=", "Tagging",
                              "read its tags, which an edit must keep (s3:GetObjectTagging)"};
static const question GRANTS = {"acl=", "AccessControlPolicy",
                                "read its ACL, which an edit must keep (s3:GetObjectAcl)"};
static const question HOLD = {
    "legal-hold=", NULL, "read its legal hold, which an edit must keep (s3:GetObjectLegalHold)"};
static const question RETENTION = {
    "retention=", NULL, "read its retention, which an edit must keep (s3:GetObjectRetention)"};

static bool means_none(const pcow_s3_request *request) {
    static const char *const CODES[] = {"NotImplemented",
                                        "InvalidRequest",
                                        "NoSuchTagSet",
                                        "NoSuchObjectLockConfiguration",
                                        "AccessControlListNotSupported",
                                        "ObjectLockConfigurationNotFoundError",
                                        "InvalidArgument",
                                        NULL};
    return pcow_s3_has_code(request, CODES) || request->reply.status == 501 ||
           request->reply.status == 405;
}

/* Begins an upload with a header and aborts it, so that no object appears. */
static bool refuses_upload(pcow_s3_client *client, const char *name, const char *value,
                           pcow_s3_request *request) {
    PCOW_AUTO(pcow_s3_upload)
    trial = {client, .target = {request->path, .properties = &(pcow_header){name, value, NULL}}};
    return pcow_s3_upload_begin(&trial, request, NULL) == PCOW_IO_ERROR;
}

/* For those who may not ask: a bucket that has no ACLs or no locks says so when it is sent one.
 * MinIO has no grants at all, and unlike Amazon counts an object's tags for every reader. */
static bool shows_none(pcow_s3_client *client, const question *q, pcow_s3_request *request) {
    const char *server = pcow_header_get(request->reply.headers, "server");
    const bool is_minio = server && pcow_starts_with(server, "MinIO");
    pcow_s3_object object;
    if (q == &TAGS)
        return is_minio && pcow_s3_head(client, request->path, NULL, &object, NULL) == PCOW_OK &&
               object.exists && !pcow_header_get(object.headers, "x-amz-tagging-count");
    if (q == &GRANTS)
        return is_minio || (refuses_upload(client, "x-amz-acl", "bucket-owner-read", request) &&
                            strcmp(request->code, "AccessControlListNotSupported") == 0);
    if (!refuses_upload(client, "x-amz-object-lock-legal-hold", "ON", request))
        return false;
    const char *message = pcow_xml_text(request->xml, "Message");
    return message && pcow_starts_with(message, "Bucket is missing Object");
}

/* `request->xml` is NULL where there is nothing of the kind. */
static pcow_status ask(pcow_s3_client *client, const char *path, const question *q,
                       pcow_s3_request *request, pcow_error *error) {
    *request = (pcow_s3_request){q->purpose, "GET", path, q->query, .result = q->result};
    const pcow_status status = pcow_s3_send(client, request, error);
    if (status != PCOW_IO_ERROR)
        return status;
    const bool is_missing = pcow_s3_is_missing(request);
    const bool has_none =
        request->reply.status == 403 ? shows_none(client, q, request) : means_none(request);
    request->xml = NULL;
    if (has_none)
        return PCOW_OK;
    return is_missing ? PCOW_FAIL_IN_FILE(error, path, PCOW_CONFLICT, PCOW_S3_CHANGED) : status;
}

static const pcow_xml *first_in(const pcow_xml *parent, const char *list) {
    const pcow_xml *found = pcow_xml_child(parent, list);
    return found ? found->first_child : NULL;
}

/* No object has more than 10 tags or 100 grants. */
enum { MOST_ITEMS = 100 };

static void extend(pcow_s3_guards *guards, const char *name, const char *separator,
                   const char *item) {
    const char *old = pcow_header_get(guards->headers, name);
    if (item)
        pcow_header_set(
            &guards->client->arena, &guards->headers, name,
            old ? pcow_arena_printf(&guards->client->arena, "%s%s%s", old, separator, item) : item);
}

pcow_status pcow_s3_read_tags(pcow_s3_guards *guards, const char *path, pcow_error *error) {
    pcow_s3_request request;
    PCOW_TRY(ask(guards->client, path, &TAGS, &request, error));
    pcow_arena *arena = &guards->client->arena;
    size_t count = 0;
    for (const pcow_xml *tag = first_in(request.xml, "TagSet"); tag; tag = tag->next) {
        const char *key = pcow_xml_text(tag, "Key"), *value = pcow_xml_text(tag, "Value");
        if (!key || ++count > MOST_ITEMS)
            return pcow_s3_bad_reply(path, "tags that an object can have", error);
        extend(guards, "x-amz-tagging", "&",
               pcow_arena_printf(arena, "%s=%s", pcow_s3_encode(arena, key, ""),
                                 pcow_s3_encode(arena, value ? value : "", "")));
        guards->has_tags = true;
    }
    return pcow_arena_status(arena, error);
}

/* False for one that no header can spell. */
static bool add_grant(const pcow_xml *grant, pcow_s3_guards *guards) {
    static const char *const RIGHTS[][2] = {{"FULL_CONTROL", "x-amz-grant-full-control"},
                                            {"READ", "x-amz-grant-read"},
                                            {"READ_ACP", "x-amz-grant-read-acp"},
                                            {"WRITE_ACP", "x-amz-grant-write-acp"}};
    static const char *const GRANTEES[][2] = {
        {"ID", "id"}, {"URI", "uri"}, {"EmailAddress", "emailAddress"}};
    for (size_t i = 0; i < PCOW_COUNT_OF(RIGHTS); i++)
        for (size_t j = 0; j < PCOW_COUNT_OF(GRANTEES); j++) {
            const char *name = pcow_xml_text(pcow_xml_child(grant, "Grantee"), GRANTEES[j][0]);
            if (!pcow_xml_says(grant, "Permission", RIGHTS[i][0]) || !name || !*name ||
                strpbrk(name, "\",\r\n"))
                continue;
            extend(guards, RIGHTS[i][1], ", ",
                   pcow_arena_printf(&guards->client->arena, "%s=\"%s\"", GRANTEES[j][1], name));
            return guards->has_grants = true;
        }
    return pcow_xml_says(grant, "Permission", "WRITE"); /* which means nothing on an object */
}

static const char *owner_in(const pcow_xml *policy) {
    const char *id = pcow_xml_text(pcow_xml_child(policy, "Owner"), "ID");
    return id ? id : "";
}

/* A bucket that enforces its ownership shows the owner's one grant, and refuses to be sent any. */
static bool is_private(const pcow_xml *policy) {
    const pcow_xml *grant = first_in(policy, "AccessControlList");
    const pcow_xml *grantee = pcow_xml_child(grant, "Grantee");
    const char *id = pcow_xml_text(grantee, "ID"), *group = pcow_xml_text(grantee, "URI");
    return !grant || (!grant->next && pcow_xml_says(grant, "Permission", "FULL_CONTROL") &&
                      !(group && *group) && strcmp(id ? id : "", owner_in(policy)) == 0);
}

pcow_status pcow_s3_read_grants(pcow_s3_guards *guards, const char *path, pcow_error *error) {
    pcow_s3_request request;
    PCOW_TRY(ask(guards->client, path, &GRANTS, &request, error));
    const pcow_xml *policy = request.xml;
    if (is_private(policy)) {
        guards->sole_owner = *owner_in(policy) ? owner_in(policy) : NULL;
        return PCOW_OK;
    }
    size_t count = 0;
    for (const pcow_xml *grant = first_in(policy, "AccessControlList"); grant; grant = grant->next)
        if (++count > MOST_ITEMS || !add_grant(grant, guards))
            return PCOW_FAIL_IN_FILE(error, path, PCOW_UNSUPPORTED,
                                     "its ACL has a grant that cannot be kept");
    return pcow_arena_status(&guards->client->arena, error);
}

void pcow_s3_mark_guards(pcow_s3_guards *guards) {
    if (guards->has_tags)
        extend(guards, PCOW_S3_CARRIES, " ", "tags");
    if (guards->has_grants || guards->sole_owner)
        extend(guards, PCOW_S3_CARRIES, " ", "grants");
}

pcow_status pcow_s3_keep_owner(const pcow_s3_guards *guards, const char *path, pcow_error *error) {
    if (!guards->sole_owner)
        return PCOW_OK;
    pcow_s3_guards now = {.client = guards->client};
    PCOW_TRY(pcow_s3_read_grants(&now, path, error));
    if (!now.sole_owner || strcmp(now.sole_owner, guards->sole_owner) == 0)
        return PCOW_OK;
    pcow_header both = {.name = "x-amz-grant-full-control"};
    both.value = pcow_arena_printf(&guards->client->arena, "id=\"%s\", id=\"%s\"",
                                   guards->sole_owner, now.sole_owner);
    pcow_s3_request request = {"let its owner's account read it (s3:PutObjectAcl)", "PUT", path,
                               GRANTS.query, .headers = &both};
    return pcow_s3_send(guards->client, &request, error);
}

/* Only a version can be locked. */
pcow_status pcow_s3_check_lock_is_seen(pcow_s3_client *client, const char *path,
                                       const pcow_header *reply, pcow_error *error) {
    if (!pcow_header_get(reply, "x-amz-version-id"))
        return PCOW_OK;
    pcow_s3_request request = {.code = ""};
    if (!pcow_header_get(reply, "x-amz-object-lock-legal-hold"))
        PCOW_TRY(ask(client, path, &HOLD, &request, error));
    const bool bucket_has_no_locks = strcmp(request.code, "InvalidRequest") == 0;
    if (bucket_has_no_locks || pcow_header_get(reply, "x-amz-object-lock-mode"))
        return PCOW_OK;
    return ask(client, path, &RETENTION, &request, error);
}

/* An upload that is begun and aborted tries the permissions, and locks nothing. */
pcow_status pcow_s3_check_lock_is_kept(pcow_s3_client *client, const char *path,
                                       const pcow_header *reply, pcow_error *error) {
    PCOW_TRY(pcow_s3_check_lock_is_seen(client, path, reply, error));
    pcow_header *lock = NULL;
    pcow_s3_keep_properties(reply, PCOW_KEEP_LOCK, &client->arena, &lock);
    if (!lock)
        return pcow_arena_status(&client->arena, error);
    pcow_s3_keep_properties(reply, PCOW_KEEP_ENCRYPTION, &client->arena, &lock);
    PCOW_AUTO(pcow_s3_upload) trial = {client, .target = {path, .properties = lock}};
    return pcow_error_append(pcow_s3_upload_send(&trial, error), error,
                             "; an edit must keep its retention and legal hold");
}
