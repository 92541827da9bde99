/* S3's table of calls. */
#include "io/backend.h"

#include "io/s3/calls.h"
#include "io/s3/guards.h"
#include "io/s3/properties.h"
#include "io/s3/reader.h"
#include "io/s3/writer.h"

static pcow_status stat_object(void *storage, const char *path, pcow_object_fn on_object,
                               void *listener, pcow_error *error) {
    pcow_s3_object found;
    PCOW_TRY(pcow_s3_head(storage, path, &found, error));
    const pcow_object object = {sizeof object, path, found.size, found.etag.text,
                                .version_id = pcow_s3_version_of(&found)};
    return found.exists ? on_object(listener, &object, error) : PCOW_OK;
}

static pcow_status remove_object(void *storage, const char *path, const char *expected,
                                 pcow_error *error) {
    pcow_etag etag;
    pcow_error_copy_text(etag.text, sizeof etag.text, expected);
    return pcow_s3_remove(storage, path, expected ? &etag : NULL, error);
}

static pcow_status purge(void *storage, pcow_listed what, const char *path, const char *id,
                         pcow_error *error) {
    return (what == PCOW_LIST_UPLOADS ? pcow_s3_abort : pcow_s3_remove_version)(storage, path, id,
                                                                                error);
}

static pcow_status check_name(const char *path, pcow_error *error) {
    return pcow_s3_split(path, &(pcow_s3_name){0}, error);
}

static pcow_status count_connections(pcow_storage *storage, size_t *count, pcow_error *error) {
    const pcow_s3_settings *settings;
    PCOW_TRY(pcow_storage_settings(storage, &settings, error));
    *count = settings->connections;
    return PCOW_OK;
}

/* Not the tags of `like`: a rule that expires or archives data by them must not take the log. */
static pcow_status create_like(pcow_storage *storage, const char *path, const char *like,
                               pcow_bytes data, pcow_error *error) {
    pcow_s3_reply head = {0};
    pcow_s3_object model = {0};
    pcow_s3_guards guards = {.arena = &head.http.arena};
    pcow_status status = pcow_s3_is_same_bucket(path, like)
                             ? pcow_s3_head_reply(storage, like, NULL, &model, &head, error)
                             : PCOW_OK;
    if (model.exists && status == PCOW_OK) {
        pcow_s3_keep_properties(head.http.headers, PCOW_KEEP_ENCRYPTION, guards.arena,
                                &guards.headers);
        status = pcow_s3_read_grants(storage, like, &guards, error);
    }
    const pcow_s3_target target = {.path = path,
                                   .expected = &(pcow_etag){""},
                                   .properties = guards.headers,
                                   .is_commit = true};
    if (status == PCOW_OK)
        status = pcow_s3_put(storage, &target, data, NULL, error);
    if (status == PCOW_OK)
        status = pcow_past_commit(pcow_s3_keep_owner(storage, path, &guards, error), error);
    pcow_s3_reply_free(&head);
    return status;
}

static pcow_status take_key(pcow_audience *audience, const pcow_header *headers,
                            pcow_error *error) {
    const char *name = PCOW_S3_ENCRYPTION "-aws-kms-key-id", *key = pcow_header_get(headers, name);
    const char *present = pcow_header_get(audience->encryption, name);
    if (key && !(present && strcmp(key, present) == 0)) {
        audience->encryption = NULL;
        pcow_s3_keep_properties(headers, PCOW_KEEP_ENCRYPTION, &audience->arena,
                                &audience->encryption);
    }
    return pcow_arena_status(&audience->arena, error);
}

static pcow_status recall(pcow_audience *audience, pcow_storage *storage, const char *path,
                          pcow_error *error) {
    pcow_s3_object object;
    pcow_s3_reply reply = {0};
    pcow_status status = pcow_s3_head_reply(storage, path, NULL, &object, &reply, error);
    if (status == PCOW_OK)
        status = take_key(audience, reply.http.headers, error);
    pcow_s3_reply_free(&reply);
    return status;
}

static pcow_status admit(pcow_audience *audience, pcow_storage *storage, pcow_admission admission,
                         pcow_error *error) {
    const pcow_s3_reader *object = pcow_s3_reader_of(admission.data);
    if (!object || !pcow_s3_is_same_bucket(admission.directory, object->path) ||
        !pcow_storage_is_same_server(storage, object->storage))
        return PCOW_OK;
    return take_key(audience, object->headers, error);
}

const pcow_backend pcow_s3_backend = {
    {.scheme = "s3",
     .request_cost = 128 << 10,
     .open = pcow_s3_open,
     .stat = stat_object,
     .list = pcow_s3_list,
     .create = pcow_s3_staged_new,
     .announce = pcow_s3_writer_announce,
     .publish = pcow_s3_staged_publish,
     .close = pcow_s3_staged_free,
     .remove = remove_object,
     .purge = purge,
     .lock = pcow_s3_lease_try,
     .confirm = pcow_s3_lease_confirm,
     .unlock = pcow_s3_lease_release},
    .check_name = check_name,
    .requests_at_once = count_connections,
    .create_like = create_like,
    .move_file = pcow_s3_move,
    .settle_move = pcow_s3_settle_move,
    .check_original = pcow_s3_check_original,
    .recall = recall,
    .admit = admit,
    .find_uploads = pcow_s3_find_uploads,
    .rights_to_abort = "s3:ListBucketMultipartUploads and s3:AbortMultipartUpload"};
