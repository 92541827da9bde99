/* One chunk of the new file, patched or copied. Any thread can make it; then it takes its place. */
#ifndef PCOW_SURGERY_REWRITE_NEW_CHUNK_H
#define PCOW_SURGERY_REWRITE_NEW_CHUNK_H

#include "surgery/rewrite/output.h"
#include "surgery/rewrite/patch.h"

/* Offsets here count from the chunk's start, but for those in the two indexes' own terms. */
typedef struct pcow_new_chunk {
    pcow_patch patch;
    pcow_buffer pieces; /* pcow_piece: its pages */
    uint64_t size;
    int64_t uncompressed_size; /* -1 where the source's claim stands */
    int64_t data_offset;       /* above 0 just when it has a dictionary page; -1 as above */
    pcow_offset_index offsets;
    uint64_t offsets_origin; /* where that index takes the chunk to start */
    pcow_buffer column_index;
    pcow_piece bloom; /* of no size for none */
    int64_t pages_copied;
    int64_t pages_rewritten;
} pcow_new_chunk;

/* `chunk` is zeroed. Free it after a failure too. */
pcow_status pcow_new_chunk_make(pcow_new_chunk *chunk, const pcow_rewrite_context *context,
                                const pcow_group_plan *group, size_t leaf, pcow_error *error);

/* About how much memory the chunk will hold. */
size_t pcow_new_chunk_weight(const pcow_edit *edit, const pcow_group_plan *group, size_t leaf);

/* About how much it holds, once it is made. */
size_t pcow_new_chunk_memory(const pcow_new_chunk *chunk);

/* The ColumnChunk of a chunk that starts at `offset`, with no page index or Bloom filter yet. */
pcow_thrift pcow_new_chunk_metadata(const pcow_new_chunk *chunk, uint64_t offset,
                                    pcow_arena *arena);

/* Appends its page index to two buffers, which may be one and start at `base`, and notes the places
 * in its ColumnChunk. */
pcow_status pcow_new_chunk_add_indexes(const pcow_new_chunk *chunk, uint64_t offset, uint64_t base,
                                       pcow_buffer *bounds, pcow_buffer *offsets, pcow_arena *arena,
                                       pcow_thrift *thrift, pcow_error *error);

/* Sets the field `id` to the offset of some bytes, if there are any, and the next to their size. */
void pcow_note_range(pcow_arena *arena, pcow_thrift *parent, int id, uint64_t offset,
                     uint64_t size);

void pcow_new_chunk_free(pcow_new_chunk *chunk);

#endif
