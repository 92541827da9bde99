/* Writes a run. Fingerprints are spread evenly, so the run is cut into slices by their first bits,
 * and each slice is gathered, sorted by counting and encoded on its own, on any thread. */
#include <stdlib.h>
#include <xxhash.h>

#include "index/run.h"

/* A slice has at least 2^this blocks, unless the run has fewer. */
enum { SLICE_BLOCK_BITS = 4, SLICES_AHEAD = 8 };

typedef struct writer {
    pcow_new_part part;
    pcow_run_shape shape;
    unsigned slice_bits;
    size_t slice_blocks;
    pcow_entries_fn gather;
    void *context;
    pcow_pool *pool;
    uint8_t *directory;
    uint64_t size;
    pcow_buffer slices[1 << PCOW_BIN_BITS];
} writer;

static bool sort_by_bucket(const writer *w, const pcow_buffer *entries, uint64_t *sorted) {
    const size_t buckets = w->slice_blocks * w->shape.block_buckets;
    const uint64_t *unsorted = PCOW_ITEMS(const uint64_t, *entries);
    const size_t count = PCOW_ITEM_COUNT(uint64_t, *entries);
    const unsigned bits = w->shape.bucket_bits;
    uint32_t *starts = calloc(buckets + 1, sizeof *starts);
    if (!starts)
        return false;
    for (size_t i = 0; i < count; i++)
        starts[(pcow_top_bits(unsorted[i], bits) & (buckets - 1)) + 1]++;
    for (size_t i = 1; i < buckets; i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        sorted[starts[pcow_top_bits(unsorted[i], bits) & (buckets - 1)]++] = unsorted[i];
    free(starts);
    return true;
}

/* Appends a block, and fills its record with the offset that it has in `out`. */
static void encode_block(const writer *w, size_t number, const uint64_t *entries, size_t count,
                         pcow_buffer *out) {
    const pcow_run_shape shape = w->shape;
    const size_t counts_size = (shape.block_buckets + count + 7) / 8;
    const size_t size = counts_size + (count * shape.entry_bits + 7) / 8;
    const size_t offset = out->size;
    pcow_buffer_fill(out, 0, size + sizeof(uint64_t));
    if (out->failed)
        return;
    out->size -= sizeof(uint64_t);

    uint8_t *counts = out->data + offset;
    uint8_t *packed = counts + counts_size;
    uint64_t word = 0;
    unsigned filled = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t one =
            i + (pcow_top_bits(entries[i], shape.bucket_bits) & (shape.block_buckets - 1));
        counts[one / 8] |= (uint8_t)(1U << one % 8);
        const uint64_t remainder = pcow_low_bits(pcow_top_bits(entries[i], shape.hash_bits),
                                                 shape.hash_bits - shape.bucket_bits);
        word |= (remainder << shape.slot_bits | (entries[i] & PCOW_SLOT_MASK)) << filled;
        filled += shape.entry_bits;
        pcow_store_u64(packed, word);
        packed += filled / 8;
        word >>= filled & ~7U;
        filled %= 8;
    }
    uint8_t *record = w->directory + number * PCOW_BLOCK_RECORD_SIZE;
    pcow_store_u64(record, offset);
    pcow_store_u32(record + 8, (uint32_t)count);
    pcow_store_u32(record + 12,
                   pcow_block_checksum(pcow_bytes_of(counts, size), number, (uint32_t)count));
}

static pcow_status encode_slice(void *context, size_t slice, pcow_error *error) {
    writer *w = context;
    PCOW_AUTO(pcow_buffer) entries = {0};
    PCOW_TRY(w->gather(w->context, slice, w->slice_bits, &entries, error));
    const size_t count = PCOW_ITEM_COUNT(uint64_t, entries);
    uint64_t *sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted || !sort_by_bucket(w, &entries, sorted)) {
        free(sorted);
        return PCOW_OUT_OF_MEMORY(error);
    }
    size_t end = 0;
    for (size_t i = 0; i < w->slice_blocks; i++) {
        const size_t number = slice * w->slice_blocks + i;
        const size_t first = end;
        while (end < count && pcow_top_bits(sorted[end], w->shape.block_bits) == number)
            end++;
        encode_block(w, number, sorted + first, end - first, &w->slices[slice]);
    }
    free(sorted);
    return pcow_buffer_status(&w->slices[slice], error);
}

