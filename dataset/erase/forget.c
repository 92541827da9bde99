/* Forgets: finds the subjects' rows, settles which values must go, erases them from each file,
 * proves it, and commits.
 *
 * Rows are first found as for any change, by indexes, bounds and Bloom filters. Should the proof
 * find one more, because a writer's metadata is false, all starts again and trusts none of them. */
#include <stdlib.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/erase/audit.h"
#include "dataset/erase/mask.h"
#include "dataset/erase/other_places.h"
#include "dataset/erase/receipt.h"
#include "dataset/erase/receipt_file.h"
#include "dataset/erase/redaction.h"
#include "dataset/erase/row_values.h"
#include "dataset/erase/rows.h"
#include "dataset/erase/tombstones.h"
#include "dataset/erase/versions.h"
#include "dataset/locate/locate.h"
#include "io/s3/address.h"

typedef struct owned_report {
    pcow_forget_report shown; /* first, so that a pointer to it is one to the whole */
    pcow_audit_report audit;
    pcow_change_report *change;
    pcow_arena arena;
} owned_report;

typedef struct attempt {
    const pcow_forget_options *options;
    const pcow_input *input;
    pcow_destination destination;
    pcow_purpose purpose;
    bool reads_every_page;
    pcow_call call;
    pcow_index_set *indexes;
    pcow_located located;
    pcow_inquiry inquiry;
    pcow_other_places around;
    pcow_delivery delivery;
    pcow_erasure erasure;
    pcow_change_report counts;
    pcow_findings cleaned;
    pcow_findings remaining;
    owned_report *report;
    pcow_receipt_place receipt; /* of files that are not committed */
} attempt;

static pcow_status scan_file(void *context, size_t index, const pcow_file *file,
                             pcow_error *error) {
    attempt *a = context;
    return pcow_find_subjects(&a->inquiry, &a->call.listing.files[index], file,
                              &a->located.matches[index], NULL, error);
}

static pcow_status find_rows(attempt *a, pcow_error *error) {
    pcow_located *located = &a->located;
    if (!a->reads_every_page) {
        const pcow_search search = {
            .input = a->input, .key = a->inquiry.key, .indexes = a->indexes};
        PCOW_TRY(pcow_locate(&a->call, &search, located, error));
        return pcow_inquiry_seek_keys(&a->inquiry, &located->keys, error);
    }
    located->file_count = a->call.listing.file_count;
    located->matches = calloc(located->file_count, sizeof *located->matches);
    if (!located->matches)
        return PCOW_OUT_OF_MEMORY(error);
    PCOW_TRY(pcow_read_subjects(&a->call, a->input, a->inquiry.key, &located->keys, error));
    PCOW_TRY(pcow_inquiry_seek_keys(&a->inquiry, &located->keys, error));
    PCOW_TRY(pcow_for_each_file(&a->call, scan_file, a, NULL, error));
    located->pages_scanned = (int64_t)atomic_exchange(&a->inquiry.pages_decoded, 0);
    return PCOW_OK;
}

static pcow_status count_rows(attempt *a, pcow_error *error) {
    const pcow_keys *keys = &a->located.keys;
    bool *is_matched = PCOW_NEW(&a->inquiry.arena, bool, a->input->rows);
    int64_t *unmatched = PCOW_NEW(&a->inquiry.arena, int64_t, a->input->rows);
    PCOW_TRY(pcow_arena_status(&a->inquiry.arena, error));
    pcow_change_report *counts = &a->counts;
    int64_t *rows = a->options->redact_count ? &counts->rows_updated : &counts->rows_deleted;
    for (size_t file = 0; file < a->located.file_count; file++) {
        const pcow_buffer *matches = &a->located.matches[file];
        for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_match, *matches); i++, ++*rows)
            is_matched[PCOW_ITEMS(const pcow_match, *matches)[i].batch_row] = true;
    }
    for (size_t row = 0; row < a->input->rows; row++) {
        if (is_matched[keys->of_row[row]])
            continue;
        counts->keys_unmatched += keys->of_row[row] == row;
        unmatched[counts->unmatched_row_count++] = (int64_t)row;
    }
    counts->unmatched_rows = unmatched;
    counts->pages_scanned = a->located.pages_scanned;
    return PCOW_OK;
}

/* A dataset needs one file to keep its schema. A caller who lists files has it elsewhere. */
static size_t choose_keeper(const attempt *a) {
    const pcow_listing *listing = &a->call.listing;
    if (a->call.dataset->options.files)
        return SIZE_MAX;
    for (size_t i = 0; i < listing->file_count; i++)
        if ((int64_t)PCOW_ITEM_COUNT(pcow_match, a->located.matches[i]) < listing->files[i].rows)
            return SIZE_MAX;
    return 0;
}

static void collect_findings(attempt *a) {
    for (size_t i = 0; i < a->delivery.result_count; i++) {
        pcow_findings_take(&a->cleaned, &a->erasure.outcomes[i].cleaned);
        pcow_findings_take(&a->remaining, &a->erasure.outcomes[i].remaining);
    }
    a->delivery.discards = &a->around.to_discard;
    pcow_findings_take(a->destination.stage_directory ? &a->remaining : &a->cleaned,
                       &a->around.removable);
    pcow_findings_take(&a->remaining, &a->around.lasting);
}

