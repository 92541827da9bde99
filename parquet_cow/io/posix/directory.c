/* Makes local directories, each as open as the data that it is for. */
#include "io/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arguments.h"
#include "io/posix/file.h"
#include "io/posix/inherit.h"

/* Nobody else has a use for this mode, so it tells of a crash before a directory got its own. */
enum { UNFINISHED_MODE = S_ISVTX | S_IRWXU };

typedef struct maker {
    const char *data;
    const char *restricted; /* the directory that is only for writers, if one is */
    bool is_partition;
    const char *model; /* of a partition: that of the last directory that was made or found */
    pcow_arena arena;
} maker;

static pcow_status access_for(const maker *m, const char *path, const char *parent,
                              pcow_access *access, pcow_error *error) {
    struct stat data;
    char real[PATH_MAX];
    PCOW_TRY(pcow_posix_resolve(m->data, real, &data, error));
    const char *home = S_ISDIR(data.st_mode) ? real : dirname(real);
    PCOW_TRY(pcow_access_of_path(home, access, error));
    /* Where all may add files but none may take another's, our files could not be shared. */
    if (access->flags & S_ISVTX) {
        pcow_access_limit(access, ACL_READ | ACL_EXECUTE);
        pcow_access_set_owner(access, data.st_uid, PCOW_ALL_RIGHTS);
        access->flags &= ~(mode_t)S_ISVTX;
    }
    if (!S_ISDIR(data.st_mode)) {
        pcow_access readers;
        PCOW_TRY(pcow_access_of_path(m->data, &readers, error));
        pcow_access_require(&readers, ACL_READ);
        /* A directory that is the file's owner's to write in may be so through a group. */
        if (pcow_access_is_shared(access, ACL_WRITE))
            pcow_access_set_owner(access, data.st_uid, PCOW_ALL_RIGHTS);
        pcow_access_narrow(access, &readers);
    }
    PCOW_TRY(pcow_narrow_to_reach(access, home, parent, error));
    if (path == m->restricted)
        pcow_access_require(access, ACL_WRITE);
    pcow_access_set_owner(access, access->owner, PCOW_ALL_RIGHTS);
    return PCOW_OK;
}

/* Moves the model down to a partition in it, if it has one. */
static pcow_status descend(maker *m, pcow_error *error) {
    DIR *directory = opendir(m->model);
    if (!directory)
        return PCOW_FAIL_ERRNO_IN_FILE(error, m->model, "cannot list the directory");
    struct stat facts;
    const struct dirent *entry;
    while (errno = 0, entry = readdir(directory))
        if (!strchr("._", entry->d_name[0]) && strchr(entry->d_name, '=') &&
            fstatat(dirfd(directory), entry->d_name, &facts, 0) == 0 && S_ISDIR(facts.st_mode))
            break;
    const pcow_status status =
        !entry && errno ? PCOW_FAIL_ERRNO(error, "cannot list %s", m->model) : PCOW_OK;
    if (entry)
        m->model = pcow_arena_printf(&m->arena, "%s/%s", m->model, entry->d_name);
    closedir(directory);
    return status == PCOW_OK ? pcow_arena_status(&m->arena, error) : status;
}

/* With no `model`, it gets `access`. */
static pcow_status open_up(const char *path, const char *model, const pcow_access *access,
                           pcow_error *error) {
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    PCOW_DESCRIPTOR made = open(path, flags | O_NOFOLLOW), old = model ? open(model, flags) : -1;
    if (made < 0 || (model && old < 0))
        return PCOW_FAIL_ERRNO(error, "cannot set its permissions");
    return model ? pcow_inherit(made, old, error) : pcow_access_give(made, access, false, error);
}

static pcow_status make_one(maker *m, const char *path, const char *parent, pcow_error *error) {
    pcow_access access;
    const bool has_access = m->data && pcow_is_local(m->data);
    if (m->is_partition)
        PCOW_TRY(descend(m, error));
    else if (has_access)
        PCOW_TRY(access_for(m, path, parent, &access, error));
    const bool takes_after = m->is_partition || has_access;
    if (mkdir(path, takes_after ? UNFINISHED_MODE : m->data ? S_IRWXU : ACCESSPERMS) != 0)
        return errno == EEXIST ? PCOW_OK : PCOW_FAIL_ERRNO(error, "cannot make the directory");
    const pcow_status status =
        takes_after ? open_up(path, m->is_partition ? m->model : NULL, &access, error) : PCOW_OK;
    if (status != PCOW_OK)
        (void)rmdir(path);
    return status == PCOW_OK ? pcow_flush_parent(path, error) : status;
}

static pcow_status make_all(maker *m, const char *path, pcow_error *error) {
    struct stat there;
    m->model = path;
    const bool exists = lstat(path, &there) == 0;
    if (!exists && errno != ENOENT)
        return PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot make the directory");
    if (exists &&
        !(m->is_partition && (there.st_mode & (S_ISVTX | ACCESSPERMS)) == UNFINISHED_MODE &&
          rmdir(path) == 0))
        return PCOW_OK;
    char *copy = pcow_arena_string(&m->arena, path);
    PCOW_TRY(pcow_arena_status(&m->arena, error));
    const char *parent = dirname(copy);
    PCOW_TRY(make_all(m, parent, error));
    return pcow_in_file(make_one(m, path, parent, error), error, path);
}

static pcow_status make(maker m, const char *path, pcow_error *error) {
    const pcow_status status = !*path || !pcow_is_local(path) ? PCOW_OK : make_all(&m, path, error);
    pcow_arena_free(&m.arena);
    return status;
}

pcow_status pcow_storage_make_directory(const char *path, const char *like, pcow_error *error) {
    PCOW_REQUIRE(path, error);
    return make((maker){.data = like}, path, error);
}

pcow_status pcow_make_staging_directory(const char *path, const char *data, pcow_error *error) {
    return make((maker){.data = data, .restricted = path}, path, error);
}

pcow_status pcow_make_partition(const char *path, pcow_error *error) {
    return make((maker){.is_partition = true}, path, error);
}