static pcow_status append(writer *w, pcow_bytes bytes, pcow_error *error) {
    w->size += bytes.size;
    return pcow_writing_append(&w->part.writing, bytes, error);
}

static pcow_status write_slice(void *context, size_t slice, pcow_error *error) {
    writer *w = context;
    for (size_t i = 0; i < w->slice_blocks; i++) {
        uint8_t *record = w->directory + (slice * w->slice_blocks + i) * PCOW_BLOCK_RECORD_SIZE;
        pcow_store_u64(record, pcow_load_u64(record) + w->size);
    }
    PCOW_TRY(append(w, pcow_buffer_bytes(&w->slices[slice]), error));
    pcow_buffer_free(&w->slices[slice]);
    if (!w->pool)
        return PCOW_OK;
    return pcow_pool_progress(w->pool, "writing the index", slice + 1, UINT64_C(1) << w->slice_bits,
                              error);
}

static size_t one_slice(void *context, size_t slice) {
    (void)context, (void)slice;
    return 1;
}

static pcow_status write_file(writer *w, pcow_run *run, pcow_error *error) {
    const pcow_pipeline slices = {
        (size_t)1 << w->slice_bits, w, encode_slice, write_slice, one_slice, SLICES_AHEAD};
    PCOW_TRY(append(w, pcow_bytes_of(PCOW_RUN_MAGIC, PCOW_RUN_MAGIC_SIZE), error));
    if (w->pool)
        PCOW_TRY(pcow_pool_pipeline(w->pool, &slices, error));
    for (size_t i = 0; !w->pool && i < slices.count; i++) {
        PCOW_TRY(encode_slice(w, i, error));
        PCOW_TRY(write_slice(w, i, error));
    }
    const size_t directory_size = (size_t)PCOW_BLOCK_RECORD_SIZE << w->shape.block_bits;
    run->checksum = XXH3_64bits(w->directory, directory_size);
    PCOW_TRY(append(w, pcow_bytes_of(w->directory, directory_size), error));
    PCOW_TRY(append(w, pcow_bytes_of(&run->checksum, sizeof run->checksum), error));
    run->size = w->size;
    return PCOW_OK;
}

pcow_status pcow_run_write(pcow_run *run, unsigned hash_bits, pcow_entries_fn gather, void *context,
                           pcow_pool *pool, pcow_error *error) {
    writer w = {.shape = pcow_run_shape_of(hash_bits, run->slots),
                .gather = gather,
                .context = context,
                .pool = pool};
    if (w.shape.block_bits > SLICE_BLOCK_BITS)
        w.slice_bits = PCOW_MIN(w.shape.block_bits - SLICE_BLOCK_BITS, (unsigned)PCOW_BIN_BITS);
    w.slice_blocks = (size_t)1 << (w.shape.block_bits - w.slice_bits);
    PCOW_TRY(pcow_folder_create(run->folder, pcow_run_name(run->id).text, &w.part, error));
    w.directory = malloc((size_t)PCOW_BLOCK_RECORD_SIZE << w.shape.block_bits);
    pcow_status status = w.directory ? write_file(&w, run, error) : PCOW_OUT_OF_MEMORY(error);
    status = pcow_part_end(&w.part, status, error);
    free(w.directory);
    for (size_t i = 0; i < PCOW_COUNT_OF(w.slices); i++)
        pcow_buffer_free(&w.slices[i]);
    return status == PCOW_OK ? pcow_run_map(run, hash_bits, error) : status;
}
