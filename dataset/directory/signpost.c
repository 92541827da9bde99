#include "dataset/directory/signpost.h"

#include <stdlib.h>

#include "dataset/directory/workplace.h"
#include "dataset/table/paths.h"
#include "io/local.h"
#include "io/writing.h"

#define SIGNATURE "parquet_cow elsewhere "
#define FIRST_LINE SIGNATURE "1\n"

/* One look into workplaces. */
typedef struct search {
    const pcow_dataset *dataset;
    pcow_buffer bytes;
    pcow_arena arena;
} search;

static pcow_status end(search *s, pcow_status status, pcow_error *error) {
    if (status == PCOW_OK)
        status = pcow_arena_status(&s->arena, error);
    pcow_buffer_free(&s->bytes);
    pcow_arena_free(&s->arena);
    return status;
}

/* The workplaces that every writer of the dataset looks into. */
static size_t list_defaults(search *s, const char *places[PCOW_WORKPLACES]) {
    pcow_dataset plain = *s->dataset;
    plain.state = plain.beside;
    return pcow_is_local(plain.path) ? pcow_list_workplaces(&plain, &s->arena, places) : 0;
}

static pcow_status put(search *s, const char *workplace, pcow_error *error) {
    const char *places[PCOW_WORKPLACES] = {0};
    const size_t count = list_defaults(s, places);
    size_t chosen = 0;
    while (chosen + 1 < count && pcow_check_rename(places[chosen], places[chosen], NULL) != PCOW_OK)
        chosen++;
    char *real = realpath(workplace, NULL);
    if (!real)
        return pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot open"), error, workplace);
    pcow_buffer_printf(&s->bytes, FIRST_LINE "%s\n", real);
    free(real);
    PCOW_TRY(pcow_buffer_status(&s->bytes, error));
    const char *path = pcow_join(&s->arena, places[chosen], PCOW_SIGNPOST);
    PCOW_TRY(pcow_arena_status(&s->arena, error));
    PCOW_TRY(pcow_make_directory_for(places[chosen], s->dataset->real_path, error));
    return pcow_put_file(NULL, path, pcow_buffer_bytes(&s->bytes), error);
}

pcow_status pcow_signpost_put(pcow_commit *commit, pcow_error *error) {
    search s = {.dataset = commit->dataset};
    commit->has_signpost = pcow_works_in_index_directory(commit);
    return commit->has_signpost ? end(&s, put(&s, commit->workplace, error), error) : PCOW_OK;
}

static pcow_status take_from(search *s, const char *place, pcow_error *error) {
    const char *path = pcow_join(&s->arena, place, PCOW_SIGNPOST);
    bool is_there;
    PCOW_TRY(pcow_has_file(NULL, path, &is_there, error));
    if (!is_there)
        return PCOW_OK;
    PCOW_TRY(pcow_remove_file(NULL, path, error));
    return pcow_flush_parent(pcow_remove_empty_directory(place) ? place : path, error);
}

pcow_status pcow_signpost_take(const pcow_commit *commit, pcow_error *error) {
    search s = {.dataset = commit->dataset};
    const char *places[PCOW_WORKPLACES];
    pcow_status status = PCOW_OK;
    for (size_t i = pcow_works_in_index_directory(commit) ? list_defaults(&s, places) : 0;
         status == PCOW_OK && i-- > 0;)
        status = take_from(&s, places[i], error);
    return end(&s, status, error);
}

/* `*named` is NULL for a signpost that is cut short, which was never followed by a journal. */
static pcow_status read_signpost(search *s, const char *path, const char **named,
                                 pcow_error *error) {
    pcow_buffer_clear(&s->bytes);
    PCOW_TRY(pcow_read_file(NULL, path, &s->bytes, error));
    char *text = pcow_arena_text(&s->arena, pcow_buffer_bytes(&s->bytes));
    PCOW_TRY(pcow_arena_status(&s->arena, error));
    if (!pcow_starts_with(text, SIGNATURE) || !strchr(text, '\n'))
        return PCOW_OK;
    if (!pcow_starts_with(text, FIRST_LINE))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "%s tells of a change by a later release: recover with that", path);
    text += strlen(FIRST_LINE);
    if (text[0] == '/' && pcow_ends_with(text, "\n")) {
        text[strlen(text) - 1] = '\0';
        *named = text;
    }
    return PCOW_OK;
}

/* `*home` is NULL unless a signpost leads to a journal, or to a directory that is out of sight. */
static pcow_status follow(search *s, const char *place, const char **home, pcow_error *error) {
    const char *path = pcow_join(&s->arena, place, PCOW_SIGNPOST), *named = NULL;
    bool is_there = false, has_journal;
    *home = NULL;
    if (pcow_is_local(place))
        PCOW_TRY(pcow_has_file(NULL, path, &is_there, error));
    if (is_there)
        PCOW_TRY(read_signpost(s, path, &named, error));
    if (!named)
        return pcow_arena_status(&s->arena, error);
    PCOW_TRY(pcow_has_file(NULL, pcow_join(&s->arena, named, PCOW_JOURNAL), &has_journal, error));
    if (has_journal || pcow_is_absent(pcow_join(&s->arena, named, ".")))
        *home = named;
    return pcow_arena_status(&s->arena, error);
}

static pcow_status refuse_foreign_journal(search *s, bool tidies, pcow_error *error) {
    const char *places[PCOW_WORKPLACES], *home;
    for (size_t i = list_defaults(s, places); i-- > 0;) {
        PCOW_TRY(follow(s, places[i], &home, error));
        if (home)
            return PCOW_FAIL(error, PCOW_CONFLICT,
                             "a change is half done: recover the dataset with the index directory "
                             "%s or, if that is lost, remove %s/" PCOW_SIGNPOST,
                             home, places[i]);
        if (tidies)
            PCOW_TRY(take_from(s, places[i], error));
    }
    return PCOW_OK;
}

pcow_status pcow_refuse_signposted_journal(const pcow_dataset *dataset, bool tidies,
                                           pcow_error *error) {
    search s = {.dataset = dataset};
    if (!dataset->path)
        return PCOW_OK;
    return pcow_in_file(end(&s, refuse_foreign_journal(&s, tidies, error), error), error,
                        dataset->path);
}

pcow_status pcow_refuse_foreign_journal(const pcow_commit *commit, pcow_error *error) {
    search s = {.dataset = commit->dataset};
    const char *places[PCOW_WORKPLACES];
    bool is_ours = !pcow_works_in_index_directory(commit);
    pcow_status status = PCOW_OK;
    for (size_t i = list_defaults(&s, places); status == PCOW_OK && !is_ours && i-- > 0;)
        status =
            pcow_has_file(NULL, pcow_join(&s.arena, places[i], PCOW_SIGNPOST), &is_ours, error);
    PCOW_TRY(end(&s, status, error));
    if (is_ours)
        return PCOW_OK;
    return pcow_in_file(PCOW_FAIL(error, PCOW_CONFLICT,
                                  "this index directory holds a change to another path than %s, "
                                  "which is half done: recover that path with it",
                                  commit->dataset->path),
                        error, commit->workplace);
}

pcow_status pcow_signpost_follow(const char *state, bool *leads_to_journal, pcow_error *error) {
    search s = {0};
    const char *home = NULL;
    const pcow_status status = follow(&s, state, &home, error);
    *leads_to_journal = home;
    return end(&s, status, error);
}
