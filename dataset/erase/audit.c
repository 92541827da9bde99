/* The audit on its own, and the answers to questions. */
#include "base/arguments.h"
#include "base/options.h"
#include "dataset/erase/erasure.h"
#include "dataset/erase/questions.h"

static pcow_status enter(pcow_erasure *e, pcow_error *error) {
    PCOW_TRY(pcow_call_enter(&e->call, error));
    pcow_call_unlock(&e->call);
    return pcow_read_subjects(e, error);
}

static pcow_status audit(pcow_erasure *e, pcow_error *error) {
    PCOW_TRY(enter(e, error));
    const pcow_texts listed = {NULL, e->call.listing.file_count};
    pcow_findings *by_file;
    PCOW_TRY(pcow_search_files(&e->inquiry, listed, &by_file, error));
    for (size_t i = 0; i < listed.count; i++)
        pcow_findings_take(&e->remaining, &by_file[i]);
    if (pcow_is_selection(&e->dataset) || e->located.keys.distinct == 0)
        return pcow_erasure_publish(e, error);
    if (e->call.listing.format) {
        PCOW_TRY(pcow_sweep(e, error));
    } else {
        PCOW_TRY(pcow_search_other_places(e, true, error));
        PCOW_TRY(pcow_find_old_versions(e, false, error));
    }
    return pcow_erasure_publish(e, error);
}

pcow_status pcow_dataset_audit(pcow_dataset *dataset, struct ArrowArrayStream *subjects,
                               const pcow_key_options *options, pcow_audit_report **report,
                               pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, subjects, error);
    PCOW_REQUIRE_OR_RELEASE(report, subjects, error);
    PCOW_AUTO(pcow_input) input = {0};
    PCOW_TRY(pcow_input_collect(subjects, &input, error));
    pcow_key_options ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, options, error));
    if (ours.include_count || ours.nulls_match)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "an audit takes neither include nor nulls_match: it is of all the files");
    pcow_erasure e = {
        {.key = ours.key, .key_count = ours.key_count}, &input, .made = pcow_erasure_report_new()};
    PCOW_TRY_MEMORY(e.made, error);
    pcow_erasure_begin(&e, dataset, PCOW_TO_READ);
    const pcow_status status = pcow_erasure_end(&e, audit(&e, error), error);
    if (status == PCOW_OK)
        *report = &e.made->audit;
    else
        pcow_forget_report_free(&e.made->shown);
    return status;
}

pcow_status pcow_dataset_ask(pcow_dataset *dataset, struct ArrowArrayStream *subjects,
                             const pcow_forget_options *options, pcow_question question,
                             pcow_texts items, uint32_t *places, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, subjects, error);
    PCOW_REQUIRE_OR_RELEASE(places, subjects, error);
    PCOW_AUTO(pcow_input) input = {0};
    PCOW_TRY(pcow_input_collect(subjects, &input, error));
    pcow_erasure e = {.input = &input};
    PCOW_TRY(PCOW_READ_OPTIONS(&e.options, options, error));
    pcow_erasure_begin(&e, dataset, PCOW_TO_GLANCE);
    pcow_status status = enter(&e, error);
    if (status == PCOW_OK) {
        pcow_spare_kept_keys(&e.inquiry);
        status = pcow_ask_inquiry(&e.inquiry, question, items, places, error);
    }
    return pcow_erasure_end(&e, status, error);
}
