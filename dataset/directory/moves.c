#include "dataset/directory/moves.h"

#include "dataset/change/sidecars.h"
#include "dataset/table/paths.h"
#include "io/listing.h"
#include "io/local.h"

pcow_status pcow_moves_resolve(pcow_commit *commit, pcow_moves *all, pcow_error *error) {
    const pcow_dataset *dataset = commit->dataset;
    pcow_arena *arena = &commit->arena;
    all->count = PCOW_ITEM_COUNT(pcow_step, commit->journal.steps);
    all->items = PCOW_NEW(arena, pcow_move, all->count);
    PCOW_TRY(pcow_buffer_status(&commit->journal.steps, error));
    for (size_t i = 0; i < all->count && !arena->failed; i++) {
        const pcow_step *step = &PCOW_ITEMS(pcow_step, commit->journal.steps)[i];
        const bool is_state = step->kind == PCOW_STEP_STATE;
        const char *to = pcow_join(arena, is_state ? dataset->state : dataset->root, step->name);
        all->items[i] = (pcow_move){step, NULL, to, pcow_parent_of(arena, to), false};
        if (step->from)
            all->items[i].from =
                pcow_join(arena, is_state ? dataset->state : commit->staging, step->from);
    }
    return pcow_arena_status(arena, error);
}

pcow_status pcow_move_check_target(const pcow_commit *commit, const pcow_move *m, bool is_copy,
                                   pcow_error *error) {
    const pcow_step *step = m->step;
    if (step->kind == PCOW_STEP_STATE || step->kind == PCOW_STEP_DISCARD)
        return PCOW_OK;
    pcow_identity now;
    bool exists;
    PCOW_TRY(pcow_identify(commit->dataset->run.storage, m->to, &exists, &now, error));
    const bool is_as_expected = !exists ? step->kind != PCOW_STEP_REPLACE
                                        : step->kind != PCOW_STEP_ADD &&
                                              (is_copy ? now.size == step->original.size
                                                       : pcow_identity_equal(now, step->original));
    if (is_as_expected)
        return PCOW_OK;
    return pcow_changed_meanwhile(m->to, error);
}

static bool starts_directory(pcow_moves all, size_t i) {
    return i == 0 || strcmp(all.items[i].directory, all.items[i - 1].directory) != 0;
}

pcow_status pcow_move_refuse_links(const pcow_commit *commit, const pcow_move *m,
                                   pcow_error *error) {
    const pcow_dataset *dataset = commit->dataset;
    const bool is_state = m->step->kind == PCOW_STEP_STATE;
    if (m->from)
        PCOW_TRY(pcow_refuse_links(is_state ? dataset->state : commit->workplace, m->from, error));
    return pcow_refuse_links(is_state ? dataset->state : dataset->root, m->to, error);
}

pcow_status pcow_moves_check(const pcow_commit *commit, pcow_moves all, pcow_error *error) {
    for (size_t i = 0; i < all.count; i++) {
        const pcow_move *m = &all.items[i];
        PCOW_TRY(
            m->step->kind == PCOW_STEP_REPLACE
                ? pcow_check_original(commit->dataset->run.storage, m->to, m->step->original, error)
                : pcow_move_check_target(commit, m, false, error));
        const bool is_data = m->step->kind != PCOW_STEP_STATE;
        if (starts_directory(all, i))
            PCOW_TRY(pcow_move_refuse_links(commit, m, error));
        if (starts_directory(all, i) && is_data) {
            PCOW_TRY(pcow_check_rename(commit->staging, m->directory, error));
            PCOW_TRY(pcow_check_summaries(commit->dataset, m->directory, error));
        }
        PCOW_TRY(pcow_check_replaceable(m->to, error));
        if (is_data)
            PCOW_TRY(pcow_check_checksum(m->to, error));
    }
    return PCOW_OK;
}

