/* Multipart uploads to S3 that were never finished. Their parts cannot be read: any may hold
 * anyone. */
#ifndef PCOW_DATASET_ERASE_UPLOADS_H
#define PCOW_DATASET_ERASE_UPLOADS_H

#include "dataset/erase/findings.h"

/* Adds a finding for each. Only the holder of the lock writes to a dataset's state, so a change
 * aborts those there; they go to `dead`, as they do in its plan. Others may have a live writer. */
pcow_status pcow_find_uploads(pcow_inquiry *inquiry, pcow_findings *dead, pcow_findings *remaining,
                              pcow_error *error);

/* The same below a path that ends with a slash, for a call that changes nothing. */
pcow_status pcow_find_uploads_at(pcow_inquiry *inquiry, const char *folder,
                                 pcow_findings *remaining, pcow_error *error);

#endif
