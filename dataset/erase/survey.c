#include "dataset/erase/survey.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "dataset/deletes/record.h"
#include "dataset/erase/questions.h"
#include "dataset/erase/spared.h"
#include "dataset/table/paths.h"
#include "format/footer.h"
#include "io/files.h"
#include "io/source.h"

typedef pcow_survey_of_table survey;

const char *pcow_resolved(pcow_arena *arena, const char *path) {
    char real[PATH_MAX];
    const bool is_local = pcow_is_local(path), is_resolved = is_local && realpath(path, real);
    arena->failed |= is_local && !is_resolved && errno == ENOMEM;
    return pcow_join(arena, "", is_resolved ? real : path);
}

static bool lies_in_any(const char *const *directories, size_t count, const char *resolved) {
    for (size_t i = 0; i < count; i++) {
        const char *name = pcow_name_below(directories[i], resolved);
        if (name && pcow_stays_inside(name))
            return true;
    }
    return false;
}

bool pcow_lies_in_table(const survey *s, const char *path) {
    return lies_in_any(pcow_texts_in(&s->homes).items, 1, pcow_resolved(s->arena, path));
}

bool pcow_is_tables_own(const survey *s, const char *path) {
    const char *resolved = pcow_resolved(s->arena, path);
    const pcow_texts homes = pcow_texts_in(&s->homes), inner = pcow_texts_in(&s->inner);
    return lies_in_any(homes.items, homes.count, resolved) &&
           !lies_in_any(inner.items, inner.count, resolved);
}

/* What is known while the files are sorted. */
typedef struct sorting {
    survey *survey;
    pcow_buffer named;    /* by the listing or as metadata; resolved and sorted */
    pcow_buffer metadata; /* sorted */
    pcow_buffer stored;   /* all that the directories hold; sorted */
} sorting;

static pcow_status ask_format(sorting *all, pcow_error *error) {
    survey *s = all->survey;
    const pcow_table_format *format = &s->call.dataset->format;
    pcow_history_answer answer = PCOW_INIT(pcow_history_answer);
    pcow_error heard;
    if (format->history)
        PCOW_TRY(pcow_callback_status(
            format->history->describe(format->context, &answer, pcow_callback_prepare(&heard)),
            &heard, error));
    pcow_texts_keep(&all->metadata, answer.metadata, s->arena);
    pcow_texts_keep(&s->directories, answer.directories, s->arena);
    pcow_text_add(&s->homes, pcow_resolved(s->arena, s->call.dataset->real_path));
    for (size_t i = 0; i < answer.directories.count; i++)
        pcow_text_add(&s->homes, pcow_resolved(s->arena, answer.directories.items[i]));
    for (size_t i = 0; i < answer.metadata.count; i++)
        pcow_text_add(&all->named, pcow_resolved(s->arena, answer.metadata.items[i]));
    for (size_t i = 0; i < s->call.listing.file_count; i++)
        pcow_text_add(&all->named, pcow_resolved(s->arena, s->call.listing.files[i].path));
    PCOW_TRY(pcow_texts_sort(&all->metadata, error));
    PCOW_TRY(pcow_texts_sort(&all->named, error));
    PCOW_TRY(pcow_buffer_status(&s->directories, error));
    return pcow_buffer_status(&s->homes, error);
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
        pcow_text_add(&all->stored, pcow_arena_string(all->survey->arena, object->path));
    return pcow_buffer_status(&all->stored, error);
}

static pcow_status list_stored(sorting *all, pcow_error *error) {
    survey *s = all->survey;
    const pcow_texts others = pcow_texts_in(&s->directories);
    for (size_t i = 0; !s->call.dataset->is_one_file && i <= others.count; i++) {
        const char *prefix =
            pcow_as_folder(s->arena, i ? others.items[i - 1] : s->call.dataset->root);
        PCOW_TRY(pcow_arena_status(s->arena, error));
        PCOW_TRY(pcow_storage_list(s->call.dataset->run.storage, prefix, false, note_stored, all,
                                   error));
    }
    return pcow_texts_sort(&all->stored, error);
}

static void note_inner_table(survey *s, const char *path) {
    const char *folder = pcow_parent_of(s->arena, path), *name = pcow_base_name(folder);
    const bool is_metadata =
        strcmp(name, "_delta_log") == 0 ||
        (strcmp(name, "metadata") == 0 && strstr(pcow_base_name(path), ".metadata.json"));
    const char *table =
        is_metadata ? pcow_resolved(s->arena, pcow_parent_of(s->arena, folder)) : "";
    const char *below = pcow_name_below(pcow_texts_in(&s->homes).items[0], table);
    const pcow_texts known = pcow_texts_in(&s->inner);
    if (below && *below && (known.count == 0 || strcmp(known.items[known.count - 1], table) != 0))
        pcow_text_add(&s->inner, table);
}

