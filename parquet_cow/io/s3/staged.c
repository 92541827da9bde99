#include "io/s3/staged.h"

#include "io/posix.h"
#include "io/s3/reader.h"

static bool is_same_bucket(const char *a, const char *b) {
    const size_t scheme = strlen(PCOW_S3_SCHEME);
    return strncmp(a, b, scheme + strcspn(a + scheme, "/") + 1) == 0;
}

pcow_status pcow_s3_staged_begin(pcow_s3_staged *staged, pcow_storage *storage, const char *path,
                                 const pcow_source *source, pcow_error *error) {
    const pcow_s3_reader *object = pcow_s3_reader_of(source);
    *staged = (pcow_s3_staged){.source = source};
    PCOW_TRY(
        pcow_storage_hold(storage || !object ? storage : object->storage, &staged->storage, error));
    PCOW_TRY(pcow_s3_writer_begin(&staged->writer, staged->storage, &(pcow_s3_target){.path = path},
                                  source, error));
    /* Another bucket has its own keys for encryption, and its own defaults. */
    if (!object || !pcow_storage_is_same_server(staged->storage, object->storage) ||
        !is_same_bucket(path, object->path))
        return PCOW_OK;
    pcow_s3_target *target = &staged->writer.upload.target;
    staged->replaces_source = strcmp(path, object->path) == 0;
    target->properties = object->properties;
    target->expected = staged->replaces_source ? &object->etag : NULL;
    return PCOW_OK;
}

/* The condition on the write is what counts, but some servers ignore it when the key is gone. */
static pcow_status check_still_there(const pcow_s3_staged *staged, pcow_error *error) {
    const pcow_s3_target *target = &staged->writer.upload.target;
    pcow_s3_object now;
    PCOW_TRY(pcow_s3_head(staged->storage, target->path, &now, error));
    if (pcow_etag_equal(&now.etag, target->expected))
        return PCOW_OK;
    return pcow_in_file(PCOW_FAIL(error, PCOW_CONFLICT, PCOW_S3_CHANGED), error, target->path);
}

pcow_status pcow_s3_staged_publish(pcow_s3_staged *staged, pcow_error *error) {
    PCOW_TRY(pcow_posix_check_unchanged(staged->source, error));
    if (staged->replaces_source)
        PCOW_TRY(check_still_there(staged, error));
    const pcow_status status = pcow_s3_writer_publish(&staged->writer, NULL, error);
    /* A write whose answer was lost may have happened. */
    if (status == PCOW_IO_ERROR && staged->replaces_source &&
        check_still_there(staged, NULL) != PCOW_OK)
        return pcow_error_append(pcow_past_commit(status, error), error,
                                 "; the change may be made");
    return status;
}

void pcow_s3_staged_end(pcow_s3_staged *staged) {
    pcow_s3_writer_end(&staged->writer);
    pcow_storage_free(staged->storage);
}
