/* Text without the differences that people do not see or do not mean. Bytes that are not UTF-8
 * count as Latin-1. */
#ifndef PCOW_DATASET_ERASE_LOOSE_H
#define PCOW_DATASET_ERASE_LOOSE_H

#include "encoding/values.h"

/* Appends the text in one case and in Unicode's form NFKD, with no character that is invisible,
 * and with " " for each kind of white space. */
void pcow_casefold(pcow_bytes text, pcow_buffer *out);

/* Without the spaces, quotes and separators that a list leaves around its items. */
pcow_bytes pcow_trim_item(pcow_bytes text);

/* Both, and with no spaces at all: values that are then equal are near matches. The result lies in
 * `scratch`. */
pcow_bytes pcow_loosen(pcow_bytes text, pcow_buffer *scratch);

/* Gives `values` when they are loose as they are, or else fills `scratch` and gives that. Ask for
 * the status of the result before reading it. */
const pcow_values *pcow_loose_values(const pcow_values *values, pcow_values *scratch);

#endif
