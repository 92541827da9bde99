/* The files that Hadoop's writers leave beside the data, and that describe its bytes. Readers
 * fail or go wrong on a stale one, and do well without any. */
#ifndef PCOW_DATASET_CHANGE_SIDECARS_H
#define PCOW_DATASET_CHANGE_SIDECARS_H

#include "dataset/table/dataset.h"

/* Removes the ".NAME.crc" of a file, if it has one. */
pcow_status pcow_remove_checksum(pcow_storage *storage, const char *path, pcow_error *error);

/* Removes the "_metadata" files that cover a directory of the dataset, with a note. */
pcow_status pcow_remove_summaries(const pcow_dataset *dataset, const char *directory,
                                  pcow_error *error);

/* These fail where the system would refuse those removals. */
pcow_status pcow_check_checksum(const char *path, pcow_error *error);
pcow_status pcow_check_summaries(const pcow_dataset *dataset, const char *directory,
                                 pcow_error *error);

#endif
