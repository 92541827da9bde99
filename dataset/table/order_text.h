/* The order of events as text. Values of every type can be spelled so, and then compared with a
 * partition's name or with what an earlier batch left in another type. Spellings are stored. */
#ifndef PCOW_DATASET_TABLE_ORDER_TEXT_H
#define PCOW_DATASET_TABLE_ORDER_TEXT_H

#include "base/buffer.h"
#include "dataset/table/position_text.h"
#include "format/type.h"

/* -1, 0 or 1; or PCOW_UNORDERED where the texts do not show which is the later. */
int pcow_order_text_compare(pcow_bytes a, pcow_bytes b);

/* The same, but it refuses a pair that is unordered. */
pcow_status pcow_order_text_require(pcow_bytes a, pcow_bytes b, int *order, pcow_error *error);

/* Appends a canonical value of a type that has an order. */
void pcow_order_text_spell(pcow_buffer *out, const pcow_type *type, pcow_bytes value);

#endif
