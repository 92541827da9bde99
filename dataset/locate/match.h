/* Matches whole keys in one row group, given a sieve for each of their stored columns. */
#ifndef PCOW_DATASET_LOCATE_MATCH_H
#define PCOW_DATASET_LOCATE_MATCH_H

#include "dataset/locate/sieve.h"

typedef struct pcow_matcher {
    const pcow_keys *keys;
    const uint32_t *tuple; /* by part of the key, with the ids of the partition parts filled in */
    pcow_sieve *sieves;    /* in the keys' sequence: each is read only where those before match */
    size_t sieve_count;
} pcow_matcher;

/* Appends a pcow_match for each row that has a key, in the wanted runs among these pages of the
 * leading sieve. Many threads may at once. */
pcow_status pcow_match_pages(const pcow_matcher *matcher, size_t first, size_t end,
                             pcow_workspace *workspace, pcow_buffer *matches, pcow_error *error);

#endif
