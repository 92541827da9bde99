/* Forgets: finds the subjects' rows, settles which values must go, erases them from each file,
 * proves it, and commits.
 *
 * Rows are first found as for any change, by indexes, bounds and Bloom filters. Should the proof
 * find one more, because a writer's metadata is false, all starts again and trusts none of them. */
#include <stdlib.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/erase/audit.h"
#include "dataset/erase/conclusion.h"
#include "dataset/erase/mask.h"
#include "dataset/erase/other_places.h"
#include "dataset/erase/redaction.h"
#include "dataset/erase/row_values.h"
#include "dataset/erase/rows.h"
#include "dataset/erase/texts.h"
#include "dataset/erase/tombstones.h"
#include "dataset/table/format.h"
#include "io/listing.h"

typedef struct attempt {
    const pcow_forget_options *options;
    const pcow_input *input;
    bool reads_every_page;
    pcow_call call;
    pcow_index_set *indexes;
    pcow_located located;
    pcow_inquiry inquiry;
    pcow_other_places around;
    pcow_delivery delivery;
    pcow_erasure erasure;
    pcow_buffer changed; /* const char *: the paths of the files that are replaced or removed */
    pcow_conclusion conclusion;
    pcow_buffer tombstones; /* the fingerprints that a part hands to the commit */
} attempt;

static pcow_status scan_file(void *context, size_t index, const pcow_file *file,
                             pcow_error *error) {
    attempt *a = context;
    return pcow_find_subjects(&a->inquiry, &a->call.listing.files[index], file,
                              &a->located.matches[index], NULL, error);
}

static pcow_status scan_files(attempt *a, pcow_error *error) {
    pcow_located *located = &a->located;
    located->files_scanned = (int64_t)(located->file_count = a->call.listing.file_count);
    located->matches = calloc(located->file_count + 1, sizeof *located->matches);
    if (!located->matches)
        return PCOW_OUT_OF_MEMORY(error);
    PCOW_TRY(pcow_read_subjects(&a->inquiry, a->input, &located->keys, error));
    PCOW_TRY(pcow_for_each_file(&a->call, scan_file, a, error));
    located->pages_scanned = (int64_t)atomic_exchange(&a->inquiry.pages_decoded, 0);
    return PCOW_OK;
}

static pcow_status find_rows(attempt *a, pcow_error *error) {
    const pcow_search search = {
        .input = a->input, .key = a->inquiry.key, .indexes = a->indexes, .finds_deleted = true};
    if (a->reads_every_page) {
        PCOW_TRY(scan_files(a, error));
    } else {
        PCOW_TRY(pcow_locate(&a->call, &search, &a->located, error));
        PCOW_TRY(pcow_inquiry_seek_keys(&a->inquiry, &a->located.keys, error));
    }
    for (size_t i = 0; i < a->call.listing.file_count; i++)
        PCOW_TRY(pcow_format_deleted_rows(&a->call, &a->call.listing.files[i], error));
    return pcow_redo_rely_on(a->conclusion.destination.redo, &a->call, &search, &a->located, error);
}

static pcow_status count_rows(attempt *a, pcow_error *error) {
    const pcow_keys *keys = &a->located.keys;
    bool *is_matched = PCOW_NEW(&a->inquiry.arena, bool, a->input->rows);
    int64_t *unmatched = PCOW_NEW(&a->inquiry.arena, int64_t, a->input->rows);
    PCOW_TRY(pcow_arena_status(&a->inquiry.arena, error));
    pcow_change_report *counts = &a->conclusion.counts;
    int64_t *rows = a->options->redact_count ? &counts->rows_updated : &counts->rows_deleted;
    for (size_t file = 0; file < a->located.file_count; file++) {
        const pcow_buffer *matches = &a->located.matches[file];
        for (size_t i = 0, at = 0; i < PCOW_ITEM_COUNT(pcow_match, *matches); i++) {
            const pcow_match match = PCOW_ITEMS(const pcow_match, *matches)[i];
            is_matched[match.batch_row] = true;
            *rows += !pcow_is_deleted(&a->call.listing.files[file], &at, match.row);
        }
    }
    for (size_t row = 0; row < a->input->rows; row++) {
        if (is_matched[keys->of_row[row]])
            continue;
        counts->keys_unmatched += keys->of_row[row] == row;
        unmatched[counts->unmatched_row_count++] = (int64_t)row;
    }
    counts->unmatched_rows = unmatched;
    counts->pages_scanned = a->located.pages_scanned;
    counts->files_scanned = a->located.files_scanned;
    return PCOW_OK;
}

static size_t choose_keeper(const attempt *a) {
    const pcow_listing *listing = &a->call.listing;
    if (!pcow_keeps_last_file(a->call.dataset))
        return SIZE_MAX;
    for (size_t i = 0; i < listing->file_count; i++)
        if ((int64_t)PCOW_ITEM_COUNT(pcow_match, a->located.matches[i]) < listing->files[i].rows)
            return SIZE_MAX;
    return 0;
}

