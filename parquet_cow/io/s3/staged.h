/* An object in the making, which appears only when it is whole. */
#ifndef PCOW_IO_S3_STAGED_H
#define PCOW_IO_S3_STAGED_H

#include "io/writing.h"

/* The new object takes the properties of its source, or else of the object `like`, if that is in
 * the same bucket. `file` is that of a pcow_writing. */
pcow_status pcow_s3_staged_new(void *storage, const pcow_new_file *file, pcow_sink *sink,
                               pcow_error *error);
pcow_status pcow_s3_staged_publish(void *writing, pcow_error *error);
void pcow_s3_staged_free(void *writing);

#endif
