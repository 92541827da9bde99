#include "io/posix/inherit.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include "base/arguments.h"
#include "io/labels.h"
#include "io/posix/file.h"

#define DEFAULT_ACL_ATTRIBUTE "system.posix_acl_default"

typedef struct attributes {
    char names[XATTR_LIST_MAX];
    char value[XATTR_SIZE_MAX];
    char present[XATTR_SIZE_MAX];
} attributes;

/* Some vouch for the old bytes or tell where they lie, and the system keeps those itself. */
static bool still_holds(const char *name) {
    static const char *const OF_THE_SYSTEM[] = {
        "security.ima", "security.evm", "security.capability", "trusted.overlay.", "user.overlay.",
        "trusted.SGI_", "trusted.gfid", "trusted.glusterfs.",  "trusted.lov",      "trusted.lma",
        "trusted.link", "trusted.som",  "trusted.hsm",         "lustre."};
    for (size_t i = 0; i < PCOW_COUNT_OF(OF_THE_SYSTEM); i++)
        if (pcow_starts_with(name, OF_THE_SYSTEM[i]))
            return false;
    const char *dot = strchr(name, '.');
    return dot && !pcow_label_describes_bytes(dot + 1);
}

/* A security label that is right already may be one that we are not allowed to set. */
static bool copy_attribute(int to, int from, const char *name, attributes *a) {
    const ssize_t size = fgetxattr(from, name, a->value, sizeof a->value);
    if (size < 0)
        return errno == ENODATA;
    return (fgetxattr(to, name, a->present, sizeof a->present) == size &&
            memcmp(a->present, a->value, (size_t)size) == 0) ||
           fsetxattr(to, name, a->value, (size_t)size, 0) == 0;
}

/* Either the access control lists, which are all of the kind "system", or the rest. */
static pcow_status copy_attributes(int to, int from, bool are_lists, bool must_keep,
                                   pcow_error *error) {
    PCOW_AUTO(pcow_buffer) room = {0};
    attributes *a = (attributes *)pcow_buffer_extend(&room, sizeof *a);
    PCOW_TRY_MEMORY(a, error);
    const ssize_t size = flistxattr(from, a->names, sizeof a->names);
    if (size < 0 && errno != ENOTSUP)
        return PCOW_FAIL_ERRNO(error, "cannot list its extended attributes");
    for (const char *name = a->names; name - a->names < size; name += strlen(name) + 1)
        if (pcow_starts_with(name, "system.") == are_lists && still_holds(name) &&
            !copy_attribute(to, from, name, a) && must_keep)
            return PCOW_FAIL_ERRNO(error, "cannot keep its extended attribute %s", name);
    return PCOW_OK;
}

