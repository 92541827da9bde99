/* Partition values: their types, which only the paths can tell, and their spelling. */
#ifndef PCOW_DATASET_TABLE_PARTITION_H
#define PCOW_DATASET_TABLE_PARTITION_H

#include "dataset/table/column.h"
#include "dataset/table/listing.h"

typedef enum pcow_partition_kind {
    PCOW_PARTITION_TEXT,
    PCOW_PARTITION_INTEGER,
    PCOW_PARTITION_DATE
} pcow_partition_kind;

/* What all the column's values are. Numbers with leading zeros are text. */
pcow_partition_kind pcow_partition_kind_of(const pcow_listing *listing, size_t column);

const pcow_type *pcow_partition_type(pcow_partition_kind kind);

/* The number that a value of that kind stands for: for a date, its days since 1970. */
int64_t pcow_partition_number(pcow_partition_kind kind, const char *value);

/* A batch's values for one partition column. All zeros is none. */
typedef struct pcow_partition_values {
    pcow_values texts; /* for each batch row, as the paths spell it, with no escapes */
    pcow_column column;
} pcow_partition_values;

/* `ignored` is as for pcow_column_read_as. Free the values after a failure too. */
pcow_status pcow_partition_values_read(pcow_partition_values *values, const pcow_listing *listing,
                                       size_t partition_column, const pcow_input *input,
                                       size_t batch_column, const uint8_t *ignored,
                                       pcow_error *error);

/* The same for any field of a table, from a batch column bound to its source or to a struct around
 * that. Where the struct lacks the source, the cells are PCOW_CELLS_BESIDE. */
pcow_status pcow_partition_values_derive(pcow_partition_values *values, const pcow_listing *listing,
                                         size_t field, const pcow_input *input,
                                         pcow_binding binding, pcow_error *error);

void pcow_partition_values_free(pcow_partition_values *values);

/* Appends "column=value/". Whatever they hold, that names one directory below the one before. */
void pcow_partition_append(pcow_buffer *directory, const char *column, pcow_bytes value);

#endif
