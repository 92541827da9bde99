/* How a call on a directory begins: it takes the lock if it needs one, deals with the writers and
 * interrupted commits of its own path and of all that overlap it, and lists the files. */
#include "dataset/directory/target.h"

#include "dataset/directory/neighbours.h"
#include "dataset/directory/readers.h"
#include "dataset/directory/recovery.h"
#include "dataset/directory/signpost.h"
#include "dataset/directory/table_formats.h"
#include "dataset/directory/walk.h"
#include "dataset/table/paths.h"
#include "io/local.h"

typedef struct entry {
    pcow_call *call;
    bool locks;
    /* The lease of a path that outranks ours. Keeping it until we have looked around again gives us
     * the same chance as that path's own writers. */
    pcow_hold gate;
    const char *gate_state;
    pcow_buffer cleared; /* const char *: the states whose staged files we have tried to remove */
} entry;

static bool only_plans(const pcow_call *call) {
    return call->purpose == PCOW_TO_PLAN || call->purpose == PCOW_TO_PLAN_COPY;
}

static pcow_status recover(entry *e, const pcow_dataset *dataset, pcow_hold *lock,
                           pcow_error *error) {
    pcow_recovery done = PCOW_RECOVERY_NONE;
    if (!pcow_is_held(*lock))
        PCOW_TRY(pcow_lock(dataset, e->call->pool, lock, error));
    PCOW_TRY(pcow_commit_recover(dataset, *lock, &done, error));
    if (done == PCOW_RECOVERY_FINISHED || e->call->recovery == PCOW_RECOVERY_NONE)
        e->call->recovery = done;
    if (done != PCOW_RECOVERY_FINISHED || !dataset->is_one_file || lock->lease)
        return PCOW_OK;
    /* The lock was on the file that has just been replaced. */
    pcow_unlock(lock);
    return recover(e, dataset, lock, error);
}

static bool outranks(const pcow_neighbour *neighbour, const pcow_dataset *dataset) {
    const size_t theirs = strlen(neighbour->owner), ours = strlen(dataset->real_path);
    return theirs != ours ? theirs < ours : strcmp(neighbour->state, dataset->beside) < 0;
}

static bool was_cleared(const entry *e, const char *state) {
    PCOW_EACH (const char *, cleared, e->cleared)
        if (strcmp(*cleared, state) == 0)
            return true;
    return false;
}

/* Those of a neighbour's bits that must be dealt with first. */
static unsigned obstacles_of(const entry *e, const pcow_neighbour *neighbour) {
    const char *state = neighbour->state;
    if (strcmp(state, e->call->dataset->beside) == 0)
        return 0;
    unsigned heeded = PCOW_HOLDS_JOURNAL;
    if (e->locks && !pcow_is_local(state) && !(e->gate.lease && strcmp(state, e->gate_state) == 0))
        heeded |= PCOW_HOLDS_LOCK;
    if (e->locks && (neighbour->holds & PCOW_HOLDS_STAGING) && !was_cleared(e, state))
        heeded |= PCOW_HOLDS_STAGING;
    return neighbour->holds & heeded;
}

/* Sets `blocking` to the first neighbour with an obstacle, if there is one. */
static pcow_status find_blocking(const entry *e, const pcow_neighbour **blocking,
                                 pcow_error *error) {
    PCOW_EACH (pcow_neighbour, one, e->call->neighbours.list) {
        const char *home = NULL;
        if (one->holds & PCOW_HOLDS_SIGNPOST)
            PCOW_TRY(pcow_signpost_follow(one->state, &e->call->arena, &home, error));
        one->holds |= home ? PCOW_HOLDS_JOURNAL : 0;
        *blocking = obstacles_of(e, one) ? one : NULL;
        if (*blocking)
            break;
    }
    return PCOW_OK;
}

/* A caller who lists the files, and changes none, has seen to the rest itself; but a part heeds the
 * deletes that its neighbours remember. */
