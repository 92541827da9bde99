/* Reads from any source, and makes one of bytes in memory, or of another and such bytes. */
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

/* Takes over `bytes`, on failure too. */
pcow_status pcow_source_from_memory(pcow_buffer *bytes, const char *name, pcow_source *source,
                                    pcow_error *error);

void pcow_source_close(pcow_source *source);

/* A source that goes on, past its end, with bytes in memory. */
typedef struct pcow_extension {
    const pcow_source *base;
    pcow_buffer bytes;
} pcow_extension;

/* Borrows the extension, and covers the bytes that it has now. */
pcow_source pcow_extended_source(pcow_extension *extension);

/* The source that an extended one starts with; any other is its own. */
const pcow_source *pcow_source_base(const pcow_source *source);

/* Where the byte at `offset` lies in memory; NULL unless it is in an extension. */
const uint8_t *pcow_extension_at(const pcow_source *source, uint64_t offset);

#endif
