#include "io/audience.h"

#include <fcntl.h>

#include "io/backend.h"
#include "io/posix/file.h"

pcow_status pcow_audience_recall(pcow_audience *audience, pcow_storage *storage, const char *path,
                                 pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, path);
    return backend->recall
               ? pcow_in_file(backend->recall(audience, storage, path, error), error, path)
               : PCOW_OK;
}

pcow_status pcow_audience_admit(pcow_audience *audience, pcow_storage *storage,
                                pcow_admission admission, pcow_error *error) {
    const pcow_backend *backend = pcow_backend_of(storage, admission.directory);
    return backend->admit ? backend->admit(audience, storage, admission, error) : PCOW_OK;
}

pcow_status pcow_describe_readers(const pcow_source *source, pcow_buffer *out, pcow_error *error) {
    const int descriptor = pcow_posix_descriptor(source);
    if (descriptor < 0)
        return PCOW_OK;
    pcow_access access;
    PCOW_TRY(pcow_in_file(pcow_access_of_file(descriptor, &access, error), error, source->name));
    pcow_buffer_append_varint(out, access.others);
    pcow_buffer_append(out, access.grants, access.count * sizeof *access.grants);
    return pcow_buffer_status(out, error);
}

pcow_status pcow_audience_align(const pcow_audience *audience, const char *path,
                                pcow_error *error) {
    if (!audience->knows_readers)
        return PCOW_OK;
    PCOW_DESCRIPTOR descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot open");
    pcow_access present;
    PCOW_TRY(pcow_in_file(pcow_access_of_file(descriptor, &present, error), error, path));
    if (pcow_access_equal(&present, &audience->readers))
        return PCOW_OK;
    return pcow_in_file(pcow_access_give(descriptor, &audience->readers, false, error), error,
                        path);
}
