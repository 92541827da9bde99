#include "io/listing.h"

#include <stdlib.h>

#include "base/options.h"
#include "io/backend.h"
#include "io/local.h"
#include "io/posix/file.h"

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const pcow_entry *)a)->path, ((const pcow_entry *)b)->path);
}

/* Checks what a storage tells, and fills in what it may leave out. */
static pcow_status read_object(const pcow_object *told, pcow_arena *arena, pcow_entry *entry,
                               pcow_error *error) {
    pcow_object object;
    PCOW_TRY(PCOW_READ_OPTIONS(&object, told, error));
    if (!object.path)
        return PCOW_FAIL(error, PCOW_IO_ERROR, "its storage gave no path");
    const char *version = object.etag ? object.etag : "";
    *entry =
        (pcow_entry){.path = pcow_arena_string(arena, object.path),
                     .kind = PCOW_ENTRY_FILE,
                     .is_latest = object.is_latest,
                     .identity = pcow_identity_of(object.path, object.size, version),
                     .version = pcow_arena_string(arena, version),
                     .id = object.version_id ? pcow_arena_string(arena, object.version_id) : NULL};
    /* Consoles and Hadoop mark a folder by an empty object. */
    if (object.size == 0 && pcow_ends_with(object.path, "/"))
        entry->kind = PCOW_ENTRY_DIRECTORY;
    return pcow_arena_status(arena, error);
}

typedef struct collector {
    pcow_arena *arena;
    pcow_entry *entry; /* of a stat; the rest is for a listing */
    const pcow_query *query;
    pcow_buffer *entries;
} collector;

static pcow_status collect(void *context, const pcow_object *told, pcow_error *error) {
    const collector *c = context;
    if (c->entry)
        return read_object(told, c->arena, c->entry, error);
    pcow_entry entry;
    PCOW_TRY(read_object(told, c->arena, &entry, error));
    if (!pcow_starts_with(entry.path, c->query->prefix) ||
        (c->query->what != PCOW_LIST_FILES && !entry.id))
        return PCOW_FAIL(error, PCOW_IO_ERROR, "its storage listed %s, which was not asked for",
                         entry.path);
    entry.name = entry.path + strlen(c->query->prefix);
    pcow_buffer_append(c->entries, &entry, sizeof entry);
    return pcow_buffer_status(c->entries, error);
}

pcow_status pcow_stat(pcow_storage *storage, const char *path, pcow_arena *arena, pcow_entry *entry,
                      pcow_error *error) {
    *entry = (pcow_entry){path, .kind = PCOW_ENTRY_GONE, .version = ""};
    collector c = {arena, .entry = entry};
    pcow_error heard;
    return PCOW_ASK(pcow_backend_of(storage, path), stat, path, path, collect, &c);
}

pcow_status pcow_list(pcow_storage *storage, pcow_query query, pcow_arena *arena,
                      pcow_buffer *entries, pcow_error *error) {
    PCOW_TRY(pcow_arena_status(arena, error));
    const pcow_backend *backend = pcow_backend_of(storage, query.prefix);
    if (query.what != PCOW_LIST_FILES && backend->calls.list && !backend->calls.purge)
        return PCOW_OK;
    query.struct_size = sizeof query;
    collector c = {arena, NULL, &query, entries};
    pcow_error heard;
    const pcow_status status = PCOW_ASK(backend, list, query.prefix, &query, collect, &c);
    if (entries->size > 0)
        qsort(entries->data, PCOW_ITEM_COUNT(pcow_entry, *entries), sizeof(pcow_entry),
              compare_entries);
    return status;
}

pcow_status pcow_entry_look(pcow_storage *storage, pcow_entry *entry, pcow_error *error) {
    if (entry->kind != PCOW_ENTRY_UNSEEN)
        return PCOW_OK;
    if (pcow_is_local(entry->path))
        return pcow_posix_look(entry, error);
    bool exists;
    PCOW_TRY(pcow_identify(storage, entry->path, &exists, &entry->identity, error));
    entry->kind = exists ? PCOW_ENTRY_FILE : PCOW_ENTRY_GONE;
    return PCOW_OK;
}

/* What lies below a URL. */
typedef struct below {
    pcow_storage *storage;
    pcow_buffer entries;
    pcow_arena arena;
} below;

