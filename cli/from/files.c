#include "from/files.h"

#include "fail.h"
#include "from/unpack.h"
#include "request.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <parquet_cow/storage.h>
#include <unistd.h>

enum { MAGIC_SIZE = 4, READ_AT_ONCE = 32 << 20 };

/* The magic alone would also claim a CSV header such as "PARENT_ID". In Parquet, binary follows. */
static bool starts_like_parquet(const char *data, size_t size) {
    if (size <= MAGIC_SIZE)
        return false;
    const char next = data[MAGIC_SIZE];
    const bool has_magic =
        memcmp(data, "PAR1", MAGIC_SIZE) == 0 || memcmp(data, "PARE", MAGIC_SIZE) == 0;
    return has_magic && g_ascii_iscntrl(next) && !g_ascii_isspace(next);
}

static pcow_status read_all(int descriptor, const char *name, store *bytes, pcow_error *error) {
    char block[1 << 16];
    while (!warehouse_has_failed(bytes->home)) {
        const ssize_t size = read(descriptor, block, sizeof block);
        if (size == 0)
            return PCOW_OK;
        if (size > 0)
            store_add(bytes, block, (size_t)size);
        else if (errno != EINTR)
            return FAIL(error, PCOW_IO_ERROR, name, "cannot read the batch: %s", g_strerror(errno));
    }
    return warehouse_status(bytes->home, PCOW_OK, error);
}

static pcow_status load_object(batch_files *files, const char *path, pcow_error *error) {
    pcow_source source = PCOW_INIT(pcow_source);
    TRY(pcow_storage_open(files->run->storage, path, &source, error));
    char head[MAGIC_SIZE + 1];
    const size_t size = MIN(sizeof head, source.size);
    pcow_status status = source.read(source.context, 0, size, head, error);
    if (status == PCOW_OK && starts_like_parquet(head, size))
        return pcow_file_open_source(&source, files->run, &files->parquet, error);
    store *bytes = &files->bytes;
    while (status == PCOW_OK && bytes->size < source.size) {
        const size_t step = MIN(source.size - bytes->size, (size_t)READ_AT_ONCE);
        if (!store_reserve(bytes, step))
            break;
        status = source.read(source.context, bytes->size, step, bytes->data + bytes->size, error);
        bytes->size += step;
    }
    source.close(source.context);
    return warehouse_status(bytes->home, status, error);
}

/* A Parquet file is read where it lies. Anything else, a pipe too, is read into a store. */
static pcow_status load_path(batch_files *files, const char *path, pcow_error *error) {
    if (is_url(path))
        return load_object(files, path, error);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, PCOW_IO_ERROR, path, "cannot open the batch: %s", g_strerror(errno));
    char head[MAGIC_SIZE + 1];
    const bool is_parquet = pread(descriptor, head, sizeof head, 0) == sizeof head &&
                            starts_like_parquet(head, sizeof head);
    const pcow_status status = is_parquet ? pcow_file_open(path, files->run, &files->parquet, error)
                                          : read_all(descriptor, path, &files->bytes, error);
    close(descriptor);
    return status;
}

static pcow_status read_memory(void *context, uint64_t offset, size_t size, void *out,
                               pcow_error *error) {
    const store *bytes = context;
    if (offset > bytes->size || size > bytes->size - offset)
        return FAIL(error, PCOW_CORRUPT, NULL, "the batch ends too early");
    memcpy(out, bytes->data + offset, size);
    return PCOW_OK;
}

static void close_file(batch_files *files) {
    g_clear_pointer(&files->parquet, pcow_file_close);
    store_free(&files->bytes);
    files->has_one = false;
}

static pcow_status load_next(batch_files *files, pcow_error *error) {
    close_file(files);
    if (files->opened == files->paths->len)
        return PCOW_OK;
    const char *path = files->paths->pdata[files->opened++];
    const bool is_piped = g_str_equal(path, "-");
    files->name = is_piped ? "standard input" : path;
    files->has_one = true;
    TRY(is_piped ? read_all(STDIN_FILENO, files->name, &files->bytes, error)
                 : load_path(files, path, error));
    const pcow_status status = unpack(&files->bytes, error);
    if (status != PCOW_OK)
        g_strlcpy(error->file, files->name, sizeof error->file);
    if (status != PCOW_OK || !starts_like_parquet(files->bytes.data, files->bytes.size))
        return status;
    const pcow_source memory = {sizeof memory, .context = &files->bytes, .name = files->name,
                                .size = files->bytes.size, .read = read_memory};
    return pcow_file_open_source(&memory, files->run, &files->parquet, error);
}

pcow_status batch_files_next(batch_files *files, pcow_error *error) {
    const bool was_parquet = files->parquet;
    const char *before = files->name;
    TRY(load_next(files, error));
    if (!files->has_one || was_parquet == (files->parquet != NULL))
        return PCOW_OK;
    return FAIL(error, PCOW_BAD_BATCH, files->name,
                "it is %s, and %s is not: a batch is all Parquet, or all text",
                was_parquet ? "text" : "Parquet", before);
}

