/* Lists the files that a purge had to leave, since it removes all that led to them.
 * docs/formats.md has the format. */
#include <inttypes.h>

#include "arrow/json.h"
#include "arrow/text.h"
#include "dataset/erase/survey.h"

enum { SPARED_VERSION = 1 };

static pcow_status take_paths(const pcow_table_survey *s, const pcow_json *all, pcow_texts *paths,
                              pcow_error *error) {
    const int64_t version = pcow_json_integer(pcow_json_get(all, "version"), 0);
    const pcow_json *list = pcow_json_get(all, "paths");
    if (version > SPARED_VERSION)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "it has the version %" PRId64, version);
    bool is_sound = version == SPARED_VERSION && pcow_json_is(list, PCOW_JSON_ARRAY);
    for (size_t i = 0; is_sound && i < pcow_json_count(list); i++) {
        const char *path = pcow_json_text(pcow_json_at(list, i));
        bool is_there = false;
        is_sound = path;
        PCOW_TRY(path ? pcow_has_file(s->call.dataset->run.storage, path, &is_there, error)
                      : PCOW_OK);
        if (is_there)
            pcow_texts_add(paths, path, s->arena);
    }
    return is_sound ? pcow_arena_status(s->arena, error)
                    : PCOW_FAIL(error, PCOW_CORRUPT, "it is damaged");
}

pcow_status pcow_spared_read(const pcow_table_survey *s, pcow_texts *paths, pcow_error *error) {
    pcow_storage *storage = s->call.dataset->run.storage;
    const char *path = pcow_join(s->arena, s->call.dataset->state, PCOW_SPARED);
    bool is_there = false;
    PCOW_TRY(pcow_arena_status(s->arena, error));
    PCOW_TRY(pcow_has_file(storage, path, &is_there, error));
    if (!is_there)
        return PCOW_OK;
    PCOW_AUTO(pcow_buffer) text = {0};
    PCOW_TRY(pcow_in_file(pcow_read_file(storage, path, &text, error), error, path));
    const pcow_json *all = pcow_json_read(s->arena, pcow_buffer_bytes(&text));
    PCOW_TRY(pcow_arena_status(s->arena, error));
    return pcow_in_file(take_paths(s, all, paths, error), error, path);
}

/* The list names files, so it is as open as a live one. */
static const char *model_of(const pcow_call *call) {
    for (size_t i = 0; i < call->listing.file_count; i++)
        if (!call->listing.files[i].is_superseded)
            return call->listing.files[i].path;
    return call->dataset->real_path;
}

pcow_status pcow_spared_write(const pcow_table_survey *s, pcow_texts *paths, pcow_error *error) {
    const pcow_dataset *dataset = s->call.dataset;
    pcow_arena *arena = s->arena;
    pcow_storage *storage = dataset->run.storage;
    const char *path = pcow_join(arena, dataset->state, PCOW_SPARED);
    const char *draft = pcow_join(arena, dataset->state, PCOW_SPARED ".new");
    pcow_texts_sort(paths);
    PCOW_TRY(pcow_arena_status(arena, error));
    bool is_there = false;
    if (paths->count == 0) {
        PCOW_TRY(pcow_has_file(storage, path, &is_there, error));
        return is_there ? pcow_storage_remove(storage, path, error) : PCOW_OK;
    }
    pcow_json *all = pcow_json_new(arena, PCOW_JSON_OBJECT);
    pcow_json_add_integer(all, "version", SPARED_VERSION);
    pcow_json *list = pcow_json_add(all, "paths", PCOW_JSON_ARRAY);
    for (size_t i = 0; i < paths->count; i++) {
        const char *one = paths->items[i];
        if (!pcow_is_utf8(pcow_bytes_of_text(one)))
            return PCOW_FAIL_IN_FILE(error, one, PCOW_UNSUPPORTED,
                                     "a purge must leave it, and its path is not UTF-8");
        pcow_json_add_text(list, NULL, one);
    }
    const pcow_bytes printed = pcow_json_print(all, 1);
    const char *text = arena->failed ? NULL : pcow_arena_printf(arena, "%s\n", printed.data);
    PCOW_TRY_MEMORY(text, error);
    PCOW_TRY(pcow_storage_make_directory(dataset->state, dataset->real_path, error));
    PCOW_TRY(pcow_storage_remove(storage, draft, error));
    PCOW_TRY(
        pcow_storage_create_like(storage, draft, model_of(&s->call), text, strlen(text), error));
    return pcow_storage_move(storage, draft, path, error);
}
