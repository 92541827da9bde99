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

/* Adds a finding for each row group that has some of these matches. */
void pcow_note_subjects(const pcow_inquiry *inquiry, const char *path, const pcow_file *file,
                        const pcow_buffer *matches, pcow_findings *findings);

/* Spares the values that a row of this file holds which is not among `matches`. */
pcow_status pcow_spare_shared(pcow_inquiry *inquiry, const pcow_data_file *listed,
                              const pcow_file *file, const pcow_buffer *matches, pcow_error *error);

/* Whether pcow_spare_shared has anything left to do. */
bool pcow_may_be_shared(const pcow_inquiry *inquiry);

#endif
