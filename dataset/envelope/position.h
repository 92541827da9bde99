/* Where a Debezium event stands in the log of its source. */
#ifndef PCOW_DATASET_ENVELOPE_POSITION_H
#define PCOW_DATASET_ENVELOPE_POSITION_H

#include "arrow/json.h"

/* Appends hexadecimal counters of fixed widths, the weightiest first, which ascend as text does for
 * the events of one row. They are stored: docs/formats.md has them. */
pcow_status pcow_position_spell(const pcow_json *source, bool is_snapshot, pcow_buffer *out,
                                pcow_error *error);

#endif
