#include "dataset/directory/state.h"

#include <limits.h>
#include <stdio.h>

#include "dataset/directory/walk.h"
#include "dataset/table/paths.h"
#include "io/listing.h"
#include "io/local.h"
#include "surgery/file.h"

/* What keeps a path's state where it lies. */
enum { IN_USE = PCOW_HOLDS_LASTING | PCOW_HOLDS_SIGNPOST };

enum { SAMPLED_NAMES = 16, SAMPLED_FILES = 3, MOST_TRIES = 16 };

pcow_status pcow_state_read(pcow_storage *storage, const char *state, unsigned *holds,
                            pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) names = {0};
    bool is_denied = false;
    PCOW_TRY(pcow_read_names(storage, state, (pcow_query){.is_denied = &is_denied}, &arena, &names,
                             error));
    *holds = is_denied ? PCOW_HOLDS_UNKNOWN : 0;
    PCOW_EACH (const char *, name, names)
        *holds |= pcow_state_bit(*name);
    return PCOW_OK;
}

static const char *with_suffix(const char *path, pcow_arena *arena) {
    const char *state = pcow_arena_printf(arena, "%s" PCOW_STATE_SUFFIX, path);
    return state ? state : "";
}

size_t pcow_states_at(const char *real_path, bool is_file, pcow_arena *arena,
                      const char *states[2]) {
    /* Beside a whole bucket there would be only someone else's. */
    const bool is_top = pcow_is_top(real_path);
    size_t count = 0;
    if (!is_top)
        states[count++] = with_suffix(real_path, arena);
    if (is_top || (!is_file && pcow_is_local(real_path)))
        states[count++] = pcow_join(arena, real_path, PCOW_STATE_SUFFIX);
    return count;
}

const char *pcow_state_of_part(const char *state, const char *name, pcow_arena *arena) {
    return with_suffix(pcow_join(arena, pcow_join(arena, state, PCOW_PARTS), name), arena);
}

static bool is_partition(const char *path) {
    const char *name = pcow_base_name(path);
    return !pcow_is_top(path) && name[0] != '=' && strchr(name, '=');
}

/* One of them may have gained columns at its end. */
static bool have_same_columns(const pcow_file *first, const pcow_file *second) {
    const pcow_node *a = first->footer.schema.root, *b = second->footer.schema.root;
    bool are_same = true;
    for (size_t i = 0; are_same && i < PCOW_MIN(a->child_count, b->child_count); i++)
        are_same = strcmp(a->children[i].name, b->children[i].name) == 0;
    return are_same;
}

/* A file that cannot be read is reported by whoever needs it. */
static bool is_like_all(const pcow_dataset *dataset, const char *const *paths, size_t count) {
    pcow_file *own = NULL;
    bool is_so = pcow_file_open(dataset->real_path, &dataset->run, &own, NULL) == PCOW_OK;
    for (size_t i = 0; is_so && i < count; i++) {
        pcow_file *other = NULL;
        is_so = pcow_file_open(paths[i], &dataset->run, &other, NULL) == PCOW_OK &&
                have_same_columns(own, other);
        pcow_file_close(other);
    }
    pcow_file_close(own);
    return is_so;
}

static const char *extension_of(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot : "";
}

/* Whether a sample of a file's directory reads as one dataset: only Parquet files, all like it. */
static pcow_status is_among_its_like(const pcow_dataset *dataset, bool *is_so, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) names = {0};
    const pcow_query sample = {.enough = SAMPLED_NAMES, .is_denied = &(bool){false}};
    PCOW_TRY(pcow_read_names(dataset->run.storage, dataset->root, sample, &arena, &names, error));
    const char *own = pcow_base_name(dataset->real_path), *others[SAMPLED_FILES];
    size_t count = 0;
    *is_so = true;
    PCOW_EACH (const char *, name, names) {
        if (pcow_is_hidden(*name) || strstr(*name, PCOW_STATE_SUFFIX) || strcmp(*name, own) == 0)
            continue;
        *is_so &= strcmp(extension_of(*name), extension_of(own)) == 0;
        if (count < SAMPLED_FILES)
            others[count++] = pcow_join(&arena, dataset->root, *name);
    }
    *is_so = *is_so && count > 0 && is_like_all(dataset, others, count);
    return PCOW_OK;
}

/* What the state of the directory `whole` offers to a path below it. */
typedef struct offer {
    const char *in_use; /* a place that holds lasting state of the path */
    const char *vacant; /* one from which files can be renamed into it */
    bool is_dataset;    /* the directory has lasting state of its own */
} offer;

