/* Rows of Arrow arrays as lines of JSON or CSV, which a text batch gives back as they were. */
#ifndef PCOW_ARROW_LINES_H
#define PCOW_ARROW_LINES_H

#include "base/buffer.h"
#include "parquet_cow/arrow.h"

/* The line has no end, and may be appended to. */
typedef pcow_status (*pcow_line_fn)(void *context, pcow_buffer *line, pcow_error *error);

/* Releases the stream. The first line of CSV is its header. */
pcow_status pcow_rows_as_lines(struct ArrowArrayStream *rows, bool is_csv, pcow_line_fn on_line,
                               void *context, pcow_error *error);

#endif
