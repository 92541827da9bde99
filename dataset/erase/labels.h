/* Finds the sought values in what other programs note on a file, which its replacement keeps:
 * extended attributes, or an object's metadata and tags. */
#ifndef PCOW_DATASET_ERASE_LABELS_H
#define PCOW_DATASET_ERASE_LABELS_H

#include "dataset/erase/findings.h"

/* Findings borrow `path`. */
pcow_status pcow_search_labels(const pcow_inquiry *inquiry, const char *path,
                               const pcow_source *source, pcow_findings *findings,
                               pcow_error *error);

#endif
