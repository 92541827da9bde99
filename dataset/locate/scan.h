/* Finds the rows of one file that have a batch's keys. */
#ifndef PCOW_DATASET_LOCATE_SCAN_H
#define PCOW_DATASET_LOCATE_SCAN_H

#include <stdatomic.h>

#include "dataset/locate/keys.h"

/* What the threads that search a dataset share. */
typedef struct pcow_scan {
    pcow_call *call;
    const pcow_keys *keys;
    atomic_uint_least64_t pages_decoded;
    atomic_uint_least64_t rows_done;
    uint64_t rows_total;
} pcow_scan;

/* Appends a pcow_match for each such candidate, with the key's id as the batch row. */
pcow_status pcow_scan_file(pcow_scan *scan, const pcow_data_file *listed,
                           pcow_candidates candidates, pcow_buffer *matches, pcow_error *error);

#endif
