/* Finds the subjects' keys in the other columns of a file: a referrer, a comment, a list of
 * recipients. Those cells are other people's, so they are only reported. In a column that a table
 * has dropped they count as rows. */
#ifndef PCOW_DATASET_ERASE_MENTIONS_H
#define PCOW_DATASET_ERASE_MENTIONS_H

#include "dataset/erase/findings.h"

/* What a dry run would have taken out of the file, beside its dropped columns. */
typedef struct pcow_foresight {
    const pcow_forget_options *options;
    const pcow_buffer *matches;
} pcow_foresight;

/* `gone` may be NULL. Findings borrow the listed path. */
pcow_status pcow_find_mentions(pcow_inquiry *inquiry, const pcow_data_file *listed,
                               const pcow_file *file, const pcow_foresight *gone,
                               pcow_findings *findings, pcow_error *error);

#endif
