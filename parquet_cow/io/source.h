/* Reads from any source, and makes one of bytes in memory. */
#ifndef PCOW_IO_SOURCE_H
#define PCOW_IO_SOURCE_H

#include "base/buffer.h"
#include "parquet_cow/io.h"

/* A range that leaves the file is PCOW_CORRUPT. */
pcow_status pcow_source_read(const pcow_source *source, uint64_t offset, size_t size, void *out,
                             pcow_error *error);

/* The same, in place of what `out` held. */
pcow_status pcow_source_load(const pcow_source *source, uint64_t offset, size_t size,
                             pcow_buffer *out, pcow_error *error);

/* Offers a range to the sink's `copy`, if it has one. The rest is yours to write. */
pcow_status pcow_sink_copy(const pcow_sink *sink, const pcow_source *source, uint64_t offset,
                           uint64_t size, uint64_t *copied, pcow_error *error);

/* Takes over `bytes`, on failure too. */
pcow_status pcow_source_from_memory(pcow_buffer *bytes, const char *name, pcow_source *source,
                                    pcow_error *error);

void pcow_source_close(pcow_source *source);

#endif
