#include "dataset/erase/sweep.h"

#include "dataset/erase/purge.h"
#include "dataset/erase/spared.h"
#include "dataset/erase/survey.h"
#include "dataset/erase/versions.h"
#include "dataset/table/paths.h"
#include "io/files.h"

enum { MOST_ATTEMPTS = 20 };

typedef struct sweeping {
    pcow_sweep *sweep;
    const pcow_dataset *dataset;
    const struct pcow_table_history *history;
    pcow_arena *arena;
    pcow_survey_of_table survey;
    pcow_buffer spared;    /* const char *, as are the next two */
    pcow_buffer unneeded;  /* afterwards, those that were removed outside the table's directory */
    pcow_buffer reported;  /* the paths of the findings */
    pcow_findings outside; /* a purge may leave their files, and remove all that leads to them */
    pcow_findings found;
} sweeping;

static void keep_snapshots(sweeping *s, const pcow_history_answer *answer) {
    const pcow_bytes all =
        pcow_bytes_of(answer->snapshots, answer->snapshot_count * sizeof(int64_t));
    s->sweep->snapshots = (const void *)pcow_arena_copy(s->arena, all).data;
    s->sweep->snapshot_count = answer->snapshot_count;
}

static const char *model_of(const sweeping *s) {
    const pcow_listing *listing = &s->survey.call.listing;
    for (size_t i = 0; i < listing->file_count; i++)
        if (!listing->files[i].is_superseded)
            return listing->files[i].path;
    return s->dataset->real_path;
}

/* A rollback may have brought a file back meanwhile. */
static pcow_status list_live(const sweeping *s, pcow_buffer *live, pcow_error *error) {
    pcow_call call;
    const pcow_status status = pcow_call_begin(&call, s->dataset, PCOW_TO_GLANCE, error);
    for (size_t i = 0; status == PCOW_OK && i < call.listing.file_count; i++)
        pcow_text_add(live, pcow_resolved(s->arena, call.listing.files[i].path));
    pcow_call_end(&call);
    return status == PCOW_OK ? pcow_texts_sort(live, error) : status;
}

static pcow_status remove_unneeded(sweeping *s, pcow_error *error) {
    pcow_buffer live = {0}, own = {0};
    pcow_status status = list_live(s, &live, error);
    const pcow_texts paths = pcow_texts_in(&s->unneeded);
    for (size_t i = 0; status == PCOW_OK && i < paths.count; i++)
        if (!pcow_texts_have(&live, pcow_resolved(s->arena, paths.items[i])))
            pcow_text_add(pcow_is_tables_own(&s->survey, paths.items[i]) ? &own : &s->spared,
                          paths.items[i]);
    s->arena->failed |= own.failed || s->unneeded.failed;
    if (status == PCOW_OK)
        status = pcow_spared_write(s->dataset, model_of(s), s->arena, &s->spared, error);
    s->unneeded.size = 0;
    for (size_t i = 0; status == PCOW_OK && i < pcow_texts_in(&own).count; i++) {
        const char *path = pcow_texts_in(&own).items[i];
        if (!pcow_lies_in_table(&s->survey, path))
            pcow_text_add(&s->unneeded, path);
        status = pcow_purge_file(s->dataset->run.storage, path, s->arena, &s->sweep->files_purged,
                                 error);
    }
    pcow_buffer_free(&live);
    pcow_buffer_free(&own);
    return status;
}

static pcow_status try_purge(sweeping *s, bool *is_done, pcow_error *error) {
    PCOW_TRY(pcow_survey_table(&s->survey, s->sweep, error));
    pcow_history_answer answer = PCOW_INIT(pcow_history_answer);
    pcow_error heard;
    PCOW_TRY(pcow_callback_status(s->history->give_up(s->dataset->format.context, &s->survey.taint,
                                                      &answer, pcow_callback_prepare(&heard)),
                                  &heard, error));
    *is_done = !answer.has_moved && answer.to_rewrite.count == 0;
    s->sweep->has_begun |= !*is_done || answer.snapshot_count > 0;
    s->unneeded.size = 0;
    pcow_texts_keep(&s->unneeded, *is_done ? answer.unneeded : answer.to_rewrite, s->arena);
    PCOW_TRY(pcow_buffer_status(&s->unneeded, error));
    if (answer.to_rewrite.count > 0)
        return pcow_purge_deleted_rows(s->dataset, pcow_texts_in(&s->unneeded), error);
    if (!*is_done)
        return PCOW_OK;
    keep_snapshots(s, &answer);
    pcow_texts_keep(&s->spared, answer.doubtful, s->arena);
    pcow_findings_take(&s->outside, &s->survey.findings);
    return remove_unneeded(s, error);
}

