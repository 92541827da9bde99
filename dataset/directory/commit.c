#include "dataset/directory/commit.h"

#include <sys/random.h>

#include "dataset/directory/moves.h"
#include "dataset/directory/signpost.h"
#include "dataset/directory/workplace.h"
#include "dataset/table/paths.h"
#include "io/local.h"
#include "io/writing.h"

/* Since our recovery, the writer of another path may have come to the same index directory. */
static pcow_status begin_locally(pcow_commit *commit, pcow_error *error) {
    PCOW_TRY(
        pcow_make_staging_directory(commit->staging, pcow_dataset_model(commit->dataset), error));
    if (!pcow_works_in_index_directory(commit))
        return PCOW_OK;
    bool has_journal = false;
    pcow_status status = pcow_workplace_claim(commit, error);
    if (status == PCOW_OK)
        status = pcow_has_file(NULL, pcow_journal_path(commit), &has_journal, error);
    if (status == PCOW_OK && has_journal)
        status = pcow_refuse_foreign_journal(commit, error);
    if (status != PCOW_OK)
        pcow_commit_free(commit);
    return status;
}

pcow_status pcow_commit_begin(pcow_commit *commit, const pcow_dataset *dataset, pcow_hold lock,
                              pcow_error *error) {
    *commit = (pcow_commit){.dataset = dataset, .lock = lock};
    pcow_workplace_enter(commit, pcow_workplace_of(dataset, &commit->arena));
    PCOW_TRY(pcow_arena_status(&commit->arena, error));
    if (!pcow_is_fenced(commit))
        return begin_locally(commit, error);
    if (getentropy(&commit->journal.staging_id, sizeof commit->journal.staging_id) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot draw a name for the staged files");
    return pcow_workplace_narrow(commit, error);
}

const char *pcow_staged_path(pcow_arena *arena, const char *staging, size_t number) {
    return pcow_arena_printf(arena, "%s/%zu", staging, number);
}

static void note_step(pcow_commit *commit, pcow_step step) {
    pcow_buffer_append(&commit->journal.steps, &step, sizeof step);
}

void pcow_commit_file(pcow_commit *commit, size_t staged, const pcow_data_file *old,
                      const char *name) {
    const char *from =
        staged == PCOW_NOT_STAGED ? NULL : pcow_arena_printf(&commit->arena, "%zu", staged);
    const pcow_step_kind kind = staged != PCOW_NOT_STAGED ? PCOW_STEP_REPLACE : PCOW_STEP_REMOVE;
    note_step(commit, old ? (pcow_step){kind, old->name, from, old->identity}
                          : (pcow_step){PCOW_STEP_ADD, name, .from = from});
}

void pcow_commit_discard(pcow_commit *commit, const char *name) {
    note_step(commit, (pcow_step){.kind = PCOW_STEP_DISCARD, .name = name});
}

static const char *within_state(const pcow_commit *commit, const char *path) {
    path += strlen(commit->dataset->state);
    return path + strspn(path, "/");
}

void pcow_commit_rename_state(pcow_commit *commit, const char *from, const char *to) {
    note_step(commit, (pcow_step){.kind = PCOW_STEP_STATE,
                                  .name = within_state(commit, to),
                                  .from = within_state(commit, from)});
}

static pcow_status order_steps(pcow_buffer *steps, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(steps, error));
    PCOW_AUTO(pcow_buffer) noted = *steps;
    *steps = (pcow_buffer){0};
    for (unsigned kind = 0; kind <= PCOW_STEP_STATE; kind++)
        PCOW_EACH (pcow_step, step, noted)
            if (step->kind == kind)
                pcow_buffer_append(steps, step, sizeof *step);
    return pcow_buffer_status(steps, error);
}

static pcow_status decide_by_upload(pcow_commit *commit, const char *path, pcow_bytes text,
                                    pcow_error *error) {
    PCOW_AUTO(pcow_writing) upload = {{.path = path, .expected = ""}, .is_staged = true};
    PCOW_TRY(pcow_writing_begin(commit->dataset->run.storage, &upload, error));
    PCOW_TRY(pcow_writing_append(&upload, text, error));
    PCOW_TRY(pcow_writing_announce(&upload, error));
    PCOW_TRY(pcow_lock_confirm(commit->lock, error));
    /* Unless it was refused, a write that failed may have happened: what is staged must stay. */
    const pcow_status status = pcow_writing_publish(&upload, error);
    commit->is_decided = status != PCOW_CONFLICT;
    return status;
}

