/* Partition values: their types, which only the paths can tell, and their spelling. */
#ifndef PCOW_DATASET_TABLE_PARTITION_H
#define PCOW_DATASET_TABLE_PARTITION_H

#include "dataset/table/column.h"
#include "dataset/table/listing.h"

/* What all of a directory's values for the column are: integers, dates or else text. Numbers with
 * leading zeros are text. */
const pcow_type *pcow_partition_type(const pcow_listing *listing, size_t column);

/* Reads a batch's values for a partition field into a zeroed column, and gives `texts` that of each
 * row, as the paths spell it with no escapes. The binding needs a node only where it is a struct
 * around the source of a table's field. Free both results after a failure too. */
pcow_status pcow_partition_read(const pcow_listing *listing, size_t field, const pcow_input *input,
                                pcow_binding binding, pcow_column *column, pcow_values *texts,
                                pcow_error *error);

/* Appends "column=value/". Whatever they hold, that names one directory below the one before. */
void pcow_partition_append(pcow_buffer *directory, const char *column, pcow_bytes value);

#endif
