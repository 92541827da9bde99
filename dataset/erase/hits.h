/* Decodes a chunk, on all threads, and lists the rows that hold a value of some interest. */
#ifndef PCOW_DATASET_ERASE_HITS_H
#define PCOW_DATASET_ERASE_HITS_H

#include "dataset/erase/findings.h"
#include "surgery/edit.h"

typedef struct pcow_hit_search {
    pcow_status (*identify)(const void *context, pcow_lookup *lookup, pcow_error *error);
    const void *context;
    bool counts_pages;
    pcow_buffer *entries; /* optional: gains as subjects the ids in the dictionary, used or not */
    uint8_t sign;         /* unless it is 0, a byte that every byte array with an id has */
} pcow_hit_search;

/* Appends a pcow_match for each value with an id, which stands for its batch row. */
pcow_status pcow_find_hits(pcow_site at, pcow_hit_search search, pcow_buffer *hits,
                           pcow_error *error);

/* The rest are for buffers of pcow_match by ascending row. */

/* Moves `at` up to `row`, and gives the match there, if any. */
const pcow_match *pcow_match_at(const pcow_buffer *matches, size_t *at, int64_t row);

typedef struct pcow_group_matches {
    size_t group;
    pcow_buffer matches; /* borrowed */
} pcow_group_matches;

/* Steps `some`, from all zeros, through the row groups that have any. */
bool pcow_next_group(const pcow_file *file, const pcow_buffer *all, pcow_group_matches *some);

#endif
