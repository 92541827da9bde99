/* Who may use a local file: its owner, group, mode and access control list, as one list of grants.
 */
#ifndef PCOW_IO_POSIX_ACCESS_H
#define PCOW_IO_POSIX_ACCESS_H

#include <linux/posix_acl.h>
#include <sys/stat.h>

#include "io/path.h"

#define PCOW_ACL_ATTRIBUTE "system.posix_acl_access"

enum { PCOW_ALL_RIGHTS = ACL_READ | ACL_WRITE | ACL_EXECUTE, PCOW_MOST_GRANTS = 1024 };

/* Laid out as Linux stores an entry of a list. */
typedef struct pcow_grant {
    uint16_t kind;
    uint16_t rights;
    uint32_t id;
} pcow_grant;

/* The owner and the group have grants like any other, of the kinds ACL_USER and ACL_GROUP. */
typedef struct pcow_access {
    uid_t owner;
    gid_t group;
    mode_t flags; /* a directory's set-group-ID and sticky bits */
    uint16_t others;
    size_t count;
    pcow_grant grants[PCOW_MOST_GRANTS];
} pcow_access;

pcow_status pcow_access_of_file(int descriptor, pcow_access *access, pcow_error *error);
pcow_status pcow_access_of_path(const char *path, pcow_access *access, pcow_error *error);

/* For nobody but the user of this process. */
void pcow_access_private(pcow_access *access);

void pcow_access_set_owner(pcow_access *access, uid_t owner, uint16_t rights);

/* It may be false of two that mean the same. */
bool pcow_access_equal(const pcow_access *a, const pcow_access *b);

/* Whether a group, or everybody, has this right. */
bool pcow_access_is_shared(const pcow_access *access, uint16_t right);

/* Takes all other rights from everybody. */
void pcow_access_limit(pcow_access *access, uint16_t rights);

/* Gives all rights to those who have this one, and none to the rest. */
void pcow_access_require(pcow_access *access, uint16_t right);

/* Leaves what both allow, whoever is in which group. If the owner may then not read, the user of
 * this process takes that place. */
void pcow_access_narrow(pcow_access *access, const pcow_access *bound);

/* Gives it to a file or directory that we own. Where we may not give that away, the list names the
 * owner and the group. Where there are no lists, some may lose their rights: that is refused if
 * `must_keep` is set. Nobody but us gains any. */
pcow_status pcow_access_give(int descriptor, const pcow_access *access, bool must_keep,
                             pcow_error *error);

#endif