static pcow_status find_offer(const pcow_dataset *dataset, const char *whole, pcow_arena *arena,
                              offer *found, pcow_error *error) {
    const char *states[2];
    for (size_t i = pcow_states_at(whole, false, arena, states); i-- > 0;) {
        const char *place =
            pcow_state_of_part(states[i], pcow_name_below(whole, dataset->real_path), arena);
        unsigned holds, part_holds = 0;
        PCOW_TRY(pcow_arena_status(arena, error));
        PCOW_TRY(pcow_state_read(dataset->run.storage, states[i], &holds, error));
        if (holds & PCOW_HOLDS_PARTS)
            PCOW_TRY(pcow_state_read(dataset->run.storage, place, &part_holds, error));
        found->is_dataset |= (holds & PCOW_HOLDS_LASTING) != 0;
        if (part_holds & IN_USE)
            found->in_use = place;
        if (!(holds & PCOW_HOLDS_UNKNOWN) &&
            pcow_check_rename(place, dataset->root, NULL) == PCOW_OK)
            found->vacant = place;
    }
    return PCOW_OK;
}

static pcow_status become_part(pcow_dataset *dataset, const char *whole, const offer *found,
                               pcow_error *error) {
    unsigned holds = 0;
    if (!found->in_use)
        PCOW_TRY(pcow_state_read(dataset->run.storage, dataset->beside, &holds, error));
    if (found->in_use || (found->vacant && !(holds & IN_USE)))
        dataset->beside = found->in_use ? found->in_use : found->vacant;
    dataset->whole = whole;
    return PCOW_OK;
}

/* `whole` is the directory above all partitions, or that of a file. */
static pcow_status choose_by_look(pcow_dataset *dataset, const char *whole, pcow_arena *arena,
                                  pcow_error *error) {
    const bool is_in_partition = whole != pcow_real_root(dataset);
    if (!is_in_partition && (!dataset->is_one_file || pcow_is_top(whole)))
        return PCOW_OK;
    offer found = {0};
    PCOW_TRY(find_offer(dataset, whole, arena, &found, error));
    bool is_part = is_in_partition || found.in_use || found.is_dataset ||
                   pcow_starts_with(pcow_base_name(dataset->real_path), "part-");
    if (!is_part)
        PCOW_TRY(is_among_its_like(dataset, &is_part, error));
    return is_part ? become_part(dataset, whole, &found, error) : PCOW_OK;
}

pcow_status pcow_state_choose(pcow_dataset *dataset, pcow_arena *arena, pcow_error *error) {
    const char *states[2];
    pcow_states_at(dataset->real_path, dataset->is_one_file, arena, states);
    dataset->beside = states[0];
    dataset->whole = NULL;
    const char *whole = pcow_real_root(dataset);
    while (is_partition(whole))
        whole = pcow_parent_of(arena, whole);
    PCOW_TRY(pcow_arena_status(arena, error));
    PCOW_TRY(choose_by_look(dataset, whole, arena, error));
    /* Further up, only state of its own shows a directory to be a dataset. */
    while (!pcow_is_top(whole)) {
        whole = pcow_parent_of(arena, whole);
        PCOW_TRY(pcow_arena_status(arena, error));
        offer found = {0};
        if (!pcow_is_top(whole))
            PCOW_TRY(find_offer(dataset, whole, arena, &found, error));
        if (found.in_use || found.is_dataset)
            PCOW_TRY(become_part(dataset, whole, &found, error));
    }
    return PCOW_OK;
}

pcow_status pcow_state_make(const pcow_dataset *dataset, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *shared = pcow_parent_of(&arena, dataset->beside);
    pcow_status status = arena.failed ? PCOW_OUT_OF_MEMORY(error) : PCOW_IO_ERROR;
    /* The writer of another part removes the shared ones while they are empty. */
    for (int tries = 0; status == PCOW_IO_ERROR && tries < MOST_TRIES; tries++) {
        status = pcow_storage_make_directory(shared, dataset->whole, error);
        if (status == PCOW_OK)
            status =
                pcow_storage_make_directory(dataset->beside, pcow_dataset_model(dataset), error);
    }
    return status;
}

void pcow_state_vacate(const char *state) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s", state);
    while (pcow_remove_empty_directory(path) &&
           (pcow_is_state_of_part(path) || pcow_ends_with(path, PCOW_STATE_SUFFIX "/" PCOW_PARTS)))
        path[pcow_base_name(path) - path - 1] = '\0';
}