/* A data file goes only if it is the one in the journal, and any other while the lease is held. */
static pcow_condition condition_of(const pcow_commit *commit, const pcow_step *step) {
    if (step->kind == PCOW_STEP_REPLACE || step->kind == PCOW_STEP_REMOVE)
        return (pcow_condition){.original = &step->original};
    return step->kind == PCOW_STEP_ADD ? (pcow_condition){.is_vacant = true}
                                       : (pcow_condition){.lease = commit->lock.lease};
}

static pcow_status take_move(pcow_commit *commit, const pcow_move *m, pcow_error *error) {
    pcow_storage *storage = commit->dataset->run.storage;
    const pcow_step_kind kind = m->step->kind;
    const pcow_condition condition = condition_of(commit, m->step);
    if (kind != PCOW_STEP_STATE)
        PCOW_TRY(pcow_remove_checksum(storage, m->to, error));
    if (!m->from)
        return pcow_remove_if(storage, m->to, condition, error);
    if (kind == PCOW_STEP_ADD)
        PCOW_TRY(pcow_make_partition(m->directory, error));
    if (kind != PCOW_STEP_STATE && commit->dataset->is_one_file && !pcow_is_fenced(commit) &&
        !pcow_is_held(commit->heir_lock))
        PCOW_TRY(pcow_lock_heir(m->from, &commit->heir_lock, error));
    /* With no journal the rename decides, so the last look can come right before it. */
    const bool looks = commit->is_complete || !pcow_is_local(m->to);
    return pcow_move_file(
        storage, (pcow_relocation){m->from, m->to, .condition = looks ? &condition : NULL}, error);
}

/* Flushes the directory of a move, after removing what of it and its parents is empty. */
static pcow_status tidy_directory(pcow_commit *commit, const pcow_move *m, pcow_error *error) {
    /* The journal may speak of an index that its writer kept in another place. */
    if (m->step->kind == PCOW_STEP_STATE && m->is_done && pcow_is_absent(m->directory))
        return PCOW_OK;
    const char *path = m->to;
    const char *name = m->step->kind == PCOW_STEP_STATE ? "" : m->step->name;
    while (*(name = pcow_parent_of(&commit->arena, name))) {
        const char *directory = pcow_join(&commit->arena, commit->dataset->root, name);
        bool is_gone = false;
        if (!m->from || pcow_is_local(directory))
            PCOW_TRY(
                pcow_retire_directory(commit->dataset->run.storage, directory, &is_gone, error));
        if (!is_gone)
            break;
        path = directory;
    }
    return pcow_flush_parent(path, error);
}

typedef struct stride {
    pcow_commit *commit;
    const pcow_move *first;
} stride;

static pcow_status take_if_due(void *context, size_t index, pcow_error *error) {
    const stride *s = context;
    return s->first[index].is_done ? PCOW_OK : take_move(s->commit, &s->first[index], error);
}

/* The moves of one kind may go in parallel, but for the very first: while that alone has been
 * tried, a conflict can still end the commit cleanly. */
static size_t stride_at(pcow_moves all, size_t first) {
    size_t end = first + 1;
    while (first > 0 && end < all.count && all.items[end].step->kind == all.items[first].step->kind)
        end++;
    return end - first;
}

pcow_status pcow_moves_take(pcow_commit *commit, pcow_moves all, pcow_error *error) {
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].step->kind != PCOW_STEP_STATE && starts_directory(all, i))
            PCOW_TRY(pcow_remove_summaries(commit->dataset, all.items[i].directory, error));
    for (size_t i = 0, count; i < all.count; i += count) {
        stride s = {commit, &all.items[i]};
        count = stride_at(all, i);
        PCOW_TRY(pcow_for_requests(commit->dataset->run.storage, s.first->to, count, take_if_due,
                                   &s, error));
        commit->is_decided = commit->has_moved = true;
    }
    for (size_t i = 0; i < all.count; i++)
        if (starts_directory(all, i))
            PCOW_TRY(tidy_directory(commit, &all.items[i], error));
    return PCOW_OK;
}
