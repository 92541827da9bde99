/* The end of an erasure, once its new files are written: the commit, the search of what only then
 * shows, the report and the receipt. */
#include <inttypes.h>
#include <stdio.h>

#include "dataset/erase/erasure.h"
#include "dataset/erase/mask.h"
#include "io/listing.h"

pcow_status pcow_prepare_conclusion(pcow_erasure *e, pcow_error *error) {
    const pcow_table_format *format = &e->dataset.format;
    if (e->options.purge && format->list && (!format->history || format->is_part))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "only a whole table with a history can be purged");
    const pcow_history_step step =
        e->options.purge ? PCOW_HISTORY_PREPARE_PURGE : PCOW_HISTORY_PREPARE;
    pcow_history_answer answer;
    PCOW_TRY(pcow_ask_history(e, step, NULL, &answer, error));
    if (answer.operation_id)
        e->operation_id = pcow_arena_string(&e->inquiry.arena, answer.operation_id);
    return pcow_arena_status(&e->inquiry.arena, error);
}

/* Neither a table's commit nor a caller's can carry a receipt, or discard other files. */
static bool commits_elsewhere(const pcow_erasure *e) {
    return e->parts || e->dataset.options.table;
}

/* The commit itself makes history and old versions. A condition may hold in those of a bucket even
 * if it does in no row. */
static bool has_past(const pcow_erasure *e) {
    const pcow_dataset *dataset = &e->dataset;
    if (commits_elsewhere(e))
        return !dataset->format.is_part && !e->is_on_other_branch &&
               (e->parts || e->located.keys.distinct > 0);
    return !e->destination.output && !e->destination.stage_directory &&
           (e->located.keys.distinct > 0 || e->is_by_condition) &&
           ((dataset->path && pcow_keeps_history(dataset->run.storage, dataset->path)) ||
            (dataset->state && pcow_keeps_history(dataset->run.storage, dataset->state)));
}

static pcow_status search_past(pcow_erasure *e, pcow_error *error) {
    if (!commits_elsewhere(e))
        return pcow_find_old_versions(e, e->options.purge, error);
    pcow_call_unlock(&e->call);
    if (!e->parts && !e->options.dry_run)
        PCOW_TRY(pcow_erase_in_branches(e, error));
    return pcow_sweep(e, error);
}

static pcow_status describe(pcow_erasure *e, const pcow_change_report *counts, pcow_error *error) {
    const size_t count = e->parts ? 0 : e->changed.count;
    const char **paths = PCOW_NEW(&e->made->arena, const char *, count);
    for (size_t i = 0; paths && i < count; i++)
        paths[i] = pcow_mask_path(&e->inquiry, e->changed.items[i], &e->made->arena);
    e->made->shown.masked_paths = paths;
    PCOW_TRY(pcow_erasure_publish(e, error));
    e->made->audit.files_checked -= counts->files_removed;
    return e->options.receipt ? pcow_receipt_write(e, counts, error) : PCOW_OK;
}

/* With `is_early` it is for a run that ends early, and so must not vouch for the past. */
static pcow_status describe_ahead(pcow_erasure *e, bool is_early, pcow_error *error) {
    pcow_change_report *counts = NULL;
    if (!e->parts)
        PCOW_TRY(pcow_report_new(&e->delivery, &e->counts, &counts, error));
    const pcow_findings found = e->remaining;
    if (is_early)
        pcow_note_finding(pcow_site_of(&e->inquiry, &e->remaining, e->dataset.path),
                          PCOW_TRACE_UNCHECKED,
                          "the run ended before it had looked for old versions");
    const pcow_status status = describe(e, counts ? counts : &e->counts, error);
    e->remaining = found;
    if (found.first)
        found.last->next = NULL;
    pcow_change_report_free(counts);
    return status;
}

static pcow_status save_unfinished(pcow_erasure *e, const char *like, pcow_error *error) {
    pcow_arena *arena = &e->made->arena;
    const char *path = pcow_arena_printf(arena, "%s.unfinished", e->options.receipt_path);
    const char *text = e->made->shown.receipt;
    PCOW_TRY(pcow_arena_status(arena, error));
    pcow_receipt_place place = {0};
    pcow_status status =
        pcow_receipt_stage(&e->dataset, NULL, path, like, text, arena, &place, error);
    if (status == PCOW_OK)
        status = pcow_receipt_save(&e->dataset, place, text, arena, &e->unfinished, error);
    pcow_receipt_release(place);
    return pcow_short_of_commit(status, error);
}

