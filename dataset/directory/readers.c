#include "dataset/directory/readers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>

#include "dataset/lock/lock.h"
#include "dataset/table/paths.h"
#include "io/local.h"

/* The holder may be the writer of another partition, in its commit. Even a caller who will not wait
 * for writers waits this many pauses for that. */
enum { PAUSES_FOR_A_COMMIT = 400, MOST_HELD = 1024 };

typedef struct attempt {
    pcow_call *call;
    size_t most_held; /* directories past so many are treated as files are */
    bool is_blocked;
    pcow_arena *arena;
} attempt;

static bool is_held_by_us(const pcow_call *call, const char *path) {
    for (size_t i = PCOW_ITEM_COUNT(int, call->locks->barred); i-- > 0;)
        if (pcow_descriptor_is_at(PCOW_ITEMS(int, call->locks->barred)[i], path))
            return true;
    return pcow_descriptor_is_at(call->locks->own.descriptor, path);
}

/* What cannot be locked, as a file on NFS or a directory that is yet to be made, is passed over. */
static pcow_status take(attempt *a, const char *path, bool keeps, pcow_error *error) {
    PCOW_TRY(pcow_arena_status(a->arena, error));
    const int descriptor = pcow_lock_descriptor_open(AT_FDCWD, path, O_RDONLY);
    if (descriptor < 0 && errno != ENOENT && errno != ENOTDIR && errno != EACCES)
        return PCOW_FAIL_ERRNO_IN_FILE(error, path, "cannot lock");
    if (descriptor < 0)
        return PCOW_OK;
    pcow_buffer *held = &a->call->locks->barred;
    const bool is_locked = flock(descriptor, LOCK_EX | LOCK_NB) == 0;
    a->is_blocked |= !is_locked && errno == EWOULDBLOCK && !is_held_by_us(a->call, path);
    keeps &= is_locked && PCOW_ITEM_COUNT(int, *held) < a->most_held;
    if (keeps)
        pcow_buffer_append(held, &descriptor, sizeof descriptor);
    if (!keeps || held->failed)
        pcow_lock_descriptor_close(descriptor);
    return pcow_buffer_status(held, error);
}

/* Takes the directories around `path` that are longer than `outer`, the highest first. */
static pcow_status take_around(attempt *a, const char *path, size_t outer, pcow_error *error) {
    const char *directory = pcow_parent_of(a->arena, path);
    if (strlen(directory) <= PCOW_MAX(outer, strlen("/")))
        return pcow_arena_status(a->arena, error);
    PCOW_TRY(take_around(a, directory, outer, error));
    return a->is_blocked ? PCOW_OK : take(a, directory, true, error);
}

static pcow_status take_all(attempt *a, const pcow_journal *journal, pcow_error *error) {
    const pcow_dataset *dataset = a->call->dataset;
    if (dataset->whole)
        PCOW_TRY(take_around(a, dataset->real_path, strlen(dataset->whole) - 1, error));
    if (dataset->is_one_file)
        return dataset->whole ? PCOW_OK : take(a, dataset->root, false, error);
    const char *last_directory = "";
    for (size_t i = 0; !a->is_blocked && i < PCOW_ITEM_COUNT(pcow_step, journal->steps); i++) {
        const pcow_step *step = &PCOW_ITEMS(pcow_step, journal->steps)[i];
        const bool is_there = step->kind == PCOW_STEP_REPLACE || step->kind == PCOW_STEP_REMOVE;
        if (!is_there && step->kind != PCOW_STEP_ADD)
            continue;
        const char *path = pcow_join(a->arena, dataset->real_path, step->name);
        const char *directory = pcow_parent_of(a->arena, path);
        if (strcmp(directory, last_directory) != 0)
            PCOW_TRY(take_around(a, path, strlen(dataset->real_path), error));
        last_directory = directory;
        if (is_there)
            PCOW_TRY(take(a, path, false, error));
    }
    return PCOW_OK;
}

pcow_status pcow_keep_readers_out(pcow_call *call, const pcow_journal *journal, pcow_error *error) {
    if (!pcow_is_local(call->dataset->path))
        return PCOW_OK;
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    pcow_dataset patient = *call->dataset;
    for (size_t tries = 0;; tries++) {
        PCOW_AUTO(pcow_arena) arena = {0};
        attempt a = {call, PCOW_MIN(descriptors.rlim_cur / 4, (size_t)MOST_HELD), false, &arena};
        PCOW_TRY(take_all(&a, journal, error));
        if (!a.is_blocked)
            return PCOW_OK;
        pcow_let_readers_in(call);
        const bool is_brief = tries < PAUSES_FOR_A_COMMIT;
        patient.options.no_wait = !is_brief && call->dataset->options.no_wait;
        patient.options.note = is_brief ? NULL : call->dataset->options.note;
        const size_t long_tries = is_brief ? 0 : tries - PAUSES_FOR_A_COMMIT;
        PCOW_TRY(pcow_wait_for_writer(&patient, call->pool, long_tries, error));
    }
}

void pcow_let_readers_in(pcow_call *call) {
    PCOW_EACH (int, descriptor, call->locks->barred)
        pcow_lock_descriptor_close(*descriptor);
    pcow_buffer_free(&call->locks->barred);
}
