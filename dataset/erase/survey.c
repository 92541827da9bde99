#include "dataset/erase/survey.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "dataset/erase/questions.h"
#include "io/source.h"

typedef pcow_table_survey survey;

const char *pcow_resolved(pcow_arena *arena, const char *path) {
    char real[PATH_MAX];
    const bool is_local = pcow_is_local(path), is_resolved = is_local && realpath(path, real);
    arena->failed |= is_local && !is_resolved && errno == ENOMEM;
    return pcow_join(arena, "", is_resolved ? real : path);
}

static bool lies_in_any(pcow_texts directories, const char *resolved) {
    for (size_t i = 0; i < directories.count; i++) {
        const char *name = pcow_name_below(directories.items[i], resolved);
        if (name && pcow_stays_inside(name))
            return true;
    }
    return false;
}

bool pcow_lies_in_table(const survey *s, const char *path) {
    return lies_in_any((pcow_texts){s->homes.items, 1}, pcow_resolved(s->arena, path));
}

bool pcow_is_tables_own(const survey *s, const char *path) {
    const char *resolved = pcow_resolved(s->arena, path);
    return lies_in_any(s->homes, resolved) && !lies_in_any(s->inner, resolved);
}

/* What is known while the files are sorted. All but the last are sets. */
typedef struct sorting {
    survey *survey;
    pcow_texts named; /* by the listing or as metadata; resolved */
    pcow_texts metadata;
    pcow_texts stored; /* all that the directories hold */
    pcow_texts gone;
} sorting;

static pcow_status ask_format(sorting *all, pcow_error *error) {
    survey *s = all->survey;
    pcow_history_answer answer;
    PCOW_TRY(pcow_ask_history(s->erasure, PCOW_HISTORY_DESCRIBE, NULL, &answer, error));
    pcow_arena *arena = s->arena;
    pcow_texts_add_all(&all->metadata, answer.metadata, arena);
    pcow_texts_add_all(&s->directories, answer.directories, arena);
    pcow_texts_add(&s->homes, pcow_resolved(arena, s->call.dataset->real_path), arena);
    for (size_t i = 0; i < answer.directories.count; i++)
        pcow_texts_add(&s->homes, pcow_resolved(arena, answer.directories.items[i]), arena);
    for (size_t i = 0; i < answer.metadata.count; i++)
        pcow_texts_add(&all->named, pcow_resolved(arena, answer.metadata.items[i]), arena);
    for (size_t i = 0; i < s->call.listing.file_count; i++)
        pcow_texts_add(&all->named, pcow_resolved(arena, s->call.listing.files[i].path), arena);
    pcow_texts_sort(&all->metadata);
    pcow_texts_sort(&all->named);
    return pcow_arena_status(arena, error);
}

/* It may lie inside the table, and holds only fingerprints and paths. */
static bool is_state(const pcow_dataset *dataset, const char *path) {
    const char *name = pcow_name_below(dataset->state, path);
    return name && (pcow_starts_with(name, "index/") || pcow_starts_with(name, PCOW_DELETES "/") ||
                    strcmp(name, "lock") == 0 || strcmp(name, PCOW_SPARED) == 0);
}

static pcow_status note_stored(void *context, const pcow_object *object, pcow_error *error) {
    sorting *all = context;
    if (!pcow_ends_with(object->path, "/") && !is_state(all->survey->call.dataset, object->path))
        pcow_texts_add(&all->stored, object->path, all->survey->arena);
    return pcow_arena_status(all->survey->arena, error);
}

static pcow_status list_stored(sorting *all, pcow_error *error) {
    survey *s = all->survey;
    for (size_t i = 0; !s->call.dataset->is_one_file && i <= s->directories.count; i++) {
        const char *prefix =
            pcow_as_folder(s->arena, i ? s->directories.items[i - 1] : s->call.dataset->root);
        PCOW_TRY(pcow_arena_status(s->arena, error));
        PCOW_TRY(pcow_storage_list(s->call.dataset->run.storage, prefix, false, note_stored, all,
                                   error));
    }
    pcow_texts_sort(&all->stored);
    return PCOW_OK;
}

static void note_inner_table(survey *s, const char *path) {
    const char *folder = pcow_parent_of(s->arena, path), *name = pcow_base_name(folder);
    const bool is_metadata =
        strcmp(name, "_delta_log") == 0 ||
        (strcmp(name, "metadata") == 0 && strstr(pcow_base_name(path), ".metadata.json"));
    const char *table =
        is_metadata ? pcow_resolved(s->arena, pcow_parent_of(s->arena, folder)) : "";
    const char *below = pcow_name_below(s->homes.items[0], table);
    const pcow_texts known = s->inner;
    if (below && *below && (known.count == 0 || strcmp(known.items[known.count - 1], table) != 0))
        pcow_texts_add(&s->inner, table, s->arena);
}

static pcow_status sort_files(sorting *all, pcow_error *error) {
    survey *s = all->survey;
    const pcow_dataset *dataset = s->call.dataset;
    const pcow_texts stored = all->stored;
    for (size_t i = 0; i < stored.count; i++) {
        if (pcow_texts_have(all->metadata, stored.items[i]))
            continue;
        note_inner_table(s, stored.items[i]);
        if (!pcow_texts_have(all->named, pcow_resolved(s->arena, stored.items[i])))
            pcow_texts_add(&s->searched, stored.items[i], s->arena);
    }
    for (size_t i = 0; i < s->call.listing.file_count; i++) {
        const pcow_data_file *file = &s->call.listing.files[i];
        if (!file->is_superseded)
            continue;
        /* In a bucket the listing settles it, and a look at each file would cost a request. */
        bool is_there = pcow_texts_have(all->stored, file->path);
        if (!is_there &&
            !(!pcow_is_local(file->path) && pcow_name_below(dataset->root, file->path)))
            PCOW_TRY(pcow_has_file(dataset->run.storage, file->path, &is_there, error));
        pcow_texts_add(is_there ? &s->searched : &all->gone, file->path, s->arena);
    }
    pcow_texts_sort(&s->searched);
    return pcow_arena_status(s->arena, error);
}