static pcow_status purge(sweeping *s, pcow_error *error) {
    bool is_done = false;
    for (int attempt = 0; !is_done && attempt < MOST_ATTEMPTS; attempt++) {
        PCOW_TRY(try_purge(s, &is_done, error));
        pcow_survey_end(&s->survey);
    }
    return is_done ? PCOW_OK
                   : pcow_in_file(PCOW_FAIL(error, PCOW_CONFLICT,
                                            "other writers kept the purge from ending"),
                                  error, s->dataset->path);
}

static pcow_status judge(sweeping *s, pcow_error *error) {
    pcow_history_answer answer = PCOW_INIT(pcow_history_answer);
    const bool foresees = s->sweep->purge && s->sweep->dry_run;
    pcow_error heard;
    PCOW_TRY(
        pcow_callback_status(s->history->judge(s->dataset->format.context, &s->survey.taint,
                                               foresees, &answer, pcow_callback_prepare(&heard)),
                             &heard, error));
    if (foresees)
        keep_snapshots(s, &answer);
    for (size_t i = 0; i < answer.trace_count; i++) {
        const pcow_trace *trace = answer.traces[i];
        pcow_findings_note(&s->found, trace->place, pcow_arena_string(s->arena, trace->path),
                           trace->detail);
    }
    return PCOW_OK;
}

static pcow_status report_outside(sweeping *s, pcow_error *error) {
    for (size_t i = 0; i < pcow_finding_count(&s->outside); i++) {
        pcow_finding *one = pcow_finding_at(&s->outside, i);
        const char *path = one->site.path;
        bool is_there = false;
        if (!pcow_lies_in_table(&s->survey, path) && !pcow_texts_have(&s->survey.searched, path))
            PCOW_TRY(pcow_has_file(s->dataset->run.storage, path, &is_there, error));
        if (is_there && one->subjects.size)
            pcow_findings_add(&s->found, one->place, one->site, one->detail, &one->subjects);
        else if (is_there)
            pcow_findings_note(&s->found, one->place, path, one->detail);
    }
    return PCOW_OK;
}

/* Drops from the list those that have become the table's. */
static pcow_status report_spared(sweeping *s, pcow_error *error) {
    for (size_t i = 0; i < pcow_finding_count(&s->found); i++)
        pcow_text_add(&s->reported, pcow_finding_at(&s->found, i)->site.path);
    PCOW_TRY(pcow_texts_sort(&s->reported, error));
    const pcow_texts paths = pcow_texts_in(&s->spared);
    s->spared.size = 0;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        const pcow_data_file *listed = pcow_listing_find(&s->survey.call.listing, path);
        if ((listed && !listed->is_superseded) ||
            (pcow_is_tables_own(&s->survey, path) && !pcow_texts_have(&s->survey.strays, path)))
            continue;
        pcow_text_add(&s->spared, path);
        if (!pcow_texts_have(&s->reported, path))
            pcow_findings_note(&s->found, PCOW_TRACE_EARLIER_ROWS, path,
                               "a file that a purge may not remove");
    }
    return PCOW_OK;
}

/* Other tables may share the directories outside, so only what was removed there loses its past. */
static pcow_status search_storage(sweeping *s, bool purges, pcow_findings *cleaned,
                                  pcow_error *error) {
    pcow_inquiry *inquiry = s->sweep->inquiry;
    PCOW_TRY(pcow_find_old_versions(inquiry, purges ? cleaned : NULL, &s->found, error));
    PCOW_TRY(pcow_find_uploads(inquiry, &s->found, &s->found, error));
    const pcow_texts removed = pcow_texts_in(&s->unneeded);
    for (size_t i = 0; i < removed.count; i++)
        PCOW_TRY(pcow_find_kept_at(inquiry, removed.items[i], cleaned, &s->found, error));
    const pcow_texts others = pcow_texts_in(&s->survey.directories);
    for (size_t i = 0; i < others.count; i++)
        PCOW_TRY(pcow_find_kept_at(inquiry, pcow_as_folder(s->arena, others.items[i]), NULL,
                                   &s->found, error));
    return PCOW_OK;
}

