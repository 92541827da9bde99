#include "dataset/directory/neighbours.h"

#include <errno.h>

#include "dataset/directory/filesystem.h"
#include "dataset/directory/objects.h"
#include "dataset/table/paths.h"

typedef struct search {
    const pcow_dataset *dataset;
    pcow_neighbours *found;
    pcow_arena *arena;
} search;

static const char *without_end(const search *s, const char *text, size_t size) {
    const char *start = pcow_arena_text(s->arena, pcow_bytes_of(text, strlen(text) - size));
    return start ? start : "";
}

static const char *without_suffix(const search *s, const char *state) {
    return without_end(s, state, strlen(PCOW_STATE_SUFFIX));
}

static pcow_status is_own(const pcow_dataset *dataset, const char *state, bool *is_so,
                          pcow_error *error) {
    const char *rest = pcow_name_below(dataset->state, state);
    *is_so = rest && !*rest;
    if (*is_so || !dataset->options.index_directory || pcow_is_s3(dataset->state) ||
        pcow_is_s3(state))
        return PCOW_OK;
    struct stat given, found;
    if (stat(dataset->state, &given) != 0 || stat(state, &found) != 0)
        return errno == ENOENT || errno == EACCES
                   ? PCOW_OK
                   : pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot open"), error, dataset->state);
    *is_so = given.st_ino == found.st_ino && given.st_dev == found.st_dev;
    return PCOW_OK;
}

static pcow_status add(const search *s, pcow_neighbour one, pcow_error *error) {
    PCOW_TRY(pcow_arena_status(s->arena, error));
    /* A crash can leave the directories of a part empty, and their names tell its partition. */
    if (!one.holds && (!pcow_is_state_of_part(one.state) || pcow_is_s3(one.state)))
        return PCOW_OK;
    PCOW_TRY(is_own(s->dataset, one.state, &one.is_own, error));
    pcow_buffer_append(&s->found->list, &one, sizeof one);
    return pcow_buffer_status(&s->found->list, error);
}

static pcow_status look_at(const search *s, pcow_neighbour *one, pcow_error *error) {
    PCOW_TRY(pcow_arena_status(s->arena, error));
    PCOW_TRY(pcow_state_read(s->dataset->run.storage, one->state, &one->holds, error));
    return add(s, *one, error);
}

/* For these three, `folder` holds the states of the parts of the directory `owner`. */

static pcow_status walk_locally(const search *s, const char *owner, const char *folder,
                                pcow_error *error) {
    unsigned holds;
    PCOW_TRY(pcow_state_read(NULL, folder, &holds, error));
    if (!holds || holds == PCOW_HOLDS_UNKNOWN)
        return add(s, (pcow_neighbour){owner, folder, .holds = holds}, error);
    pcow_buffer names = {0};
    pcow_status status = pcow_read_directory(NULL, folder, s->arena, &names, error);
    /* A writer removes the directories that it empties. */
    if (status == PCOW_IO_ERROR && pcow_is_absent(folder))
        status = PCOW_OK;
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(char *, names); i++) {
        const char *name = PCOW_ITEMS(const char *, names)[i];
        const char *part = pcow_join(s->arena, owner, name);
        const char *inner = pcow_join(s->arena, folder, name);
        status =
            pcow_ends_with(part, PCOW_STATE_SUFFIX)
                ? look_at(s, &(pcow_neighbour){without_suffix(s, part), inner, .holds = 0}, error)
                : walk_locally(s, part, inner, error);
    }
    pcow_buffer_free(&names);
    return status;
}

static pcow_status walk_in_s3(const search *s, const char *owner, const char *folder,
                              pcow_error *error) {
    pcow_buffer entries = {0};
    const pcow_s3_query query = {.may_be_denied = true};
    pcow_status status =
        pcow_list_below(s->dataset->run.storage, folder, query, s->arena, &entries, error);
    pcow_neighbour one = {.state = ""};
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(pcow_s3_entry, entries); i++) {
        const pcow_s3_entry *entry = &PCOW_ITEMS(pcow_s3_entry, entries)[i];
        const char *suffix = strstr(entry->name, PCOW_STATE_SUFFIX "/");
        if (!suffix)
            continue;
        const char *rest = suffix + strlen(PCOW_STATE_SUFFIX);
        const char *state = without_end(s, entry->path, strlen(rest));
        if (strcmp(state, one.state) != 0) {
            status = add(s, one, error);
            const char *name = without_end(s, entry->name, strlen(suffix));
            one = (pcow_neighbour){pcow_join(s->arena, owner, name), state, .holds = 0};
        }
        one.holds |= pcow_state_bit(rest + 1);
    }
    pcow_buffer_free(&entries);
    return status == PCOW_OK ? add(s, one, error) : status;
}

