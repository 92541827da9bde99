#include "io/labels.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include "io/posix/file.h"
#include "io/s3/guards.h"
#include "io/s3/reader.h"

bool pcow_label_describes_bytes(const char *name) {
    static const char *const PATTERNS[] = {
        /* As rclone's md5chksum, shatag's sha256 and ts, and XRootD's XrdCks.adler32. */
        "*md5*", "*sha[0-9]*", "*sha[-_][0-9]*", "shatag.*", "*crc[0-9]*", "*adler32*", "*xxh*",
        "*blake[23]*", "*checksum*", "*chksum*", "*cksum*", "*digest", "crc", "etag", "*[-_.]etag",
        "hash", "*content*hash", "*file*hash",
        /* Programs that synchronise take a file with the same size and time for the same. */
        "size", "*file*size", "*content*length", "mtime*", "*[-_.]mtime*", "ctime", "*[-_.]ctime",
        "*last*modified*", "*modifiedtime"};
    for (size_t i = 0; i < PCOW_COUNT_OF(PATTERNS); i++)
        if (fnmatch(PATTERNS[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* The sizes, times and checksums among them could pass for an integer key. */
static void add_label(const char *name, const char *prefix, pcow_bytes value, pcow_buffer *text) {
    if (!pcow_starts_with(name, prefix) || pcow_label_describes_bytes(name + strlen(prefix)))
        return;
    pcow_buffer_printf(text, "%s\n", name);
    pcow_buffer_append(text, value.data, value.size);
    pcow_buffer_append_u8(text, '\n');
}

static pcow_status read_attributes(int descriptor, pcow_buffer *text, pcow_error *error) {
    const ssize_t needed = flistxattr(descriptor, NULL, 0);
    if (needed == 0 || (needed < 0 && errno == ENOTSUP))
        return PCOW_OK;
    PCOW_AUTO(pcow_buffer) room = {0};
    char *names = (char *)pcow_buffer_extend(&room, XATTR_LIST_MAX + XATTR_SIZE_MAX);
    PCOW_TRY_MEMORY(names, error);
    char *value = names + XATTR_LIST_MAX;
    const ssize_t size = flistxattr(descriptor, names, XATTR_LIST_MAX);
    if (size < 0)
        return PCOW_FAIL_ERRNO(error, "cannot list its extended attributes");
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1) {
        const ssize_t filled = fgetxattr(descriptor, names + at, value, XATTR_SIZE_MAX);
        add_label(names + at, "user.", pcow_bytes_of(value, (size_t)PCOW_MAX(filled, 0)), text);
    }
    return PCOW_OK;
}

static pcow_status read_metadata(const pcow_s3_reader *object, pcow_buffer *text,
                                 pcow_error *error) {
    for (const pcow_header *one = object->headers; one; one = one->next)
        add_label(one->name, "x-amz-meta-", pcow_bytes_of_text(one->value), text);
    /* Amazon hides even the count of the tags from those who may not read them. */
    PCOW_AUTO(pcow_s3_client) client = {.storage = object->client.storage};
    pcow_s3_guards guards = {.client = &client};
    const pcow_status status = pcow_s3_read_tags(&guards, object->path, error);
    char *tags = (char *)pcow_header_get(guards.headers, "x-amz-tagging");
    if (tags)
        pcow_s3_decode(tags);
    pcow_buffer_printf(text, "%s", tags ? tags : "");
    return status;
}

pcow_status pcow_read_labels(const pcow_source *source, pcow_buffer *text, pcow_error *error) {
    if (pcow_s3_reader_of(source))
        return read_metadata(pcow_s3_reader_of(source), text, error);
    return pcow_posix_stat(source) ? read_attributes(pcow_posix_descriptor(source), text, error)
                                   : PCOW_OK;
}
