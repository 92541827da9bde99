/* Forgets: finds the subjects' rows, settles which values must go, erases them from each file,
 * proves it, and commits.
 *
 * Rows are first found as for any change, by indexes, bounds and Bloom filters. Should the proof
 * find one more, because a writer's metadata is false, all starts again and trusts none of them. */
#include <stdlib.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/erase/erasure.h"
#include "dataset/erase/redaction.h"
#include "dataset/erase/texts.h"
#include "dataset/erase/tombstones.h"
#include "dataset/table/format.h"
#include "io/listing.h"

static pcow_status scan_file(void *context, pcow_site at, pcow_buffer *matches, pcow_error *error) {
    (void)context;
    return pcow_find_subjects(at, matches, error);
}

static pcow_status scan_files(pcow_erasure *e, pcow_error *error) {
    pcow_located *located = &e->located;
    located->files_scanned = (int64_t)(located->file_count = e->call.listing.file_count);
    located->matches = calloc(located->file_count + 1, sizeof *located->matches);
    PCOW_TRY_MEMORY(located->matches, error);
    PCOW_TRY(pcow_read_subjects(e, error));
    PCOW_TRY(pcow_for_files(e, false, scan_file, NULL, error));
    located->pages_scanned = (int64_t)atomic_exchange(&e->inquiry.pages_decoded, 0);
    return PCOW_OK;
}

static pcow_status find_rows(pcow_erasure *e, bool reads_every_page, pcow_error *error) {
    const pcow_search search = {e->input,
                                {e->options.key, .count = e->options.key_count},
                                e->indexes,
                                .finds_deleted = true};
    if (reads_every_page) {
        PCOW_TRY(scan_files(e, error));
    } else {
        PCOW_TRY(pcow_locate(&e->call, &search, &e->located, error));
        PCOW_TRY(pcow_inquiry_seek_keys(&e->inquiry, error));
    }
    for (size_t i = 0; i < e->call.listing.file_count; i++)
        PCOW_TRY(pcow_format_deleted_rows(&e->call, &e->call.listing.files[i], error));
    return pcow_redo_rely_on(e->destination.redo, &e->call, &search, &e->located, error);
}

static pcow_status count_rows(pcow_erasure *e, pcow_error *error) {
    const pcow_keys *keys = &e->located.keys;
    bool *is_matched = PCOW_NEW(&e->inquiry.arena, bool, e->input->rows);
    int64_t *unmatched = PCOW_NEW(&e->inquiry.arena, int64_t, e->input->rows);
    PCOW_TRY(pcow_arena_status(&e->inquiry.arena, error));
    pcow_change_report *counts = &e->counts;
    int64_t *rows = e->options.redact_count ? &counts->rows_updated : &counts->rows_deleted;
    for (size_t file = 0; file < e->located.file_count; file++) {
        size_t at = 0;
        PCOW_EACH (const pcow_match, match, e->located.matches[file]) {
            is_matched[match->batch_row] = true;
            *rows += !pcow_is_deleted(&e->call.listing.files[file], &at, match->row);
        }
    }
    for (size_t row = 0; row < e->input->rows; row++) {
        if (is_matched[keys->of_row[row]])
            continue;
        counts->keys_unmatched += keys->of_row[row] == row;
        unmatched[counts->unmatched_row_count++] = (int64_t)row;
    }
    counts->unmatched_rows = unmatched;
    counts->pages_scanned = e->located.pages_scanned;
    counts->files_scanned = e->located.files_scanned;
    return PCOW_OK;
}

static size_t choose_keeper(const pcow_erasure *e) {
    const pcow_listing *listing = &e->call.listing;
    if (!pcow_keeps_last_file(e->call.dataset))
        return SIZE_MAX;
    for (size_t i = 0; i < listing->file_count; i++)
        if ((int64_t)PCOW_ITEM_COUNT(pcow_match, e->located.matches[i]) < listing->files[i].rows)
            return SIZE_MAX;
    return 0;
}

static pcow_status erase(pcow_erasure *e, pcow_error *error) {
    const pcow_listing *listing = &e->call.listing;
    PCOW_TRY(pcow_plan_whole_rows(e, error));
    PCOW_TRY(pcow_delivery_begin(&e->delivery, &e->call, e->destination, e->indexes,
                                 listing->file_count, error));
    e->delivery.discards = &e->discards;
    for (size_t i = 0; i < listing->file_count; i++)
        e->delivery.results[i].file = &listing->files[i];
    PCOW_TRY(pcow_delivery_place(&e->delivery, error));
    e->keeper = choose_keeper(e);
    e->outcomes = PCOW_NEW(&e->inquiry.arena, pcow_outcome, listing->file_count);
    PCOW_TRY_MEMORY(e->outcomes, error);
    PCOW_TRY(pcow_for_files(e, false, pcow_erase_file, e, error));
    PCOW_TRY(pcow_feed_write(&e->delivery, e->plans, &(pcow_events){0}, error));
    for (size_t i = 0; i < listing->file_count; i++) {
        pcow_findings_take(&e->cleaned, &e->outcomes[i].cleaned);
        pcow_findings_take(&e->remaining, &e->outcomes[i].remaining);
        if (e->outcomes[i].is_changed)
            pcow_texts_add(&e->changed, listing->files[i].path, &e->inquiry.arena);
    }
    e->counts.files_indexed = pcow_index_set_files_read(e->delivery.indexes);
    return pcow_arena_status(&e->inquiry.arena, error);
}

