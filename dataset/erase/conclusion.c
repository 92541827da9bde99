#include "dataset/erase/conclusion.h"

#include <inttypes.h>
#include <stdio.h>

#include "dataset/change/report.h"
#include "dataset/erase/audit.h"
#include "dataset/erase/mask.h"
#include "dataset/erase/receipt.h"
#include "dataset/erase/versions.h"
#include "io/listing.h"
#include "parquet_cow/history.h"

static const pcow_dataset *dataset_of(const pcow_conclusion *c) {
    return c->inquiry->call->dataset;
}

pcow_status pcow_conclusion_prepare(pcow_conclusion *c, pcow_error *error) {
    const pcow_table_format *format = &dataset_of(c)->format;
    if (c->options->purge && format->list && (!format->history || format->is_part))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "only a whole table with a history can be purged");
    pcow_history_answer answer = PCOW_INIT(pcow_history_answer);
    pcow_error heard;
    if (format->history)
        PCOW_TRY(
            pcow_callback_status(format->history->prepare(format->context, c->options->purge,
                                                          &answer, pcow_callback_prepare(&heard)),
                                 &heard, error));
    if (answer.operation_id)
        c->operation_id = pcow_arena_string(&c->inquiry->arena, answer.operation_id);
    return pcow_arena_status(&c->inquiry->arena, error);
}

/* Neither a table's commit nor a caller's can carry a receipt, or discard other files. */
static bool commits_elsewhere(const pcow_conclusion *c) {
    return c->sweep.parts || dataset_of(c)->options.table;
}

/* The commit itself makes history and old versions. */
static bool has_past(const pcow_conclusion *c) {
    const pcow_dataset *dataset = dataset_of(c);
    if (commits_elsewhere(c))
        return !dataset->format.is_part && (c->sweep.parts || c->inquiry->keys->distinct > 0);
    return !c->destination.output && !c->destination.stage_directory &&
           c->inquiry->keys->distinct > 0 &&
           ((dataset->path && pcow_keeps_history(dataset->run.storage, dataset->path)) ||
            (dataset->state && pcow_keeps_history(dataset->run.storage, dataset->state)));
}

static pcow_status search_past(pcow_conclusion *c, pcow_error *error) {
    const bool purges = c->options->purge, is_dry = c->options->dry_run;
    if (!commits_elsewhere(c))
        return pcow_find_old_versions(c->inquiry, purges && !is_dry ? &c->cleaned : NULL,
                                      purges && is_dry ? &c->cleaned : &c->remaining, error);
    pcow_call_unlock(c->inquiry->call);
    return pcow_sweep_run(&c->sweep, &c->cleaned, &c->remaining, error);
}

static pcow_status describe(pcow_conclusion *c, const pcow_change_report *counts,
                            pcow_error *error) {
    pcow_forget_report *shown = &c->made->shown;
    pcow_arena *arena = &c->made->arena;
    const pcow_texts changed = c->erasure ? c->sweep.doomed : (pcow_texts){0};
    const char **paths = PCOW_NEW(arena, const char *, changed.count);
    for (size_t i = 0; paths && i < changed.count; i++)
        paths[i] = pcow_mask_path(c->inquiry, changed.items[i], arena);
    const pcow_bytes snapshots =
        pcow_bytes_of(c->sweep.snapshots, c->sweep.snapshot_count * sizeof(int64_t));
    *shown = (pcow_forget_report){.struct_size = sizeof *shown,
                                  .masked_paths = paths,
                                  .audit = &c->made->audit,
                                  .snapshots_given_up =
                                      (const void *)pcow_arena_copy(arena, snapshots).data,
                                  .snapshot_count = c->sweep.snapshot_count,
                                  .files_purged = c->sweep.files_purged};
    PCOW_TRY(pcow_audit_report_fill(&c->made->audit, c->inquiry, &c->remaining, arena, error));
    c->made->audit.files_checked -= counts->files_removed;
    c->made->audit.subjects += c->sweep.parts ? c->sweep.parts->subjects : 0;
    PCOW_TRY(pcow_findings_publish(&c->cleaned, c->inquiry, arena, &shown->cleaned,
                                   &shown->cleaned_count, error));
    return c->options->receipt ? pcow_receipt_write(c, counts, error) : PCOW_OK;
}

/* With `is_early` it is for a run that ends early, and so must not vouch for the past. */
static pcow_status describe_ahead(pcow_conclusion *c, bool is_early, pcow_error *error) {
    pcow_change_report *counts = NULL;
    if (c->erasure)
        PCOW_TRY(pcow_report_new(c->erasure->delivery, &c->counts, &counts, error));
    if (is_early)
        pcow_findings_note(&c->remaining, PCOW_TRACE_UNCHECKED, dataset_of(c)->path,
                           "the run ended before it had looked for old versions");
    const pcow_status status = describe(c, counts ? counts : &c->counts, error);
    if (is_early && status == PCOW_OK)
        pcow_findings_drop_last(&c->remaining);
    pcow_change_report_free(counts);
    return status;
}