/* Only the parts know the subjects, so they are asked about each name in the paths. */
static pcow_status mask_paths(sweeping *s, pcow_findings *findings, pcow_error *error) {
    pcow_buffer names = {0}, masked = {0};
    for (size_t i = 0; i < pcow_finding_count(findings); i++)
        for (char *rest = pcow_arena_string(s->arena, pcow_finding_at(findings, i)->site.path);
             rest;)
            pcow_text_add(&names, strsep(&rest, "/"));
    const pcow_texts all = pcow_texts_in(&names);
    uint32_t *places = NULL;
    s->arena->failed |= names.failed;
    const pcow_status status = pcow_survey_ask(&s->survey, PCOW_ASK_NAME, all, &places, error);
    for (size_t i = 0, at = 0; status == PCOW_OK && i < pcow_finding_count(findings); i++) {
        pcow_site *site = &pcow_finding_at(findings, i)->site;
        masked.size = 0;
        for (const char *rest = site->path; rest; rest = strchr(rest, '/'), rest += !!rest, at++)
            pcow_buffer_printf(&masked, "%s%s", rest == site->path ? "" : "/",
                               places[at] ? "***" : all.items[at]);
        s->arena->failed |= masked.failed;
        site->path = pcow_arena_text(s->arena, pcow_buffer_bytes(&masked));
    }
    pcow_buffer_free(&names);
    pcow_buffer_free(&masked);
    return status;
}

static pcow_status run(sweeping *s, pcow_findings *cleaned, pcow_error *error) {
    const bool purges = s->sweep->purge && !s->sweep->dry_run;
    if (s->history && purges) {
        PCOW_TRY(pcow_spared_read(s->dataset, s->arena, &s->spared, error));
        PCOW_TRY(purge(s, error));
    }
    PCOW_TRY(pcow_survey_table(&s->survey, s->sweep, error));
    pcow_findings_take(&s->found, &s->survey.findings);
    if (s->history) {
        s->spared.size = 0;
        PCOW_TRY(judge(s, error));
        PCOW_TRY(report_outside(s, error));
        PCOW_TRY(pcow_spared_read(s->dataset, s->arena, &s->spared, error));
        PCOW_TRY(report_spared(s, error));
    }
    if (s->history && purges) {
        PCOW_TRY(pcow_spared_write(s->dataset, model_of(s), s->arena, &s->spared, error));
        PCOW_TRY(pcow_purge_indexes(&s->survey.call, s->arena, &s->found, error));
    }
    PCOW_TRY(search_storage(s, purges, cleaned, error));
    for (size_t i = 0; s->dataset->options.table && s->sweep->dry_run && i < s->sweep->doomed.count;
         i++)
        pcow_findings_note(&s->found, PCOW_TRACE_ROWS, s->sweep->doomed.items[i], "a live file");
    if (s->sweep->parts) {
        PCOW_TRY(mask_paths(s, &s->found, error));
        PCOW_TRY(mask_paths(s, cleaned, error));
    }
    return pcow_arena_status(s->arena, error);
}

pcow_status pcow_sweep_run(pcow_sweep *sweep, pcow_findings *cleaned, pcow_findings *remaining,
                           pcow_error *error) {
    const pcow_dataset *dataset = sweep->inquiry->call->dataset;
    sweeping s = {sweep, dataset, dataset->format.history, .arena = &sweep->inquiry->arena};
    const pcow_status status = run(&s, cleaned, error);
    pcow_findings_take(remaining, &s.found);
    pcow_survey_end(&s.survey);
    pcow_findings_free(&s.outside);
    pcow_buffer_free(&s.spared);
    pcow_buffer_free(&s.unneeded);
    pcow_buffer_free(&s.reported);
    return status;
}