static bool heeds_neighbours(const entry *e) {
    const pcow_call *call = e->call;
    return call->dataset->path && call->purpose != PCOW_TO_GLANCE &&
           (e->locks || call->purpose == PCOW_TO_PLAN || !call->dataset->options.files ||
            (call->dataset->options.versions && call->remembers));
}

/* The listing counts only if nothing is blocking. */
static pcow_status look(const entry *e, const pcow_neighbour **blocking, pcow_error *error) {
    pcow_call *call = e->call;
    pcow_listing_free(&call->listing);
    pcow_neighbours_free(&call->neighbours);
    if (!heeds_neighbours(e))
        return pcow_listing_read(call->dataset, &call->listing, error);
    PCOW_TRY(pcow_neighbours_outside(call->dataset, &call->neighbours, error));
    PCOW_TRY(find_blocking(e, blocking, error));
    if (*blocking)
        return PCOW_OK;
    const pcow_status listed = pcow_listing_read(call->dataset, &call->listing, error);
    if (listed == PCOW_NO_MEMORY)
        return listed;
    PCOW_TRY(pcow_neighbours_inside(call->dataset, &call->listing, &call->neighbours, error));
    PCOW_TRY(find_blocking(e, blocking, error));
    return *blocking || call->purpose == PCOW_TO_RECOVER ? PCOW_OK : listed;
}

static pcow_status recover_neighbour(entry *e, const pcow_neighbour *neighbour, pcow_hold *lock,
                                     pcow_error *error) {
    pcow_call *call = e->call;
    const unsigned obstacles = obstacles_of(e, neighbour);
    const char *state = pcow_arena_string(&call->arena, neighbour->state);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    pcow_buffer_append(&e->cleared, (const void *)&state, sizeof state);
    PCOW_TRY(pcow_buffer_status(&e->cleared, error));
    if (lock == &e->gate)
        e->gate_state = state;
    pcow_dataset other;
    PCOW_TRY(pcow_neighbour_dataset(call->dataset, neighbour, &call->arena, &other, error));
    const pcow_status status = recover(e, &other, lock, error);
    /* Staged files that we may not remove are in nobody's way. */
    if (status == PCOW_OK || (obstacles == PCOW_HOLDS_STAGING && status == PCOW_IO_ERROR))
        return PCOW_OK;
    if (!(obstacles & PCOW_HOLDS_JOURNAL))
        return status;
    return pcow_error_append(status, error, "; a change to %s is half done, by what lies in %s",
                             neighbour->owner, state);
}

/* Starts with `first`, and ends early at a gate. */
static pcow_status recover_neighbours(entry *e, const pcow_neighbour *first, pcow_error *error) {
    pcow_call *call = e->call;
    const pcow_neighbours *all = &call->neighbours;
    for (const pcow_neighbour *one = first; one < pcow_neighbour_at(all, pcow_neighbour_count(all));
         one++) {
        if (!obstacles_of(e, one))
            continue;
        const bool is_gate = !pcow_is_local(one->state) && outranks(one, call->dataset);
        if (is_gate || pcow_is_local(one->state))
            pcow_call_unlock(call);
        if (is_gate) {
            pcow_unlock(&e->gate);
            return recover_neighbour(e, one, &e->gate, error);
        }
        pcow_hold lock = PCOW_NOT_HELD;
        const pcow_status status = recover_neighbour(e, one, &lock, error);
        pcow_unlock(&lock);
        PCOW_TRY(status);
    }
    return PCOW_OK;
}

