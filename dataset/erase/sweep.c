/* Searches all of a table but its live files, and purges it on request. */
#include "dataset/erase/survey.h"

static void note(pcow_erasure *e, pcow_trace_place place, const char *path, const char *detail) {
    pcow_note_finding(pcow_site_of(&e->inquiry, &e->remaining, path), place, detail);
}

static pcow_status judge(const pcow_table_survey *s, pcow_error *error) {
    pcow_erasure *e = s->erasure;
    const pcow_history_step step =
        e->options.purge && e->options.dry_run ? PCOW_HISTORY_FORESEE : PCOW_HISTORY_JUDGE;
    pcow_history_answer answer;
    PCOW_TRY(pcow_ask_history(e, step, &s->taint, &answer, error));
    for (size_t i = 0; i < answer.trace_count; i++)
        note(e, answer.traces[i]->place, answer.traces[i]->path, answer.traces[i]->detail);
    return PCOW_OK;
}

/* Of the findings from before a purge, keeps those whose files nothing leads to any more. */
static pcow_status report_outside(const pcow_table_survey *s, pcow_findings before,
                                  pcow_error *error) {
    while (before.first) {
        const char *path = before.first->trace.path;
        bool is_there = false;
        if (!pcow_lies_in_table(s, path) && !pcow_texts_have(s->searched, path))
            PCOW_TRY(pcow_has_file(s->call.dataset->run.storage, path, &is_there, error));
        pcow_findings_take_first(is_there ? &s->erasure->remaining : NULL, &before);
    }
    return PCOW_OK;
}

/* A purge drops from the list those that have become the table's. */
static pcow_status report_spared(const pcow_table_survey *s, bool purges, pcow_error *error) {
    pcow_texts paths = {0}, reported = {0}, spared = {0};
    PCOW_TRY(pcow_spared_read(s, &paths, error));
    for (const pcow_finding *one = s->erasure->remaining.first; paths.count && one; one = one->next)
        pcow_texts_add(&reported, one->trace.path, s->arena);
    pcow_texts_sort(&reported);
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        const pcow_data_file *listed = pcow_listing_find(&s->call.listing, path);
        if ((listed && !listed->is_superseded) ||
            (pcow_is_tables_own(s, path) && !pcow_texts_have(s->taint.strays, path)))
            continue;
        pcow_texts_add(&spared, path, s->arena);
        if (!pcow_texts_have(reported, path))
            note(s->erasure, PCOW_TRACE_EARLIER_ROWS, path, "a file that a purge may not remove");
    }
    return purges ? pcow_spared_write(s, &spared, error) : PCOW_OK;
}

/* Other tables may share the directories outside, so only what was removed there loses its past. */
static pcow_status search_storage(const pcow_table_survey *s, bool purges, pcow_texts removed,
                                  pcow_error *error) {
    pcow_erasure *e = s->erasure;
    PCOW_TRY(pcow_find_old_versions(e, purges, error));
    PCOW_TRY(pcow_find_uploads(e, error));
    for (size_t i = 0; i < removed.count; i++)
        PCOW_TRY(pcow_find_kept_at(e, removed.items[i], true, error));
    for (size_t i = 0; i < s->directories.count; i++)
        PCOW_TRY(
            pcow_find_kept_at(e, pcow_as_folder(s->arena, s->directories.items[i]), false, error));
    return PCOW_OK;
}

/* Only the parts know the subjects, so they are asked about each name in the paths. */
static pcow_status mask_paths(const pcow_table_survey *s, pcow_findings findings,
                              pcow_error *error) {
    pcow_texts names = {0};
    for (const pcow_finding *one = findings.first; one; one = one->next)
        for (char *rest = pcow_arena_string(s->arena, one->trace.path); rest;)
            pcow_texts_add(&names, strsep(&rest, "/"), s->arena);
    uint32_t *places;
    PCOW_TRY(pcow_survey_ask(s, PCOW_ASK_NAME, names, &places, error));
    size_t at = 0;
    for (pcow_finding *one = findings.first; one && at < names.count; one = one->next) {
        PCOW_AUTO(pcow_buffer) masked = {0};
        for (const char *rest = one->trace.path;; rest++) {
            pcow_buffer_printf(&masked, "%s%s", rest == one->trace.path ? "" : "/",
                               places[at] ? "***" : names.items[at]);
            at++;
            if (!(rest = strchr(rest, '/')))
                break;
        }
        s->arena->failed |= masked.failed;
        one->trace.path = pcow_arena_text(s->arena, pcow_buffer_bytes(&masked));
    }
    return PCOW_OK;
}

pcow_status pcow_sweep(pcow_erasure *e, pcow_error *error) {
    const bool purges = e->options.purge && !e->options.dry_run;
    const bool has_history = e->dataset.format.history;
    pcow_purged purged = {0};
    if (has_history && purges)
        PCOW_TRY(pcow_purge_history(e, &purged, error));
    PCOW_AUTO(pcow_table_survey) s = {0};
    PCOW_TRY(pcow_survey_table(&s, e, error));
    pcow_findings_take(&e->remaining, &s.findings);
    if (has_history) {
        PCOW_TRY(judge(&s, error));
        PCOW_TRY(report_outside(&s, purged.before, error));
        PCOW_TRY(report_spared(&s, purges, error));
        PCOW_TRY(purges ? pcow_purge_indexes(&s, error) : PCOW_OK);
    }
    PCOW_TRY(pcow_sweep_empty_partitions(&s, purges, error));
    PCOW_TRY(search_storage(&s, purges, purged.removed, error));
    for (size_t i = 0; e->dataset.options.table && e->options.dry_run && i < e->changed.count; i++)
        note(e, PCOW_TRACE_ROWS, e->changed.items[i], "a live file");
    if (e->parts) {
        PCOW_TRY(mask_paths(&s, e->remaining, error));
        PCOW_TRY(mask_paths(&s, e->cleaned, error));
    }
    return pcow_arena_status(s.arena, error);
}
