#include "io/posix/access.h"

#include <errno.h>
#include <linux/posix_acl_xattr.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

/* There is room for the entries of the mask and of the others. */
typedef struct stored_list {
    uint32_t version;
    pcow_grant entries[PCOW_MOST_GRANTS + 2];
} stored_list;

static bool covers(unsigned rights, unsigned wanted) {
    return (wanted & ~rights) == 0;
}

static pcow_grant *find(const pcow_access *access, uint16_t kind, uint32_t id) {
    for (size_t i = 0; i < access->count; i++)
        if (access->grants[i].kind == kind && access->grants[i].id == id)
            return (pcow_grant *)&access->grants[i];
    return NULL;
}

/* An earlier grant stands. The one that does not fit may be a denial, so then all others go. */
static pcow_grant *add(pcow_access *access, uint16_t kind, uint32_t id, unsigned rights) {
    pcow_grant *grant = find(access, kind, id);
    if (grant)
        return grant;
    if (access->count == PCOW_MOST_GRANTS)
        pcow_access_private(access);
    access->grants[access->count] = (pcow_grant){kind, (uint16_t)rights, id};
    return &access->grants[access->count++];
}

/* The least and the most that a user who is not named can have. */
typedef struct range {
    unsigned least, most;
} range;

static range range_of(const pcow_access *access) {
    range r = {access->others, access->others};
    for (const pcow_grant *g = access->grants; g < access->grants + access->count; g++)
        if (g->kind == ACL_GROUP)
            r = (range){r.least & g->rights, r.most | g->rights};
    return r;
}

/* `size` is what the call for the list gave. */
static pcow_status decode(const struct stat *facts, const stored_list *list, ssize_t size,
                          pcow_access *access, pcow_error *error) {
    if (size < 0 && errno != ENODATA && errno != ENOTSUP)
        return PCOW_FAIL_ERRNO(error, "cannot read its access control list");
    const mode_t mode = facts->st_mode;
    const unsigned mask = mode >> 3 & PCOW_ALL_RIGHTS;
    *access = (pcow_access){.owner = facts->st_uid,
                            .group = facts->st_gid,
                            .flags = S_ISDIR(mode) ? mode & (S_ISGID | S_ISVTX) : 0,
                            .others = mode & PCOW_ALL_RIGHTS};
    add(access, ACL_USER, access->owner, mode >> 6 & PCOW_ALL_RIGHTS);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof(pcow_grant); i++) {
        const pcow_grant *entry = &list->entries[i];
        if (entry->kind == ACL_USER)
            add(access, ACL_USER, entry->id, entry->rights & mask);
        else if (entry->kind == ACL_GROUP || entry->kind == ACL_GROUP_OBJ)
            add(access, ACL_GROUP, entry->kind == ACL_GROUP ? entry->id : access->group, 0)
                ->rights |= (uint16_t)(entry->rights & mask);
    }
    add(access, ACL_GROUP, access->group, mask);
    return PCOW_OK;
}

