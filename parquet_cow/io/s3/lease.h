/* A lock in S3: a small object that its holder writes again every few seconds. One that has not
 * been written for its term, by the server's clock, may be taken over.
 *
 * A holder that stalls can lose it unawares, so what it writes must be safe to arrive late. */
#ifndef PCOW_IO_S3_LEASE_H
#define PCOW_IO_S3_LEASE_H

#include "io/s3/object.h"

pcow_status pcow_s3_lease_try(void *storage, const char *path, void **lease, pcow_error *error);

/* Asks the server. */
pcow_status pcow_s3_lease_confirm(void *held, pcow_error *error);
void pcow_s3_lease_release(void *held);

#endif
