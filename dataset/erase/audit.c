/* The audit on its own. */
#include "dataset/erase/audit.h"

#include <stdlib.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/erase/labels.h"
#include "dataset/erase/mask.h"
#include "dataset/erase/mentions.h"
#include "dataset/erase/other_places.h"
#include "dataset/erase/residue.h"
#include "dataset/erase/rows.h"
#include "dataset/erase/versions.h"

pcow_status pcow_read_subjects(pcow_call *call, const pcow_input *input, pcow_key_names key,
                               pcow_keys *keys, pcow_error *error) {
    PCOW_TRY(pcow_keys_begin(keys, &call->listing, input, key, error));
    /* A file that cannot be opened shows again when its turn comes. */
    pcow_error failure;
    const pcow_status status = pcow_survey(call, NULL, &failure);
    if (status == PCOW_CANCELLED || status == PCOW_NO_MEMORY)
        return PCOW_FAIL(error, status, "%s", failure.message);
    for (size_t i = 0; status != PCOW_OK && i < call->listing.file_count; i++)
        if (pcow_survey_file(call, &call->listing.files[i], NULL) == PCOW_NO_MEMORY)
            return PCOW_OUT_OF_MEMORY(error);
    return pcow_keys_finish(keys, call, error);
}

pcow_status pcow_audit_file(pcow_inquiry *inquiry, const pcow_data_file *listed,
                            const pcow_file *file, pcow_findings *findings, pcow_error *error) {
    pcow_buffer matches = {0};
    const pcow_status status = pcow_find_subjects(inquiry, listed, file, &matches, findings, error);
    pcow_note_subjects(inquiry, listed->path, file, &matches, findings);
    pcow_buffer_free(&matches);
    PCOW_TRY(status);
    PCOW_TRY(pcow_find_residue(inquiry, listed->path, file, findings, error));
    PCOW_TRY(pcow_search_labels(inquiry, listed->path, &file->source, findings, error));
    return pcow_find_mentions(inquiry, listed->path, file, NULL, findings, error);
}

typedef struct file_round {
    pcow_call *call;
    pcow_file_task_fn task;
    void *context;
    pcow_findings *unchecked;
} file_round;

static pcow_status open_and_run(const file_round *round, size_t index, pcow_error *error) {
    const pcow_data_file *listed = &round->call->listing.files[index];
    pcow_file *file;
    PCOW_TRY(pcow_data_file_open(listed, &file, error));
    const pcow_status status = round->task(round->context, index, file, error);
    pcow_file_close(file);
    return pcow_in_file(status, error, listed->path);
}

static pcow_status take_file(void *context, size_t index, pcow_error *error) {
    const file_round *round = context;
    const pcow_status status = open_and_run(round, index, error);
    if (!round->unchecked || status == PCOW_OK)
        return status;
    const pcow_error failure = *error;
    return pcow_findings_add_failure(
        &round->unchecked[index], round->call->listing.files[index].path, status, &failure, error);
}

pcow_status pcow_for_each_file(pcow_call *call, pcow_file_task_fn task, void *context,
                               pcow_findings *unchecked, pcow_error *error) {
    file_round round = {call, task, context, unchecked};
    return pcow_pool_for(call->pool, call->listing.file_count, take_file, &round, error);
}

pcow_status pcow_audit_report_fill(pcow_audit_report *report, const pcow_inquiry *inquiry,
                                   const pcow_findings *findings, pcow_arena *arena,
                                   pcow_error *error) {
    *report = (pcow_audit_report){.struct_size = sizeof *report,
                                  .subjects = (int64_t)inquiry->keys->distinct,
                                  .files_checked = (int64_t)inquiry->call->listing.file_count,
                                  .pages_checked = (int64_t)inquiry->pages_decoded};
    return pcow_findings_publish(findings, inquiry, arena, &report->traces, &report->trace_count,
                                 error);
}

typedef struct owned_report {
    pcow_audit_report shown; /* first, so that a pointer to it is one to the whole */
    pcow_arena arena;
} owned_report;

typedef struct audit {
    pcow_input input;
    pcow_call call;
    pcow_keys keys;
    pcow_inquiry inquiry;
    pcow_findings *by_file;
    pcow_findings *repeated; /* by file: failures that `by_file` gets again */
    size_t file_count;
    pcow_other_places around;
    pcow_findings all;
} audit;

