#include "dataset/directory/fence.h"

#include "dataset/directory/objects.h"
#include "dataset/directory/workplace.h"
#include "io/s3/guards.h"
#include "io/s3/move.h"
#include "io/s3/upload.h"

static pcow_status upload_journal(pcow_commit *commit, pcow_s3_upload *upload, pcow_buffer *text,
                                  pcow_error *error) {
    PCOW_TRY(pcow_arena_status(&commit->arena, error));
    PCOW_TRY(pcow_buffer_status(text, error));
    PCOW_TRY(pcow_s3_upload_add(upload, text, error));
    PCOW_TRY(pcow_s3_upload_send(upload, error));
    PCOW_TRY(pcow_lock_confirm(commit->lock, error));
    /* Unless it was refused, a write that failed may have happened: what is staged must stay. */
    const pcow_status status = pcow_s3_upload_complete(upload, NULL, error);
    commit->is_decided = status != PCOW_CONFLICT;
    return status;
}

pcow_status pcow_fenced_decide(pcow_commit *commit, pcow_error *error) {
    pcow_s3_upload upload = {
        .storage = commit->dataset->run.storage,
        .target = {.path = pcow_journal_path(commit), .expected = &(pcow_etag){""}}};
    pcow_buffer text = {0};
    pcow_journal_write(&commit->journal, &text);
    const pcow_status status = upload_journal(commit, &upload, &text, error);
    pcow_buffer_free(&text);
    pcow_s3_upload_end(&upload);
    return status;
}

/* Free the reply after a failure too. */
static pcow_status find_original(pcow_storage *storage, const pcow_move *m, pcow_s3_object *now,
                                 pcow_s3_reply *reply, pcow_error *error) {
    PCOW_TRY(pcow_s3_head_reply(storage, m->to, NULL, now, reply, error));
    const pcow_step *step = m->step;
    const bool is_expected =
        now->exists
            ? step->kind != PCOW_STEP_ADD &&
                  pcow_identity_equal(pcow_object_identity(now->size, &now->etag), step->original)
            : step->kind != PCOW_STEP_REPLACE;
    return is_expected ? PCOW_OK : pcow_changed_meanwhile(m->to, error);
}

pcow_status pcow_fenced_check_replace(const pcow_commit *commit, const pcow_move *m,
                                      pcow_error *error) {
    pcow_storage *storage = commit->dataset->run.storage;
    pcow_s3_object now;
    pcow_s3_reply reply = {0};
    pcow_status status = find_original(storage, m, &now, &reply, error);
    if (status == PCOW_OK)
        status = pcow_s3_check_lock_is_kept(storage, m->to, reply.http.headers, error);
    pcow_s3_reply_free(&reply);
    return status;
}

static pcow_status move_data(pcow_storage *storage, const pcow_move *m, pcow_error *error) {
    pcow_s3_object now;
    pcow_s3_reply reply = {0};
    pcow_status status = find_original(storage, m, &now, &reply, error);
    if (status == PCOW_OK && m->from)
        status = pcow_s3_replace(storage, m->from, m->to, &now.etag,
                                 now.exists ? reply.http.headers : NULL, error);
    else if (status == PCOW_OK && now.exists)
        status = pcow_s3_remove(storage, m->to, &now.etag, error);
    pcow_s3_reply_free(&reply);
    return status;
}

pcow_status pcow_fenced_move(const pcow_commit *commit, const pcow_move *m, pcow_error *error) {
    pcow_storage *storage = commit->dataset->run.storage;
    if (m->step->kind == PCOW_STEP_DISCARD)
        return pcow_fenced_discard(commit, m->to, error);
    if (m->step->kind != PCOW_STEP_STATE)
        return move_data(storage, m, error);
    pcow_s3_object now;
    PCOW_TRY(pcow_s3_head(storage, m->to, &now, error));
    PCOW_TRY(pcow_lock_confirm(commit->lock, error));
    return pcow_s3_move(storage, m->from, m->to, &now.etag, error);
}

pcow_status pcow_fenced_abort(const pcow_commit *commit, const pcow_move *m, pcow_error *error) {
    if (!m->from)
        return PCOW_OK;
    const pcow_status status = pcow_s3_abort_all(commit->dataset->run.storage, m->to, error);
    return m->step->kind != PCOW_STEP_ADD
               ? PCOW_OK
               : pcow_error_append(
                     status, error,
                     "; an interrupted change may yet write a file, and to stop it "
                     "takes s3:ListBucketMultipartUploads and s3:AbortMultipartUpload");
}

pcow_status pcow_fenced_discard(const pcow_commit *commit, const char *path, pcow_error *error) {
    pcow_storage *storage = commit->dataset->run.storage;
    pcow_s3_object now;
    PCOW_TRY(pcow_s3_head(storage, path, &now, error));
    PCOW_TRY(pcow_lock_confirm(commit->lock, error));
    return pcow_s3_discard_seen(storage, path, &now, error);
}

pcow_status pcow_fenced_clear(const pcow_commit *commit, pcow_error *error) {
    return pcow_objects_discard(commit->dataset->run.storage, commit->staging, commit->lock.lease,
                                error);
}