static pcow_status report_row_values(const pcow_erasure *e, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) values = {0};
    pcow_row_values_encode(&e->inquiry, &values);
    PCOW_TRY(pcow_buffer_status(&values, error));
    e->made->shown.row_values = pcow_arena_copy(&e->made->arena, pcow_buffer_bytes(&values)).data;
    e->made->shown.row_values_size = values.size;
    return pcow_arena_status(&e->made->arena, error);
}

static pcow_status run(pcow_erasure *e, bool reads_every_page, pcow_error *error) {
    pcow_call *call = &e->call;
    const bool is_table = e->dataset.options.table;
    call->operation = e->options.redact_count ? PCOW_TABLE_REDACT : PCOW_TABLE_FORGET;
    call->remembers = true;
    /* A table is locked only for its remembered deletes. */
    if (is_table && !e->dataset.format.is_part)
        PCOW_TRY(pcow_has_directory(e->dataset.run.storage,
                                    pcow_join(&call->arena, e->dataset.state, PCOW_DELETES),
                                    &call->remembers, error));
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    PCOW_TRY(pcow_call_enter(call, error));
    PCOW_TRY(pcow_check_subjects(&e->inquiry, e->input, error));
    PCOW_TRY(pcow_prepare_conclusion(e, error));
    /* Every file is read in the end, and the widest type of the key may be in any. */
    PCOW_TRY(pcow_survey(call, NULL, error));
    PCOW_TRY(pcow_redaction_check(&e->options, call, error));
    PCOW_TRY(pcow_call_open_indexes(call, &e->indexes, error));
    PCOW_TRY(find_rows(e, reads_every_page, error));
    PCOW_TRY(count_rows(e, error));
    PCOW_TRY(pcow_seek_row_values(e, error));
    if (e->options.only_row_values)
        return report_row_values(e, error);
    if (!is_table)
        PCOW_TRY(pcow_search_other_places(e, false, error));
    PCOW_TRY(erase(e, error));
    const pcow_erased erased = {&e->located, .to_find = &e->tombstones};
    if (call->remembers)
        PCOW_TRY(pcow_erase_tombstones(&e->delivery, erased, error));
    PCOW_TRY(pcow_buffer_status(&e->tombstones, error));
    e->counts.deletes = e->tombstones.data;
    e->counts.deletes_size = e->tombstones.size;
    return pcow_conclude(e, error);
}

pcow_status pcow_attempt_erasure(pcow_erasure *start, const pcow_dataset *dataset,
                                 pcow_error *error) {
    pcow_redo redo = {0};
    pcow_purpose purpose;
    PCOW_TRY(pcow_destination_settle(&start->destination, dataset, &purpose, error));
    /* A dry run has no proof to correct it. */
    for (bool reads_every_page = start->options.dry_run;;) {
        pcow_erasure e = *start;
        e.destination.redo = &redo;
        pcow_erasure_begin(&e, dataset, purpose);
        const pcow_status status = pcow_erasure_end(&e, run(&e, reads_every_page, error), error);
        if (status == PCOW_CORRUPT && !reads_every_page && e.has_missed_rows)
            reads_every_page = true;
        else if (!pcow_redo_again(&redo, dataset, e.is_past_commit ? PCOW_OK : status))
            return status;
    }
}

/* The commit rests on the format's latest listing, so none may come before it. */
static pcow_status finish(pcow_erasure *e, const pcow_dataset *dataset, pcow_error *error) {
    pcow_erasure_begin(e, dataset, PCOW_TO_READ);
    e->changed = e->parts->replaced;
    e->counts.keys_unmatched = e->parts->subjects_unmatched;
    const pcow_status status = pcow_prepare_conclusion(e, error);
    return pcow_erasure_end(e, status == PCOW_OK ? pcow_conclude(e, error) : status, error);
}

pcow_status pcow_serve_erasure(pcow_erasure *e, const pcow_dataset *dataset,
                               const pcow_forget_options *given, pcow_forget_report **report,
                               pcow_error *error) {
    pcow_forget_options *options = &e->options;
    PCOW_TRY(PCOW_READ_OPTIONS(options, given, error));
    options->receipt |= options->receipt_path != NULL;
    if (options->receipt && options->dry_run)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a dry run has no receipt");
    if (options->purge && (options->output || options->stage_directory))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "only a change in place can purge old versions");
    if (options->receipt_path)
        PCOW_TRY(pcow_receipt_check(dataset->run.storage, options->receipt_path, error));
    e->destination = (pcow_destination){options->output, options->stage_directory, options->dry_run,
                                        .drafts_output = true};
    e->made = pcow_erasure_report_new();
    PCOW_TRY_MEMORY(e->made, error);
    const pcow_status status = (e->parts ? finish : pcow_attempt_erasure)(e, dataset, error);
    if (status == PCOW_OK)
        *report = &e->made->shown;
    else
        pcow_forget_report_free(&e->made->shown);
    return status;
}

pcow_status pcow_dataset_forget(pcow_dataset *dataset, struct ArrowArrayStream *subjects,
                                const pcow_forget_options *options, pcow_forget_report **report,
                                pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, subjects, error);
    PCOW_REQUIRE_OR_RELEASE(report, subjects, error);
    PCOW_AUTO(pcow_input) input = {0};
    PCOW_TRY(pcow_input_collect(subjects, &input, error));
    return pcow_serve_erasure(&(pcow_erasure){.input = &input}, dataset, options, report, error);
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
    return pcow_serve_erasure(&(pcow_erasure){.parts = &given}, dataset, options, report, error);
}
