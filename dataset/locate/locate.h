/* Finds the rows of a dataset that have a batch's keys: asks the indexes, else prunes and scans. */
#ifndef PCOW_DATASET_LOCATE_LOCATE_H
#define PCOW_DATASET_LOCATE_LOCATE_H

#include "dataset/locate/index_set.h"
#include "dataset/locate/keys.h"

typedef struct pcow_located {
    pcow_keys keys;
    /* For each listed file: pcow_match by ascending row, with the key's id as its batch row. A
     * file that has any has been surveyed. */
    pcow_buffer *matches;
    size_t file_count;
    int64_t pages_scanned;
    int64_t files_scanned;
} pcow_located;

/* Gives NULL when the dataset has no index. They catch up on disk if the call holds the lock. */
pcow_status pcow_call_open_indexes(pcow_call *call, pcow_index_set **indexes, pcow_error *error);

/* With only the key's stored columns and their cells, which must have been read. */
pcow_status pcow_index_query_of(pcow_call *call, const pcow_keys *keys, pcow_index_query *query,
                                pcow_error *error);

typedef struct pcow_search {
    const pcow_input *input;
    pcow_key_names key;
    pcow_index_set *indexes; /* or NULL */
    bool insist_on_index;    /* even where a scan would cost less */
    bool is_futile;          /* the caller knows that nothing matches */
    bool finds_deleted;      /* also the rows that a table has deleted, and its files still hold */
} pcow_search;

/* Free the result after a failure too. */
pcow_status pcow_locate(pcow_call *call, const pcow_search *search, pcow_located *located,
                        pcow_error *error);

/* A zeroed one is allowed. */
void pcow_located_free(pcow_located *located);

#endif