/* Only a model's own owner and group make its lists mean the same. */
static pcow_status copy_lists(int descriptor, int model, const pcow_access *access, bool must_keep,
                              pcow_error *error) {
    struct stat made;
    if (fstat(descriptor, &made) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot set its permissions");
    if (made.st_uid == access->owner && made.st_gid == access->group)
        return copy_attributes(descriptor, model, true, must_keep, error);
    char list[PCOW_MOST_GRANTS * sizeof(pcow_grant)];
    const ssize_t size = fgetxattr(model, DEFAULT_ACL_ATTRIBUTE, list, sizeof list);
    if (size > 0 && fsetxattr(descriptor, DEFAULT_ACL_ATTRIBUTE, list, (size_t)size, 0) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot set its default access control list");
    if (must_keep && made.st_gid != access->group &&
        fgetxattr(model, "system.nfs4_acl", NULL, 0) > 0)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "cannot keep its access control list: run in its group %u",
                         (unsigned)access->group);
    return PCOW_OK;
}

/* The attributes come first, while we may still write to the file. */
pcow_status pcow_inherit(int descriptor, int model, pcow_error *error) {
    struct stat made, old;
    if (fstat(descriptor, &made) != 0 || fstat(model, &old) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot set its permissions");
    const bool must_keep = S_ISREG(old.st_mode) && made.st_dev == old.st_dev;
    pcow_access access;
    PCOW_TRY(pcow_access_of_file(model, &access, error));
    PCOW_TRY(copy_attributes(descriptor, model, false, must_keep, error));
    PCOW_TRY(pcow_access_give(descriptor, &access, must_keep, error));
    if (S_ISDIR(made.st_mode))
        (void)fremovexattr(descriptor, DEFAULT_ACL_ATTRIBUTE);
    PCOW_TRY(copy_lists(descriptor, model, &access, must_keep, error));
    /* A directory is made to be filled. */
    if (S_ISDIR(old.st_mode) && (old.st_mode & S_IRWXU) != S_IRWXU &&
        (fstat(descriptor, &made) != 0 || fchmod(descriptor, made.st_mode | S_IRWXU) != 0))
        return PCOW_FAIL_ERRNO(error, "cannot set its permissions");
    return PCOW_OK;
}

pcow_status pcow_narrow_to_reach(pcow_access *access, const char *path, const char *place,
                                 pcow_error *error) {
    char from[PATH_MAX], to[PATH_MAX];
    struct stat facts;
    PCOW_TRY(pcow_posix_resolve(place, to, &facts, error));
    PCOW_TRY(pcow_posix_resolve(path, from, &facts, error));
    for (char *at = S_ISDIR(facts.st_mode) ? from : dirname(from); !pcow_name_below(at, to);
         at = dirname(at)) {
        pcow_access gate;
        PCOW_TRY(pcow_access_of_path(at, &gate, error));
        pcow_access_require(&gate, ACL_EXECUTE);
        pcow_access_set_owner(&gate, access->owner, PCOW_ALL_RIGHTS);
        pcow_access_narrow(access, &gate);
    }
    return PCOW_OK;
}

pcow_status pcow_take_after(int descriptor, const char *place, const char *like,
                            pcow_error *error) {
    if (!pcow_is_local(like))
        return PCOW_OK;
    PCOW_DESCRIPTOR model = open(like, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat facts;
    if (model < 0 && errno == ENOENT)
        return PCOW_FAIL_IN_FILE(error, like, PCOW_CONFLICT, "another writer removed it meanwhile");
    if (model < 0 || fstat(model, &facts) != 0)
        return PCOW_FAIL_ERRNO_IN_FILE(error, like, "cannot read its permissions");
    pcow_access access;
    PCOW_TRY(pcow_access_of_file(model, &access, error));
    if (S_ISDIR(facts.st_mode))
        pcow_access_limit(&access, ACL_READ);
    else
        PCOW_TRY(copy_attributes(descriptor, model, false, false, error));
    pcow_access_set_owner(&access, access.owner, ACL_READ | ACL_WRITE);
    PCOW_TRY(pcow_narrow_to_reach(&access, like, place, error));
    return pcow_access_give(descriptor, &access, false, error);
}

pcow_status pcow_write_file_like(const char *path, const char *like, pcow_bytes bytes,
                                 pcow_error *error) {
    PCOW_DESCRIPTOR descriptor =
        open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, like ? PCOW_PRIVATE_MODE : DEFFILEMODE);
    if (descriptor < 0)
        return PCOW_FAIL_ERRNO(error, "cannot create");
    if (like)
        PCOW_TRY(pcow_take_after(descriptor, path, like, error));
    PCOW_TRY(pcow_posix_write(descriptor, bytes, error));
    return fsync(descriptor) == 0 ? PCOW_OK : PCOW_FAIL_ERRNO(error, "cannot write");
}

pcow_status pcow_storage_take_after(const char *path, const char *like, pcow_error *error) {
    PCOW_REQUIRE(path, error);
    if (!like || !pcow_is_local(path) || !pcow_is_local(like))
        return PCOW_OK;
    PCOW_DESCRIPTOR file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat facts;
    if (file < 0 || fstat(file, &facts) != 0)
        return PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot open");
    if (!S_ISREG(facts.st_mode) || facts.st_nlink != 1 || facts.st_uid != geteuid())
        return PCOW_OK;
    return pcow_in_file(pcow_take_after(file, path, like, error), error, path);
}
