/* Finds the rows of a dataset that meet a condition: by partitions and a table's bounds, by a key
 * where the condition gives one, by the other comparisons, and last by the predicate. */
#ifndef PCOW_DATASET_LOCATE_SELECT_H
#define PCOW_DATASET_LOCATE_SELECT_H

#include "dataset/locate/locate.h"
#include "dataset/locate/ranges.h"
#include "parquet_cow/condition.h"

typedef struct pcow_choice {
    const pcow_where *where;
    pcow_index_set *indexes; /* or NULL */
    bool is_thorough;        /* it trusts no bound, and also finds what a table has deleted */
} pcow_choice;

typedef struct pcow_selection {
    pcow_buffer *ranges; /* by listed file; one that has any has been surveyed */
    size_t file_count;
    int64_t pages_scanned;
    int64_t files_scanned;
} pcow_selection;

/* Takes a zeroed selection. Free it after a failure too. */
pcow_status pcow_select(pcow_call *call, pcow_choice choice, pcow_selection *selection,
                        pcow_error *error);

/* The same for rows that have been located. */
pcow_status pcow_select_located(const pcow_located *located, pcow_selection *selection,
                                pcow_error *error);

size_t pcow_selection_count(const pcow_selection *selection);

/* It leaves a zeroed one, and allows one. */
void pcow_selection_free(pcow_selection *selection);

#endif
