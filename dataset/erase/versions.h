/* What a versioned bucket keeps of a dataset's old files. They are not read: any may hold anyone.
 */
#ifndef PCOW_DATASET_ERASE_VERSIONS_H
#define PCOW_DATASET_ERASE_VERSIONS_H

#include "dataset/erase/findings.h"

/* Adds a finding to `remaining` for each object that has old versions, or that cannot be checked.
 * If `purged` is not NULL, it removes them first, and tells of those there. */
pcow_status pcow_find_old_versions(pcow_inquiry *inquiry, pcow_findings *purged,
                                   pcow_findings *remaining, pcow_error *error);

/* The same for one object, or for all below a path that ends with a slash. */
pcow_status pcow_find_old_versions_at(pcow_inquiry *inquiry, const char *path,
                                      pcow_findings *purged, pcow_findings *remaining,
                                      pcow_error *error);

#endif
