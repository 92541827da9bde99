#include "dataset/directory/recovery.h"

#include "dataset/deletes/record.h"
#include "dataset/directory/moves.h"
#include "dataset/directory/signpost.h"
#include "dataset/directory/workplace.h"
#include "dataset/locate/index_set.h"
#include "dataset/table/paths.h"
#include "io/listing.h"
#include "io/local.h"

pcow_status pcow_commit_is_pending(const pcow_dataset *dataset, bool *is_pending,
                                   pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *places[PCOW_WORKPLACES];
    *is_pending = false;
    for (size_t i = pcow_list_workplaces(dataset, &arena, places); i-- > 0;) {
        PCOW_TRY(pcow_has_file(dataset->run.storage, pcow_join(&arena, places[i], PCOW_JOURNAL),
                               is_pending, error));
        if (*is_pending)
            return PCOW_OK;
    }
    PCOW_TRY(pcow_arena_status(&arena, error));
    const pcow_status status = pcow_refuse_signposted_journal(dataset, false, error);
    *is_pending = status == PCOW_CONFLICT;
    return *is_pending ? PCOW_OK : status;
}

/* A staged file that is gone has been moved already, if the target bears that out. A clean-up job
 * or a lifecycle rule may have taken it, and the later removals would then lose its rows. */
static pcow_status find_progress(const pcow_commit *commit, pcow_move *m, pcow_error *error) {
    if (!m->from)
        return PCOW_OK;
    PCOW_TRY(
        pcow_settle_move(commit->dataset->run.storage, m->from, m->to, m->step->original, error));
    bool is_staged;
    PCOW_TRY(pcow_has_file(commit->dataset->run.storage, m->from, &is_staged, error));
    m->is_done = !is_staged;
    if (is_staged || m->step->kind == PCOW_STEP_STATE)
        return PCOW_OK;
    const pcow_status untouched = pcow_move_check_target(commit, m, false, error);
    if (untouched != PCOW_OK)
        return untouched == PCOW_CONFLICT ? PCOW_OK : untouched;
    return PCOW_FAIL_IN_FILE(error, m->to, PCOW_CONFLICT, "its staged replacement is gone");
}

static pcow_status check_replay(const pcow_commit *commit, pcow_move *m, bool is_copy,
                                const char *path, pcow_error *error) {
    PCOW_TRY(pcow_move_refuse_links(commit, m, error));
    pcow_status status = find_progress(commit, m, error);
    if (status == PCOW_OK && !m->is_done)
        status = pcow_move_check_target(commit, m, is_copy, error);
    if (status != PCOW_CONFLICT)
        return status;
    return pcow_error_append(status, error,
                             "; an interrupted change cannot be finished without losing that. To "
                             "keep the files as they are now, remove %s",
                             path);
}

static pcow_status replay(pcow_commit *commit, const char *path, pcow_error *error) {
    pcow_storage *storage = commit->dataset->run.storage;
    PCOW_AUTO(pcow_buffer) text = {0};
    PCOW_TRY(pcow_read_file(storage, path, &text, error));
    PCOW_TRY(pcow_in_file(
        pcow_journal_parse(pcow_buffer_bytes(&text), &commit->arena, &commit->journal, error),
        error, path));
    uint64_t id = commit->journal.staging_id;
    PCOW_TRY(pcow_is_fenced(commit) ? pcow_workplace_narrow(commit, error)
                                    : pcow_staging_inode(commit, &id, error));
    const bool is_copy = id != commit->journal.staging_id;
    pcow_moves all;
    PCOW_TRY(pcow_moves_resolve(commit, &all, error));
    for (pcow_move *m = all.items; m < all.items + all.count; m++)
        PCOW_TRY(check_replay(commit, m, is_copy, path, error));
    PCOW_TRY(pcow_moves_take(commit, all, error));
    /* To fail at stopping an earlier attempt counts only for a new file: any other is held back by
     * the version of what it replaces. */
    for (const pcow_move *m = all.items; m < all.items + all.count; m++) {
        const pcow_status status = m->from ? pcow_abort_uploads(storage, m->to, error) : PCOW_OK;
        if (status != PCOW_OK && m->step->kind == PCOW_STEP_ADD)
            return pcow_error_append(status, error, "; an interrupted change may yet write a file");
    }
    PCOW_TRY(pcow_receipt_recover(commit->dataset, commit->workplace, commit->staging, error));
    return pcow_retire_journal(commit, error);
}

/* An index directory is the first workplace. If it has a journal, a signpost is for that. */
static pcow_status recover_in(pcow_commit *commit, bool is_first, pcow_recovery *recovery,
                              pcow_error *error) {
    pcow_storage *storage = commit->dataset->run.storage;
    const char *path = pcow_journal_path(commit), *staging = commit->staging;
    const char *all_staged = pcow_join(&commit->arena, commit->workplace, PCOW_STAGING "/");
    PCOW_TRY(pcow_arena_status(&commit->arena, error));
    (void)pcow_abort_uploads(storage, path, NULL);
    (void)pcow_abort_uploads(storage, all_staged, NULL);
    bool has_journal, has_staging;
    PCOW_TRY(pcow_has_directory(storage, staging, &has_staging, error));
    if (has_staging)
        PCOW_TRY(pcow_workplace_claim(commit, error));
    PCOW_TRY(pcow_has_file(storage, path, &has_journal, error));
    if (!has_journal && is_first)
        PCOW_TRY(pcow_refuse_signposted_journal(commit->dataset, true, error));
    if (has_journal) {
        PCOW_TRY(pcow_refuse_foreign_journal(commit, error));
        PCOW_TRY(replay(commit, path, error));
        PCOW_TRY(pcow_signpost_take(commit, error));
        *recovery = PCOW_RECOVERY_FINISHED;
    } else if (!has_staging) {
        return PCOW_OK;
    } else if (!pcow_remove_empty_directory(staging) && *recovery == PCOW_RECOVERY_NONE) {
        *recovery = PCOW_RECOVERY_UNDONE;
    }
    if (pcow_has_indexes(commit->dataset))
        PCOW_TRY(pcow_index_sweep_home(storage, commit->dataset->state, error));
    commit->staging = staging;
    if (!pcow_is_fenced(commit))
        return pcow_workplace_clear(commit, error);
    PCOW_TRY(pcow_clear_directory(storage, staging, commit->lock.lease, error));
    /* A single file may have been on its way with no journal. */
    if (commit->dataset->is_one_file)
        (void)pcow_abort_uploads(storage, commit->dataset->path, NULL);
    return PCOW_OK;
}

pcow_status pcow_commit_recover(const pcow_dataset *dataset, pcow_hold lock,
                                pcow_recovery *recovery, pcow_error *error) {
    *recovery = PCOW_RECOVERY_NONE;
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *places[PCOW_WORKPLACES];
    const size_t count = pcow_list_workplaces(dataset, &arena, places);
    PCOW_TRY(pcow_arena_status(&arena, error));
    for (size_t i = 0; i < count; i++) {
        PCOW_AUTO(pcow_commit) commit = {.dataset = dataset, .lock = lock};
        pcow_workplace_enter(&commit, places[i]);
        PCOW_TRY(recover_in(&commit, i == 0, recovery, error));
    }
    if (*recovery != PCOW_RECOVERY_NONE && pcow_is_local(dataset->state))
        pcow_delete_records_sweep(dataset->state);
    return PCOW_OK;
}
