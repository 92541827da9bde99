/* Stands in for a rename, which S3 lacks: a conditional copy, and then a removal.
 *
 * The copy has the parts of the original, and so its ETag, unless KMS encrypts it. It has its
 * token too, so a move that was cut short can be taken again. */
#ifndef PCOW_IO_S3_MOVE_H
#define PCOW_IO_S3_MOVE_H

#include "io/s3/object.h"

/* In the place of an `original`, the copy takes its storage class and its lock. */
pcow_status pcow_s3_move(pcow_storage *storage, pcow_relocation order, pcow_error *error);

pcow_status pcow_s3_check_original(pcow_storage *storage, const char *path, pcow_identity original,
                                   pcow_error *error);
pcow_status pcow_s3_settle_move(pcow_storage *storage, const char *from, const char *to,
                                pcow_error *error);

#endif
