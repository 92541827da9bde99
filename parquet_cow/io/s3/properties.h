/* What a new object takes over from another, as the headers of its first request.
 *
 *                                    edited in place   staged   any other copy
 *     type, metadata, encryption            x            x            x
 *     tags and grants                       x            x            x
 *     storage class                         x                   but no archive
 *     retention and legal hold              x
 *
 * A staged object must stay readable and removable. It gets the rest when it is moved, from the
 * object that it replaces. */
#ifndef PCOW_IO_S3_PROPERTIES_H
#define PCOW_IO_S3_PROPERTIES_H

#include "io/s3/headers.h"

#define PCOW_S3_ENCRYPTION "x-amz-server-side-encryption" /* and how its companions start */
#define PCOW_S3_KMS_KEY PCOW_S3_ENCRYPTION "-aws-kms-key-id"

/* On a copy that may yet be moved: which of "tags" and "grants" the move has to ask for. */
#define PCOW_S3_CARRIES "x-amz-meta-pcow-carries"

typedef enum pcow_s3_kept {
    PCOW_KEEP_ENCRYPTION = 1,
    PCOW_KEEP_LABELS = 2,      /* the type and the metadata, as far as they hold for other bytes */
    PCOW_KEEP_BYTE_LABELS = 4, /* the rest of them */
    PCOW_KEEP_CLASS = 8,       /* if it can be read at once */
    PCOW_KEEP_ARCHIVE = 16,    /* any other */
    PCOW_KEEP_LOCK = 32,
    PCOW_KEEP_PLACE = PCOW_KEEP_CLASS | PCOW_KEEP_ARCHIVE | PCOW_KEEP_LOCK
} pcow_s3_kept;

/* Adds those that are `kept`, of the headers that came with a GET or a HEAD. */
void pcow_s3_keep_properties(const pcow_header *reply, unsigned kept, pcow_arena *arena,
                             pcow_header **properties);

#endif
