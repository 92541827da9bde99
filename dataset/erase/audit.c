/* The audit on its own. */
#include "dataset/erase/audit.h"

#include <stdlib.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/erase/mask.h"
#include "dataset/erase/mentions.h"
#include "dataset/erase/other_places.h"
#include "dataset/erase/questions.h"
#include "dataset/erase/residue.h"
#include "dataset/erase/row_values.h"
#include "dataset/erase/rows.h"
#include "dataset/erase/sweep.h"
#include "dataset/erase/versions.h"

pcow_status pcow_read_subjects(pcow_inquiry *inquiry, const pcow_input *input, pcow_keys *keys,
                               pcow_error *error) {
    pcow_call *call = inquiry->call;
    PCOW_TRY(pcow_check_subjects(inquiry, input, error));
    PCOW_TRY(pcow_keys_begin(keys, &call->listing, input, inquiry->key, error));
    /* A file that cannot be opened shows again when its turn comes. */
    pcow_error failure;
    const pcow_status status = call->listing.format ? PCOW_OK : pcow_survey(call, NULL, &failure);
    if (status == PCOW_CANCELLED || status == PCOW_NO_MEMORY)
        return PCOW_FAIL(error, status, "%s", failure.message);
    for (size_t i = 0; status != PCOW_OK && i < call->listing.file_count; i++)
        if (pcow_survey_file(call, &call->listing.files[i], NULL) == PCOW_NO_MEMORY)
            return PCOW_OUT_OF_MEMORY(error);
    PCOW_TRY(pcow_keys_finish(keys, call, error));
    return pcow_inquiry_seek_keys(inquiry, keys, error);
}

pcow_status pcow_audit_beside_rows(pcow_inquiry *inquiry, const pcow_data_file *listed,
                                   const pcow_file *file, pcow_findings *findings,
                                   pcow_error *error) {
    PCOW_TRY(pcow_find_residue(inquiry, listed->path, file, findings, error));
    PCOW_TRY(pcow_search_labels(inquiry, listed->path, &file->source, findings, error));
    return pcow_find_mentions(inquiry, listed, file, NULL, findings, error);
}

pcow_status pcow_audit_file(pcow_inquiry *inquiry, const pcow_data_file *listed,
                            const pcow_file *file, pcow_findings *findings, pcow_error *error) {
    pcow_buffer matches = {0};
    const pcow_status status = pcow_find_subjects(inquiry, listed, file, &matches, findings, error);
    pcow_note_subjects(inquiry, listed->path, file, &matches, findings);
    pcow_buffer_free(&matches);
    return status == PCOW_OK ? pcow_audit_beside_rows(inquiry, listed, file, findings, error)
                             : status;
}

typedef struct file_round {
    pcow_call *call;
    pcow_file_task_fn task;
    void *context;
} file_round;

static pcow_status take_file(void *context, size_t index, pcow_error *error) {
    const file_round *round = context;
    const pcow_data_file *listed = &round->call->listing.files[index];
    pcow_file *file;
    PCOW_TRY(pcow_data_file_open(listed, &file, error));
    const pcow_status status = round->task(round->context, index, file, error);
    pcow_file_close(file);
    return pcow_in_file(status, error, listed->path);
}

pcow_status pcow_for_each_file(pcow_call *call, pcow_file_task_fn task, void *context,
                               pcow_error *error) {
    file_round round = {call, task, context};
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
    pcow_masked masked;
    pcow_call call;
    pcow_keys keys;
    pcow_inquiry inquiry;
    pcow_other_places around;
    pcow_findings all;
} audit;

static pcow_status begin(audit *a, const pcow_dataset *dataset, pcow_purpose purpose,
                         const char *const *key, size_t key_count, pcow_error *error) {
    a->call = (pcow_call){.dataset = pcow_masked_dataset(&a->masked, dataset, &a->inquiry),
                          .purpose = purpose};
    a->inquiry = pcow_inquiry_of(&a->call, key, key_count);
    PCOW_TRY(pcow_call_enter(&a->call, error));
    pcow_call_unlock(&a->call);
    return pcow_read_subjects(&a->inquiry, &a->input, &a->keys, error);
}

