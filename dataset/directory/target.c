#include "dataset/directory/target.h"

#include "dataset/change/delivery.h"
#include "dataset/directory/commit.h"
#include "dataset/directory/index_neighbours.h"
#include "dataset/directory/readers.h"
#include "dataset/locate/index_home.h"

static pcow_status begin(pcow_delivery *delivery, pcow_error *error) {
    pcow_call *call = delivery->call;
    delivery->commit = PCOW_NEW(&call->arena, pcow_commit, 1);
    PCOW_TRY_MEMORY(delivery->commit, error);
    return pcow_commit_begin(delivery->commit, call->dataset, call->locks->own, error);
}

static pcow_status place(pcow_delivery *delivery, size_t result, pcow_error *error) {
    const pcow_commit *commit = delivery->commit;
    pcow_arena *arena = &delivery->call->arena;
    delivery->results[result].path = pcow_staged_path(arena, commit->staging, result);
    return pcow_arena_status(arena, error);
}

static void note_steps(const pcow_delivery *delivery, pcow_commit *commit) {
    const pcow_file_result *results = delivery->results;
    for (size_t i = 0; delivery->discards && i < PCOW_ITEM_COUNT(char *, *delivery->discards); i++)
        pcow_commit_discard(commit, PCOW_ITEMS(const char *, *delivery->discards)[i]);
    for (size_t i = 0; i < delivery->result_count; i++)
        if (results[i].edit || results[i].is_removed)
            pcow_commit_file(commit, results[i].edit ? i : PCOW_NOT_STAGED, results[i].file,
                             results[i].name);
    for (size_t i = 0; i < delivery->record_count; i++)
        PCOW_EACH (pcow_renaming, one, delivery->records[i].renames)
            pcow_commit_rename_state(commit, one->from, one->to);
}

/* Dask and Spark take the directory's schema from this summary. */
static pcow_status discard_old_schema(pcow_call *call, pcow_commit *commit, pcow_error *error) {
    static const char NAME[] = "_common_metadata";
    const pcow_dataset *dataset = call->dataset;
    bool is_there = false;
    const bool has_changed = call->added_count || call->operation == PCOW_TABLE_ALTER;
    if (has_changed && !dataset->is_one_file && commit->journal.steps.size) {
        const char *path = pcow_join(&call->arena, dataset->root, NAME);
        PCOW_TRY_MEMORY(path, error);
        PCOW_TRY(pcow_has_file(dataset->run.storage, path, &is_there, error));
    }
    if (is_there)
        pcow_commit_discard(commit, NAME);
    return PCOW_OK;
}

static pcow_status run(pcow_delivery *delivery, pcow_change_report *report, bool erase,
                       pcow_error *error) {
    (void)report;
    pcow_call *call = delivery->call;
    pcow_commit *commit = delivery->commit;
    const pcow_dataset *dataset = call->dataset;
    note_steps(delivery, commit);
    PCOW_TRY(discard_old_schema(call, commit, error));
    if (erase) {
        PCOW_TRY(pcow_shards_remove(dataset->run.storage, dataset->state, error));
        PCOW_TRY(pcow_erase_from_neighbours(call, &commit->journal, error));
    }
    const pcow_renaming *renames = NULL;
    size_t count = 0;
    if (delivery->indexes)
        PCOW_TRY(pcow_index_set_prepare(delivery->indexes, erase, &renames, &count, error));
    for (size_t i = 0; i < count; i++)
        pcow_commit_rename_state(commit, renames[i].from, renames[i].to);
    PCOW_TRY(pcow_pool_progress(call->pool, "committing", 0, 0, error));
    PCOW_TRY(pcow_keep_readers_out(call, &commit->journal, error));

    const pcow_status status = pcow_commit_run(commit, error);
    pcow_let_readers_in(call);
    delivery->is_decided = commit->is_decided;
    if (delivery->indexes && commit->is_decided)
        pcow_index_set_keep(delivery->indexes);
    /* The change stands. What a failed sweep leaves, the next one takes. */
    if (status == PCOW_OK && count > 0)
        (void)pcow_index_sweep_home(dataset->run.storage, dataset->state, NULL);
    return status;
}

static void end(pcow_delivery *delivery) {
    pcow_commit_end(delivery->commit);
}

static pcow_status stage_receipt(pcow_delivery *delivery, const char *path, const char *like,
                                 const char *text, pcow_error *error) {
    pcow_commit *commit = delivery->commit;
    return pcow_receipt_stage(commit->dataset, commit->staging, path, like, text, &commit->arena,
                              &commit->receipt, error);
}

/* Completes the commit. A receipt that cannot go to its place is kept among the state. */
static pcow_status save_receipt(pcow_delivery *delivery, const char *text, pcow_arena *arena,
                                const char **saved_as, pcow_error *error) {
    pcow_commit *commit = delivery->commit;
    pcow_status status = pcow_receipt_save_or_keep(commit->dataset, commit->workplace,
                                                   commit->receipt, text, arena, saved_as, error);
    if (status == PCOW_OK)
        status = pcow_retire_journal(commit, error);
    return pcow_error_append(pcow_past_commit(status, error), error,
                             "; the change is made: recover %s to be sure of its receipt",
                             commit->dataset->path);
}

const pcow_target_calls pcow_directory_target = {
    pcow_directory_enter, pcow_directory_unlock,       begin, place, run, end,
    stage_receipt,        .save_receipt = save_receipt};
