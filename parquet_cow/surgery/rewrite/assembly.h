/* Puts chunks in their places, and then the rest of the file:
 *
 *     magic  chunks, Bloom filters (each row group)  column indexes  offset indexes  footer */
#ifndef PCOW_SURGERY_REWRITE_ASSEMBLY_H
#define PCOW_SURGERY_REWRITE_ASSEMBLY_H

#include "surgery/rewrite/new_chunk.h"

typedef struct pcow_assembly {
    const pcow_edit *first;
    const pcow_edit *edit; /* that, or the sequel at hand */
    pcow_output *output;
    pcow_arena arena;
    pcow_thrift metadata;
    pcow_buffer groups; /* pcow_thrift: those that are whole */
    bool *changed_leaves;
    /* Of the row group at hand, by leaf. */
    pcow_thrift group;
    pcow_thrift *chunks;
    bool *changed_chunks;
    pcow_piece *blooms; /* the offset of one in memory counts in `bloom_bytes` */
    pcow_buffer bloom_bytes;
    pcow_buffer column_indexes;
    pcow_buffer offset_indexes;
} pcow_assembly;

/* `assembly` is zeroed. Free it after a failure too. */
pcow_status pcow_assembly_begin(pcow_assembly *assembly, const pcow_edit *edit, pcow_output *output,
                                pcow_error *error);

/* Takes the chunks in the file's order. */
pcow_status pcow_assembly_add(pcow_assembly *assembly, const pcow_new_chunk *chunk,
                              pcow_error *error);

/* Writes all that follows the row groups, and gives the footer. `stamp` may be NULL. */
pcow_status pcow_assembly_end(pcow_assembly *assembly, const pcow_stamp *stamp, pcow_buffer *footer,
                              pcow_error *error);

void pcow_assembly_free(pcow_assembly *assembly);

#endif