/* Writes the journal. Sets `is_decided` unless that has surely not happened. */
static pcow_status decide(pcow_commit *commit, pcow_error *error) {
    if (!pcow_is_fenced(commit))
        PCOW_TRY(pcow_staging_inode(commit, &commit->journal.staging_id, error));
    const char *draft = pcow_join(&commit->arena, commit->staging, PCOW_JOURNAL);
    const char *path = pcow_journal_path(commit);
    PCOW_AUTO(pcow_buffer) text = {0};
    pcow_journal_write(&commit->journal, &text);
    PCOW_TRY_MEMORY(!commit->arena.failed && !text.failed, error);
    if (pcow_is_fenced(commit))
        return decide_by_upload(commit, path, pcow_buffer_bytes(&text), error);
    PCOW_TRY(pcow_write_file(draft, pcow_buffer_bytes(&text), error));
    PCOW_TRY(pcow_signpost_put(commit, error));
    PCOW_TRY(pcow_rename(draft, path, error));
    commit->is_decided = true;
    return pcow_flush_parent(path, error);
}

static pcow_status run_with_journal(pcow_commit *commit, pcow_moves all, pcow_error *error) {
    PCOW_TRY(decide(commit, error));
    const pcow_status status = pcow_moves_take(commit, all, error);
    if (status == PCOW_CONFLICT && !commit->has_moved && pcow_is_fenced(commit) &&
        pcow_retire_journal(commit, NULL) == PCOW_OK)
        commit->is_decided = false;
    return status == PCOW_OK && !commit->receipt.path ? pcow_retire_journal(commit, error) : status;
}

pcow_status pcow_commit_run(pcow_commit *commit, pcow_error *error) {
    pcow_moves all;
    PCOW_TRY(order_steps(&commit->journal.steps, error));
    PCOW_TRY(pcow_moves_resolve(commit, &all, error));
    PCOW_TRY(pcow_moves_check(commit, all, error));
    const bool is_prefix = pcow_is_fenced(commit) && !commit->dataset->is_one_file;
    const bool needs_journal = commit->receipt.path || all.count > (is_prefix ? 0 : 1);
    if (!needs_journal || !pcow_is_fenced(commit))
        PCOW_TRY(pcow_lock_confirm(commit->lock, error));
    commit->is_complete = !needs_journal;
    pcow_status status =
        needs_journal ? run_with_journal(commit, all, error) : pcow_moves_take(commit, all, error);
    /* Off the disk, a write whose answer was lost may have happened. */
    if (status == PCOW_IO_ERROR && !commit->is_decided && !needs_journal && all.count == 1 &&
        !pcow_is_local(all.items->to) &&
        pcow_move_check_target(commit, all.items, false, NULL) != PCOW_OK)
        return pcow_error_append(pcow_past_commit(status, error), error,
                                 "; the change may be made");
    if (!commit->is_decided)
        return status;
    status = pcow_past_commit(status, error);
    if (commit->is_complete)
        return pcow_error_append(status, error,
                                 "; the change is made, but may not outlast a loss of power");
    if (pcow_lock_confirm(commit->lock, NULL) == PCOW_CONFLICT)
        return PCOW_FAIL_IN_FILE(
            error, commit->dataset->path, PCOW_COMMIT_UNKNOWN,
            "the lock was lost during the commit, which the next writer either finishes "
            "or undoes; the change may be made");
    return pcow_error_append(status, error, "; the change is decided but not complete: recover %s",
                             commit->dataset->path);
}

void pcow_commit_end(pcow_commit *commit) {
    const bool is_over = commit->workplace && (!commit->is_decided || commit->is_complete);
    if (is_over && (!commit->has_signpost || pcow_signpost_take(commit, NULL) == PCOW_OK))
        (void)pcow_workplace_clear(commit, NULL);
    if (!commit->is_decided)
        pcow_receipt_release(commit->receipt);
    pcow_commit_free(commit);
}