pcow_status pcow_survey_ask(const survey *s, pcow_question question, pcow_texts items,
                            uint32_t **places, pcow_error *error) {
    *places = PCOW_NEW(s->arena, uint32_t, items.count);
    PCOW_TRY(pcow_arena_status(s->arena, error));
    pcow_error heard;
    return items.count == 0
               ? PCOW_OK
               : pcow_callback_status(s->taint.ask(s->taint.ask_context, question, items, *places,
                                                   pcow_callback_prepare(&heard)),
                                      &heard, error);
}

static pcow_status search(const survey *s, pcow_findings **by_file, pcow_error *error) {
    pcow_inquiry *inquiry = &s->erasure->inquiry;
    if (!s->erasure->parts)
        return pcow_search_files(inquiry, s->searched, by_file, error);
    *by_file = PCOW_NEW(s->arena, pcow_findings, s->searched.count);
    uint32_t *places;
    PCOW_TRY(pcow_survey_ask(s, PCOW_ASK_FILE, s->searched, &places, error));
    for (size_t i = 0; i < s->searched.count; i++)
        for (pcow_trace_place place = 0; place <= PCOW_TRACE_LABEL; place++)
            if (places[i] & PCOW_PLACE(place))
                pcow_note_finding(pcow_site_of(inquiry, *by_file + i, s->searched.items[i]), place,
                                  NULL);
    return PCOW_OK;
}

/* A near match may be another person, and so may the path that is named after one. */
static bool holds_subject(uint32_t places) {
    if (places & PCOW_PLACE(PCOW_TRACE_NEAR_MATCH))
        places &= ~PCOW_PLACE(PCOW_TRACE_PATH);
    return places & ~(PCOW_PLACE(PCOW_TRACE_NEAR_MATCH) | PCOW_PLACE(PCOW_TRACE_UNCHECKED) |
                      PCOW_PLACE(PCOW_TRACE_OTHER_FILE));
}

static bool is_parquet(pcow_storage *storage, const char *path) {
    PCOW_CLEANUP(pcow_source_close) pcow_source source = PCOW_INIT(pcow_source);
    char magic[PCOW_MAGIC_SIZE];
    return pcow_storage_open(storage, path, &source, NULL) == PCOW_OK &&
           pcow_source_read(&source, 0, sizeof magic, magic, NULL) == PCOW_OK &&
           memcmp(magic, PCOW_MAGIC, sizeof magic) == 0;
}

static void judge_file(survey *s, const char *path, pcow_findings *findings) {
    const bool is_superseded = pcow_listing_find(&s->call.listing, path);
    const bool is_stray = !is_superseded && s->call.dataset->format.history &&
                          is_parquet(s->call.dataset->run.storage, path);
    const bool is_own = is_stray && pcow_lies_in_table(s, path) && pcow_is_tables_own(s, path);
    if (is_own)
        pcow_texts_add(&s->taint.strays, path, s->arena);
    if ((is_superseded || is_own) && holds_subject(pcow_findings_places(findings)))
        pcow_texts_add(&s->taint.held, path, s->arena);
    for (pcow_finding *one = findings->first; one && (is_superseded || is_stray); one = one->next)
        if (one->trace.place != PCOW_TRACE_UNCHECKED || !one->trace.detail)
            one->trace.detail = is_stray ? "a file that no snapshot has" : "a superseded file";
    pcow_findings_take(&s->findings, findings);
}

static pcow_status find_taint(survey *s, pcow_texts gone, pcow_error *error) {
    pcow_findings *by_file;
    PCOW_TRY(search(s, &by_file, error));
    for (size_t i = 0; i < s->searched.count; i++)
        judge_file(s, s->searched.items[i], &by_file[i]);
    uint32_t *places;
    PCOW_TRY(pcow_survey_ask(s, PCOW_ASK_BOUNDS, gone, &places, error));
    for (size_t i = 0; i < gone.count; i++)
        if (places[i])
            pcow_texts_add(&s->taint.gone, gone.items[i], s->arena);
    return pcow_arena_status(s->arena, error);
}

pcow_status pcow_survey_table(survey *s, pcow_erasure *e, pcow_error *error) {
    const pcow_table_operation operation =
        e->dataset.format.history ? PCOW_TABLE_HISTORY : PCOW_TABLE_READ;
    *s = (survey){e,
                  &e->inquiry.arena,
                  {&e->dataset, PCOW_TO_GLANCE, .operation = operation},
                  .taint = {.struct_size = sizeof s->taint,
                            .key = {e->options.key, e->options.key_count},
                            .doomed = e->changed,
                            .ask = e->parts ? e->parts->ask : pcow_ask_inquiry,
                            .ask_context = e->parts ? e->parts->context : &e->inquiry}};
    e->inquiry.call = &s->call;
    PCOW_TRY(pcow_call_enter(&s->call, error));
    sorting all = {.survey = s};
    PCOW_TRY(ask_format(&all, error));
    PCOW_TRY(list_stored(&all, error));
    PCOW_TRY(sort_files(&all, error));
    return find_taint(s, all.gone, error);
}

void pcow_table_survey_free(survey *s) {
    if (!s->erasure)
        return;
    s->erasure->inquiry.call = &s->erasure->call;
    pcow_call_end(&s->call);
}