static pcow_status erase(attempt *a, pcow_error *error) {
    const size_t count = a->call.listing.file_count;
    PCOW_TRY(pcow_delivery_begin(&a->delivery, &a->call, a->destination, a->indexes, count, error));
    for (size_t i = 0; i < count; i++)
        a->delivery.results[i].file = &a->call.listing.files[i];
    PCOW_TRY(pcow_delivery_place(&a->delivery, error));
    a->erasure = (pcow_erasure){.options = a->options,
                                .inquiry = &a->inquiry,
                                .delivery = &a->delivery,
                                .matches = a->located.matches,
                                .outcomes = PCOW_NEW(&a->inquiry.arena, pcow_outcome, count),
                                .keeper = choose_keeper(a)};
    PCOW_TRY(pcow_arena_status(&a->inquiry.arena, error));
    PCOW_TRY(pcow_for_each_file(&a->call, pcow_erase_file, &a->erasure, NULL, error));
    collect_findings(a);
    return PCOW_OK;
}

static pcow_status describe(const attempt *a, owned_report *made, pcow_error *error) {
    pcow_forget_report *shown = &made->shown;
    pcow_arena *arena = &made->arena;
    const char **paths = PCOW_NEW(arena, const char *, a->delivery.result_count);
    *shown = (pcow_forget_report){
        .struct_size = sizeof *shown, .masked_paths = paths, .audit = &made->audit};
    for (size_t i = 0; paths && i < a->delivery.result_count; i++) {
        const pcow_file_result *result = &a->delivery.results[i];
        if (result->edit || result->is_removed)
            *paths++ = pcow_mask_path(&a->inquiry, result->file->path, arena);
    }
    PCOW_TRY(pcow_audit_report_fill(&made->audit, &a->inquiry, &a->remaining, arena, error));
    for (size_t i = 0; i < a->delivery.result_count; i++)
        made->audit.files_checked -= a->delivery.results[i].is_removed;
    PCOW_TRY(pcow_findings_publish(&a->cleaned, &a->inquiry, arena, &shown->cleaned,
                                   &shown->cleaned_count, error));
    if (!a->options->receipt)
        return PCOW_OK;
    return pcow_receipt_write(&a->erasure, &a->counts, shown, arena, &shown->receipt, error);
}

/* The commit itself makes old versions, so they are dealt with, and the report redone, after it. */
static pcow_status settle_old_versions(void *context, pcow_error *error) {
    attempt *a = context;
    PCOW_TRY(pcow_find_old_versions(&a->inquiry, a->options->purge ? &a->cleaned : NULL,
                                    &a->remaining, error));
    return describe(a, a->report, error);
}

static pcow_status foresee_old_versions(attempt *a, owned_report *made, pcow_error *error) {
    const pcow_dataset *dataset = a->call.dataset;
    if (a->destination.output || a->destination.stage_directory || a->located.keys.distinct == 0 ||
        !(pcow_is_s3(dataset->path) || pcow_is_s3(dataset->state)))
        return PCOW_OK;
    if (a->destination.dry_run)
        return pcow_find_old_versions(&a->inquiry, NULL,
                                      a->options->purge ? &a->cleaned : &a->remaining, error);
    a->report = made;
    a->delivery.after_commit = settle_old_versions;
    a->delivery.after_context = a;
    return PCOW_OK;
}

/* The staged receipt is for a run that ends early, and so must not vouch for old versions. */
static pcow_status stage_receipt(attempt *a, owned_report *made, pcow_error *error) {
    const pcow_dataset *dataset = a->call.dataset;
    if (!a->options->receipt_path)
        return PCOW_OK;
    const pcow_listing *listing = &a->call.listing;
    const char *like = listing->file_count ? listing->files[0].path : dataset->path;
    if (!pcow_destination_is_dataset(&a->destination))
        return pcow_receipt_stage(dataset, NULL, a->options->receipt_path, like,
                                  made->shown.receipt, &made->arena, &a->receipt, error);
    if (a->delivery.after_commit) {
        pcow_findings_add(&a->remaining, PCOW_TRACE_UNCHECKED, (pcow_site){.path = dataset->path},
                          "the run ended before it had looked for old versions", &(pcow_buffer){0});
        PCOW_TRY(describe(a, made, error));
        pcow_findings_drop_last(&a->remaining);
    }
    return dataset->target->stage_receipt(&a->delivery, a->options->receipt_path, like,
                                          made->shown.receipt, error);
}

static pcow_status save_receipt(attempt *a, owned_report *made, pcow_error *error) {
    pcow_forget_report *shown = &made->shown;
    if (a->options->receipt_path && a->delivery.commit)
        return a->call.dataset->target->save_receipt(&a->delivery, shown->receipt, &made->arena,
                                                     &shown->receipt_path, error);
    pcow_error failure;
    if (a->receipt.path &&
        pcow_receipt_save(a->call.dataset, a->receipt, shown->receipt, &made->arena,
                          &shown->receipt_path, &failure) != PCOW_OK)
        pcow_note(a->call.dataset, "the receipt could not be saved: %s", failure.message);
    return PCOW_OK;
}

