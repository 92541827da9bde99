/* Reads a file's rows in bounded batches, none across two row groups. */
#ifndef PCOW_SURGERY_READ_H
#define PCOW_SURGERY_READ_H

#include "arrow/convert.h"
#include "arrow/export.h"
#include "surgery/file.h"

/* Another schema than a file's own, and for each of its leaves... */
typedef struct pcow_reading {
    const pcow_schema *schema;
    const pcow_conversion *ways; /* ...how to get it from the file, */
    bool *in_micros;             /* and as in a pcow_export. `fit_int96` adds to these. */
} pcow_reading;

/* pcow_file_read, in the schema of `as` unless that is NULL. It borrows what that points to. */
pcow_status pcow_file_read_as(const pcow_file *file, const pcow_reading *as,
                              const pcow_read_options *options, pcow_batches **batches,
                              pcow_error *error);

#endif
