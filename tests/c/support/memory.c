#include "support/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A copy of a file that is being read or written, or a lock. */
typedef struct handle {
    memory *store;
    memory_file file;
    const char *expected;
} handle;

memory_file *memory_find(memory *store, const char *path) {
    for (size_t i = 0; i < MOST_MEMORY_FILES; i++)
        if (strcmp(store->files[i].path, path) == 0)
            return &store->files[i];
    return NULL;
}

size_t memory_count(const memory *store, const char *part) {
    size_t count = 0;
    for (size_t i = 0; i < MOST_MEMORY_FILES; i++)
        count += strstr(store->files[i].path, part) != NULL;
    return count;
}

static pcow_status enter(memory *store, bool writes) {
    pthread_mutex_lock(&store->mutex);
    if (store->writes_left == 0)
        return PCOW_IO_ERROR;
    store->writes_left -= writes && store->writes_left != SIZE_MAX;
    return PCOW_OK;
}

static pcow_status leave(memory *store, pcow_status status) {
    pthread_mutex_unlock(&store->mutex);
    return status;
}

static handle *handle_new(memory *store, const char *path) {
    handle *made = calloc(1, sizeof *made);
    made->store = store;
    (void)snprintf(made->file.path, sizeof made->file.path, "%s", path);
    return made;
}

static void handle_free(void *context) {
    free(((handle *)context)->file.data);
    free(context);
}

static pcow_status append(void *context, const void *data, size_t size, pcow_error *error) {
    (void)error;
    memory_file *file = &((handle *)context)->file;
    file->data = realloc(file->data, file->size + size + 1);
    if (size > 0)
        memcpy(file->data + file->size, data, size);
    file->size += size;
    return PCOW_OK;
}

static pcow_status read_range(void *context, uint64_t offset, size_t size, void *out,
                              pcow_error *error) {
    (void)error;
    handle *own = context;
    const pcow_status status = enter(own->store, false);
    own->store->reads++;
    memcpy(out, own->file.data + offset, size);
    return leave(own->store, status);
}

static pcow_status open_file(void *store, const char *path, uint64_t size, pcow_source *source,
                             bool *is_missing, pcow_error *error) {
    const pcow_status status = enter(store, false);
    const memory_file *file = memory_find(store, path);
    *is_missing = status == PCOW_OK && !file;
    if (status != PCOW_OK || !file)
        return leave(store, PCOW_IO_ERROR);
    handle *own = handle_new(store, path);
    own->store->opens_of_known_size += size == file->size;
    memcpy(own->file.version, file->version, sizeof file->version);
    source->context = own;
    source->size = file->size;
    source->version = own->file.version;
    source->read = read_range;
    source->close = handle_free;
    return leave(store, append(own, file->data, file->size, error));
}

static pcow_status stat_file(void *store, const char *path, pcow_object_fn on_object,
                             void *listener, pcow_error *error) {
    const pcow_status status = enter(store, false);
    const memory_file *file = memory_find(store, path);
    if (status != PCOW_OK || !file)
        return leave(store, status);
    return leave(store, on_object(listener,
                                  &(pcow_object){sizeof(pcow_object), path, file->size,
                                                 .etag = file->version},
                                  error));
}

/* Whether a file before `file` lies in the same folder. */
static bool is_told(const memory *store, const memory_file *file, size_t folder_size) {
    for (const memory_file *other = store->files; other < file; other++)
        if (strncmp(other->path, file->path, folder_size) == 0)
            return true;
    return false;
}

static pcow_status list(void *context, const pcow_query *query, pcow_object_fn on_object,
                        void *listener, pcow_error *error) {
    memory *store = context;
    pcow_status status = enter(store, false);
    const size_t start = strlen(query->prefix);
    for (const memory_file *file = store->files;
         status == PCOW_OK && file < store->files + MOST_MEMORY_FILES; file++) {
        if (strncmp(file->path, query->prefix, start) != 0)
            continue;
        memory_file shown = *file;
        char *slash = query->is_shallow ? strchr(shown.path + start, '/') : NULL;
        if (slash)
            slash[1] = shown.version[0] = '\0';
        const pcow_object object = {sizeof object, shown.path, slash ? 0 : shown.size,
                                    .etag = shown.version};
        if (!slash || !is_told(store, file, strlen(shown.path)))
            status = on_object(listener, &object, error);
    }
    return leave(store, status);
}

