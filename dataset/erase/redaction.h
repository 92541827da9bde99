/* The columns that a redaction replaces, and their new values in the types of one file. */
#ifndef PCOW_DATASET_ERASE_REDACTION_H
#define PCOW_DATASET_ERASE_REDACTION_H

#include "dataset/erase/hits.h"

/* Refuses columns that no file has, or that paths spell. */
pcow_status pcow_redaction_check(const pcow_forget_options *options, pcow_call *call,
                                 pcow_error *error);

/* Makes a batch of one row, which has the redacted columns that the schema has. After a failure
 * there is nothing to free. */
pcow_status pcow_redaction_batch(const pcow_forget_options *options, const pcow_schema *schema,
                                 pcow_batch *batch, pcow_error *error);

/* Reads the rows of `matches` back, and clears `holds` unless they have only the new values. */
pcow_status pcow_redaction_confirm(pcow_site at, const pcow_buffer *matches, bool *holds,
                                   pcow_error *error);

#endif