static pcow_status spare_in_file(void *context, size_t index, const pcow_file *file,
                                 pcow_error *error) {
    audit *a = context;
    const pcow_data_file *listed = &a->call.listing.files[index];
    pcow_buffer matches = {0};
    pcow_status status = pcow_may_be_shared(&a->inquiry)
                             ? pcow_find_subjects(&a->inquiry, listed, file, &matches, NULL, error)
                             : PCOW_OK;
    if (status == PCOW_OK)
        status = pcow_spare_shared(&a->inquiry, listed, file, &matches, error);
    pcow_buffer_free(&matches);
    return status;
}

static pcow_status search_file(void *context, size_t index, const pcow_file *file,
                               pcow_error *error) {
    audit *a = context;
    return pcow_audit_file(&a->inquiry, &a->call.listing.files[index], file, &a->by_file[index],
                           error);
}

static pcow_status search_all(audit *a, pcow_error *error) {
    const pcow_listing *listing = &a->call.listing;
    a->by_file = PCOW_NEW(&a->inquiry.arena, pcow_findings, listing->file_count);
    a->repeated = PCOW_NEW(&a->inquiry.arena, pcow_findings, listing->file_count);
    PCOW_TRY(pcow_arena_status(&a->inquiry.arena, error));
    a->file_count = listing->file_count;
    if (pcow_may_be_shared(&a->inquiry))
        PCOW_TRY(pcow_for_each_file(&a->call, spare_in_file, a, a->repeated, error));
    a->inquiry.pages_decoded = 0;
    PCOW_TRY(pcow_for_each_file(&a->call, search_file, a, a->by_file, error));
    PCOW_TRY(pcow_search_other_places(&a->inquiry, true, &a->around, error));
    for (size_t i = 0; i < listing->file_count; i++) {
        pcow_findings_take(&a->all, &a->by_file[i]);
        pcow_search_name(&a->inquiry, listing->files[i].name, listing->files[i].path, &a->all);
    }
    pcow_findings_take(&a->all, &a->around.removable);
    pcow_findings_take(&a->all, &a->around.lasting);
    if (a->call.dataset->options.files || a->keys.distinct == 0)
        return PCOW_OK;
    return pcow_find_old_versions(&a->inquiry, NULL, &a->all, error);
}

static pcow_status run(audit *a, const pcow_dataset *dataset, owned_report *report,
                       pcow_error *error) {
    PCOW_TRY(pcow_call_begin(&a->call, dataset, PCOW_TO_READ, error));
    pcow_call_unlock(&a->call);
    PCOW_TRY(pcow_check_subjects(&a->input, a->inquiry.key, error));
    PCOW_TRY(pcow_read_subjects(&a->call, &a->input, a->inquiry.key, &a->keys, error));
    PCOW_TRY(pcow_inquiry_seek_keys(&a->inquiry, &a->keys, error));
    PCOW_TRY(search_all(a, error));
    return pcow_audit_report_fill(&report->shown, &a->inquiry, &a->all, &report->arena, error);
}

static void end(audit *a) {
    for (size_t i = 0; i < a->file_count; i++) {
        pcow_findings_free(&a->by_file[i]);
        pcow_findings_free(&a->repeated[i]);
    }
    pcow_findings_free(&a->all);
    pcow_other_places_free(&a->around);
    pcow_inquiry_free(&a->inquiry);
    pcow_keys_free(&a->keys);
    pcow_call_end(&a->call);
}

pcow_status pcow_dataset_audit(pcow_dataset *dataset, struct ArrowArrayStream *subjects,
                               const pcow_key_options *options, pcow_audit_report **report,
                               pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, subjects, error);
    PCOW_REQUIRE_OR_RELEASE(report, subjects, error);
    audit a = {0};
    PCOW_TRY(pcow_input_collect(subjects, &a.input, error));
    pcow_key_options ours;
    owned_report *made = calloc(1, sizeof *made);
    pcow_status status =
        made ? PCOW_READ_OPTIONS(&ours, options, error) : PCOW_OUT_OF_MEMORY(error);
    if (status == PCOW_OK) {
        a.inquiry = (pcow_inquiry){.call = &a.call, .key = {ours.key, NULL, ours.key_count}};
        pcow_masked masked;
        status = run(&a, pcow_masked_dataset(&masked, dataset, &a.inquiry), made, error);
        pcow_mask_error(&a.inquiry, status, error);
        end(&a);
    }
    pcow_input_free(&a.input);
    if (status == PCOW_OK)
        *report = &made->shown;
    else if (made)
        pcow_audit_report_free(&made->shown);
    return status;
}

void pcow_audit_report_free(pcow_audit_report *report) {
    owned_report *owned = (owned_report *)report;
    if (owned)
        pcow_arena_free(&owned->arena);
    free(owned);
}
