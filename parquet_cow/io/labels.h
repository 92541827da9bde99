/* What other programs note on a file, in extended attributes or an object's metadata. */
#ifndef PCOW_IO_LABELS_H
#define PCOW_IO_LABELS_H

#include "base/buffer.h"
#include "parquet_cow/io.h"

/* Whether a label of this name tells the checksum, size or time of the bytes, and so would be
 * false of an edited file. The name comes without its "user." or "x-amz-meta-". */
bool pcow_label_describes_bytes(const char *name);

/* Appends the others, and an object's tags, as lines of text. */
pcow_status pcow_read_labels(const pcow_source *source, pcow_buffer *text, pcow_error *error);

#endif