static pcow_status collect(attempt *a, pcow_error *error) {
    pcow_conclusion *c = &a->conclusion;
    for (size_t i = 0; i < a->delivery.result_count; i++) {
        pcow_outcome *outcome = &a->erasure.outcomes[i];
        pcow_findings_take(&c->cleaned, &outcome->cleaned);
        pcow_findings_take(&c->remaining, &outcome->remaining);
        if (outcome->is_changed)
            pcow_text_add(&a->changed, a->call.listing.files[i].path);
    }
    a->delivery.discards = &a->around.to_discard;
    pcow_findings_take(c->destination.stage_directory ? &c->remaining : &c->cleaned,
                       &a->around.removable);
    pcow_findings_take(&c->remaining, &a->around.lasting);
    c->sweep.doomed = pcow_texts_in(&a->changed);
    c->has_indexes = a->delivery.indexes;
    return pcow_buffer_status(&a->changed, error);
}

static pcow_status erase(attempt *a, pcow_error *error) {
    const size_t count = a->call.listing.file_count;
    PCOW_TRY(pcow_delivery_begin(&a->delivery, &a->call, a->conclusion.destination, a->indexes,
                                 count, error));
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
    PCOW_TRY(pcow_for_each_file(&a->call, pcow_erase_file, &a->erasure, error));
    return collect(a, error);
}

static pcow_status report_row_values(const attempt *a, pcow_error *error) {
    static const pcow_change_report NO_CHANGE = {.struct_size = sizeof NO_CHANGE};
    pcow_owned_forget_report *made = a->conclusion.made;
    pcow_buffer values = {0};
    pcow_row_values_encode(&a->inquiry, &values);
    made->arena.failed |= values.failed;
    made->audit.struct_size = sizeof made->audit;
    made->shown = (pcow_forget_report){
        sizeof made->shown, &NO_CHANGE, .audit = &made->audit,
        .row_values = pcow_arena_copy(&made->arena, pcow_buffer_bytes(&values)).data,
        .row_values_size = values.size};
    pcow_buffer_free(&values);
    return pcow_arena_status(&made->arena, error);
}

static pcow_status run(attempt *a, pcow_error *error) {
    const pcow_dataset *dataset = a->call.dataset;
    const bool is_table = dataset->options.table;
    a->call.remembers = true;
    /* A table is locked only for its remembered deletes. */
    if (is_table && !dataset->format.is_part)
        PCOW_TRY(pcow_has_directory(dataset->run.storage,
                                    pcow_join(&a->call.arena, dataset->state, PCOW_DELETES),
                                    &a->call.remembers, error));
    PCOW_TRY(pcow_arena_status(&a->call.arena, error));
    PCOW_TRY(pcow_call_enter(&a->call, error));
    PCOW_TRY(pcow_check_subjects(&a->inquiry, a->input, error));
    PCOW_TRY(pcow_conclusion_prepare(&a->conclusion, error));
    /* Every file is read in the end, and the widest type of the key may be in any. */
    PCOW_TRY(pcow_survey(&a->call, NULL, error));
    PCOW_TRY(pcow_redaction_check(a->options, &a->call, error));
    PCOW_TRY(pcow_call_open_indexes(&a->call, &a->indexes, error));
    PCOW_TRY(find_rows(a, error));
    PCOW_TRY(count_rows(a, error));
    PCOW_TRY(pcow_seek_row_values(&a->inquiry, a->options, a->located.matches, error));
    if (a->options->only_row_values)
        return report_row_values(a, error);
    if (!is_table)
        PCOW_TRY(pcow_search_other_places(&a->inquiry, false, &a->around, error));
    PCOW_TRY(erase(a, error));
    const pcow_erased erased = {&a->located, .to_find = &a->tombstones};
    if (a->call.remembers)
        PCOW_TRY(pcow_erase_tombstones(&a->delivery, erased, error));
    PCOW_TRY(pcow_buffer_status(&a->tombstones, error));
    a->conclusion.counts.deletes = a->tombstones.data;
    a->conclusion.counts.deletes_size = a->tombstones.size;
    return pcow_conclude(&a->conclusion, error);
}

static void end(attempt *a) {
    for (size_t i = 0; a->erasure.outcomes && i < a->delivery.result_count; i++) {
        pcow_findings_free(&a->erasure.outcomes[i].cleaned);
        pcow_findings_free(&a->erasure.outcomes[i].remaining);
    }
    pcow_conclusion_end(&a->conclusion);
    pcow_buffer_free(&a->changed);
    pcow_buffer_free(&a->tombstones);
    pcow_other_places_free(&a->around);
    pcow_delivery_end(&a->delivery);
    pcow_index_set_close(a->indexes);
    pcow_inquiry_free(&a->inquiry);
    pcow_located_free(&a->located);
    pcow_call_end(&a->call);
}