static pcow_status list_below(below *b, const char *path, pcow_query query, pcow_error *error) {
    query.prefix = pcow_as_folder(&b->arena, path);
    return pcow_list(b->storage, query, &b->arena, &b->entries, error);
}

static void below_free(below *b) {
    pcow_buffer_free(&b->entries);
    pcow_arena_free(&b->arena);
}

pcow_status pcow_read_names(pcow_storage *storage, const char *path, pcow_query query,
                            pcow_arena *arena, pcow_buffer *names, pcow_error *error) {
    PCOW_AUTO(below) b = {.storage = storage};
    query.is_shallow = true;
    const pcow_status status = pcow_is_local(path)
                                   ? pcow_posix_names(path, query, arena, names, error)
                                   : list_below(&b, path, query, error);
    PCOW_EACH (pcow_entry, one, b.entries) {
        const char *name =
            pcow_arena_text(arena, pcow_bytes_of(one->name, strcspn(one->name, "/")));
        if (name && pcow_stays_inside(name))
            pcow_buffer_append(names, (const void *)&name, sizeof name);
    }
    if (arena->failed || names->failed) {
        pcow_buffer_clear(names);
        return PCOW_OUT_OF_MEMORY(error);
    }
    pcow_sort_names(PCOW_ITEMS(const char *, *names), PCOW_ITEM_COUNT(char *, *names));
    return status;
}

pcow_status pcow_read_directory_if_there(pcow_storage *storage, const char *path, pcow_arena *arena,
                                         pcow_buffer *names, pcow_error *error) {
    bool is_there = true;
    PCOW_TRY(pcow_arena_status(arena, error));
    if (pcow_is_local(path))
        PCOW_TRY(pcow_has_file(NULL, path, &is_there, error));
    return is_there ? pcow_read_directory(storage, path, arena, names, error) : PCOW_OK;
}

