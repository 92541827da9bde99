#include "io/path.h"

#include <strings.h>

#include "io/s3/list.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool has_scheme(const char *path, const char *scheme) {
    return strncasecmp(path, scheme, strlen(scheme)) == 0;
}

static const char *remedy_for(const char *url) {
    if (has_scheme(url, "s3:") || has_scheme(url, "s3a:") || has_scheme(url, "s3n:"))
        return "write s3:// in its place";
    if (has_scheme(url, "file:"))
        return "give the plain path";
    if (has_scheme(url, "http:") || has_scheme(url, "https:"))
        return "download the file, or name an object as s3://bucket/key";
    return "copy the data to a disk or, if the store speaks S3's protocol, write s3:// and set "
           "AWS_ENDPOINT_URL";
}

pcow_status pcow_check_scheme(const char *path, pcow_error *error) {
    if (!path || pcow_is_s3(path) || strspn(path, LETTERS) == 0)
        return PCOW_OK;
    const size_t size = strspn(path, LETTERS "0123456789+-.");
    /* Hadoop writes a local path with one slash. */
    if (!pcow_starts_with(path + size, "://") && !pcow_starts_with(path, "file:/"))
        return PCOW_OK;
    return pcow_in_file(PCOW_FAIL(error, PCOW_UNSUPPORTED, "\"%.*s:\" URLs are not supported: %s",
                                  (int)size, path, remedy_for(path)),
                        error, path);
}

pcow_status pcow_is_prefix(pcow_storage *storage, const char *path, bool *is_prefix,
                           pcow_error *error) {
    PCOW_TRY(pcow_storage_hold(storage, &storage, error));
    pcow_arena arena = {0};
    pcow_buffer entries = {0};
    const pcow_s3_query query = {
        .prefix = pcow_arena_printf(&arena, "%s/", path), .enough = 2, .may_be_denied = true};
    const pcow_status status = query.prefix ? pcow_s3_list(storage, &query, &arena, &entries, error)
                                            : PCOW_OUT_OF_MEMORY(error);
    *is_prefix = false;
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_s3_entry, entries); i++)
        *is_prefix |= PCOW_ITEMS(pcow_s3_entry, entries)[i].name[0] != 0;
    pcow_buffer_free(&entries);
    pcow_arena_free(&arena);
    pcow_storage_free(storage);
    return status;
}

pcow_status pcow_check_target(pcow_storage *storage, const char *path, pcow_error *error) {
    if (!pcow_is_s3(path))
        return pcow_check_scheme(path, error);
    PCOW_TRY(pcow_s3_check_key(path, error));
    bool is_prefix = pcow_ends_with(path, "/");
    if (!is_prefix)
        PCOW_TRY(pcow_is_prefix(storage, path, &is_prefix, error));
    if (!is_prefix)
        return PCOW_OK;
    return pcow_in_file(PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                                  "cannot write: this is a prefix, which stands for a directory; "
                                  "name an object"),
                        error, path);
}
