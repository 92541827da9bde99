#include "dataset/directory/signpost.h"

#include <limits.h>
#include <stdlib.h>

#include "dataset/table/paths.h"
#include "io/local.h"
#include "io/writing.h"

#define SIGNATURE "parquet_cow elsewhere "
#define FIRST_LINE SIGNATURE "1\n"

/* The workplaces that every writer of the dataset looks into. */
static size_t list_defaults(const pcow_dataset *dataset, pcow_arena *arena,
                            const char *places[PCOW_WORKPLACES]) {
    pcow_dataset plain = *dataset;
    plain.state = plain.beside;
    return pcow_is_local(plain.path) ? pcow_list_workplaces(&plain, arena, places) : 0;
}

pcow_status pcow_signpost_put(pcow_commit *commit, pcow_error *error) {
    commit->has_signpost = pcow_works_in_index_directory(commit);
    if (!commit->has_signpost)
        return PCOW_OK;
    const char *places[PCOW_WORKPLACES] = {0};
    const size_t count = list_defaults(commit->dataset, &commit->arena, places);
    size_t chosen = 0;
    while (chosen + 1 < count && pcow_check_rename(places[chosen], places[chosen], NULL) != PCOW_OK)
        chosen++;
    char real[PATH_MAX];
    if (!realpath(commit->workplace, real))
        return PCOW_FAIL_ERRNO_IN_FILE(error, commit->workplace, "cannot open");
    const char *text = pcow_arena_printf(&commit->arena, FIRST_LINE "%s\n", real);
    const char *path = pcow_join(&commit->arena, places[chosen], PCOW_SIGNPOST);
    PCOW_TRY(pcow_arena_status(&commit->arena, error));
    PCOW_TRY(pcow_storage_make_directory(places[chosen], commit->dataset->real_path, error));
    return pcow_put_file(NULL, path, pcow_bytes_of_text(text), error);
}

/* `path` is set to NULL unless `place` has one. */
static pcow_status find(const char *place, pcow_arena *arena, const char **path,
                        pcow_error *error) {
    bool is_there = false;
    *path = pcow_join(arena, place, PCOW_SIGNPOST);
    PCOW_TRY(pcow_arena_status(arena, error));
    if (pcow_is_local(place))
        PCOW_TRY(pcow_has_file(NULL, *path, &is_there, error));
    *path = is_there ? *path : NULL;
    return PCOW_OK;
}

static pcow_status take_from(const char *place, pcow_arena *arena, pcow_error *error) {
    const char *path;
    PCOW_TRY(find(place, arena, &path, error));
    if (!path)
        return PCOW_OK;
    PCOW_TRY(pcow_remove_file(NULL, path, error));
    return pcow_flush_parent(pcow_remove_empty_directory(place) ? place : path, error);
}

pcow_status pcow_signpost_take(const pcow_commit *commit, pcow_error *error) {
    if (!pcow_works_in_index_directory(commit))
        return PCOW_OK;
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *places[PCOW_WORKPLACES];
    for (size_t i = list_defaults(commit->dataset, &arena, places); i-- > 0;)
        PCOW_TRY(take_from(places[i], &arena, error));
    return PCOW_OK;
}

pcow_status pcow_signpost_follow(const char *place, pcow_arena *arena, const char **home,
                                 pcow_error *error) {
    const char *path;
    *home = NULL;
    PCOW_TRY(find(place, arena, &path, error));
    if (!path)
        return PCOW_OK;
    PCOW_AUTO(pcow_buffer) bytes = {0};
    PCOW_TRY(pcow_read_file(NULL, path, &bytes, error));
    char *text = pcow_arena_text(arena, pcow_buffer_bytes(&bytes));
    PCOW_TRY_MEMORY(text, error);
    if (pcow_starts_with(text, SIGNATURE) && strchr(text, '\n') &&
        !pcow_starts_with(text, FIRST_LINE))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "%s tells of a change by a later release: recover with that", path);
    /* One that is cut short was never followed by a journal. */
    if (!pcow_starts_with(text, FIRST_LINE "/") || !pcow_ends_with(text, "\n"))
        return PCOW_OK;
    text[strlen(text) - 1] = '\0';
    const char *named = text + strlen(FIRST_LINE);
    bool has_journal;
    PCOW_TRY(pcow_has_file(NULL, pcow_join(arena, named, PCOW_JOURNAL), &has_journal, error));
    if (has_journal || pcow_is_absent(pcow_join(arena, named, ".")))
        *home = named;
    return pcow_arena_status(arena, error);
}

pcow_status pcow_refuse_signposted_journal(const pcow_dataset *dataset, bool tidies,
                                           pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *places[PCOW_WORKPLACES], *home;
    for (size_t i = list_defaults(dataset, &arena, places); i-- > 0;) {
        PCOW_TRY(pcow_in_file(pcow_signpost_follow(places[i], &arena, &home, error), error,
                              dataset->path));
        if (home)
            return PCOW_FAIL_IN_FILE(
                error, dataset->path, PCOW_CONFLICT,
                "a change is half done: recover the dataset with the index directory "
                "%s or, if that is lost, remove %s/" PCOW_SIGNPOST,
                home, places[i]);
        if (tidies)
            PCOW_TRY(take_from(places[i], &arena, error));
    }
    return PCOW_OK;
}

pcow_status pcow_refuse_foreign_journal(pcow_commit *commit, pcow_error *error) {
    if (!pcow_works_in_index_directory(commit))
        return PCOW_OK;
    const char *places[PCOW_WORKPLACES], *path;
    for (size_t i = list_defaults(commit->dataset, &commit->arena, places); i-- > 0;) {
        PCOW_TRY(find(places[i], &commit->arena, &path, error));
        if (path)
            return PCOW_OK;
    }
    return PCOW_FAIL_IN_FILE(error, commit->workplace, PCOW_CONFLICT,
                             "this index directory holds a change to another path than %s, "
                             "which is half done: recover that path with it",
                             commit->dataset->path);
}
