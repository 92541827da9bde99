/* Timestamps, floats and booleans have no one spelling in a path, so the dataset's paths give it.
 */
#ifndef PCOW_DATASET_TABLE_PARTITION_NAMES_H
#define PCOW_DATASET_TABLE_PARTITION_NAMES_H

#include "dataset/table/listing.h"
#include "key/canonical.h"

/* Fills an empty buffer with the texts of a column that are values of such a type. */
pcow_status pcow_partition_names_read(pcow_buffer *names, const pcow_listing *listing,
                                      size_t column, const pcow_type *type, pcow_error *error);

/* Appends the text of the partition that has a canonical value, or spells a new timestamp as its
 * neighbours are. It appends nothing where the paths leave a doubt, and returns false. */
bool pcow_partition_names_print(const pcow_buffer *names, const pcow_type *type, pcow_bytes value,
                                pcow_buffer *out);

#endif