/* One who changes nothing takes a free, cheap lock to mend indexes, and any to finish a commit. */
static pcow_status decide_on_lock(entry *e, pcow_error *error) {
    pcow_call *call = e->call;
    const pcow_dataset *dataset = call->dataset;
    e->locks = call->purpose >= PCOW_TO_INDEX;
    if (e->locks || call->purpose == PCOW_TO_GLANCE)
        return PCOW_OK;
    /* A caller's list may be a part of the dataset, to which its indexes must not shrink. */
    const bool owns_indexes =
        !dataset->options.files || (dataset->options.index_directory && !dataset->options.versions);
    if (call->purpose == PCOW_TO_READ && owns_indexes &&
        !pcow_storage_is_remote(dataset->run.storage, pcow_lock_home(dataset)) &&
        pcow_has_indexes(dataset))
        (void)pcow_lock_try(dataset, &call->locks->own, NULL);
    PCOW_TRY(pcow_commit_is_pending(dataset, &e->locks, error));
    if (!e->locks || !only_plans(call))
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, dataset->path, PCOW_CONFLICT,
                             "a change is half done: recover the dataset first");
}

static pcow_status enter(entry *e, pcow_error *error) {
    pcow_call *call = e->call;
    PCOW_TRY(decide_on_lock(e, error));
    for (;; e->locks = true) {
        if (e->locks)
            PCOW_TRY(recover(e, call->dataset, &call->locks->own, error));
        const pcow_neighbour *blocking = NULL;
        PCOW_TRY(look(e, &blocking, error));
        if (!blocking)
            return PCOW_OK;
        if (only_plans(call))
            return PCOW_FAIL_IN_FILE(
                error, call->dataset->path, PCOW_CONFLICT,
                "a change to %s is half done: wait for its writer, or recover that first",
                blocking->owner);
        if (e->locks)
            PCOW_TRY(recover_neighbours(e, blocking, error));
    }
}

static pcow_status lock_and_list(pcow_call *call, pcow_error *error) {
    entry e = {.call = call, .gate = PCOW_NOT_HELD};
    const pcow_status status = enter(&e, error);
    pcow_unlock(&e.gate);
    pcow_buffer_free(&e.cleared);
    if (call->recovery != PCOW_RECOVERY_NONE && call->purpose != PCOW_TO_RECOVER)
        pcow_note(call->dataset, "%s a change that had been interrupted",
                  call->recovery == PCOW_RECOVERY_FINISHED ? "finished" : "undid");
    return status;
}

pcow_status pcow_directory_enter(pcow_call *call, pcow_error *error) {
    const pcow_dataset *dataset = call->dataset;
    const pcow_purpose purpose = call->purpose;
    call->locks = PCOW_NEW(&call->arena, pcow_locks, 1);
    PCOW_TRY_MEMORY(call->locks, error);
    call->locks->own = PCOW_NOT_HELD;
    const bool is_listed_here = !dataset->is_one_file && !dataset->options.files;
    if (dataset->path && (is_listed_here || purpose > PCOW_TO_INDEX || purpose == PCOW_TO_PLAN))
        PCOW_TRY(pcow_refuse_enclosing_table(dataset->run.storage, dataset->real_path, error));
    PCOW_TRY(lock_and_list(call, error));
    call->may_write_indexes = pcow_is_held(call->locks->own);
    /* Any other state is made when it is needed, but this shares directories with other parts'. */
    call->locks->has_made_state =
        purpose >= PCOW_TO_INDEX && dataset->whole && pcow_is_state_of_part(dataset->beside);
    if (call->locks->has_made_state)
        PCOW_TRY(pcow_state_make(dataset, error));
    if (!dataset->path || !dataset->options.files || purpose != PCOW_TO_CHANGE)
        return PCOW_OK;
    const char *first = pcow_join(&call->arena, dataset->real_path, call->listing.files[0].name);
    return pcow_refuse_enclosing_table(dataset->run.storage, first, error);
}

void pcow_directory_unlock(pcow_call *call) {
    pcow_locks *locks = call->locks;
    /* Once a single file is replaced, its state may be the next writer's. */
    if (locks->has_made_state &&
        pcow_descriptor_is_at(locks->own.descriptor, call->dataset->real_path))
        pcow_state_vacate(call->dataset->beside);
    locks->has_made_state = call->may_write_indexes = false;
    pcow_let_readers_in(call);
    pcow_unlock(&locks->own);
}
