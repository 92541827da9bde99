/* Timestamps, floats and booleans have no one spelling in a path, so the dataset's paths give it.
 */
#ifndef PCOW_DATASET_TABLE_PARTITION_NAMES_H
#define PCOW_DATASET_TABLE_PARTITION_NAMES_H

#include "dataset/table/listing.h"
#include "key/canonical.h"

/* The texts of one partition column that are values of a type. All zeros is none. */
typedef struct pcow_partition_names {
    const pcow_type *type;
    pcow_buffer known; /* by ascending value, each text once */
} pcow_partition_names;

/* Finds none for other types. It borrows the arguments; free the names after a failure too. */
pcow_status pcow_partition_names_read(pcow_partition_names *names, const pcow_listing *listing,
                                      size_t column, const pcow_type *type, pcow_error *error);

/* Appends the text of the partition that has a canonical value, or spells a new timestamp as its
 * neighbours are. It appends nothing where the paths leave a doubt, and returns false. */
bool pcow_partition_names_print(const pcow_partition_names *names, pcow_bytes value,
                                pcow_buffer *out);

void pcow_partition_names_free(pcow_partition_names *names);

#endif
