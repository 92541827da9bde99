/* Finds the state of every path that overlaps a dataset: the directories above it, its parts, and
 * the path itself, in any place where one of them may keep it. */
#ifndef PCOW_DATASET_DIRECTORY_NEIGHBOURS_H
#define PCOW_DATASET_DIRECTORY_NEIGHBOURS_H

#include "dataset/directory/state.h"
#include "dataset/table/listing.h"

/* Adds those that lie outside the dataset, the highest first. That takes a request for each
 * part of the path, and more only where parts have state. */
pcow_status pcow_neighbours_outside(const pcow_dataset *dataset, pcow_neighbours *found,
                                    pcow_error *error);

/* Adds those that a listing has met. */
pcow_status pcow_neighbours_inside(const pcow_dataset *dataset, const pcow_listing *listing,
                                   pcow_neighbours *found, pcow_error *error);

/* The neighbour's owner as a dataset with that state. It borrows from both, and is not closed. */
pcow_status pcow_neighbour_dataset(const pcow_dataset *dataset, const pcow_neighbour *neighbour,
                                   pcow_arena *arena, pcow_dataset *other, pcow_error *error);

#endif
