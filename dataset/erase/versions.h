/* What storage keeps and nobody can read here: old versions of files, and uploads that were never
 * finished. Any may hold anyone. */
#ifndef PCOW_DATASET_ERASE_VERSIONS_H
#define PCOW_DATASET_ERASE_VERSIONS_H

#include "dataset/erase/findings.h"

/* Adds a finding to `remaining` for each file that has old versions, or that cannot be checked.
 * If `purged` is not NULL, it removes them first, and tells of those there. */
pcow_status pcow_find_old_versions(pcow_inquiry *inquiry, pcow_findings *purged,
                                   pcow_findings *remaining, pcow_error *error);

/* Only the holder of the lock writes to a dataset's state, so a change aborts the uploads there;
 * they go to `dead`, as they do in its plan. Others may have a live writer. */
pcow_status pcow_find_uploads(pcow_inquiry *inquiry, pcow_findings *dead, pcow_findings *remaining,
                              pcow_error *error);

/* Outside the dataset: of one file, or of all below a path that ends with a slash. Unless it is to
 * purge, it finds uploads too. */
pcow_status pcow_find_kept_at(pcow_inquiry *inquiry, const char *path, pcow_findings *purged,
                              pcow_findings *remaining, pcow_error *error);

#endif