static pcow_status sort_files(sorting *all, pcow_error *error) {
    survey *s = all->survey;
    const pcow_dataset *dataset = s->call.dataset;
    const pcow_texts stored = pcow_texts_in(&all->stored);
    for (size_t i = 0; i < stored.count; i++) {
        if (pcow_texts_have(&all->metadata, stored.items[i]))
            continue;
        note_inner_table(s, stored.items[i]);
        if (!pcow_texts_have(&all->named, pcow_resolved(s->arena, stored.items[i])))
            pcow_text_add(&s->searched, stored.items[i]);
    }
    for (size_t i = 0; i < s->call.listing.file_count; i++) {
        const pcow_data_file *file = &s->call.listing.files[i];
        if (!file->is_superseded)
            continue;
        /* In a bucket the listing settles it, and a look at each file would cost a request. */
        bool is_there = pcow_texts_have(&all->stored, file->path);
        if (!is_there &&
            !(!pcow_is_local(file->path) && pcow_name_below(dataset->root, file->path)))
            PCOW_TRY(pcow_has_file(dataset->run.storage, file->path, &is_there, error));
        pcow_text_add(is_there ? &s->searched : &s->gone, pcow_arena_string(s->arena, file->path));
    }
    PCOW_TRY(pcow_buffer_status(&s->inner, error));
    return pcow_texts_sort(&s->searched, error);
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

static pcow_status search(const survey *s, pcow_findings *by_file, pcow_error *error) {
    const pcow_texts paths = pcow_texts_in(&s->searched);
    if (!s->sweep->parts)
        return pcow_search_files(s->sweep->inquiry, paths, by_file, error);
    uint32_t *places;
    PCOW_TRY(pcow_survey_ask(s, PCOW_ASK_FILE, paths, &places, error));
    for (size_t i = 0; i < paths.count; i++)
        for (pcow_trace_place place = 0; place <= PCOW_TRACE_LABEL; place++)
            if (places[i] & PCOW_PLACE(place))
                pcow_findings_note(&by_file[i], place, paths.items[i], NULL);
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
    pcow_source source = PCOW_INIT(pcow_source);
    char magic[PCOW_MAGIC_SIZE] = "";
    if (pcow_storage_open(storage, path, &source, NULL) != PCOW_OK)
        return false;
    (void)pcow_source_read(&source, 0, PCOW_MIN(source.size, sizeof magic), magic, NULL);
    pcow_source_close(&source);
    return memcmp(magic, PCOW_MAGIC, sizeof magic) == 0;
}

static void judge_file(survey *s, const char *path, pcow_findings *findings) {
    const bool is_superseded = pcow_listing_find(&s->call.listing, path);
    const bool is_stray = !is_superseded && s->call.dataset->format.history &&
                          is_parquet(s->call.dataset->run.storage, path);
    const bool is_own = is_stray && pcow_lies_in_table(s, path) && pcow_is_tables_own(s, path);
    if (is_own)
        pcow_text_add(&s->strays, path);
    if ((is_superseded || is_own) && holds_subject(pcow_findings_places(findings)))
        pcow_text_add(&s->held, path);
    if (is_superseded || is_stray)
        pcow_findings_describe(findings,
                               is_stray ? "a file that no snapshot has" : "a superseded file");
    pcow_findings_take(&s->findings, findings);
}

static pcow_status find_taint(survey *s, pcow_error *error) {
    const pcow_texts paths = pcow_texts_in(&s->searched), gone = pcow_texts_in(&s->gone);
    pcow_findings *by_file = PCOW_NEW(s->arena, pcow_findings, paths.count);
    PCOW_TRY(pcow_arena_status(s->arena, error));
    const pcow_status status = search(s, by_file, error);
    for (size_t i = 0; i < paths.count; i++)
        if (status == PCOW_OK)
            judge_file(s, paths.items[i], &by_file[i]);
        else
            pcow_findings_free(&by_file[i]);
    PCOW_TRY(status);
    uint32_t *places;
    PCOW_TRY(pcow_survey_ask(s, PCOW_ASK_BOUNDS, gone, &places, error));
    s->taint.gone.items = gone.items;
    for (size_t i = 0; i < gone.count; i++)
        if (places[i])
            PCOW_ITEMS(const char *, s->gone)[s->taint.gone.count++] = gone.items[i];
    s->taint.held = pcow_texts_in(&s->held);
    s->taint.strays = pcow_texts_in(&s->strays);
    s->arena->failed |= s->held.failed || s->strays.failed || s->gone.failed;
    return pcow_arena_status(s->arena, error);
}

pcow_status pcow_survey_table(survey *s, const pcow_sweep *sweep, pcow_error *error) {
    pcow_inquiry *inquiry = sweep->inquiry;
    const pcow_dataset *dataset = inquiry->call->dataset;
    *s = (survey){
        .sweep = sweep,
        .call = {.dataset = dataset,
                 .purpose = PCOW_TO_GLANCE,
                 .operation = dataset->format.history ? PCOW_TABLE_HISTORY : PCOW_TABLE_READ},
        .taint = {.struct_size = sizeof s->taint,
                  .key = {inquiry->key.columns, inquiry->key.count},
                  .doomed = sweep->doomed,
                  .ask = sweep->parts ? sweep->parts->ask : pcow_ask_inquiry,
                  .ask_context = sweep->parts ? sweep->parts->context : inquiry},
        .outer = inquiry->call,
        .arena = &inquiry->arena};
    inquiry->call = &s->call;
    PCOW_TRY(pcow_call_enter(&s->call, error));
    sorting all = {.survey = s};
    pcow_status status = ask_format(&all, error);
    if (status == PCOW_OK)
        status = list_stored(&all, error);
    if (status == PCOW_OK)
        status = sort_files(&all, error);
    pcow_buffer_free(&all.named);
    pcow_buffer_free(&all.metadata);
    pcow_buffer_free(&all.stored);
    return status == PCOW_OK ? find_taint(s, error) : status;
}

void pcow_survey_end(survey *s) {
    if (s->call.dataset) {
        s->sweep->inquiry->call = s->outer;
        pcow_call_end(&s->call);
    }
    pcow_buffer *lists[] = {&s->directories, &s->homes, &s->inner, &s->searched,
                            &s->strays,      &s->held,  &s->gone};
    for (size_t i = 0; i < PCOW_COUNT_OF(lists); i++)
        pcow_buffer_free(lists[i]);
    pcow_findings_free(&s->findings);
    *s = (survey){0};
}