typedef struct walk {
    batch_files *files;
    size_t root_size;
    bool has_any; /* file, even a hidden one */
} walk;

/* As for a dataset, "_" before a partition's column hides nothing. */
static bool is_hidden(const char *name) {
    return name[0] == '.' || (name[0] == '_' && !strchr(name, '=')) ||
           g_str_has_suffix(name, ".pcow");
}

/* Spark and Hadoop write below _temporary. In S3, an object with no last name is a folder. */
static bool is_unfinished(const pcow_object *object, char *const *name) {
    return g_str_equal(*name, "_temporary") ||
           (object->size == 0 && !name[1] && **name && !is_hidden(*name));
}

static pcow_status note_object(void *context, const pcow_object *object, pcow_error *error) {
    walk *w = context;
    w->has_any = true;
    g_auto(GStrv) names = g_strsplit(object->path + w->root_size, "/", 0);
    for (char **name = names; *name; name++) {
        if (g_str_equal(*name, "_delta_log") || g_str_equal(*name, ".hoodie") ||
            g_str_has_suffix(*name, ".metadata.json"))
            return FAIL(error, PCOW_UNSUPPORTED, object->path,
                        "this belongs to a table, whose files are not its rows, and no batch");
        if (!w->files->unfinished && is_unfinished(object, name))
            w->files->unfinished = g_strdup(object->path);
        if (is_hidden(*name))
            return PCOW_OK;
    }
    if (object->size == 0)
        return PCOW_OK;
    for (char **name = names; name[0] && name[1]; name++) {
        g_autofree char *column = g_strndup(*name, strcspn(*name, "="));
        if (strchr(*name, '=') && !names_include(w->files->folders, column))
            g_ptr_array_add(w->files->folders, g_steal_pointer(&column));
    }
    g_ptr_array_add(w->files->paths, g_strdup(object->path));
    return PCOW_OK;
}

static int compare_paths(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* A listing passes over a link that leads nowhere, as it does all that is no file. */
static pcow_status check_links(const char *root, pcow_error *error) {
    g_autofree char *path = is_url(root) ? g_filename_from_uri(root, NULL, NULL) : g_strdup(root);
    FTS *tree = path ? fts_open((char *[]){path, NULL}, FTS_LOGICAL, NULL) : NULL;
    pcow_status status = PCOW_OK;
    for (FTSENT *entry; tree && status == PCOW_OK && (entry = fts_read(tree));) {
        if (entry->fts_level > FTS_ROOTLEVEL && is_hidden(entry->fts_name))
            (void)fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_SLNONE || entry->fts_info == FTS_NS)
            status = FAIL(error, PCOW_IO_ERROR, entry->fts_path,
                          "cannot open this part of the batch: it leads to no file");
    }
    if (tree)
        (void)fts_close(tree);
    return status;
}

/* In an object store a directory is there only while a file is. */
static pcow_status open_directory(batch_files *files, const char *from, bool *exists,
                                  pcow_error *error) {
    g_autofree char *root = g_strconcat(from, g_str_has_suffix(from, "/") ? "" : "/", NULL);
    walk w = {files, strlen(root), false};
    const pcow_status status =
        pcow_storage_list(files->run->storage, root, false, note_object, &w, error);
    *exists = w.has_any || !is_url(from);
    TRY(status);
    if (!*exists)
        return FAIL(error, PCOW_IO_ERROR, from, "cannot open the batch: no object lies there");
    TRY(check_links(root, error));
    g_ptr_array_sort(files->paths, compare_paths);
    return load_next(files, error);
}

pcow_status batch_files_open(batch_files *files, const char *from, const pcow_run_options *run,
                             warehouse *home, pcow_error *error) {
    *files =
        (batch_files){run, g_ptr_array_new_with_free_func(g_free),
                      g_ptr_array_new_with_free_func(g_free), .name = from, .bytes.home = home};
    bool exists;
    if (is_url(from) ? g_str_has_suffix(from, "/")
                     : !g_str_equal(from, "-") && g_file_test(from, G_FILE_TEST_IS_DIR))
        return open_directory(files, from, &exists, error);
    g_ptr_array_add(files->paths, g_strdup(from));
    const pcow_status status = load_next(files, error);
    if (status != PCOW_IO_ERROR || !is_url(from))
        return status;
    /* It may be a prefix that was given without its slash. */
    const pcow_error as_file = *error;
    g_ptr_array_set_size(files->paths, 0);
    files->opened = 0;
    files->name = from;
    const pcow_status as_directory = open_directory(files, from, &exists, error);
    if (!exists)
        *error = as_file;
    return exists ? as_directory : status;
}

void batch_files_close(batch_files *files) {
    close_file(files);
    g_clear_pointer(&files->paths, g_ptr_array_unref);
    g_clear_pointer(&files->folders, g_ptr_array_unref);
    g_clear_pointer(&files->unfinished, g_free);
}
