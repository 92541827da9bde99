/* The state of a path that overlaps a dataset, or of the dataset itself. */
#ifndef PCOW_DATASET_TABLE_NEIGHBOUR_H
#define PCOW_DATASET_TABLE_NEIGHBOUR_H

#include "base/arena.h"
#include "base/buffer.h"

/* Names in a state directory. */
#define PCOW_JOURNAL "journal"
#define PCOW_STAGING "staged"
#define PCOW_JOBS "jobs"
#define PCOW_LOCK "lock"
#define PCOW_SIGNPOST "elsewhere"
#define PCOW_PARTS "parts"

/* What a state directory holds, as bits. */
enum {
    PCOW_HOLDS_JOURNAL = 1,
    PCOW_HOLDS_STAGING = 2,
    PCOW_HOLDS_JOBS = 4,
    PCOW_HOLDS_LOCK = 8,
    PCOW_HOLDS_SIGNPOST = 16,
    PCOW_HOLDS_PARTS = 32,
    PCOW_HOLDS_LASTING = 64, /* all else, such as indexes */
    PCOW_HOLDS_UNKNOWN = 128 /* we may not look */
};

/* The bit for a name within a state directory, of which only the first part counts. */
static inline unsigned pcow_state_bit(const char *name) {
    static const char *const PASSING[] = {PCOW_JOURNAL, PCOW_STAGING,  PCOW_JOBS,
                                          PCOW_LOCK,    PCOW_SIGNPOST, PCOW_PARTS};
    const size_t size = strcspn(name, "/");
    for (size_t i = 0; i < PCOW_COUNT_OF(PASSING); i++)
        if (strlen(PASSING[i]) == size && pcow_starts_with(name, PASSING[i]))
            return 1U << i;
    return size ? PCOW_HOLDS_LASTING : 0;
}

typedef struct pcow_neighbour {
    const char *owner; /* the real path whose state this is; it may be gone */
    const char *state;
    unsigned holds;
    bool is_own; /* it is the dataset's `state`, however that is spelt */
} pcow_neighbour;

typedef struct pcow_neighbours {
    pcow_buffer list; /* pcow_neighbour */
    pcow_arena arena;
} pcow_neighbours;

static inline size_t pcow_neighbour_count(const pcow_neighbours *found) {
    return PCOW_ITEM_COUNT(pcow_neighbour, found->list);
}

static inline pcow_neighbour *pcow_neighbour_at(const pcow_neighbours *found, size_t number) {
    return &PCOW_ITEMS(pcow_neighbour, found->list)[number];
}

/* Leaves none. */
static inline void pcow_neighbours_free(pcow_neighbours *found) {
    pcow_buffer_free(&found->list);
    pcow_arena_free(&found->arena);
}

#endif