static bool commit_carries_receipt(const pcow_erasure *e) {
    return !commits_elsewhere(e) && pcow_destination_is_dataset(&e->destination);
}

static pcow_status stage_receipt(pcow_erasure *e, pcow_error *error) {
    const pcow_dataset *dataset = &e->dataset;
    const pcow_listing *listing = &e->call.listing;
    const char *path = e->options.receipt_path, *text = e->made->shown.receipt;
    const char *like = listing->file_count ? listing->files[0].path
                       : e->changed.count  ? e->changed.items[0]
                                           : dataset->path;
    if (commit_carries_receipt(e))
        return dataset->target->stage_receipt(&e->delivery, path, like, text, error);
    PCOW_TRY(
        pcow_receipt_stage(dataset, NULL, path, like, text, &e->made->arena, &e->receipt, error));
    return commits_elsewhere(e) && e->changed.count ? save_unfinished(e, like, error) : PCOW_OK;
}

static pcow_status save_receipt(pcow_erasure *e, pcow_error *error) {
    const pcow_dataset *dataset = &e->dataset;
    pcow_forget_report *shown = &e->made->shown;
    if (commit_carries_receipt(e))
        return dataset->target->save_receipt(&e->delivery, shown->receipt, &e->made->arena,
                                             &shown->receipt_path, error);
    pcow_error failure;
    if (pcow_receipt_save(dataset, e->receipt, shown->receipt, &e->made->arena,
                          &shown->receipt_path, &failure) != PCOW_OK)
        pcow_note(dataset, "the receipt could not be saved: %s", failure.message);
    return PCOW_OK;
}

static pcow_status commit(pcow_erasure *e, pcow_error *error) {
    const pcow_forget_parts *parts = e->parts;
    pcow_status status = PCOW_OK;
    pcow_error heard;
    if (!parts)
        status = pcow_delivery_finish(&e->delivery, &e->counts, true, &e->made->change, error);
    else if (!e->options.dry_run)
        status = pcow_callback_status(
            parts->commit(parts->context, &e->counts, pcow_callback_prepare(&heard)), &heard,
            error);
    e->is_past_commit = status == PCOW_OK || status == PCOW_COMMIT_UNKNOWN ||
                        (parts ? status == PCOW_CANCELLED : e->delivery.is_decided);
    return status;
}

/* Makes a failure tell what stands already. */
static pcow_status after_commit(const pcow_erasure *e, const pcow_change_report *change,
                                pcow_status status, pcow_error *error) {
    if (!e->dataset.options.table)
        return pcow_error_append(pcow_past_commit(status, error), error, "; the change is made");
    if (status == PCOW_OK || !(change->has_snapshot || e->has_begun_purge))
        return status;
    char snapshot[64] = "", cause[2 * sizeof error->message];
    if (change->has_snapshot)
        (void)snprintf(snapshot, sizeof snapshot, "snapshot %" PRId64 " is committed%s",
                       change->snapshot, e->has_begun_purge ? " and " : "");
    if (error)
        pcow_error_format(error, cause, sizeof cause);
    return PCOW_FAIL(error, PCOW_COMMIT_UNKNOWN, "%s%s, but then: %s", snapshot,
                     e->has_begun_purge ? "the purge has begun (run it again to finish)" : "",
                     error ? cause : "");
}

pcow_status pcow_conclude(pcow_erasure *e, pcow_error *error) {
    const bool looks_after = has_past(e) && !e->options.dry_run;
    const bool saves = e->options.receipt_path;
    if (has_past(e) && !looks_after)
        PCOW_TRY(search_past(e, error));
    if (saves || !looks_after)
        PCOW_TRY(describe_ahead(e, looks_after, error));
    PCOW_TRY(saves ? stage_receipt(e, error) : PCOW_OK);
    PCOW_TRY(commit(e, error));
    const pcow_change_report *change = e->made->change ? e->made->change : &e->counts;
    if (looks_after) {
        const pcow_status status = search_past(e, error);
        PCOW_TRY(after_commit(e, change, status == PCOW_OK ? describe(e, change, error) : status,
                              error));
    }
    if (e->made->change)
        e->made->shown.change = e->made->change;
    return saves ? save_receipt(e, error) : PCOW_OK;
}