pcow_status pcow_access_of_file(int descriptor, pcow_access *access, pcow_error *error) {
    struct stat facts;
    stored_list list;
    if (fstat(descriptor, &facts) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot read its permissions");
    const ssize_t size = fgetxattr(descriptor, PCOW_ACL_ATTRIBUTE, &list, sizeof list);
    return decode(&facts, &list, size, access, error);
}

pcow_status pcow_access_of_path(const char *path, pcow_access *access, pcow_error *error) {
    struct stat facts;
    stored_list list;
    if (stat(path, &facts) != 0)
        return PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot read its permissions");
    const ssize_t size = getxattr(path, PCOW_ACL_ATTRIBUTE, &list, sizeof list);
    return pcow_in_file(decode(&facts, &list, size, access, error), error, path);
}

void pcow_access_private(pcow_access *access) {
    *access = (pcow_access){.group = getegid()};
    pcow_access_set_owner(access, geteuid(), ACL_READ | ACL_WRITE);
}

void pcow_access_set_owner(pcow_access *access, uid_t owner, uint16_t rights) {
    add(access, ACL_USER, owner, 0)->rights = rights;
    access->owner = owner;
}

bool pcow_access_equal(const pcow_access *a, const pcow_access *b) {
    return a->owner == b->owner && a->group == b->group && a->others == b->others &&
           a->count == b->count && memcmp(a->grants, b->grants, a->count * sizeof *a->grants) == 0;
}

bool pcow_access_is_shared(const pcow_access *access, uint16_t right) {
    return range_of(access).most & right;
}

void pcow_access_limit(pcow_access *access, uint16_t rights) {
    access->others &= rights;
    for (size_t i = 0; i < access->count; i++)
        access->grants[i].rights &= rights;
}

void pcow_access_require(pcow_access *access, uint16_t right) {
    access->others = access->others & right ? PCOW_ALL_RIGHTS : 0;
    for (size_t i = 0; i < access->count; i++)
        access->grants[i].rights = access->grants[i].rights & right ? PCOW_ALL_RIGHTS : 0;
}

static void add_common(pcow_access *common, const pcow_access *one, const pcow_access *other) {
    const unsigned most = range_of(one).most, least = range_of(other).least;
    for (const pcow_grant *g = one->grants; g < one->grants + one->count; g++) {
        const pcow_grant *same = find(other, g->kind, g->id);
        const unsigned rights = g->rights & (same ? same->rights : least);
        /* A user whom only one names may be in a group of both, which a grant would hide. */
        if (same || g->kind == ACL_GROUP || (rights & ACL_READ) || !covers(g->rights, most))
            add(common, g->kind, g->id, rights);
    }
}

void pcow_access_narrow(pcow_access *access, const pcow_access *bound) {
    const pcow_access old = *access;
    access->count = 0;
    access->others &= bound->others;
    add_common(access, &old, bound);
    add_common(access, bound, &old);
    const pcow_grant *owner = find(access, ACL_USER, old.owner);
    if (!owner || !(owner->rights & ACL_READ))
        pcow_access_set_owner(access, geteuid(), find(&old, ACL_USER, old.owner)->rights);
}

/* Fits the grants to the owner and the group that the file has got. False if members of that group
 * may no longer read, because they could be in another that must not. */
static bool fit(pcow_access *access, const struct stat *file) {
    const range unnamed = range_of(access);
    pcow_grant *owner = add(access, ACL_USER, access->owner, 0);
    const uint16_t rights = owner->rights;
    /* The mode shows the most that is granted by name, and a file's is to stay. */
    if (!S_ISDIR(file->st_mode)) {
        unsigned shared = ACL_READ | access->others;
        for (const pcow_grant *g = access->grants; g < access->grants + access->count; g++)
            shared |= g == owner ? 0 : g->rights;
        owner->rights &= (uint16_t)shared;
    }
    pcow_access_set_owner(access, file->st_uid, rights);
    access->group = file->st_gid;
    const bool is_known = find(access, ACL_GROUP, access->group);
    add(access, ACL_GROUP, access->group, unnamed.least);
    return is_known || covers(unnamed.least, access->others & ACL_READ);
}

static int by_kind_and_id(const void *left, const void *right) {
    const pcow_grant *a = left, *b = right;
    return a->kind != b->kind ? a->kind - b->kind : (a->id > b->id) - (a->id < b->id);
}

/* Leaves out the grants that change nothing. Returns the size, and gives the mode to match. */
static size_t encode(const pcow_access *access, stored_list *list, mode_t *mode) {
    const range unnamed = range_of(access);
    size_t count = 0;
    unsigned mask = 0;
    for (const pcow_grant *g = access->grants; g < access->grants + access->count; g++) {
        const bool is_user = g->kind == ACL_USER;
        if (g->id == (is_user ? access->owner : access->group))
            list->entries[count++] =
                (pcow_grant){is_user ? ACL_USER_OBJ : ACL_GROUP_OBJ, g->rights, UINT32_MAX};
        else if (is_user ? g->rights != unnamed.least || g->rights != unnamed.most
                         : g->rights != access->others)
            list->entries[count++] = *g;
    }
    qsort(list->entries, count, sizeof(pcow_grant), by_kind_and_id);
    for (size_t i = 1; i < count; i++)
        mask |= list->entries[i].rights;
    /* Linux does not look at a list whose mask is empty. */
    if (count > 2) {
        mask = mask ? mask : access->others;
        list->entries[count++] = (pcow_grant){ACL_MASK, (uint16_t)mask, UINT32_MAX};
    }
    list->entries[count++] = (pcow_grant){ACL_OTHER, access->others, UINT32_MAX};
    list->version = POSIX_ACL_XATTR_VERSION;
    *mode = (mode_t)list->entries[0].rights << 6 | mask << 3 | access->others;
    return sizeof list->version + count * sizeof(pcow_grant);
}

/* The mode that gives nobody more than the grants do. Returns whether all may still read who could,
 * where a user who is named is taken to be in the group. */
static bool flatten(const pcow_access *access, mode_t *mode) {
    const unsigned of_group = find(access, ACL_GROUP, access->group)->rights;
    unsigned group = of_group, others = access->others, users = 0, groups = 0;
    for (const pcow_grant *g = access->grants; g < access->grants + access->count; g++) {
        if (g->id == (g->kind == ACL_USER ? access->owner : access->group))
            continue;
        others &= g->rights;
        group &= g->kind == ACL_USER ? g->rights : PCOW_ALL_RIGHTS;
        *(g->kind == ACL_USER ? &users : &groups) |= g->rights;
    }
    *mode = (*mode & S_IRWXU) | group << 3 | others;
    return !(((users | of_group) & ~group & ACL_READ) ||
             ((groups | access->others) & ~others & ACL_READ));
}

pcow_status pcow_access_give(int descriptor, const pcow_access *access, bool must_keep,
                             pcow_error *error) {
    /* Only some users may give a file away, or to its group. */
    if (fchown(descriptor, access->owner, access->group) != 0 &&
        fchown(descriptor, (uid_t)-1, access->group) != 0)
        errno = 0;
    struct stat file;
    if (fstat(descriptor, &file) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot set its permissions");
    pcow_access fitted = *access;
    bool is_kept = fit(&fitted, &file);
    stored_list list;
    mode_t mode;
    /* This also takes the place of a list that the directory has handed down. */
    if (fsetxattr(descriptor, PCOW_ACL_ATTRIBUTE, &list, encode(&fitted, &list, &mode), 0) != 0) {
        if (errno != ENOTSUP && errno != EINVAL && errno != EPERM)
            return PCOW_FAIL_ERRNO(error, "cannot set its access control list");
        is_kept &= flatten(&fitted, &mode);
        (void)fremovexattr(descriptor, PCOW_ACL_ATTRIBUTE);
    }
    if (must_keep && !is_kept)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "cannot keep who may read it: run as its owner %u, in its group %u",
                         (unsigned)access->owner, (unsigned)access->group);
    /* EPERM comes from a file system that has no permissions. */
    if (fchmod(descriptor, mode | (S_ISDIR(file.st_mode) ? access->flags : 0)) != 0 &&
        errno != EPERM)
        return PCOW_FAIL_ERRNO(error, "cannot set its permissions");
    return PCOW_OK;
}