static pcow_status end(audit *a, pcow_status status, pcow_error *error) {
    if (a->call.dataset) {
        pcow_mask_error(&a->inquiry, status, error);
        pcow_findings_free(&a->all);
        pcow_other_places_free(&a->around);
        pcow_inquiry_free(&a->inquiry);
        pcow_keys_free(&a->keys);
        pcow_call_end(&a->call);
    }
    pcow_input_free(&a->input);
    return status;
}

static pcow_status search_listed(audit *a, pcow_error *error) {
    const size_t count = a->call.listing.file_count;
    pcow_findings *by_file = PCOW_NEW(&a->inquiry.arena, pcow_findings, count);
    PCOW_TRY(pcow_arena_status(&a->inquiry.arena, error));
    const pcow_status status =
        pcow_search_files(&a->inquiry, (pcow_texts){NULL, count}, by_file, error);
    for (size_t i = 0; i < count; i++)
        pcow_findings_take(&a->all, &by_file[i]);
    return status;
}

static pcow_status search_rest(audit *a, pcow_error *error) {
    if (pcow_is_selection(a->call.dataset) || a->keys.distinct == 0)
        return PCOW_OK;
    if (a->call.listing.format)
        return pcow_sweep_run(&(pcow_sweep){.inquiry = &a->inquiry}, NULL, &a->all, error);
    PCOW_TRY(pcow_search_other_places(&a->inquiry, true, &a->around, error));
    pcow_findings_take(&a->all, &a->around.removable);
    pcow_findings_take(&a->all, &a->around.lasting);
    return pcow_find_old_versions(&a->inquiry, NULL, &a->all, error);
}

static pcow_status run(audit *a, const pcow_dataset *dataset, const pcow_key_options *given,
                       owned_report *report, pcow_error *error) {
    pcow_key_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    PCOW_TRY(begin(a, dataset, PCOW_TO_READ, options.key, options.key_count, error));
    PCOW_TRY(search_listed(a, error));
    PCOW_TRY(search_rest(a, error));
    return pcow_audit_report_fill(&report->shown, &a->inquiry, &a->all, &report->arena, error);
}

pcow_status pcow_dataset_audit(pcow_dataset *dataset, struct ArrowArrayStream *subjects,
                               const pcow_key_options *options, pcow_audit_report **report,
                               pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, subjects, error);
    PCOW_REQUIRE_OR_RELEASE(report, subjects, error);
    audit a = {0};
    PCOW_TRY(pcow_input_collect(subjects, &a.input, error));
    owned_report *made = calloc(1, sizeof *made);
    const pcow_status status =
        end(&a, made ? run(&a, dataset, options, made, error) : PCOW_OUT_OF_MEMORY(error), error);
    if (status == PCOW_OK)
        *report = &made->shown;
    else if (made)
        pcow_audit_report_free(&made->shown);
    return status;
}

pcow_status pcow_dataset_ask(pcow_dataset *dataset, struct ArrowArrayStream *subjects,
                             const pcow_forget_options *options, pcow_question question,
                             pcow_texts items, uint32_t *places, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, subjects, error);
    PCOW_REQUIRE_OR_RELEASE(places, subjects, error);
    audit a = {0};
    PCOW_TRY(pcow_input_collect(subjects, &a.input, error));
    pcow_forget_options ours;
    pcow_status status = PCOW_READ_OPTIONS(&ours, options, error);
    if (status == PCOW_OK)
        status = begin(&a, dataset, PCOW_TO_GLANCE, ours.key, ours.key_count, error);
    if (status == PCOW_OK) {
        pcow_spare_kept_keys(&a.inquiry, &ours);
        status = pcow_ask_inquiry(&a.inquiry, question, items, places, error);
    }
    return end(&a, status, error);
}

void pcow_audit_report_free(pcow_audit_report *report) {
    owned_report *owned = (owned_report *)report;
    if (owned)
        pcow_arena_free(&owned->arena);
    free(owned);
}
