/* One chunk of one column of the key: which of its pages may hold a value of the batch, and
 * which rows do. All rows count from the file's start. */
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

/* Rules pages out by their bounds and the dictionary. Close the sieve after a failure too. */
pcow_status pcow_sieve_open(pcow_sieve *sieve, const pcow_file *file, size_t group, size_t leaf,
                            pcow_workspace *workspace, pcow_error *error);

/* One that was never opened is allowed. */
void pcow_sieve_close(pcow_sieve *sieve);

/* Whether a wanted run holds any of these rows. */
bool pcow_sieve_wants(const pcow_sieve *sieve, int64_t first, int64_t end);

/* What a sieve makes of the rows of one run. */
typedef struct pcow_sifted {
    int64_t first;
    int64_t end;
    bool has_any;    /* without this, `ids` means nothing */
    pcow_buffer ids; /* for each row, the uint32_t id of its value, or PCOW_NONE */
} pcow_sifted;

/* Sifts the run that holds `row`, and decodes it only if it is wanted. Many threads may at once. */
pcow_status pcow_sieve_read(pcow_sieve *sieve, int64_t row, pcow_workspace *workspace,
                            pcow_sifted *sifted, pcow_error *error);

/* The row after the last of the run that starts at this page. */
int64_t pcow_sieve_run_end(const pcow_sieve *sieve, size_t page);

#endif
