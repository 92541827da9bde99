/* The Parquet files of a batch as one stream, which opens each when it comes to it. */
#ifndef PCOW_CLI_FROM_PARQUET_H
#define PCOW_CLI_FROM_PARQUET_H

#include "from/files.h"

/* Starts at the file at hand. `columns` are those to read, or NULL for all. As the stream goes on,
 * `starts` gets the first row of each file, as a size_t. The stream borrows the files and `starts`.
 */
pcow_status parquet_batch_read(batch_files *files, GPtrArray *columns, GArray *starts,
                               struct ArrowArrayStream *stream, pcow_error *error);

bool has_columns(const struct ArrowSchema *schema, const GPtrArray *names);

#endif
