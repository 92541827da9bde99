/* The SHA-256 of a file, as sha256sum prints it. */
#ifndef PCOW_DATASET_ERASE_CHECKSUM_H
#define PCOW_DATASET_ERASE_CHECKSUM_H

#include "parquet_cow/io.h"

typedef struct pcow_checksum {
    uint64_t size;
    char sha256[65]; /* "" when it was not taken */
} pcow_checksum;

pcow_status pcow_checksum_of(const pcow_source *source, pcow_checksum *checksum, pcow_error *error);

#endif
