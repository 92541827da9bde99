#include "dataset/erase/uploads.h"

#include "dataset/table/paths.h"
#include "io/listing.h"

typedef struct search {
    pcow_inquiry *inquiry;
    pcow_findings *dead;
    pcow_findings *remaining;
    const char *state[2]; /* these end with a slash; the second may be "" */
} search;

static bool is_in_state(const search *s, const char *path) {
    return pcow_starts_with(path, s->state[0]) ||
           (*s->state[1] && pcow_starts_with(path, s->state[1]));
}

static void settle(const search *s, const pcow_entry *upload) {
    const pcow_call *call = s->inquiry->call;
    const bool is_dead =
        is_in_state(s, upload->path) &&
        (call->purpose == PCOW_TO_PLAN ||
         (call->purpose == PCOW_TO_CHANGE &&
          pcow_purge(call->dataset->run.storage, PCOW_LIST_UPLOADS, upload, 1, NULL) == PCOW_OK));
    pcow_findings_add(is_dead ? s->dead : s->remaining, PCOW_TRACE_UPLOAD,
                      (pcow_site){.path = upload->path}, upload->id, &(pcow_buffer){0});
}

static pcow_status search_path(const search *s, const char *path, pcow_error *error) {
    pcow_buffer uploads = {0};
    pcow_error failure;
    const pcow_status listed =
        pcow_list_history(s->inquiry->call->dataset->run.storage, PCOW_LIST_UPLOADS, path,
                          &s->inquiry->arena, &uploads, &failure);
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_entry, uploads); i++) {
        const pcow_entry *upload = &PCOW_ITEMS(pcow_entry, uploads)[i];
        if (is_in_state(s, upload->path) == is_in_state(s, path))
            settle(s, upload);
    }
    pcow_buffer_free(&uploads);
    return pcow_findings_add_failure(s->remaining, path, listed, &failure, error);
}

pcow_status pcow_find_uploads(pcow_inquiry *inquiry, pcow_findings *dead, pcow_findings *remaining,
                              pcow_error *error) {
    const pcow_dataset *dataset = inquiry->call->dataset;
    pcow_arena *arena = &inquiry->arena;
    const bool has_own_home = strcmp(dataset->state, dataset->beside) != 0;
    const search s = {inquiry,
                      dead,
                      remaining,
                      {pcow_as_folder(arena, dataset->beside),
                       has_own_home ? pcow_join(arena, dataset->state, "index/") : ""}};
    const char *data =
        dataset->is_one_file ? dataset->real_path : pcow_as_folder(arena, dataset->real_path);
    PCOW_TRY(pcow_arena_status(arena, error));
    PCOW_TRY(search_path(&s, data, error));
    PCOW_TRY(search_path(&s, s.state[0], error));
    return search_path(&s, s.state[1], error);
}

pcow_status pcow_find_uploads_at(pcow_inquiry *inquiry, const char *folder,
                                 pcow_findings *remaining, pcow_error *error) {
    return search_path(&(search){inquiry, remaining, remaining, {folder, ""}}, folder, error);
}
