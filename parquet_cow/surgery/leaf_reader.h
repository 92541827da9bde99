/* Reads wanted rows of one chunk a few at a time, and decodes each page that holds them once. */
#ifndef PCOW_SURGERY_LEAF_READER_H
#define PCOW_SURGERY_LEAF_READER_H

#include "arrow/convert.h"
#include "page/chunk.h"
#include "surgery/file.h"

/* Rows of one row group. */
typedef struct pcow_wanted {
    size_t group;
    const int64_t *rows; /* from the group's start, never descending; NULL for the first `count` */
    size_t count;
} pcow_wanted;

/* All zeros is a fresh one. */
typedef struct pcow_leaf_reader {
    pcow_records ready; /* rows that are read and not yet dropped; never indexed */
    pcow_records spare;
    pcow_wanted wanted;
    size_t taken; /* of the wanted rows */
    pcow_chunk chunk;
    pcow_workspace workspace; /* its page is the run that is being read */
    int64_t run_start;
    int64_t run_end;
    pcow_span last;       /* of the run: the rows last taken */
    size_t stride;        /* the most rows to take at once */
    size_t longest_entry; /* of the dictionary, as it lies in a pcow_values */
} pcow_leaf_reader;

/* Turns to another chunk, and keeps the memory. The wanted rows are borrowed. */
pcow_status pcow_leaf_reader_start(pcow_leaf_reader *reader, const pcow_file *file, size_t leaf,
                                   pcow_wanted wanted, pcow_error *error);

/* Reads on until `rows` are ready, or about `bytes`, or all. Makes at least one ready if it can. */
pcow_status pcow_leaf_reader_fill(pcow_leaf_reader *reader, size_t rows, size_t bytes,
                                  pcow_error *error);

/* Forgets the first `rows` of those that are ready. */
pcow_status pcow_leaf_reader_drop(pcow_leaf_reader *reader, size_t rows, pcow_error *error);

void pcow_leaf_reader_free(pcow_leaf_reader *reader);

typedef pcow_status (*pcow_records_fn)(void *context, const pcow_records *some, pcow_error *error);

/* Shows `look` ascending rows of the file, or the first `count` if `rows` is NULL, in batches. */
pcow_status pcow_leaf_scan(const pcow_file *file, size_t leaf, const int64_t *rows, size_t count,
                           pcow_records_fn look, void *context, pcow_error *error);

/* Reads such rows into `out`, and maps them. Values that `leave` their chunk must mean the same in
 * any other. */
pcow_status pcow_leaf_read(const pcow_file *file, const pcow_conversion *conversion,
                           const int64_t *rows, size_t count, bool leave, pcow_records *out,
                           pcow_error *error);

#endif
