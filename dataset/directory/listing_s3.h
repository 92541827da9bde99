/* Finds the data files below a prefix, by the rules that listing.c has for a directory. */
#ifndef PCOW_DATASET_DIRECTORY_LISTING_S3_H
#define PCOW_DATASET_DIRECTORY_LISTING_S3_H

#include "dataset/table/listing.h"

/* Appends to the listing's `file_list`. */
pcow_status pcow_list_objects(const pcow_dataset *dataset, pcow_listing *listing,
                              pcow_error *error);

/* Fills in the identities of the objects that `file_list` names. */
pcow_status pcow_identify_objects(const pcow_dataset *dataset, pcow_listing *listing,
                                  pcow_error *error);

#endif
