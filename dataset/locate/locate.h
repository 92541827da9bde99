/* Finds the rows of a dataset that have a batch's keys: asks the indexes, else prunes and scans. */
#ifndef PCOW_DATASET_LOCATE_LOCATE_H
#define PCOW_DATASET_LOCATE_LOCATE_H

#include "dataset/locate/index_set.h"
#include "dataset/locate/keys.h"
#include "dataset/table/include.h"

typedef struct pcow_located {
    pcow_keys keys;
    /* For each listed file: pcow_match by ascending row, with the key's id as its batch row. A
     * file that has any has been surveyed. */
    pcow_buffer *matches;
    size_t file_count;
    int64_t pages_scanned;
    int64_t files_scanned;
} pcow_located;

typedef struct pcow_search {
    const pcow_input *input;
    pcow_key_names key;
    pcow_index_set *indexes; /* or NULL */
    bool insist_on_index;    /* even where a scan would cost less */
    bool is_futile;          /* the caller knows that nothing matches */
    bool finds_deleted;      /* also the rows that a table has deleted, and its files still hold */
    pcow_globs include;
    const bool *passes_over; /* NULL, or by listed file */
} pcow_search;

/* Free the result after a failure too. */
pcow_status pcow_locate(pcow_call *call, const pcow_search *search, pcow_located *located,
                        pcow_error *error);

/* A zeroed one is allowed. */
void pcow_located_free(pcow_located *located);

/* The rows of some pcow_match, in `arena`. */
int64_t *pcow_rows_of(const pcow_buffer *matches, pcow_arena *arena);

/* A public call that only reads: all that it takes to find its rows. All zeros is none. */
typedef struct pcow_key_query {
    pcow_input input;
    pcow_search search;
    pcow_call call;
    pcow_located located;
} pcow_key_query;

/* Takes over the batch. Free the query after a failure too. */
pcow_status pcow_key_query_begin(pcow_key_query *query, struct ArrowArrayStream *batch,
                                 const pcow_key_options *options, pcow_error *error);

/* Begins the call and locates, in place of any earlier run. The call still has its lock. */
pcow_status pcow_key_query_run(pcow_key_query *query, const pcow_dataset *dataset,
                               pcow_purpose purpose, pcow_error *error);

void pcow_key_query_free(pcow_key_query *query);

#endif
