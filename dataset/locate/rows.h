/* Reads some rows of a call's files, in the dataset's schema, as batches that go through the files
 * in turn. */
#ifndef PCOW_DATASET_LOCATE_ROWS_H
#define PCOW_DATASET_LOCATE_ROWS_H

#include "arrow/convert.h"
#include "dataset/locate/ranges.h"
#include "dataset/table/merged.h"

/* The caller sets the first three, and zeroes the rest. Of the batches it gives the columns, which
 * are some of those from pcow_merge_layouts, and may give a `close`. */
typedef struct pcow_row_reader {
    pcow_batches batches;
    pcow_call *call;
    const pcow_buffer *ranges; /* by listed file; one that has any is surveyed */
    pcow_file **files;         /* likewise */
    size_t file;               /* the one at hand, */
    pcow_batches *current;     /* and its rows, once it is started */
    pcow_conversion *ways;     /* these three by leaf of the schema */
    pcow_values *constants;
    bool *in_micros;
} pcow_row_reader;

/* The first `held` files that have rows are opened at once, and cannot change under the reader. A
 * later one that has changed fails it. Free the reader after a failure too. */
pcow_status pcow_row_reader_begin(pcow_row_reader *reader, size_t held, pcow_error *error);

/* Before its call ends. It leaves a zeroed one, and allows one. */
void pcow_row_reader_free(pcow_row_reader *reader);

#endif
