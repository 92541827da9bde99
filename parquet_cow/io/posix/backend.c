/* The disk's table of calls. Its writers hold a lock that is never lost, and have looked at what
 * they replace, so it asks for no version. */
#include "io/backend.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/posix/file.h"
#include "io/posix/inherit.h"
#include "io/remote.h"

/* The mode is 0 where nothing is. */
static pcow_status find(const char *path, struct stat *facts, pcow_error *error) {
    if (stat(path, facts) == 0)
        return PCOW_OK;
    facts->st_mode = 0;
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP
               ? PCOW_OK
               : PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot open");
}

/* Only a regular file has a version. */
static pcow_status tell(const char *path, const struct stat *facts, pcow_object_fn on_object,
                        void *listener, pcow_error *error) {
    const pcow_posix_version version = pcow_posix_version_of(facts);
    const bool is_file = S_ISREG(facts->st_mode);
    const pcow_object object = {sizeof object, path, is_file ? (uint64_t)facts->st_size : 0,
                                .etag = is_file ? version.text : ""};
    return on_object(listener, &object, error);
}

static pcow_status stat_file(void *context, const char *path, pcow_object_fn on_object,
                             void *listener, pcow_error *error) {
    (void)context;
    struct stat facts;
    PCOW_TRY(find(path, &facts, error));
    return facts.st_mode ? tell(path, &facts, on_object, listener, error) : PCOW_OK;
}

/* Whether a link has led back into a directory that is on the way to it. */
static bool is_circle(const char *path, const struct stat *facts, pcow_arena *arena) {
    struct stat above;
    while (!pcow_is_top(path = pcow_parent_of(arena, path)))
        if (stat(path, &above) == 0 && pcow_is_same_inode(&above, facts))
            return true;
    return false;
}

static pcow_status list(void *context, const pcow_query *query, pcow_object_fn on_object,
                        void *listener, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) names = {0};
    const char *start = pcow_base_name(query->prefix);
    const int folder = (int)(start - query->prefix);
    const char *directory = pcow_arena_printf(&arena, "%.*s.", folder, query->prefix);
    PCOW_TRY_MEMORY(directory, error);
    struct stat facts;
    PCOW_TRY(find(directory, &facts, error));
    if (facts.st_mode)
        PCOW_TRY(pcow_read_directory(NULL, directory, &arena, &names, error));
    PCOW_EACH (const char *, name, names) {
        if (!pcow_starts_with(*name, start))
            continue;
        const char *path = pcow_arena_printf(&arena, "%.*s%s", folder, query->prefix, *name);
        const pcow_query inner = {.prefix = path ? pcow_as_folder(&arena, path) : NULL};
        PCOW_TRY_MEMORY(path && !arena.failed, error);
        PCOW_TRY(find(path, &facts, error));
        if (S_ISDIR(facts.st_mode) && query->is_shallow)
            PCOW_TRY(tell(inner.prefix, &facts, on_object, listener, error));
        else if (S_ISDIR(facts.st_mode) && !is_circle(path, &facts, &arena))
            PCOW_TRY(list(context, &inner, on_object, listener, error));
        else if (S_ISREG(facts.st_mode))
            PCOW_TRY(tell(path, &facts, on_object, listener, error));
    }
    return PCOW_OK;
}

static pcow_status rename_file(void *context, const char *from, const char *to,
                               const char *expected, pcow_error *error) {
    (void)context, (void)expected;
    return pcow_rename(from, to, error);
}

static pcow_status remove_file(void *context, const char *path, const char *expected,
                               pcow_error *error) {
    (void)context, (void)expected;
    return unlink(path) == 0 || errno == ENOENT ? PCOW_OK : PCOW_FAIL_ERRNO(error, "cannot remove");
}

/* It lies on the directory, and needs no file of its own. */
typedef struct directory_lock {
    int descriptor;
    const char *directory;
    char path[];
} directory_lock;

