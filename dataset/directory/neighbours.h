/* Finds the state of every path that overlaps a dataset: the directories above it, its parts, and
 * the path itself, in any place where one of them may keep it. */
#ifndef PCOW_DATASET_DIRECTORY_NEIGHBOURS_H
#define PCOW_DATASET_DIRECTORY_NEIGHBOURS_H

#include "dataset/directory/state.h"
#include "dataset/table/listing.h"

typedef struct pcow_neighbour {
    const char *owner; /* the real path whose state this is; it may be gone */
    const char *state;
    unsigned holds; /* see state.h */
    bool is_own;    /* it is the dataset's `state`, however that is spelt */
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

/* Adds those that lie outside the dataset, the highest first. In S3 that takes a request for each
 * part of the path, and more only where parts have state. */
pcow_status pcow_neighbours_outside(const pcow_dataset *dataset, pcow_neighbours *found,
                                    pcow_error *error);

/* Adds those that a listing has met. */
pcow_status pcow_neighbours_inside(const pcow_dataset *dataset, const pcow_listing *listing,
                                   pcow_neighbours *found, pcow_error *error);

/* Leaves none. */
void pcow_neighbours_free(pcow_neighbours *found);

/* The neighbour's owner as a dataset with that state. It borrows from both, and is not closed. */
pcow_status pcow_neighbour_dataset(const pcow_dataset *dataset, const pcow_neighbour *neighbour,
                                   pcow_arena *arena, pcow_dataset *other, pcow_error *error);

#endif
