#include "dataset/directory/index_neighbours.h"

#include "dataset/deletes/record.h"
#include "dataset/directory/neighbours.h"
#include "dataset/locate/index_sync.h"
#include "dataset/lock/lock.h"
#include "dataset/table/paths.h"
#include "index/commit.h"
#include "io/listing.h"
#include "io/local.h"

typedef struct erasure {
    pcow_call *call;
    const pcow_step_kind *const *fates; /* by listed file; NULL if it stays as it is */
    pcow_dataset other;
    pcow_arena *arena;
} erasure;

static pcow_status open_member(void *context, const char *name, pcow_file **file,
                               pcow_error *error) {
    const pcow_dataset *other = context;
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *path = pcow_join(&arena, other->root, name);
    return arena.failed ? PCOW_OUT_OF_MEMORY(error)
                        : pcow_file_open(path, &other->run, file, error);
}

/* A new manifest vouches for the ctime of all its members, also of those that are not ours. */
static pcow_status judge_member(erasure *e, const pcow_index *index, const pcow_member *member,
                                bool *stays, pcow_error *error) {
    const pcow_dataset *dataset = e->call->dataset;
    const pcow_listing *listing = &e->call->listing;
    const char *path = pcow_join(e->arena, e->other.root, member->name);
    PCOW_TRY(pcow_arena_status(e->arena, error));
    const bool is_ours = pcow_name_below(dataset->real_path, path);
    const pcow_data_file *listed =
        is_ours ? pcow_listing_find(listing, pcow_name_below(pcow_real_root(dataset), path)) : NULL;
    pcow_entry entry = {.path = path};
    if (listed)
        *stays =
            !e->fates[listed - listing->files] && pcow_member_is_current(index, member, listed);
    else if (is_ours || !pcow_is_local(path))
        *stays = !is_ours;
    else
        *stays = pcow_entry_look(NULL, &entry, NULL) == PCOW_OK &&
                 pcow_member_is_current(
                     index, member,
                     &(pcow_data_file){.identity = entry.identity, .changed = entry.changed});
    return PCOW_OK;
}

static pcow_status drop_members(erasure *e, pcow_index *index, pcow_error *error) {
    index->folder.model = e->other.real_path;
    PCOW_TRY(pcow_index_lock(index, error));
    for (size_t left = pcow_pointer_count(&index->members); left > 0; left--) {
        pcow_member *member = pcow_member_at(&index->members, left - 1);
        bool stays = false;
        PCOW_TRY(judge_member(e, index, member, &stays, error));
        if (!stays)
            pcow_member_remove(index, member);
    }
    bool may_stand; /* either way, the dataset is as it was */
    return pcow_index_commit_on(index, true, e->call->pool, &may_stand, error);
}

/* The writer of another partition may be at the same index. */
static pcow_status erase_from_index(erasure *e, const char *directory, pcow_error *fault) {
    const pcow_index_options options = {.struct_size = sizeof options,
                                        .run = &e->other.run,
                                        .open_file = open_member,
                                        .open_context = &e->other};
    for (size_t tries = 0;; tries++) {
        pcow_index *index = NULL;
        pcow_status status = pcow_index_open(directory, &options, &index, fault);
        if (status == PCOW_OK)
            status = drop_members(e, index, fault);
        pcow_index_close(index);
        if (status != PCOW_CONFLICT)
            return status;
        PCOW_TRY(pcow_wait_for_writer(&e->other, e->call->pool, tries, fault));
    }
}

/* Whether the neighbour is a part of which no file will be left. Its name may be a subject's. */
static bool will_be_gone(erasure *e) {
    const pcow_dataset *dataset = e->call->dataset;
    const pcow_listing *listing = &e->call->listing;
    const char *name = pcow_name_below(dataset->real_path, e->other.real_path);
    if (!name || !*name || dataset->options.files)
        return false;
    for (size_t i = 0; i < listing->file_count; i++)
        if (!(e->fates[i] && *e->fates[i] == PCOW_STEP_REMOVE) &&
            pcow_name_below(name, listing->files[i].name))
            return false;
    return true;
}

