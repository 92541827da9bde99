/* What storage keeps and nobody can read here: old versions of files, and uploads that were never
 * finished. Any may hold anyone. */
#include <stdio.h>

#include "dataset/erase/erasure.h"
#include "io/listing.h"

static pcow_site site_of(pcow_erasure *e, bool is_cleaned, const char *path) {
    return pcow_site_of(&e->inquiry, is_cleaned ? &e->cleaned : &e->remaining, path);
}

static void settle_object(pcow_erasure *e, const pcow_entry *versions, size_t count, bool purges) {
    size_t telling = 0;
    for (size_t i = 0; i < count; i++)
        telling += pcow_old_version_tells(&versions[i]);
    pcow_error failure;
    const bool has_failed = purges && !e->options.dry_run &&
                            pcow_purge(e->dataset.run.storage, PCOW_LIST_OLD_VERSIONS, versions,
                                       count, &failure) != PCOW_OK;
    char detail[sizeof failure.message + 64];
    (void)snprintf(detail, sizeof detail, "%zu old version%s%s%s", telling, telling == 1 ? "" : "s",
                   has_failed ? "; " : "", has_failed ? failure.message : "");
    if (telling > 0)
        pcow_note_finding(site_of(e, purges && !has_failed, versions->path), PCOW_TRACE_OLD_VERSION,
                          detail);
}

/* `path` is one object, unless it ends with a slash. */
static pcow_status search_path(pcow_erasure *e, const char *path, bool purges, pcow_error *error) {
    pcow_arena *arena = &e->inquiry.arena;
    const char *lock = pcow_join(arena, e->dataset.beside ? e->dataset.beside : "", "lock");
    PCOW_TRY(pcow_arena_status(arena, error));
    PCOW_AUTO(pcow_buffer) old = {0};
    pcow_error failure;
    const pcow_status listed = pcow_list_history(e->dataset.run.storage, PCOW_LIST_OLD_VERSIONS,
                                                 path, arena, &old, &failure);
    PCOW_TRY(pcow_note_failure(site_of(e, false, path), listed, &failure, error));
    const pcow_entry *versions = PCOW_ITEMS(pcow_entry, old);
    const size_t count = PCOW_ITEM_COUNT(pcow_entry, old);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(versions[end].path, versions[first].path) == 0)
            end++;
        const bool belongs = pcow_ends_with(path, "/") || !versions[first].name[0];
        if (belongs && strcmp(versions[first].path, lock) != 0)
            settle_object(e, versions + first, end - first, purges);
    }
    return PCOW_OK;
}

static pcow_status search_fingerprints(pcow_erasure *e, const char *state, bool purges,
                                       pcow_error *error) {
    PCOW_TRY(search_path(e, pcow_join(&e->inquiry.arena, state, PCOW_DELETES "/"), purges, error));
    return search_path(e, pcow_join(&e->inquiry.arena, state, "index/"), purges, error);
}

pcow_status pcow_find_old_versions(pcow_erasure *e, bool purges, pcow_error *error) {
    const pcow_dataset *dataset = &e->dataset;
    const pcow_call *call = e->inquiry.call;
    pcow_arena *arena = &e->inquiry.arena;
    if (dataset->is_one_file || dataset->options.files)
        for (size_t i = 0; i < call->listing.file_count; i++)
            PCOW_TRY(search_path(e, call->listing.files[i].path, purges, error));
    else
        PCOW_TRY(search_path(e, pcow_as_folder(arena, dataset->real_path), purges, error));
    if (!dataset->path)
        return PCOW_OK;
    PCOW_TRY(search_path(e, pcow_as_folder(arena, dataset->beside), purges, error));
    PCOW_EACH (const pcow_neighbour, other, call->neighbours.list) {
        const bool is_searched =
            other->is_own || pcow_name_below(dataset->beside, other->state) ||
            (!dataset->options.files && pcow_name_below(dataset->real_path, other->state));
        if (!is_searched && (other->holds & PCOW_HOLDS_LASTING))
            PCOW_TRY(search_fingerprints(e, other->state, purges, error));
    }
    if (strcmp(dataset->state, dataset->beside) == 0)
        return PCOW_OK;
    return search_fingerprints(e, dataset->state, purges, error);
}

/* `state` has two folders, of which the second may be "". An upload is looked for in one or outside
 * both, though those may lie inside the dataset. Only the holder of the lock writes to a state, so
 * a change aborts the uploads there, and its plan counts them as cleaned. Others may have a writer.
 */
static pcow_status search_uploads(pcow_erasure *e, const char *path, const char *const state[2],
                                  pcow_error *error) {
    const pcow_purpose purpose = e->inquiry.call->purpose;
    pcow_storage *storage = e->dataset.run.storage;
    const bool is_state = path == state[0] || path == state[1];
    PCOW_AUTO(pcow_buffer) uploads = {0};
    pcow_error failure;
    const pcow_status listed =
        pcow_list_history(storage, PCOW_LIST_UPLOADS, path, &e->inquiry.arena, &uploads, &failure);
    PCOW_EACH (const pcow_entry, upload, uploads) {
        if (!is_state && ((*state[0] && pcow_starts_with(upload->path, state[0])) ||
                          (*state[1] && pcow_starts_with(upload->path, state[1]))))
            continue;
        const bool is_dead =
            is_state && (purpose == PCOW_TO_PLAN ||
                         (purpose == PCOW_TO_CHANGE &&
                          pcow_purge(storage, PCOW_LIST_UPLOADS, upload, 1, NULL) == PCOW_OK));
        pcow_note_finding(site_of(e, is_dead, upload->path), PCOW_TRACE_UPLOAD, upload->id);
    }
    return pcow_note_failure(site_of(e, false, path), listed, &failure, error);
}

pcow_status pcow_find_uploads(pcow_erasure *e, pcow_error *error) {
    const pcow_dataset *dataset = &e->dataset;
    pcow_arena *arena = &e->inquiry.arena;
    const bool has_own_home = strcmp(dataset->state, dataset->beside) != 0;
    const char *const state[] = {pcow_as_folder(arena, dataset->beside),
                                 has_own_home ? pcow_join(arena, dataset->state, "index/") : ""};
    const char *data =
        dataset->is_one_file ? dataset->real_path : pcow_as_folder(arena, dataset->real_path);
    PCOW_TRY(pcow_arena_status(arena, error));
    PCOW_TRY(search_uploads(e, data, state, error));
    PCOW_TRY(search_uploads(e, state[0], state, error));
    return search_uploads(e, state[1], state, error);
}

pcow_status pcow_find_kept_at(pcow_erasure *e, const char *path, bool purges, pcow_error *error) {
    PCOW_TRY(search_path(e, path, purges, error));
    return purges ? PCOW_OK : search_uploads(e, path, (const char *[]){"", ""}, error);
}
