#include "receipt.h"

#include "console.h"
#include "fail.h"
#include "request.h"

#include <errno.h>
#include <glib.h>
#include <parquet_cow/storage.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_receipt(const pcow_source *source) {
    char head[64] = {0};
    pcow_error error;
    const size_t size = MIN(sizeof head - 1, source->size);
    const bool is_read = source->read(source->context, 0, size, head, &error) == PCOW_OK;
    return is_read && strstr(head, "\"parquet_cow erasure receipt\"");
}

/* What cannot be opened is none. */
static bool is_receipt_at(const char *path) {
    pcow_source source = PCOW_INIT(pcow_source);
    pcow_error error;
    if (pcow_storage_open(NULL, path, &source, &error) != PCOW_OK)
        return false;
    const bool found = is_receipt(&source);
    source.close(source.context);
    return found;
}

static bool has_contents(const char *path) {
    struct stat facts;
    return lstat(path, &facts) == 0 && (!S_ISREG(facts.st_mode) || facts.st_size > 0);
}

static pcow_status refuse_other_file(const char *path, pcow_error *error) {
    return FAIL(error, PCOW_CONFLICT, path, "this exists, and is not a receipt: name another file");
}

static pcow_status refuse_prefix(const char *path, pcow_error *error) {
    return FAIL(error, PCOW_INVALID_ARGUMENT, path,
                "cannot write the receipt: this is a prefix, which stands for a directory; "
                "name an object");
}

static pcow_status stop_at_content(void *context, const pcow_object *object, pcow_error *error) {
    const char *prefix = context;
    return g_str_equal(object->path, prefix) ? PCOW_OK : FAIL(error, PCOW_CANCELLED, NULL, "found");
}

/* One may have the right to write a receipt and none to read or list, so an I/O error passes. */
static pcow_status check_url(const char *path, pcow_error *error) {
    if (is_s3_url(path) && g_str_has_suffix(path, "/"))
        return refuse_prefix(path, error);
    pcow_source source = PCOW_INIT(pcow_source);
    const pcow_status opened = pcow_storage_open(NULL, path, &source, error);
    if (opened != PCOW_OK && opened != PCOW_IO_ERROR)
        return opened;
    if (opened == PCOW_OK) {
        const bool is_other = source.size > 0 && !is_receipt(&source);
        source.close(source.context);
        if (is_other)
            return refuse_other_file(path, error);
    }
    g_autofree char *prefix = g_strconcat(path, "/", NULL);
    if (pcow_storage_list(NULL, prefix, true, stop_at_content, prefix, error) == PCOW_CANCELLED)
        return refuse_prefix(path, error);
    return PCOW_OK;
}

pcow_status receipt_check(const char *path, pcow_error *error) {
    if (is_url(path))
        return check_url(path, error);
    if (has_contents(path) && !is_receipt_at(path))
        return refuse_other_file(path, error);
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *inside = g_build_filename(directory, ".", NULL);
    if (access(inside, W_OK) != 0)
        return FAIL(error, PCOW_IO_ERROR, path, "cannot write the receipt: %s", g_strerror(errno));
    return PCOW_OK;
}

static bool set_aside(const char *path) {
    for (unsigned number = 1;; number++) {
        g_autofree char *name = g_strdup_printf("%s.%u", path, number);
        if (g_file_test(name, G_FILE_TEST_EXISTS))
            continue;
        const bool is_moved = rename(path, name) == 0;
        if (is_moved)
            note("the earlier receipt is now %s", name);
        return is_moved;
    }
}

/* S3 has no rename, so there an earlier object stays, and the new receipt takes a number. */
static bool save_in_s3(const char *path, const char *receipt) {
    enum { MOST_RECEIPTS = 1000 };
    pcow_error error;
    pcow_status status = PCOW_CONFLICT;
    for (unsigned number = 0; status == PCOW_CONFLICT && number < MOST_RECEIPTS; number++) {
        g_autofree char *name = number ? g_strdup_printf("%s.%u", path, number) : g_strdup(path);
        status = pcow_storage_create(NULL, name, receipt, strlen(receipt), &error);
        if (status == PCOW_OK && number)
            note("%s exists, so the receipt is %s", path, name);
    }
    if (status == PCOW_OK)
        return true;
    note("the work is done, but its receipt could not be saved: %s", error.message);
    (void)fputs(receipt, stderr);
    return false;
}

bool receipt_save(const char *path, const char *receipt) {
    if (is_s3_url(path))
        return save_in_s3(path, receipt);
    g_autoptr(GError) failure = NULL;
    const GFileSetContentsFlags flags =
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    if ((!has_contents(path) || set_aside(path)) &&
        g_file_set_contents_full(path, receipt, -1, flags, 0666, &failure))
        return true;
    note("the work is done, but its receipt could not be saved: %s",
         failure ? failure->message : g_strerror(errno));
    (void)fputs(receipt, stderr);
    return false;
}
