/* Keeps those rows of one file that pass comparisons. It decodes only the pages that their bounds
 * leave in doubt, and that the bounds of the other columns do not rule out. */
#ifndef PCOW_DATASET_LOCATE_NARROW_H
#define PCOW_DATASET_LOCATE_NARROW_H

#include <stdatomic.h>

#include "dataset/locate/ranges.h"
#include "dataset/locate/term.h"
#include "dataset/table/call.h"

/* A comparison, and what the dataset makes of it. */
typedef struct pcow_criterion {
    pcow_comparison comparison;
    size_t field;   /* the partition field that is its column's value, or SIZE_MAX */
    bool is_key;    /* it is met as a key is, and has no term */
    pcow_term term; /* in the dataset's type for the column; zeroed if that holds only nulls */
} pcow_criterion;

/* Whether the file's partition tells the value of all its rows. */
static inline bool pcow_is_partitioned_by(const pcow_data_file *file, const pcow_criterion *by) {
    return by->field != SIZE_MAX && file->partition[by->field];
}

/* What the threads that search a dataset share. */
typedef struct pcow_narrowing {
    pcow_call *call;
    pcow_criterion *criteria;
    size_t count;
    bool trusts_bounds;
    atomic_uint_least64_t pages_decoded;
} pcow_narrowing;

/* It passes over the criteria that are keys, or that the file is partitioned by. */
pcow_status pcow_narrow_file(pcow_narrowing *narrowing, const pcow_data_file *listed,
                             pcow_buffer *ranges, pcow_error *error);

#endif
