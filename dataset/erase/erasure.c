#include "dataset/erase/erasure.h"

#include <stddef.h>
#include <stdlib.h>

#include "dataset/erase/mask.h"

pcow_erasure_report *pcow_erasure_report_new(void) {
    static const pcow_change_report NO_CHANGE = {.struct_size = sizeof NO_CHANGE};
    pcow_erasure_report *made = malloc(sizeof *made);
    if (made)
        *made = (pcow_erasure_report){{sizeof made->shown, &NO_CHANGE, .audit = &made->audit},
                                      .audit.struct_size = sizeof made->audit};
    return made;
}

void pcow_forget_report_free(pcow_forget_report *report) {
    pcow_erasure_report *owned = (pcow_erasure_report *)report;
    if (!owned)
        return;
    pcow_change_report_free(owned->change);
    pcow_arena_free(&owned->arena);
    free(owned);
}

void pcow_audit_report_free(pcow_audit_report *report) {
    if (report)
        pcow_forget_report_free((void *)((char *)report - offsetof(pcow_erasure_report, audit)));
}

static void pass_note(void *context, const char *note) {
    const pcow_erasure *e = context;
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_note(e->original, "%s", pcow_mask_sentence(&e->inquiry, note, &arena));
}

void pcow_erasure_begin(pcow_erasure *e, const pcow_dataset *dataset, pcow_purpose purpose) {
    e->dataset = *(e->original = dataset);
    e->dataset.options.note = pass_note;
    e->dataset.options.note_context = e;
    e->call = (pcow_call){&e->dataset, .purpose = purpose};
    e->inquiry = (pcow_inquiry){&e->options, &e->call, &e->located.keys,
                                .has_format = dataset->options.table};
    pthread_mutex_init(&e->inquiry.lock, NULL);
}

pcow_status pcow_erasure_end(pcow_erasure *e, pcow_status status, pcow_error *error) {
    pcow_mask_error(&e->inquiry, status, error);
    if (e->unfinished && (!e->is_past_commit || e->made->shown.receipt_path))
        (void)pcow_storage_remove(e->dataset.run.storage, e->unfinished, NULL);
    pcow_receipt_release(e->receipt);
    pcow_buffer_free(&e->tombstones);
    pcow_buffer_free(&e->discards);
    pcow_delivery_end(&e->delivery);
    pcow_whole_rows_free(e);
    pcow_index_set_close(e->indexes);
    pthread_mutex_destroy(&e->inquiry.lock);
    pcow_inquiry_free(&e->inquiry);
    pcow_located_free(&e->located);
    pcow_call_end(&e->call);
    return status;
}

pcow_status pcow_ask_history(pcow_erasure *e, pcow_history_step step, const pcow_taint *taint,
                             pcow_history_answer *answer, pcow_error *error) {
    const pcow_table_format *format = &e->dataset.format;
    *answer = (pcow_history_answer){.struct_size = sizeof *answer};
    pcow_error heard;
    if (format->history)
        PCOW_TRY(pcow_callback_status(
            format->history(format->context, step, taint, answer, pcow_callback_prepare(&heard)),
            &heard, error));
    if (step < PCOW_HISTORY_FORESEE)
        return PCOW_OK;
    const pcow_bytes all =
        pcow_bytes_of(answer->snapshots, answer->snapshot_count * sizeof(int64_t));
    e->made->shown.snapshots_given_up = (const void *)pcow_arena_copy(&e->made->arena, all).data;
    e->made->shown.snapshot_count = answer->snapshot_count;
    return PCOW_OK;
}

pcow_status pcow_read_subjects(pcow_erasure *e, pcow_error *error) {
    pcow_call *call = &e->call;
    const pcow_key_names key = {e->options.key, .count = e->options.key_count};
    PCOW_TRY(pcow_check_subjects(&e->inquiry, e->input, error));
    PCOW_TRY(pcow_keys_begin(&e->located.keys, &call->listing, e->input, key, error));
    /* A file that cannot be opened shows again when its turn comes. */
    pcow_error failure;
    const pcow_status status = call->listing.format ? PCOW_OK : pcow_survey(call, NULL, &failure);
    if (status == PCOW_CANCELLED || status == PCOW_NO_MEMORY)
        return PCOW_FAIL(error, status, "%s", failure.message);
    for (size_t i = 0; status != PCOW_OK && i < call->listing.file_count; i++)
        if (pcow_survey_file(call, &call->listing.files[i], NULL) == PCOW_NO_MEMORY)
            return PCOW_OUT_OF_MEMORY(error);
    PCOW_TRY(pcow_keys_finish(&e->located.keys, call, error));
    return pcow_inquiry_seek_keys(&e->inquiry, error);
}

typedef struct file_round {
    pcow_erasure *erasure;
    bool only_matched;
    pcow_file_task_fn task;
    void *context;
} file_round;

static pcow_status take_file(void *context, size_t index, pcow_error *error) {
    const file_round *round = context;
    const pcow_data_file *listed = &round->erasure->call.listing.files[index];
    pcow_buffer *matches = &round->erasure->located.matches[index];
    if (round->only_matched && matches->size == 0)
        return PCOW_OK;
    pcow_file *file;
    PCOW_TRY(pcow_data_file_open(listed, &file, error));
    const pcow_site at = {&round->erasure->inquiry, NULL, listed->path, listed, .file = file};
    const pcow_status status = round->task(round->context, at, matches, error);
    pcow_file_close(file);
    return pcow_in_file(status, error, listed->path);
}

pcow_status pcow_for_files(pcow_erasure *e, bool only_matched, pcow_file_task_fn task,
                           void *context, pcow_error *error) {
    file_round round = {e, only_matched, task, context};
    PCOW_TRY(pcow_pool_for(e->call.pool, e->call.listing.file_count, take_file, &round, error));
    return pcow_arena_status(&e->inquiry.arena, error);
}

pcow_status pcow_erasure_publish(pcow_erasure *e, pcow_error *error) {
    pcow_erasure_report *made = e->made;
    pcow_audit_report *audit = &made->audit;
    audit->subjects = e->parts ? e->parts->subjects : (int64_t)e->located.keys.distinct;
    audit->files_checked = (int64_t)e->call.listing.file_count;
    audit->pages_checked = (int64_t)e->inquiry.pages_decoded;
    audit->traces =
        pcow_findings_publish(&e->remaining, &e->inquiry, &made->arena, &audit->trace_count);
    made->shown.cleaned =
        pcow_findings_publish(&e->cleaned, &e->inquiry, &made->arena, &made->shown.cleaned_count);
    return pcow_arena_status(&made->arena, error);
}
