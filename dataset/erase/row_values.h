/* Widens an inquiry to what the subjects' rows hold outside the key, where that may stand in
 * other chunks too: in the redacted columns, and in categories, which writers repeat in the
 * dictionary of every row group. */
#ifndef PCOW_DATASET_ERASE_ROW_VALUES_H
#define PCOW_DATASET_ERASE_ROW_VALUES_H

#include "dataset/erase/inquiry.h"
#include "parquet_cow/forget.h"

/* `matches` has a buffer of pcow_match for each listed file. Afterwards the inquiry wants just the
 * values that the dataset's rows will no longer hold. */
pcow_status pcow_seek_row_values(pcow_inquiry *inquiry, const pcow_forget_options *options,
                                 const pcow_buffer *matches, pcow_error *error);

/* Appends the values that it has added and still wants, as `row_values` of the options takes them.
 */
void pcow_row_values_encode(const pcow_inquiry *inquiry, pcow_buffer *out);

/* The part of that which spares the columns of the key that a redaction leaves. */
void pcow_spare_kept_keys(pcow_inquiry *inquiry, const pcow_forget_options *options);

#endif
