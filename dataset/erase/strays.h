/* Searches a Parquet file that the dataset does not list, by the names that it has. */
#ifndef PCOW_DATASET_ERASE_STRAYS_H
#define PCOW_DATASET_ERASE_STRAYS_H

#include "dataset/erase/findings.h"

/* Any thread may. It renames the file's nodes, and findings borrow `path`. */
pcow_status pcow_search_stray(pcow_inquiry *inquiry, const char *path, pcow_file *file,
                              pcow_findings *findings, pcow_error *error);

#endif