static pcow_status run(attempt *a, const pcow_dataset *dataset, owned_report *made,
                       pcow_error *error) {
    PCOW_TRY(pcow_call_begin(&a->call, dataset, a->purpose, error));
    PCOW_TRY(pcow_check_subjects(a->input, a->inquiry.key, error));
    /* Every file is read in the end, and the widest type of the key may be in any. */
    PCOW_TRY(pcow_survey(&a->call, NULL, error));
    PCOW_TRY(pcow_redaction_check(a->options, &a->call, error));
    PCOW_TRY(pcow_call_open_indexes(&a->call, &a->indexes, error));
    PCOW_TRY(find_rows(a, error));
    PCOW_TRY(count_rows(a, error));
    PCOW_TRY(pcow_seek_row_values(&a->inquiry, a->options, a->located.matches, error));
    PCOW_TRY(pcow_search_other_places(&a->inquiry, false, &a->around, error));
    PCOW_TRY(erase(a, error));
    PCOW_TRY(pcow_erase_tombstones(&a->delivery, &a->located, error));
    PCOW_TRY(foresee_old_versions(a, made, error));
    PCOW_TRY(describe(a, made, error));
    PCOW_TRY(stage_receipt(a, made, error));
    PCOW_TRY(pcow_delivery_finish(&a->delivery, &a->counts, true, &made->change, error));
    made->shown.change = made->change;
    return save_receipt(a, made, error);
}

static void end(attempt *a) {
    for (size_t i = 0; a->erasure.outcomes && i < a->delivery.result_count; i++) {
        pcow_findings_free(&a->erasure.outcomes[i].cleaned);
        pcow_findings_free(&a->erasure.outcomes[i].remaining);
    }
    pcow_findings_free(&a->cleaned);
    pcow_findings_free(&a->remaining);
    pcow_receipt_release(a->receipt);
    pcow_delivery_end(&a->delivery);
    pcow_other_places_free(&a->around);
    pcow_index_set_close(a->indexes);
    pcow_inquiry_free(&a->inquiry);
    pcow_located_free(&a->located);
    pcow_call_end(&a->call);
}

static pcow_status forget(const pcow_dataset *dataset, const pcow_input *input,
                          const pcow_forget_options *options, owned_report *made,
                          pcow_error *error) {
    if (options->receipt && options->dry_run)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a dry run has no receipt");
    if (options->purge && (options->output || options->stage_directory))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "only a change in place can purge old versions");
    pcow_destination destination = {options->output, options->stage_directory, options->dry_run,
                                    .drafts_output = true};
    pcow_purpose purpose;
    PCOW_TRY(pcow_destination_settle(&destination, dataset, &purpose, error));
    if (options->receipt_path)
        PCOW_TRY(pcow_receipt_check(dataset->run.storage, options->receipt_path, error));
    /* A dry run has no proof to correct it. */
    for (bool reads_every_page = options->dry_run;; reads_every_page = true) {
        attempt a = {.options = options,
                     .input = input,
                     .destination = destination,
                     .purpose = purpose,
                     .reads_every_page = reads_every_page,
                     .inquiry = {.call = &a.call, .key = {options->key, NULL, options->key_count}}};
        pcow_masked masked;
        const pcow_status status =
            run(&a, pcow_masked_dataset(&masked, dataset, &a.inquiry), made, error);
        pcow_mask_error(&a.inquiry, status, error);
        end(&a);
        if (status != PCOW_CORRUPT || reads_every_page || !a.erasure.has_missed_rows)
            return status;
    }
}

pcow_status pcow_dataset_forget(pcow_dataset *dataset, struct ArrowArrayStream *subjects,
                                const pcow_forget_options *options, pcow_forget_report **report,
                                pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, subjects, error);
    PCOW_REQUIRE_OR_RELEASE(report, subjects, error);
    pcow_input input;
    PCOW_TRY(pcow_input_collect(subjects, &input, error));
    pcow_forget_options ours;
    owned_report *made = calloc(1, sizeof *made);
    pcow_status status =
        made ? PCOW_READ_OPTIONS(&ours, options, error) : PCOW_OUT_OF_MEMORY(error);
    if (status == PCOW_OK) {
        ours.receipt |= ours.receipt_path != NULL;
        status = forget(dataset, &input, &ours, made, error);
    }
    pcow_input_free(&input);
    if (status == PCOW_OK)
        *report = &made->shown;
    else if (made)
        pcow_forget_report_free(&made->shown);
    return status;
}

void pcow_forget_report_free(pcow_forget_report *report) {
    owned_report *owned = (owned_report *)report;
    if (!owned)
        return;
    pcow_change_report_free(owned->change);
    pcow_arena_free(&owned->arena);
    free(owned);
}
