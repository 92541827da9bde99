/* S3's table of calls. */
#include "io/backend.h"

#include "io/s3/calls.h"
#include "io/s3/guards.h"
#include "io/s3/properties.h"
#include "io/s3/reader.h"

static pcow_status stat_object(void *storage, const char *path, pcow_object_fn on_object,
                               void *listener, pcow_error *error) {
    PCOW_AUTO(pcow_s3_client) client = {.storage = storage};
    pcow_s3_object found;
    PCOW_TRY(pcow_s3_head(&client, path, NULL, &found, error));
    const pcow_object object = {sizeof object, path, found.size, found.etag.text,
                                .version_id = found.version};
    return found.exists ? on_object(listener, &object, error) : PCOW_OK;
}

static pcow_status check_name(const char *path, pcow_error *error) {
    return pcow_s3_split(path, &(pcow_s3_name){0}, error);
}

/* Not the tags of `like`: a rule that expires or archives data by them must not take the log. */
static pcow_status create_like(pcow_storage *storage, const char *path, const char *like,
                               pcow_bytes data, pcow_error *error) {
    PCOW_AUTO(pcow_s3_client) client = {.storage = storage};
    pcow_s3_object model = {0};
    pcow_s3_guards guards = {.client = &client};
    if (pcow_s3_is_same_bucket(path, like))
        PCOW_TRY(pcow_s3_head(&client, like, NULL, &model, error));
    pcow_s3_keep_properties(model.headers, PCOW_KEEP_ENCRYPTION, &client.arena, &guards.headers);
    if (model.exists)
        PCOW_TRY(pcow_s3_read_grants(&guards, like, error));
    pcow_s3_target target = {path, "", guards.headers, .is_commit = true};
    PCOW_TRY(pcow_s3_put(&client, &target, data, error));
    return pcow_past_commit(pcow_s3_keep_owner(&guards, path, error), error);
}

static pcow_status take_key(pcow_audience *audience, const pcow_header *headers,
                            pcow_error *error) {
    const char *key = pcow_header_get(headers, PCOW_S3_KMS_KEY);
    if (key && !pcow_header_says(audience->encryption, PCOW_S3_KMS_KEY, key)) {
        audience->encryption = NULL;
        pcow_s3_keep_properties(headers, PCOW_KEEP_ENCRYPTION, &audience->arena,
                                &audience->encryption);
    }
    return pcow_arena_status(&audience->arena, error);
}

static pcow_status recall(pcow_audience *audience, pcow_storage *storage, const char *path,
                          pcow_error *error) {
    PCOW_AUTO(pcow_s3_client) client = {.storage = storage};
    pcow_s3_object object;
    PCOW_TRY(pcow_s3_head(&client, path, NULL, &object, error));
    return take_key(audience, object.headers, error);
}

static pcow_status admit(pcow_audience *audience, pcow_storage *storage, pcow_admission admission,
                         pcow_error *error) {
    const pcow_s3_reader *object = pcow_s3_reader_of(admission.data);
    return pcow_s3_is_akin(storage, admission.directory, object)
               ? take_key(audience, object->headers, error)
               : PCOW_OK;
}

const pcow_backend pcow_s3_backend = {
    {.scheme = "s3",
     .request_cost = 128 << 10,
     .open = pcow_s3_open,
     .stat = stat_object,
     .list = pcow_s3_list,
     .create = pcow_s3_create,
     .announce = pcow_s3_announce,
     .publish = pcow_s3_complete,
     .close = pcow_s3_close,
     .remove = pcow_s3_remove,
     .purge = pcow_s3_purge,
     .lock = pcow_s3_lease_try,
     .confirm = pcow_s3_lease_confirm,
     .unlock = pcow_s3_lease_release},
    .check_name = check_name,
    .create_like = create_like,
    .move_file = pcow_s3_move,
    .settle_move = pcow_s3_settle_move,
    .check_original = pcow_s3_check_original,
    .recall = recall,
    .admit = admit,
    .find_uploads = pcow_s3_find_uploads,
    .rights_to_abort = "s3:ListBucketMultipartUploads and s3:AbortMultipartUpload"};