/* The first of a tree's files whose path is not before `path`. */
static const pcow_entry *seek(const pcow_tree *tree, const char *path, const pcow_entry **end) {
    const pcow_entry *all = PCOW_ITEMS(pcow_entry, tree->all);
    size_t low = 0, high = PCOW_ITEM_COUNT(pcow_entry, tree->all);
    if (high == 0)
        return *end = NULL;
    for (*end = all + high; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(all[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return all + low;
}

static void read_flat(const pcow_tree *tree, const char *prefix, pcow_buffer *entries) {
    const pcow_entry *end, *at = seek(tree, prefix, &end);
    while (at != end && pcow_starts_with(at->path, prefix)) {
        pcow_entry entry = *at++;
        const char *slash = strchr(entry.path + strlen(prefix), '/');
        if (slash) {
            const size_t size = (size_t)(slash - entry.path),
                         root = (size_t)(entry.name - entry.path);
            while (at != end && strncmp(at->path, entry.path, size + 1) == 0)
                at++;
            const char *path = pcow_arena_text(tree->arena, pcow_bytes_of(entry.path, size));
            entry = (pcow_entry){path, path ? path + root : NULL, .kind = PCOW_ENTRY_DIRECTORY};
        }
        if (entry.path && (slash || entry.kind == PCOW_ENTRY_FILE))
            pcow_buffer_append(entries, &entry, sizeof entry);
    }
}

static pcow_status read_local(const pcow_tree *tree, const pcow_entry *directory,
                              pcow_buffer *entries, pcow_error *error) {
    const char *path = directory ? directory->path : tree->root;
    PCOW_AUTO(pcow_buffer) names = {0};
    const pcow_status status = pcow_read_names(
        NULL, path, (pcow_query){.is_denied = tree->is_denied}, tree->arena, &names, error);
    for (size_t i = 0; i < PCOW_ITEM_COUNT(char *, names); i++) {
        const char *name = PCOW_ITEMS(const char *, names)[i];
        const pcow_entry entry = {.path = pcow_join(tree->arena, path, name),
                                  .name = directory ? pcow_join(tree->arena, directory->name, name)
                                                    : name};
        pcow_buffer_append(entries, &entry, sizeof entry);
    }
    /* A writer removes the directories that it empties. */
    return status == PCOW_IO_ERROR && directory && pcow_is_absent(path) ? PCOW_OK : status;
}

pcow_status pcow_tree_read(pcow_tree *tree, const pcow_entry *directory, pcow_buffer *entries,
                           pcow_error *error) {
    if (pcow_is_local(tree->root)) {
        PCOW_TRY(read_local(tree, directory, entries, error));
    } else {
        const pcow_query query = {
            .prefix = directory ? pcow_arena_printf(tree->arena, "%s/", directory->path)
                                : pcow_as_folder(tree->arena, tree->root),
            .is_denied = tree->is_denied};
        PCOW_TRY(directory ? pcow_arena_status(tree->arena, error)
                           : pcow_list(tree->storage, query, tree->arena, &tree->all, error));
        read_flat(tree, query.prefix, entries);
    }
    PCOW_TRY(pcow_arena_status(tree->arena, error));
    return pcow_buffer_status(entries, error);
}

bool pcow_tree_has(const pcow_tree *tree, const char *path) {
    if (pcow_is_local(path))
        return !pcow_is_absent(path);
    const char *folder = pcow_as_folder(tree->arena, path);
    const pcow_entry *end, *file = seek(tree, path, &end), *inner = seek(tree, folder, &end);
    return (file != end && strcmp(file->path, path) == 0) ||
           (inner != end && pcow_starts_with(inner->path, folder));
}

pcow_status pcow_look_for_directory(pcow_storage *storage, const char *path, bool *found,
                                    bool *is_denied, pcow_error *error) {
    if (pcow_is_local(path))
        return pcow_has_file(NULL, path, found, error);
    PCOW_AUTO(below) b = {.storage = storage};
    const pcow_status status =
        list_below(&b, path, (pcow_query){.enough = 1, .is_denied = is_denied}, error);
    *found = b.entries.size > 0;
    return status;
}

/* Enough to tell whether there is more than the folder's own object. */
static pcow_status peek(below *b, const char *path, bool *has_more, pcow_error *error) {
    PCOW_TRY(list_below(b, path, (pcow_query){.enough = 2, .is_denied = &(bool){false}}, error));
    *has_more = false;
    PCOW_EACH (pcow_entry, one, b->entries)
        *has_more |= one->name[0] != '\0';
    return PCOW_OK;
}

pcow_status pcow_is_prefix(pcow_storage *storage, const char *path, bool *is_prefix,
                           pcow_error *error) {
    PCOW_AUTO(below) b = {0};
    PCOW_TRY(pcow_storage_hold(storage, &b.storage, error));
    const pcow_status status = peek(&b, path, is_prefix, error);
    pcow_storage_free(b.storage);
    return status;
}

pcow_status pcow_retire_directory(pcow_storage *storage, const char *path, bool *is_gone,
                                  pcow_error *error) {
    *is_gone = pcow_remove_empty_directory(path);
    if (pcow_is_local(path))
        return PCOW_OK;
    PCOW_AUTO(below) b = {.storage = storage};
    bool has_more;
    PCOW_TRY(peek(&b, path, &has_more, error));
    const pcow_entry *own = PCOW_ITEMS(pcow_entry, b.entries);
    *is_gone = !has_more && (!own || own->kind == PCOW_ENTRY_DIRECTORY);
    if (!*is_gone || !own)
        return PCOW_OK;
    return pcow_remove_version(storage, own->path, *own->version ? own->version : NULL, NULL,
                               error);
}

static pcow_status remove_one(void *context, size_t index, pcow_error *error) {
    const below *b = context;
    return pcow_remove_file(b->storage, PCOW_ITEMS(pcow_entry, b->entries)[index].path, error);
}

pcow_status pcow_clear_directory(pcow_storage *storage, const char *path, pcow_lease *lease,
                                 pcow_error *error) {
    if (pcow_is_local(path))
        return pcow_posix_remove_directory(path, error);
    PCOW_AUTO(below) b = {.storage = storage};
    PCOW_TRY(list_below(&b, path, (pcow_query){0}, error));
    PCOW_TRY(pcow_lease_confirm(lease, error));
    return pcow_for_requests(storage, path, PCOW_ITEM_COUNT(pcow_entry, b.entries), remove_one, &b,
                             error);
}
