#include "dataset/directory/fence.h"

#include "io/listing.h"
#include "io/writing.h"

static pcow_status upload_journal(pcow_commit *commit, pcow_writing *upload,
                                  const pcow_buffer *text, pcow_error *error) {
    PCOW_TRY(pcow_arena_status(&commit->arena, error));
    PCOW_TRY(pcow_buffer_status(text, error));
    PCOW_TRY(pcow_writing_begin(commit->dataset->run.storage, upload, error));
    PCOW_TRY(pcow_writing_append(upload, pcow_buffer_bytes(text), error));
    PCOW_TRY(pcow_writing_announce(upload, error));
    PCOW_TRY(pcow_lock_confirm(commit->lock, error));
    /* Unless it was refused, a write that failed may have happened: what is staged must stay. */
    const pcow_status status = pcow_writing_publish(upload, error);
    commit->is_decided = status != PCOW_CONFLICT;
    return status;
}

pcow_status pcow_fenced_decide(pcow_commit *commit, pcow_error *error) {
    pcow_writing upload = {{.path = pcow_journal_path(commit), .expected = ""}, .is_staged = true};
    pcow_buffer text = {0};
    pcow_journal_write(&commit->journal, &text);
    const pcow_status status = upload_journal(commit, &upload, &text, error);
    pcow_buffer_free(&text);
    pcow_writing_end(&upload);
    return status;
}

pcow_status pcow_fenced_abort(const pcow_commit *commit, const pcow_move *m, pcow_error *error) {
    if (!m->from)
        return PCOW_OK;
    const pcow_status status = pcow_abort_uploads(commit->dataset->run.storage, m->to, error);
    return m->step->kind != PCOW_STEP_ADD
               ? PCOW_OK
               : pcow_error_append(status, error, "; an interrupted change may yet write a file");
}
