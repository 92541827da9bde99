/* Listings, alike for every storage: of a directory, a tree, old versions and unfinished writes. */
#ifndef PCOW_IO_LISTING_H
#define PCOW_IO_LISTING_H

#include "io/files.h"

typedef enum pcow_entry_kind {
    PCOW_ENTRY_UNSEEN, /* until pcow_entry_look */
    PCOW_ENTRY_GONE,
    PCOW_ENTRY_BROKEN_LINK,
    PCOW_ENTRY_FILE,
    PCOW_ENTRY_DIRECTORY,
    PCOW_ENTRY_OTHER
} pcow_entry_kind;

typedef struct pcow_entry {
    const char *path;
    const char *name; /* what follows the prefix, or the root of the tree */
    pcow_entry_kind kind;
    bool is_link; /* the rest is then of what it leads to */
    bool is_latest;
    pcow_identity identity;
    uint64_t changed; /* its ctime, which no writer can set, in nanoseconds; 0 if unknown */
    const char *version;
    const char *id; /* of an old version or an upload */
} pcow_entry;

/* Fills in an entry that is unseen, of which it needs only the path. After a failure at a broken
 * link, its kind says so. */
pcow_status pcow_entry_look(pcow_storage *storage, pcow_entry *entry, pcow_error *error);

/* Appends a pcow_entry for each, with text in `arena`, in the order of their paths. */
pcow_status pcow_list(pcow_storage *storage, pcow_query query, pcow_arena *arena,
                      pcow_buffer *entries, pcow_error *error);

/* Reads a directory and those below it. Off the disk, one listing serves them all. Set the first
 * four, and free `all`. */
typedef struct pcow_tree {
    pcow_storage *storage;
    const char *root;
    pcow_arena *arena;
    bool *is_denied; /* optional: is set by a denial; that, or no directory, then counts as empty */
    pcow_buffer all;
} pcow_tree;

/* Appends a pcow_entry for each thing in `directory`, or first in the root, for which it is NULL.
 */
pcow_status pcow_tree_read(pcow_tree *tree, const pcow_entry *directory, pcow_buffer *entries,
                           pcow_error *error);

/* Whether a path below the root names anything. */
bool pcow_tree_has(const pcow_tree *tree, const char *path);

/* Appends the names in a directory, sorted, each a `const char *` in `arena`. Of the query, the
 * last two count. With `is_denied`, what is absent, denied or no directory is empty. */
pcow_status pcow_read_names(pcow_storage *storage, const char *path, pcow_query query,
                            pcow_arena *arena, pcow_buffer *names, pcow_error *error);

static inline pcow_status pcow_read_directory(pcow_storage *storage, const char *path,
                                              pcow_arena *arena, pcow_buffer *names,
                                              pcow_error *error) {
    return pcow_read_names(storage, path, (pcow_query){0}, arena, names, error);
}

/* The same, and one that is absent is empty. */
pcow_status pcow_read_directory_if_there(pcow_storage *storage, const char *path, pcow_arena *arena,
                                         pcow_buffer *names, pcow_error *error);

/* `is_denied` is optional, and as in a pcow_query. */
pcow_status pcow_look_for_directory(pcow_storage *storage, const char *path, bool *found,
                                    bool *is_denied, pcow_error *error);

static inline pcow_status pcow_has_directory(pcow_storage *storage, const char *path, bool *found,
                                             pcow_error *error) {
    return pcow_look_for_directory(storage, path, found, NULL, error);
}

/* Whether files lie below a URL. What we may not list does not count. */
pcow_status pcow_is_prefix(pcow_storage *storage, const char *path, bool *is_prefix,
                           pcow_error *error);

/* Removes a directory of our own, which on a disk holds only files. With a `lease`, only if that is
 * still held after the listing. */
pcow_status pcow_clear_directory(pcow_storage *storage, const char *path, pcow_lease *lease,
                                 pcow_error *error);

static inline pcow_status pcow_remove_directory(pcow_storage *storage, const char *path,
                                                pcow_error *error) {
    return pcow_clear_directory(storage, path, NULL, error);
}

/* Removes it if it is empty. `is_gone` tells whether nothing is left. */
pcow_status pcow_retire_directory(pcow_storage *storage, const char *path, bool *is_gone,
                                  pcow_error *error);

/* Whether the storage of `path` can have old versions and uploads. */
bool pcow_keeps_history(const pcow_storage *storage, const char *path);

/* Appends an entry for each old version, or each upload: of the file `path`, and of all below it.
 * For the uploads below it, it must end with a slash. */
pcow_status pcow_list_history(pcow_storage *storage, pcow_listed what, const char *path,
                              pcow_arena *arena, pcow_buffer *entries, pcow_error *error);

/* Whether an old version can tell a value: by its content, or by a partition in its key. */
static inline bool pcow_old_version_tells(const pcow_entry *version) {
    return version->identity.size > 0 || strchr(version->name, '=');
}

/* Removes them for good. Of old versions, `entries` must have all those of each of its files. */
pcow_status pcow_purge(pcow_storage *storage, pcow_listed what, const pcow_entry *entries,
                       size_t count, pcow_error *error);

/* Stops the uploads that one listing shows, and goes on after a failure. */
pcow_status pcow_abort_uploads(pcow_storage *storage, const char *path, pcow_error *error);

#endif
