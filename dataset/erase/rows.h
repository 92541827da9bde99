/* Finds values in rows by decoding the pages. Unlike locate.h it asks no index, bound or Bloom
 * filter, so that each is a check on the other. */
#ifndef PCOW_DATASET_ERASE_ROWS_H
#define PCOW_DATASET_ERASE_ROWS_H

#include "dataset/erase/findings.h"
#include "surgery/edit.h"

/* Appends a pcow_match for each row that has a subject's key, by ascending row. `listed` gives the
 * partition values, and `file` may be a new version of it. `near` gains the rows that only nearly
 * have one, unless it is NULL. */
pcow_status pcow_find_subjects(pcow_inquiry *inquiry, const pcow_data_file *listed,
                               const pcow_file *file, pcow_buffer *matches, pcow_findings *near,
                               pcow_error *error);

/* Whether the table has deleted this row of a file. `at` moves up to it, and counts those before.
 */
static inline bool pcow_is_deleted(const pcow_data_file *listed, size_t *at, int64_t row) {
    while (*at < listed->deleted_count && listed->deleted_rows[*at] < row)
        ++*at;
    return *at < listed->deleted_count && listed->deleted_rows[*at] == row;
}

/* Adds a finding for each row group that has some of these matches. */
void pcow_note_subjects(const pcow_inquiry *inquiry, const char *path, const pcow_file *file,
                        const pcow_buffer *matches, pcow_findings *findings);

/* Spares the values that a row of this file holds which is not among `matches`; with NULL, which
 * is no subject's. */
pcow_status pcow_spare_shared(pcow_inquiry *inquiry, const pcow_data_file *listed,
                              const pcow_file *file, const pcow_buffer *matches, pcow_error *error);

/* Whether pcow_spare_shared has anything left to do. */
bool pcow_may_be_shared(const pcow_inquiry *inquiry);

#endif
