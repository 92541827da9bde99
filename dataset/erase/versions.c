#include "dataset/erase/versions.h"

#include <stdio.h>

#include "dataset/deletes/record.h"
#include "dataset/table/paths.h"
#include "io/listing.h"

typedef struct search {
    pcow_inquiry *inquiry;
    pcow_findings *purged;
    pcow_findings *remaining;
} search;

static pcow_status settle_object(const search *s, const pcow_entry *versions, size_t count,
                                 pcow_error *error) {
    size_t telling = 0;
    for (size_t i = 0; i < count; i++)
        telling += pcow_old_version_tells(&versions[i]);
    char detail[sizeof error->message + 64];
    const int used =
        snprintf(detail, sizeof detail, "%zu old version%s", telling, telling == 1 ? "" : "s");
    pcow_error failure;
    pcow_findings *findings = s->purged ? s->purged : s->remaining;
    if (s->purged && pcow_purge(s->inquiry->call->dataset->run.storage, PCOW_LIST_OLD_VERSIONS,
                                versions, count, &failure) != PCOW_OK) {
        (void)snprintf(detail + used, sizeof detail - (size_t)used, "; %s", failure.message);
        findings = s->remaining;
    }
    if (telling > 0)
        pcow_findings_note(findings, PCOW_TRACE_OLD_VERSION, versions->path, detail);
    return pcow_buffer_status(&findings->list, error);
}

/* `path` is one object, unless it ends with a slash. */
static pcow_status search_path(const search *s, const char *path, pcow_error *error) {
    const pcow_dataset *dataset = s->inquiry->call->dataset;
    pcow_arena *arena = &s->inquiry->arena;
    const char *lock = pcow_join(arena, dataset->beside ? dataset->beside : "", "lock");
    pcow_buffer old = {0};
    pcow_error failure;
    const pcow_status listed = pcow_list_history(dataset->run.storage, PCOW_LIST_OLD_VERSIONS, path,
                                                 arena, &old, &failure);
    pcow_status status = pcow_findings_add_failure(s->remaining, path, listed, &failure, error);
    const pcow_entry *versions = PCOW_ITEMS(pcow_entry, old);
    const size_t count = PCOW_ITEM_COUNT(pcow_entry, old);
    for (size_t first = 0, end = 0; status == PCOW_OK && first < count; first = end) {
        while (end < count && strcmp(versions[end].path, versions[first].path) == 0)
            end++;
        const bool belongs = pcow_ends_with(path, "/") || !versions[first].name[0];
        if (belongs && strcmp(versions[first].path, lock) != 0)
            status = settle_object(s, versions + first, end - first, error);
    }
    pcow_buffer_free(&old);
    return status;
}

static pcow_status search_folder(const search *s, const char *path, pcow_error *error) {
    const char *prefix = pcow_as_folder(&s->inquiry->arena, path);
    return *prefix ? search_path(s, prefix, error) : PCOW_OUT_OF_MEMORY(error);
}

static pcow_status search_fingerprints(const search *s, const char *state, pcow_error *error) {
    PCOW_TRY(search_folder(s, pcow_join(&s->inquiry->arena, state, PCOW_DELETES), error));
    return search_folder(s, pcow_join(&s->inquiry->arena, state, "index"), error);
}

pcow_status pcow_find_old_versions(pcow_inquiry *inquiry, pcow_findings *purged,
                                   pcow_findings *remaining, pcow_error *error) {
    const search s = {inquiry, purged, remaining};
    const pcow_dataset *dataset = inquiry->call->dataset;
    const pcow_listing *listing = &inquiry->call->listing;
    if (dataset->is_one_file || dataset->options.files)
        for (size_t i = 0; i < listing->file_count; i++)
            PCOW_TRY(search_path(&s, listing->files[i].path, error));
    else
        PCOW_TRY(search_folder(&s, dataset->real_path, error));
    if (!dataset->path)
        return PCOW_OK;
    PCOW_TRY(search_folder(&s, dataset->beside, error));
    for (size_t i = 0; i < pcow_neighbour_count(&inquiry->call->neighbours); i++) {
        const pcow_neighbour *other = pcow_neighbour_at(&inquiry->call->neighbours, i);
        const bool is_searched =
            other->is_own || pcow_name_below(dataset->beside, other->state) ||
            (!dataset->options.files && pcow_name_below(dataset->real_path, other->state));
        if (!is_searched && (other->holds & PCOW_HOLDS_LASTING))
            PCOW_TRY(search_fingerprints(&s, other->state, error));
    }
    if (strcmp(dataset->state, dataset->beside) == 0)
        return PCOW_OK;
    return search_fingerprints(&s, dataset->state, error);
}

/* `state` has two folders, of which the second may be "". An upload is looked for in one or outside
 * both, though those may lie inside the dataset. */
static pcow_status search_uploads(const search *s, const char *path, const char *const state[2],
                                  pcow_error *error) {
    const pcow_call *call = s->inquiry->call;
    pcow_storage *storage = call->dataset->run.storage;
    const bool is_state = path == state[0] || path == state[1];
    pcow_buffer uploads = {0};
    pcow_error failure;
    const pcow_status listed =
        pcow_list_history(storage, PCOW_LIST_UPLOADS, path, &s->inquiry->arena, &uploads, &failure);
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_entry, uploads); i++) {
        const pcow_entry *upload = &PCOW_ITEMS(pcow_entry, uploads)[i];
        if (!is_state && ((*state[0] && pcow_starts_with(upload->path, state[0])) ||
                          (*state[1] && pcow_starts_with(upload->path, state[1]))))
            continue;
        const bool is_dead =
            is_state && (call->purpose == PCOW_TO_PLAN ||
                         (call->purpose == PCOW_TO_CHANGE &&
                          pcow_purge(storage, PCOW_LIST_UPLOADS, upload, 1, NULL) == PCOW_OK));
        pcow_findings_note(is_dead ? s->purged : s->remaining, PCOW_TRACE_UPLOAD, upload->path,
                           upload->id);
    }
    pcow_buffer_free(&uploads);
    return pcow_findings_add_failure(s->remaining, path, listed, &failure, error);
}

pcow_status pcow_find_uploads(pcow_inquiry *inquiry, pcow_findings *dead, pcow_findings *remaining,
                              pcow_error *error) {
    const search s = {inquiry, dead, remaining};
    const pcow_dataset *dataset = inquiry->call->dataset;
    pcow_arena *arena = &inquiry->arena;
    const bool has_own_home = strcmp(dataset->state, dataset->beside) != 0;
    const char *const state[] = {pcow_as_folder(arena, dataset->beside),
                                 has_own_home ? pcow_join(arena, dataset->state, "index/") : ""};
    const char *data =
        dataset->is_one_file ? dataset->real_path : pcow_as_folder(arena, dataset->real_path);
    PCOW_TRY(pcow_arena_status(arena, error));
    PCOW_TRY(search_uploads(&s, data, state, error));
    PCOW_TRY(search_uploads(&s, state[0], state, error));
    return search_uploads(&s, state[1], state, error);
}

pcow_status pcow_find_kept_at(pcow_inquiry *inquiry, const char *path, pcow_findings *purged,
                              pcow_findings *remaining, pcow_error *error) {
    const search s = {inquiry, purged, remaining};
    PCOW_TRY(search_path(&s, path, error));
    return purged ? PCOW_OK : search_uploads(&s, path, (const char *[]){"", ""}, error);
}
