/* The new file, from its first byte to its last. Neighbouring copies become one, and small writes
 * are gathered. */
#ifndef PCOW_SURGERY_REWRITE_OUTPUT_H
#define PCOW_SURGERY_REWRITE_OUTPUT_H

#include "base/pool.h"
#include "format/footer.h"

/* Bytes in memory, or else a range of the source. */
typedef struct pcow_piece {
    const uint8_t *bytes;
    uint64_t offset;
    uint64_t size;
} pcow_piece;

/* Set the first four fields, and zero the rest. */
typedef struct pcow_output {
    const pcow_source *source;
    const pcow_sink *sink; /* NULL to count alone */
    size_t shared_block;   /* where the sink can share blocks with the source, their size */
    bool is_held;          /* until this is cleared, no copy reaches the sink */
    uint64_t size;
    uint64_t copied;
    uint64_t padding;
    pcow_buffer waiting; /* pcow_piece: copies and padding, which follow `gathered` */
    pcow_buffer gathered;
} pcow_output;

pcow_status pcow_output_copy(pcow_output *output, pcow_range range, pcow_error *error);

/* Even a held output first makes the copies that wait. */
pcow_status pcow_output_write(pcow_output *output, pcow_bytes bytes, pcow_error *error);

pcow_status pcow_output_add(pcow_output *output, const pcow_piece *pieces, size_t count,
                            pcow_error *error);

/* Leaves a gap before a chunk made of these pieces, if its blocks can then be shared. */
void pcow_output_align(pcow_output *output, const pcow_piece *pieces, size_t count);

/* Hands everything to the sink. */
pcow_status pcow_output_flush(pcow_output *output, pcow_error *error);

void pcow_output_free(pcow_output *output);

#endif
