/* Decides which files become one, and which of them keep their chunks. It writes nothing.
 *
 * 1. Only neighbours are merged: files of one partition of a table; or of one folder of a
 *    directory, with the same meaning and the same readers.
 * 2. A file with row groups of a healthy size is copied. So is one that is not plain.
 * 3. The files that are copied into one are all of one make.
 * 4. The rows of the others are encoded again, in the make that most bytes have. */
#ifndef PCOW_DATASET_COMPACT_BINS_H
#define PCOW_DATASET_COMPACT_BINS_H

#include "dataset/table/call.h"
#include "surgery/likeness.h"

/* A file that is small, or has deleted rows. */
typedef struct pcow_binned_file {
    const pcow_data_file *file;
    pcow_likeness likeness;
    pcow_digest readers;
    size_t group_count;
    uint64_t row_size;  /* about the bytes of a decoded row */
    uint64_t live_size; /* about its bytes, less those of the deleted rows */
    bool is_copied;
} pcow_binned_file;

static inline int64_t pcow_live_rows(const pcow_data_file *file) {
    return file->rows - (int64_t)file->deleted_count;
}

typedef struct pcow_bin {
    const pcow_binned_file *files; /* in the data's order */
    size_t count;
    const pcow_data_file *host; /* gives rows that are encoded again their schema and style */
    int64_t rows;
    bool encodes_rows;
} pcow_bin;

/* Appends each pcow_bin that is worth writing. They borrow from the call. */
pcow_status pcow_find_bins(pcow_call *call, uint64_t target_size, pcow_buffer *bins,
                           pcow_error *error);

#endif
