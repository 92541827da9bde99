#include "dataset/directory/neighbours.h"

#include "dataset/table/paths.h"
#include "io/listing.h"
#include "io/local.h"

typedef struct search {
    const pcow_dataset *dataset;
    pcow_neighbours *found;
    pcow_arena *arena;
} search;

static const char *without_suffix(const search *s, const char *state) {
    const char *owner =
        pcow_arena_text(s->arena, pcow_bytes_of(state, strlen(state) - strlen(PCOW_STATE_SUFFIX)));
    return owner ? owner : "";
}

static pcow_status add(const search *s, pcow_neighbour one, pcow_error *error) {
    PCOW_TRY(pcow_arena_status(s->arena, error));
    /* A crash can leave the directories of a part empty, and their names tell its partition. */
    if (!one.holds && (!pcow_is_state_of_part(one.state) || !pcow_is_local(one.state)))
        return PCOW_OK;
    PCOW_TRY(pcow_is_same_place(s->dataset->state, one.state, &one.is_own, error));
    pcow_buffer_append(&s->found->list, &one, sizeof one);
    return pcow_buffer_status(&s->found->list, error);
}

static pcow_status look_at(const search *s, pcow_neighbour *one, pcow_error *error) {
    PCOW_TRY(pcow_arena_status(s->arena, error));
    PCOW_TRY(pcow_state_read(s->dataset->run.storage, one->state, &one->holds, error));
    return add(s, *one, error);
}

/* `folder`, or the tree's root, is the state of `owner`, or else holds those of its parts. */
static pcow_status walk_folder(const search *s, pcow_tree *tree, const char *owner,
                               const pcow_entry *folder, pcow_error *error) {
    const bool is_state = folder && pcow_ends_with(owner, PCOW_STATE_SUFFIX);
    PCOW_AUTO(pcow_buffer) list = {0};
    *tree->is_denied = false;
    PCOW_TRY(pcow_tree_read(tree, folder, &list, error));
    pcow_neighbour one = {is_state ? without_suffix(s, owner) : owner,
                          folder ? folder->path : tree->root,
                          .holds = *tree->is_denied ? PCOW_HOLDS_UNKNOWN : 0};
    PCOW_EACH (pcow_entry, entry, list) {
        const char *name = pcow_base_name(entry->name);
        if (is_state)
            one.holds |= pcow_state_bit(name);
        else
            PCOW_TRY(walk_folder(s, tree, pcow_join(s->arena, owner, name), entry, error));
    }
    return is_state || list.size == 0 ? add(s, one, error) : PCOW_OK;
}

static pcow_status walk(const search *s, const char *owner, const char *folder, pcow_error *error) {
    PCOW_TRY(pcow_arena_status(s->arena, error));
    pcow_tree tree = {s->dataset->run.storage, folder, s->arena, .is_denied = &(bool){false}};
    const pcow_status status = walk_folder(s, &tree, owner, NULL, error);
    pcow_buffer_free(&tree.all);
    return status;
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
    if (!pcow_is_top(path))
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
    PCOW_EACH (const char *, path, listing->states) {
        const char *name = *path + strlen(dataset->root);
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
    } else if (!pcow_is_local(owner)) {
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