static pcow_status erase_from_place(erasure *e, const pcow_index_place *place, bool removes,
                                    pcow_error *error) {
    pcow_error fault;
    if (!removes) {
        const pcow_status status = erase_from_index(e, place->directory, &fault);
        if (status == PCOW_OK)
            return PCOW_OK;
        /* The first is for one with no manifest. */
        if (status != PCOW_INVALID_ARGUMENT && !pcow_is_index_damage(&fault))
            return pcow_error_pass(&fault, error);
        pcow_note(e->call->dataset, "removing the damaged index %s", place->directory);
    }
    PCOW_TRY(pcow_remove_directory(e->other.run.storage, place->directory, error));
    pcow_index_place_vacate(place);
    return PCOW_OK;
}

static pcow_status remove_records(erasure *e, const char *state, pcow_error *error) {
    pcow_storage *storage = e->other.run.storage;
    const char *folder = pcow_join(e->arena, state, PCOW_DELETES);
    PCOW_AUTO(pcow_buffer) names = {0};
    PCOW_TRY(pcow_delete_records_list(storage, state, e->arena, &names, error));
    PCOW_EACH (const char *, name, names)
        PCOW_TRY(pcow_remove_directory(storage, pcow_join(e->arena, folder, *name), error));
    (void)pcow_remove_empty_directory(folder);
    return PCOW_OK;
}

static pcow_status erase_from_indexes(erasure *e, const char *state, pcow_error *error) {
    PCOW_TRY(pcow_shards_remove(e->other.run.storage, state, error));
    const bool removes = will_be_gone(e);
    if (removes)
        PCOW_TRY(remove_records(e, state, error));
    PCOW_AUTO(pcow_buffer) places = {0};
    PCOW_TRY(pcow_index_places(e->other.run.storage, state, e->arena, &places, error));
    PCOW_EACH (pcow_index_place, place, places)
        PCOW_TRY(erase_from_place(e, place, removes, error));
    return PCOW_OK;
}

static pcow_status erase_from(erasure *e, const pcow_neighbour *neighbour, pcow_error *error) {
    const pcow_dataset *dataset = e->call->dataset;
    const char *state = neighbour->state;
    if (neighbour->is_own)
        return PCOW_OK;
    /* Off the disk a refusal does not tell that anything is there. */
    if ((neighbour->holds & PCOW_HOLDS_UNKNOWN) && pcow_is_local(state))
        return PCOW_FAIL_IN_FILE(error, state, PCOW_IO_ERROR,
                                 "cannot read it, and it may hold an index of these files");
    PCOW_TRY(pcow_neighbour_dataset(dataset, neighbour, e->arena, &e->other, error));
    if (neighbour->holds & PCOW_HOLDS_LASTING)
        PCOW_TRY(erase_from_indexes(e, state, error));
    if (strcmp(state, dataset->beside) == 0)
        return PCOW_OK;
    if (neighbour->holds & PCOW_HOLDS_STAGING)
        PCOW_TRY(pcow_remove_directory(dataset->run.storage,
                                       pcow_join(e->arena, state, PCOW_STAGING), error));
    pcow_state_vacate(state);
    return pcow_arena_status(e->arena, error);
}

pcow_status pcow_erase_from_neighbours(pcow_call *call, const pcow_journal *journal,
                                       pcow_error *error) {
    const pcow_listing *listing = &call->listing;
    const pcow_step_kind **fates =
        PCOW_NEW(&call->arena, const pcow_step_kind *, listing->file_count);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    PCOW_TRY(pcow_buffer_status(&journal->steps, error));
    PCOW_EACH (const pcow_step, step, journal->steps)
        if (step->kind == PCOW_STEP_REPLACE || step->kind == PCOW_STEP_REMOVE)
            fates[pcow_listing_find(listing, step->name) - listing->files] = &step->kind;
    PCOW_EACH (pcow_neighbour, neighbour, call->neighbours.list) {
        PCOW_AUTO(pcow_arena) arena = {0};
        PCOW_TRY(erase_from(&(erasure){call, fates, .arena = &arena}, neighbour, error));
    }
    return PCOW_OK;
}