static pcow_status copy_range(void *context, const pcow_source *source, uint64_t offset,
                              uint64_t size, uint64_t *copied, pcow_error *error) {
    memory *store = ((handle *)context)->store;
    *copied = source->read == read_range ? size : 0;
    if (*copied == 0)
        return PCOW_OK;
    const pcow_status status = enter(store, false);
    store->bytes_copied += size;
    (void)append(context, ((handle *)source->context)->file.data + offset, size, error);
    return leave(store, status);
}

static pcow_status create(void *store, const pcow_new_file *file, pcow_sink *sink,
                          pcow_error *error) {
    (void)error;
    handle *own = handle_new(store, file->path);
    own->expected = file->expected;
    *sink = (pcow_sink){sizeof *sink, own, append, copy_range, 0};
    return PCOW_OK;
}

/* Frees the place of `path`, if its version is as expected. */
static pcow_status vacate(memory *store, const char *path, const char *expected) {
    memory_file *old = memory_find(store, path);
    if (expected && strcmp(expected, old ? old->version : "") != 0)
        return PCOW_CONFLICT;
    if (old) {
        free(old->data);
        *old = (memory_file){0};
    }
    return PCOW_OK;
}

static pcow_status publish(void *writing, pcow_error *error) {
    (void)error;
    handle *own = writing;
    pcow_status status = enter(own->store, true);
    if (status == PCOW_OK &&
        (status = vacate(own->store, own->file.path, own->expected)) == PCOW_OK) {
        (void)snprintf(own->file.version, sizeof own->file.version, "v%zu", ++own->store->versions);
        *memory_find(own->store, "") = own->file;
        own->file.data = NULL;
    }
    return leave(own->store, status);
}

static pcow_status rename_file(void *store, const char *from, const char *to, const char *expected,
                               pcow_error *error) {
    (void)error;
    pcow_status status = enter(store, true);
    memory_file *file = memory_find(store, from);
    if (status == PCOW_OK &&
        (status = file ? vacate(store, to, expected) : PCOW_CONFLICT) == PCOW_OK)
        (void)snprintf(file->path, sizeof file->path, "%s", to);
    return leave(store, status);
}

static pcow_status remove_file(void *store, const char *path, const char *expected,
                               pcow_error *error) {
    (void)error;
    const pcow_status status = enter(store, true);
    return leave(store, status == PCOW_OK && memory_find(store, path)
                            ? vacate(store, path, expected)
                            : status);
}

static pcow_status lock(void *store, const char *path, void **held, pcow_error *error) {
    handle *own = handle_new(store, path);
    own->expected = "";
    const pcow_status status = publish(own, error);
    if (status == PCOW_OK)
        *held = own;
    else
        handle_free(own);
    return status == PCOW_CONFLICT ? PCOW_OK : status;
}

/* It works after a crash too, as the end of a process would. */
static void unlock(void *held) {
    handle *own = held;
    (void)enter(own->store, false);
    (void)leave(own->store, vacate(own->store, own->file.path, NULL));
    handle_free(own);
}

void memory_open(memory *store, const char *scheme, bool renames) {
    *store = (memory){.calls = {sizeof store->calls, scheme, store, .request_cost = 64 << 10,
                                .requests_at_once = 2, .open = open_file, .stat = stat_file,
                                .list = list, .create = create, .publish = publish,
                                .close = handle_free, .rename = renames ? rename_file : NULL,
                                .remove = remove_file, .lock = lock, .unlock = unlock},
                      .writes_left = SIZE_MAX};
    pthread_mutex_init(&store->mutex, NULL);
}

void memory_close(memory *store) {
    for (size_t i = 0; i < MOST_MEMORY_FILES; i++)
        free(store->files[i].data);
    pthread_mutex_destroy(&store->mutex);
}
