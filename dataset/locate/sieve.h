/* Matches keys in one row group. A sieve is one chunk of one column of the key: which of its pages
 * may hold a value of the batch, and which rows do. All rows count from the file's start. */
#ifndef PCOW_DATASET_LOCATE_SIEVE_H
#define PCOW_DATASET_LOCATE_SIEVE_H

#include "dataset/locate/keys.h"
#include "page/chunk.h"

/* Those of the candidates that are among `count` rows from `first` on. */
pcow_candidates pcow_candidates_within(pcow_candidates candidates, int64_t first, int64_t count);

typedef struct pcow_sieve {
    const pcow_key_part *part; /* the caller sets these two, and zeroes the rest */
    pcow_candidates candidates;
    pcow_chunk chunk;
    int64_t first_row; /* of the row group */
    bool *wanted;      /* by page: set at the first of each run that may hold a value */
    bool wants_any;
    pcow_buffer entries; /* for each dictionary entry, the uint32_t id of its value */
} pcow_sieve;

/* In place of a leaf, for a column that the file lacks. */
#define PCOW_ONLY_NULLS SIZE_MAX

/* Rules pages out by their bounds and the dictionary. Close the sieve after a failure too. */
pcow_status pcow_sieve_open(pcow_sieve *sieve, const pcow_file *file, size_t group, size_t leaf,
                            pcow_workspace *workspace, pcow_error *error);

/* One that was never opened is allowed. */
void pcow_sieve_close(pcow_sieve *sieve);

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
