/* Decodes a chunk, on all threads, and lists the rows that hold a value of some interest. */
#ifndef PCOW_DATASET_ERASE_HITS_H
#define PCOW_DATASET_ERASE_HITS_H

#include <stdatomic.h>

#include "dataset/table/call.h"
#include "key/value_set.h"
#include "surgery/edit.h"

/* Gives each stored value an id, or PCOW_NONE if it is of no interest, and counts the former. With
 * none, `ids` may stay empty. */
typedef pcow_status (*pcow_identify_fn)(const void *context, const pcow_leaf *leaf,
                                        const pcow_values *stored, pcow_workspace *workspace,
                                        pcow_buffer *ids, size_t *found, pcow_error *error);

typedef struct pcow_hit_search {
    pcow_call *call;
    pcow_identify_fn identify;
    const void *context;
    atomic_uint_least64_t *pages_decoded; /* these two may be NULL */
    pcow_buffer *entries; /* gains the uint32_t ids in the dictionary, used or not */
    uint8_t sign;         /* unless it is 0, a byte that every byte array with an id has */
} pcow_hit_search;

/* Appends a pcow_match for each value with an id, which stands for its batch row. */
pcow_status pcow_find_hits(const pcow_hit_search *search, const pcow_file *file, size_t group,
                           size_t leaf, pcow_buffer *hits, pcow_error *error);

/* Moves `at` up to `row`, and gives the match there, if any. */
const pcow_match *pcow_match_at(const pcow_buffer *matches, size_t *at, int64_t row);

#endif
