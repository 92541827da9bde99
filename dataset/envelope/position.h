/* Where a Debezium event stands in the log of its source. */
#ifndef PCOW_DATASET_ENVELOPE_POSITION_H
#define PCOW_DATASET_ENVELOPE_POSITION_H

#include "arrow/json.h"

/* Appends all of a position but its tail: hexadecimal counters of fixed widths, the weightiest
 * first, which ascend as text does for the changes of one row. */
pcow_status pcow_position_spell(const pcow_json *source, bool is_snapshot, pcow_buffer *out,
                                pcow_error *error);

bool pcow_source_is_postgres(const pcow_json *source);

#endif
