/* Finds the data files of a file, a directory or a caller's list. */
#ifndef PCOW_DATASET_DIRECTORY_WALK_H
#define PCOW_DATASET_DIRECTORY_WALK_H

#include "dataset/table/listing.h"

/* Free the listing after a failure too. */
pcow_status pcow_listing_read(const pcow_dataset *dataset, pcow_listing *listing,
                              pcow_error *error);

/* Readers pass such an entry of a directory over, unless it names a partition. */
bool pcow_is_hidden(const char *entry);

/* As a pcow_snapshot_file has it. NULL when memory has run out. */
const char *pcow_snapshot_version_of(const pcow_data_file *file, pcow_arena *arena);

#endif
