/* A caller's Arrow stream, read to its end and validated. */
#ifndef PCOW_ARROW_TABLE_H
#define PCOW_ARROW_TABLE_H

#include "base/error.h"
#include "parquet_cow/arrow.h"

typedef struct pcow_table {
    struct ArrowSchema schema; /* a struct of the columns */
    struct ArrowArray *arrays;
    size_t array_count;
    size_t rows;
} pcow_table;

/* Releases the stream, on failure too, and then leaves nothing to free. */
pcow_status pcow_table_collect(struct ArrowArrayStream *stream, pcow_table *table,
                               pcow_error *error);

/* Leaves the schema and the count of rows. */
void pcow_table_release_arrays(pcow_table *table);

/* A zeroed table is allowed. */
void pcow_table_free(pcow_table *table);

#endif