/* `start` has the options, the report and the destination. */
static pcow_status forget(const pcow_dataset *dataset, const pcow_input *input,
                          pcow_conclusion start, pcow_error *error) {
    const pcow_forget_options *options = start.options;
    pcow_redo redo = {0};
    pcow_purpose purpose;
    PCOW_TRY(pcow_destination_settle(&start.destination, dataset, &purpose, error));
    start.destination.redo = &redo;
    /* A dry run has no proof to correct it. */
    for (bool reads_every_page = options->dry_run;;) {
        attempt a = {options, input, reads_every_page, .conclusion = start};
        pcow_masked masked;
        a.call =
            (pcow_call){.dataset = pcow_masked_dataset(&masked, dataset, &a.inquiry),
                        .purpose = purpose,
                        .operation = options->redact_count ? PCOW_TABLE_REDACT : PCOW_TABLE_FORGET};
        a.inquiry = pcow_inquiry_of(&a.call, options->key, options->key_count);
        a.conclusion.inquiry = a.conclusion.sweep.inquiry = &a.inquiry;
        a.conclusion.erasure = &a.erasure;
        const pcow_status status = pcow_mask_error(&a.inquiry, run(&a, error), error);
        end(&a);
        if (status == PCOW_CORRUPT && !reads_every_page && a.erasure.has_missed_rows)
            reads_every_page = true;
        else if (!pcow_redo_again(&redo, dataset, a.conclusion.is_past_commit ? PCOW_OK : status))
            return status;
    }
}

static pcow_status begin(const pcow_dataset *dataset, const pcow_forget_options *given,
                         pcow_forget_options *options, pcow_conclusion *c, pcow_error *error) {
    PCOW_TRY(PCOW_READ_OPTIONS(options, given, error));
    options->receipt |= options->receipt_path != NULL;
    if (options->receipt && options->dry_run)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a dry run has no receipt");
    if (options->purge && (options->output || options->stage_directory))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "only a change in place can purge old versions");
    if (options->receipt_path)
        PCOW_TRY(pcow_receipt_check(dataset->run.storage, options->receipt_path, error));
    *c = (pcow_conclusion){.options = options,
                           .destination = {options->output, options->stage_directory,
                                           options->dry_run, .drafts_output = true},
                           .made = calloc(1, sizeof *c->made),
                           .sweep = {.purge = options->purge, .dry_run = options->dry_run}};
    return c->made ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
}

static pcow_status hand_over(pcow_status status, pcow_owned_forget_report *made,
                             pcow_forget_report **report) {
    if (status == PCOW_OK)
        *report = &made->shown;
    else if (made)
        pcow_forget_report_free(&made->shown);
    return status;
}

pcow_status pcow_dataset_forget(pcow_dataset *dataset, struct ArrowArrayStream *subjects,
                                const pcow_forget_options *options, pcow_forget_report **report,
                                pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, subjects, error);
    PCOW_REQUIRE_OR_RELEASE(report, subjects, error);
    pcow_input input;
    PCOW_TRY(pcow_input_collect(subjects, &input, error));
    pcow_forget_options ours;
    pcow_conclusion start = {0};
    pcow_status status = begin(dataset, options, &ours, &start, error);
    if (status == PCOW_OK)
        status = forget(dataset, &input, start, error);
    pcow_input_free(&input);
    return hand_over(status, start.made, report);
}

pcow_status pcow_dataset_forget_finish(pcow_dataset *dataset, const pcow_forget_parts *parts,
                                       const pcow_forget_options *options,
                                       pcow_forget_report **report, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_REQUIRE(parts, error);
    PCOW_REQUIRE(report, error);
    pcow_forget_parts given;
    PCOW_TRY(PCOW_READ_OPTIONS(&given, parts, error));
    if (!given.commit || !given.ask || !dataset->path || pcow_is_selection(dataset))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "it takes a whole dataset, commit and ask");
    pcow_forget_options ours;
    pcow_conclusion c = {0};
    PCOW_TRY(begin(dataset, options, &ours, &c, error));
    /* The commit rests on the format's latest listing, so none may come before it. */
    pcow_masked masked;
    pcow_inquiry inquiry;
    pcow_call call = {.dataset = pcow_masked_dataset(&masked, dataset, &inquiry)};
    inquiry = pcow_inquiry_of(&call, ours.key, ours.key_count);
    inquiry.keys = &(pcow_keys){0};
    c.inquiry = c.sweep.inquiry = &inquiry;
    c.sweep.parts = &given;
    c.sweep.doomed = given.replaced;
    c.counts.keys_unmatched = given.subjects_unmatched;
    c.has_indexes = pcow_has_indexes(dataset);
    pcow_status status = pcow_conclusion_prepare(&c, error);
    status =
        pcow_mask_error(&inquiry, status == PCOW_OK ? pcow_conclude(&c, error) : status, error);
    pcow_conclusion_end(&c);
    pcow_inquiry_free(&inquiry);
    return hand_over(status, c.made, report);
}

void pcow_forget_report_free(pcow_forget_report *report) {
    pcow_owned_forget_report *owned = (pcow_owned_forget_report *)report;
    if (!owned)
        return;
    pcow_change_report_free(owned->change);
    pcow_arena_free(&owned->arena);
    free(owned);
}