static pcow_status save_unfinished(pcow_conclusion *c, const char *like, pcow_error *error) {
    pcow_arena *arena = &c->made->arena;
    const char *path = pcow_arena_printf(arena, "%s.unfinished", c->options->receipt_path);
    const char *text = c->made->shown.receipt;
    PCOW_TRY(pcow_arena_status(arena, error));
    pcow_receipt_place place = {0};
    pcow_status status =
        pcow_receipt_stage(dataset_of(c), NULL, path, like, text, arena, &place, error);
    if (status == PCOW_OK)
        status = pcow_receipt_save(dataset_of(c), place, text, arena, &c->unfinished, error);
    pcow_receipt_release(place);
    /* Doubt about this file is no doubt about the table. */
    if (status == PCOW_COMMIT_UNKNOWN && error)
        return error->status = PCOW_IO_ERROR;
    return status == PCOW_COMMIT_UNKNOWN ? PCOW_IO_ERROR : status;
}

static bool commit_carries_receipt(const pcow_conclusion *c) {
    return !commits_elsewhere(c) && pcow_destination_is_dataset(&c->destination);
}

static pcow_status stage_receipt(pcow_conclusion *c, pcow_error *error) {
    const pcow_dataset *dataset = dataset_of(c);
    const pcow_listing *listing = &c->inquiry->call->listing;
    const char *path = c->options->receipt_path, *text = c->made->shown.receipt;
    const char *like = listing->file_count     ? listing->files[0].path
                       : c->sweep.doomed.count ? c->sweep.doomed.items[0]
                                               : dataset->path;
    if (commit_carries_receipt(c))
        return dataset->target->stage_receipt(c->erasure->delivery, path, like, text, error);
    PCOW_TRY(
        pcow_receipt_stage(dataset, NULL, path, like, text, &c->made->arena, &c->receipt, error));
    return commits_elsewhere(c) && c->sweep.doomed.count ? save_unfinished(c, like, error)
                                                         : PCOW_OK;
}

static pcow_status save_receipt(pcow_conclusion *c, pcow_error *error) {
    const pcow_dataset *dataset = dataset_of(c);
    pcow_forget_report *shown = &c->made->shown;
    if (commit_carries_receipt(c))
        return dataset->target->save_receipt(c->erasure->delivery, shown->receipt, &c->made->arena,
                                             &shown->receipt_path, error);
    pcow_error failure;
    if (pcow_receipt_save(dataset, c->receipt, shown->receipt, &c->made->arena,
                          &shown->receipt_path, &failure) != PCOW_OK)
        pcow_note(dataset, "the receipt could not be saved: %s", failure.message);
    return PCOW_OK;
}

static pcow_status commit(pcow_conclusion *c, pcow_error *error) {
    const pcow_forget_parts *parts = c->sweep.parts;
    pcow_status status = PCOW_OK;
    pcow_error heard;
    if (!parts)
        status =
            pcow_delivery_finish(c->erasure->delivery, &c->counts, true, &c->made->change, error);
    else if (!c->options->dry_run)
        status = pcow_callback_status(
            parts->commit(parts->context, &c->counts, pcow_callback_prepare(&heard)), &heard,
            error);
    c->is_past_commit = status == PCOW_OK || status == PCOW_COMMIT_UNKNOWN ||
                        (parts ? status == PCOW_CANCELLED : c->erasure->delivery->is_decided);
    return status;
}

/* Makes a failure tell what stands already. */
static pcow_status after_commit(const pcow_conclusion *c, const pcow_change_report *change,
                                pcow_status status, pcow_error *error) {
    if (!dataset_of(c)->options.table)
        return pcow_error_append(pcow_past_commit(status, error), error, "; the change is made");
    if (status == PCOW_OK || !(change->has_snapshot || c->sweep.has_begun))
        return status;
    char snapshot[64] = "", cause[2 * sizeof error->message];
    if (change->has_snapshot)
        (void)snprintf(snapshot, sizeof snapshot, "snapshot %" PRId64 " is committed%s",
                       change->snapshot, c->sweep.has_begun ? " and " : "");
    if (error)
        pcow_error_format(error, cause, sizeof cause);
    return PCOW_FAIL(error, PCOW_COMMIT_UNKNOWN, "%s%s, but then: %s", snapshot,
                     c->sweep.has_begun ? "the purge has begun (run it again to finish)" : "",
                     error ? cause : "");
}

pcow_status pcow_conclude(pcow_conclusion *c, pcow_error *error) {
    static const pcow_change_report NO_CHANGE = {.struct_size = sizeof NO_CHANGE};
    const bool looks_after = has_past(c) && !c->options->dry_run;
    const bool saves = c->options->receipt_path;
    if (has_past(c) && !looks_after)
        PCOW_TRY(search_past(c, error));
    if (saves || !looks_after)
        PCOW_TRY(describe_ahead(c, looks_after, error));
    PCOW_TRY(saves ? stage_receipt(c, error) : PCOW_OK);
    PCOW_TRY(commit(c, error));
    const pcow_change_report *change = c->made->change ? c->made->change : &c->counts;
    if (looks_after) {
        const pcow_status status = search_past(c, error);
        PCOW_TRY(after_commit(c, change, status == PCOW_OK ? describe(c, change, error) : status,
                              error));
    }
    c->made->shown.change = c->made->change ? c->made->change : &NO_CHANGE;
    return saves ? save_receipt(c, error) : PCOW_OK;
}

void pcow_conclusion_end(pcow_conclusion *c) {
    if (c->unfinished && (!c->is_past_commit || c->made->shown.receipt_path))
        (void)pcow_storage_remove(dataset_of(c)->run.storage, c->unfinished, NULL);
    pcow_receipt_release(c->receipt);
    pcow_findings_free(&c->cleaned);
    pcow_findings_free(&c->remaining);
}
