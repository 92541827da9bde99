#include "dataset/directory/workplace.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "dataset/table/paths.h"
#include "io/listing.h"
#include "io/local.h"

/* Whoever's it is would take a journal there for its own. */
static bool is_state_of_a_path(const char *directory, pcow_arena *arena) {
    char real[PATH_MAX];
    const char *path = realpath(directory, real) ? real : directory;
    if (!pcow_ends_with(path, PCOW_STATE_SUFFIX))
        return false;
    const char *owner =
        pcow_arena_text(arena, pcow_bytes_of(path, strlen(path) - strlen(PCOW_STATE_SUFFIX)));
    return pcow_is_state_of_part(path) || (owner && !pcow_is_absent(owner));
}

size_t pcow_list_workplaces(const pcow_dataset *dataset, pcow_arena *arena,
                            const char *places[PCOW_WORKPLACES]) {
    if (!dataset->path)
        return 0;
    size_t count = 0;
    if (pcow_is_local(dataset->path) && pcow_is_local(dataset->state) &&
        strcmp(dataset->state, dataset->beside) != 0 && !is_state_of_a_path(dataset->state, arena))
        places[count++] = dataset->state;
    places[count++] = dataset->beside;
    if (pcow_is_local(dataset->path) && !dataset->is_one_file)
        places[count++] = pcow_join(arena, dataset->root, PCOW_STATE_SUFFIX);
    return count;
}

void pcow_workplace_enter(pcow_commit *commit, const char *workplace) {
    commit->workplace = workplace;
    commit->staging = pcow_join(&commit->arena, workplace, PCOW_STAGING);
    commit->heir_lock = commit->staging_lock = PCOW_NOT_HELD;
}

pcow_status pcow_workplace_claim(pcow_commit *commit, pcow_error *error) {
    return pcow_works_in_index_directory(commit)
               ? pcow_lock_staging(commit->staging, &commit->staging_lock, error)
               : PCOW_OK;
}

pcow_status pcow_workplace_narrow(pcow_commit *commit, pcow_error *error) {
    const char *own = pcow_arena_printf(&commit->arena, "%s/%016" PRIx64, commit->staging,
                                        commit->journal.staging_id);
    if (own)
        commit->staging = own;
    return pcow_arena_status(&commit->arena, error);
}

const char *pcow_workplace_of(const pcow_dataset *dataset, pcow_arena *arena) {
    const char *places[PCOW_WORKPLACES] = {0};
    const size_t count = pcow_list_workplaces(dataset, arena, places);
    size_t chosen = 0;
    while (chosen + 1 < count && pcow_check_rename(places[chosen], dataset->root, NULL) != PCOW_OK)
        chosen++;
    return places[chosen];
}

pcow_status pcow_staging_inode(const pcow_commit *commit, uint64_t *inode, pcow_error *error) {
    struct stat facts = {0};
    if (stat(commit->staging, &facts) != 0 && errno != ENOENT)
        return PCOW_FAIL_ERRNO_IN_FILE(error, commit->staging, "cannot open");
    *inode = facts.st_ino;
    return PCOW_OK;
}

const char *pcow_journal_path(pcow_commit *commit) {
    return pcow_join(&commit->arena, commit->workplace, PCOW_JOURNAL);
}

pcow_status pcow_retire_journal(pcow_commit *commit, pcow_error *error) {
    const char *path = pcow_journal_path(commit);
    PCOW_TRY(pcow_arena_status(&commit->arena, error));
    PCOW_TRY(pcow_remove_if(commit->dataset->run.storage, path,
                            (pcow_condition){.lease = commit->lock.lease}, error));
    commit->is_complete = true;
    return pcow_flush_parent(path, error);
}

pcow_status pcow_workplace_clear(const pcow_commit *commit, pcow_error *error) {
    PCOW_TRY(pcow_remove_directory(commit->dataset->run.storage, commit->staging, error));
    pcow_state_vacate(commit->workplace);
    return PCOW_OK;
}

void pcow_commit_free(pcow_commit *commit) {
    if (commit->workplace) {
        pcow_unlock(&commit->staging_lock);
        pcow_unlock(&commit->heir_lock);
    }
    pcow_buffer_free(&commit->journal.steps);
    pcow_arena_free(&commit->arena);
    *commit = (pcow_commit){0};
}