static pcow_status lock(void *context, const char *path, void **held, pcow_error *error) {
    (void)context;
    directory_lock *made = malloc(sizeof *made + strlen(path) + 1);
    PCOW_TRY_MEMORY(made, error);
    made->directory = dirname(memcpy(made->path, path, strlen(path) + 1));
    made->descriptor = pcow_lock_path(made->directory, O_RDONLY | O_DIRECTORY);
    if (made->descriptor >= 0) {
        *held = made;
        return PCOW_OK;
    }
    const pcow_status status = errno == EWOULDBLOCK
                                   ? PCOW_OK
                                   : PCOW_FAIL_ERRNO_IN_FILE(error, made->directory, "cannot lock");
    free(made);
    return status;
}

static pcow_status confirm(void *held, pcow_error *error) {
    const directory_lock *own = held;
    errno = 0;
    if (pcow_descriptor_is_at(own->descriptor, own->directory))
        return PCOW_OK;
    return errno && errno != ENOENT ? PCOW_FAIL_ERRNO_IN_FILE(error, own->directory, "cannot open")
                                    : pcow_changed_meanwhile(own->directory, error);
}

static void unlock(void *held) {
    pcow_lock_descriptor_close(((directory_lock *)held)->descriptor);
    free(held);
}

static pcow_status create_local(pcow_storage *storage, const char *path, const char *like,
                                pcow_bytes data, pcow_error *error) {
    (void)storage;
    pcow_token token;
    PCOW_TRY(pcow_token_new(&token, error));
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *draft = pcow_arena_printf(&arena, "%.*s.%s.tmp", (int)(pcow_base_name(path) - path),
                                          path, token.text);
    PCOW_TRY_MEMORY(draft, error);
    pcow_status status = pcow_write_file_like(draft, like, data, error);
    if (status == PCOW_OK && link(draft, path) != 0)
        status = errno == EEXIST ? PCOW_FAIL(error, PCOW_CONFLICT, "the file exists already")
                                 : PCOW_FAIL_ERRNO(error, "cannot create");
    unlink(draft);
    return status == PCOW_OK ? pcow_past_commit(pcow_flush_parent(path, error), error)
                             : pcow_in_file(status, error, path);
}

static pcow_status recall(pcow_audience *audience, pcow_storage *storage, const char *path,
                          pcow_error *error) {
    (void)storage;
    PCOW_DESCRIPTOR file = open(path, O_RDONLY | O_CLOEXEC);
    audience->knows_readers = file >= 0;
    if (file < 0)
        return errno == ENOENT ? PCOW_OK : PCOW_FAIL_ERRNO(error, "cannot open");
    return pcow_access_of_file(file, &audience->readers, error);
}

static pcow_status admit(pcow_audience *audience, pcow_storage *storage, pcow_admission admission,
                         pcow_error *error) {
    (void)storage;
    const pcow_source *data = admission.data;
    /* There is no telling who may read an object, so its index is private until it is opened up. */
    if (pcow_remote_of(data) && !audience->knows_readers) {
        pcow_access_private(&audience->readers);
        audience->knows_readers = true;
    }
    if (!pcow_posix_stat(data))
        return PCOW_OK;
    pcow_access readers;
    PCOW_TRY(pcow_in_file(pcow_access_of_file(pcow_posix_descriptor(data), &readers, error), error,
                          data->name));
    pcow_access_limit(&readers, ACL_READ);
    if (admission.place && pcow_is_local(admission.place))
        PCOW_TRY(pcow_narrow_to_reach(&readers, admission.place, admission.directory, error));
    if (audience->knows_readers && !admission.is_only)
        pcow_access_narrow(&audience->readers, &readers);
    else
        audience->readers = readers;
    pcow_access_set_owner(&audience->readers, audience->readers.owner, ACL_READ | ACL_WRITE);
    audience->knows_readers = true;
    return PCOW_OK;
}

const pcow_backend pcow_posix_backend = {{.scheme = "",
                                          .open = pcow_posix_open,
                                          .stat = stat_file,
                                          .list = list,
                                          .create = pcow_staged_new,
                                          .publish = pcow_staged_publish,
                                          .close = pcow_staged_free,
                                          .rename = rename_file,
                                          .remove = remove_file,
                                          .lock = lock,
                                          .confirm = confirm,
                                          .unlock = unlock},
                                         .create_like = create_local,
                                         .recall = recall,
                                         .admit = admit};