static pcow_status walk(const search *s, const char *owner, const char *folder, pcow_error *error) {
    PCOW_TRY(pcow_arena_status(s->arena, error));
    return (pcow_is_s3(s->dataset->path) ? walk_in_s3 : walk_locally)(s, owner, folder, error);
}

/* Looks at a state, and at those of its owner's parts that overlap the dataset. */
static pcow_status look_into(const search *s, const char *owner, const char *state,
                             pcow_error *error) {
    pcow_neighbour whole = {owner, state, .holds = 0};
    PCOW_TRY(look_at(s, &whole, error));
    if (!(whole.holds & PCOW_HOLDS_PARTS))
        return PCOW_OK;
    const char *parts = pcow_join(s->arena, state, PCOW_PARTS);
    const char *below = pcow_name_below(owner, s->dataset->real_path);
    if (!below)
        return walk(s, owner, parts, error);
    for (const char *name = below; *name; name = pcow_parent_of(s->arena, name)) {
        pcow_neighbour part = {pcow_join(s->arena, owner, name),
                               pcow_state_of_part(state, name, s->arena), .holds = 0};
        PCOW_TRY(look_at(s, &part, error));
    }
    if (s->dataset->is_one_file)
        return PCOW_OK;
    return walk(s, s->dataset->real_path, pcow_join(s->arena, parts, below), error);
}

static pcow_status look_down_to(const search *s, const char *path, bool is_file,
                                pcow_error *error) {
    if (strlen(path) > 1 && !pcow_is_bucket(path))
        PCOW_TRY(look_down_to(s, pcow_parent_of(s->arena, path), false, error));
    const char *states[2];
    const size_t count = pcow_states_at(path, is_file, s->arena, states);
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(look_into(s, path, states[i], error));
    return PCOW_OK;
}

pcow_status pcow_neighbours_outside(const pcow_dataset *dataset, pcow_neighbours *found,
                                    pcow_error *error) {
    const search s = {dataset, found, &found->arena};
    return look_down_to(&s, dataset->real_path, dataset->is_one_file, error);
}

pcow_status pcow_neighbours_inside(const pcow_dataset *dataset, const pcow_listing *listing,
                                   pcow_neighbours *found, pcow_error *error) {
    const search s = {dataset, found, &found->arena};
    for (size_t i = 0; i < PCOW_ITEM_COUNT(char *, listing->states); i++) {
        const char *name = PCOW_ITEMS(const char *, listing->states)[i] + strlen(dataset->root);
        const char *state = pcow_join(s.arena, dataset->real_path, name + strspn(name, "/"));
        PCOW_TRY(pcow_arena_status(s.arena, error));
        const char *owner = strcmp(pcow_base_name(state), PCOW_STATE_SUFFIX) == 0
                                ? pcow_parent_of(s.arena, state)
                                : without_suffix(&s, state);
        PCOW_TRY(look_into(&s, owner, state, error));
    }
    return pcow_buffer_status(&listing->states, error);
}

pcow_status pcow_neighbour_dataset(const pcow_dataset *dataset, const pcow_neighbour *neighbour,
                                   pcow_arena *arena, pcow_dataset *other, pcow_error *error) {
    const char *owner = neighbour->owner, *below = pcow_name_below(owner, dataset->real_path);
    *other = *dataset;
    other->options.files = NULL;
    other->path = other->real_path = owner;
    if (below) {
        other->is_one_file &= !*below;
    } else if (pcow_is_s3(owner)) {
        PCOW_TRY(pcow_has_file(dataset->run.storage, owner, &other->is_one_file, error));
    } else {
        mode_t mode;
        PCOW_TRY(pcow_find_mode(owner, &mode, error));
        other->is_one_file = mode && !S_ISDIR(mode);
    }
    other->root = other->is_one_file ? pcow_parent_of(arena, owner) : owner;
    other->beside = neighbour->state;
    /* PATH/.pcow takes a journal when no rename leads from where the indexes are. */
    if (strcmp(pcow_base_name(neighbour->state), PCOW_STATE_SUFFIX) == 0)
        PCOW_TRY(pcow_state_choose(other, arena, error));
    other->state = other->beside;
    return pcow_arena_status(arena, error);
}
