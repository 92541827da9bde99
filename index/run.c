/* Reads a run. A block is checked when it is first used, and nothing in it is trusted before. */
#include "index/run.h"

#include <stdlib.h>
#include <xxhash.h>

/* Reads of eight bytes may pass a block's end, because the directory always follows. */
typedef struct block {
    const uint8_t *counts;
    const uint8_t *entries;
    uint64_t offset;
    size_t size;
    uint32_t count;
} block;

pcow_run_shape pcow_run_shape_of(unsigned hash_bits, uint32_t slots) {
    pcow_run_shape shape = {.hash_bits = hash_bits, .slot_bits = pcow_bit_width(slots - 1)};
    shape.bucket_bits = PCOW_MIN(shape.slot_bits, hash_bits);
    const unsigned in_block = PCOW_MIN(shape.bucket_bits, (unsigned)PCOW_BLOCK_BUCKET_BITS);
    shape.block_bits = shape.bucket_bits - in_block;
    shape.block_buckets = (size_t)1 << in_block;
    shape.entry_bits = hash_bits - shape.bucket_bits + shape.slot_bits;
    return shape;
}

static size_t block_count(const pcow_run *run) {
    return (size_t)1 << run->shape.block_bits;
}

static pcow_status damaged(const pcow_run *run, const char *what, pcow_error *error) {
    return PCOW_DAMAGED(run->folder, pcow_run_name(run->id).text, what, error);
}

static pcow_status fill(const pcow_run *run, uint64_t offset, uint64_t size, pcow_error *error) {
    if (!run->mirror)
        return PCOW_OK;
    return pcow_mirror_fill(run->mirror, &(pcow_byte_span){offset, size}, 1, error);
}

pcow_status pcow_run_map(pcow_run *run, unsigned hash_bits, pcow_error *error) {
    run->shape = pcow_run_shape_of(hash_bits, run->slots);
    PCOW_TRY(pcow_folder_map(run->folder, pcow_run_name(run->id).text, &run->file, &run->mirror,
                             NULL, error));
    if (!run->file.data)
        return damaged(run, "the file is missing", error);
    const size_t tail = block_count(run) * PCOW_BLOCK_RECORD_SIZE + sizeof run->checksum;
    if (run->file.size != run->size || run->size < PCOW_RUN_MAGIC_SIZE + tail)
        return damaged(run, "the file has the wrong size", error);
    PCOW_TRY(fill(run, 0, PCOW_RUN_MAGIC_SIZE, error));
    PCOW_TRY(fill(run, run->size - sizeof run->checksum, sizeof run->checksum, error));
    if (memcmp(run->file.data, PCOW_RUN_MAGIC, PCOW_RUN_MAGIC_SIZE) != 0 ||
        pcow_load_u64(run->file.data + run->size - sizeof run->checksum) != run->checksum)
        return damaged(run, "the file is not the one that the manifest names", error);
    run->directory = run->file.data + run->size - tail;
    run->is_checked = calloc(block_count(run), sizeof *run->is_checked);
    return run->is_checked ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
}

void pcow_run_free(pcow_run *run) {
    for (size_t i = 0; run->bins && i < (size_t)1 << PCOW_BIN_BITS; i++)
        pcow_buffer_free(&run->bins[i]);
    free(run->bins);
    pcow_mirror_free(run->mirror);
    pcow_unmap(&run->file);
    free(run->is_checked);
}

/* `counts` is NULL when the directory places the block outside the file. */
static inline block block_at(const pcow_run *run, size_t number) {
    const uint8_t *record = run->directory + number * PCOW_BLOCK_RECORD_SIZE;
    block found = {.offset = pcow_load_u64(record), .count = pcow_load_u32(record + 8)};
    const size_t counts_size = (run->shape.block_buckets + found.count + 7) / 8;
    found.size = counts_size + ((size_t)found.count * run->shape.entry_bits + 7) / 8;
    if (pcow_size_add(found.offset, found.size) <= (size_t)(run->directory - run->file.data)) {
        found.counts = run->file.data + found.offset;
        found.entries = found.counts + counts_size;
    }
    return found;
}

/* Fills the directory's records first, and then the blocks that they place. */
pcow_status pcow_run_fetch(const pcow_run *run, const uint64_t *probes, size_t count,
                           pcow_error *error) {
    if (!run->mirror || count == 0)
        return PCOW_OK;
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_byte_span *spans = PCOW_NEW(&arena, pcow_byte_span, count);
    PCOW_TRY_MEMORY(spans, error);
    const uint64_t directory = (uint64_t)(run->directory - run->file.data);
    for (size_t i = 0; i < count; i++) {
        const size_t number = pcow_top_bits(probes[i], run->shape.block_bits);
        spans[i] =
            (pcow_byte_span){directory + number * PCOW_BLOCK_RECORD_SIZE, PCOW_BLOCK_RECORD_SIZE};
    }
    PCOW_TRY(pcow_mirror_fill(run->mirror, spans, count, error));
    for (size_t i = 0; i < count; i++) {
        const block found = block_at(run, (spans[i].offset - directory) / PCOW_BLOCK_RECORD_SIZE);
        spans[i] = (pcow_byte_span){found.offset, found.counts ? found.size + sizeof(uint64_t) : 0};
    }
    return pcow_mirror_fill(run->mirror, spans, count, error);
}

/* Up to 57 bits. */
static inline uint64_t bits_at(const uint8_t *bytes, size_t position, unsigned count) {
    return pcow_low_bits(pcow_load_u64(bytes + position / 8) >> position % 8, count);
}

uint32_t pcow_block_checksum(pcow_bytes bytes, size_t number, uint32_t entries) {
    return (uint32_t)XXH3_64bits_withSeed(bytes.data, bytes.size, (uint64_t)number << 32 | entries);
}

/* Whether the counts name each entry and end each bucket, so that no walk leaves them. */
PCOW_INLINE bool counts_add_up(const block *found, size_t buckets) {
    const size_t bits = buckets + found->count;
    size_t ones = 0;
    for (size_t at = 0; at < bits; at += 56)
        ones += pcow_count_bits(bits_at(found->counts, at, (unsigned)PCOW_MIN(bits - at, 56)));
    return ones == found->count && bits_at(found->counts, bits - 1, 1) == 0;
}

PCOW_INLINE pcow_status check_block(const pcow_run *run, size_t number, const block *found,
                                    pcow_error *error) {
    const uint32_t stated = pcow_load_u32(run->directory + number * PCOW_BLOCK_RECORD_SIZE + 12);
    if (found->counts &&
        pcow_block_checksum(pcow_bytes_of(found->counts, found->size), number, found->count) ==
            stated &&
        counts_add_up(found, run->shape.block_buckets))
        return PCOW_OK;
    return damaged(run, "a block fails its checksum", error);
}

#define EACH_BYTE UINT64_C(0x0101010101010101)

/* How many bytes of `sums` are at most `limit`. All are below 128. */
static inline unsigned count_up_to(uint64_t sums, uint64_t limit) {
    const uint64_t are_within = (((limit | 0x80) * EACH_BYTE) - sums) >> 7 & EACH_BYTE;
    return (unsigned)(are_within * EACH_BYTE >> 56);
}

/* The position of the set bit that has `rank` others below it: first its byte, and then its place
 * in that, each by running sums. A loop over the bits would end where no processor foresees. */
static inline unsigned select_bit(uint64_t word, uint64_t rank) {
    uint64_t counts = word - (word >> 1 & 0x55 * EACH_BYTE);
    counts = (counts & 0x33 * EACH_BYTE) + (counts >> 2 & 0x33 * EACH_BYTE);
    const uint64_t sums = ((counts + (counts >> 4)) & 0x0F * EACH_BYTE) * EACH_BYTE;
    const unsigned place = 8 * count_up_to(sums, rank);
    const uint64_t spread = (word >> place & 0xFF) * EACH_BYTE & UINT64_C(0x8040201008040201);
    const uint64_t bits = (spread + 0x7F * EACH_BYTE) >> 7 & EACH_BYTE;
    return place + count_up_to(bits * EACH_BYTE, rank - (sums << 8 >> place & 0xFF));
}

/* A place in a block's counts, which the next bucket is looked for from. */
typedef struct walk {
    const uint8_t *counts;
    size_t position; /* a multiple of 64 */
    size_t passed;   /* the buckets that end before it */
} walk;

/* The position of the bucket's first bit. */
static inline size_t walk_to(walk *w, size_t bucket) {
    if (bucket == 0)
        return 0;
    if (bucket <= w->passed)
        w->position = w->passed = 0;
    for (;; w->position += 64) {
        const uint64_t ends = ~pcow_load_u64(w->counts + w->position / 8);
        const size_t passed = w->passed + pcow_count_bits(ends);
        if (passed >= bucket)
            return w->position + select_bit(ends, bucket - w->passed - 1) + 1;
        w->passed = passed;
    }
}

static inline size_t bucket_in_block(const pcow_run_shape shape, uint64_t probe) {
    return pcow_top_bits(probe, shape.bucket_bits) & (shape.block_buckets - 1);
}

/* `hits` has room for all the block's entries. Returns how many it got. */
static inline size_t search_bucket(const pcow_run_shape shape, const block *in, size_t at,
                                   uint64_t probe, pcow_slot_hit *hits) {
    const uint64_t remainder =
        pcow_low_bits(probe >> (64 - shape.hash_bits), shape.hash_bits - shape.bucket_bits);
    const size_t bucket = bucket_in_block(shape, probe);
    size_t count = 0;
    for (; bits_at(in->counts, at, 1); at++) {
        const uint64_t entry =
            bits_at(in->entries, (at - bucket) * shape.entry_bits, shape.entry_bits);
        hits[count] = (pcow_slot_hit){(uint32_t)(probe & PCOW_SLOT_MASK),
                                      (uint32_t)pcow_low_bits(entry, shape.slot_bits)};
        count += entry >> shape.slot_bits == remainder;
    }
    return count;
}

/* Takes some of the next probes that lead to one block. Their buckets are all placed before one is
 * searched, so that the steps of one placing overlap those of the next. */
PCOW_INLINE pcow_status search_block(const pcow_run_shape shape, const block in,
                                     pcow_search_step *step, size_t enough, pcow_error *error) {
    enum { AT_ONCE = 64 };
    const uint64_t *probes = step->probes;
    const size_t most = PCOW_MIN(step->left, (size_t)AT_ONCE),
                 room = in.count * sizeof(pcow_slot_hit);
    size_t starts[AT_ONCE], count = 0, done = 0;
    for (walk w = {.counts = in.counts};
         count < most && pcow_top_bits(probes[count] ^ probes[0], shape.block_bits) == 0; count++)
        starts[count] = walk_to(&w, bucket_in_block(shape, probes[count]));
    for (pcow_buffer *hits = &step->hits; done < count && hits->size < enough; done++) {
        if (hits->capacity - hits->size <= room)
            PCOW_TRY_MEMORY(pcow_buffer_reserve(hits, room), error);
        hits->size += sizeof(pcow_slot_hit) * search_bucket(shape, &in, starts[done], probes[done],
                                                            (void *)(hits->data + hits->size));
    }
    step->probes += done;
    step->left -= done;
    return PCOW_OK;
}

/* The block after one that was checked is likely to be checked next, and to be about as large. */
PCOW_INLINE void fetch_following(const pcow_run *run, const block *found) {
    enum { CACHE_LINE = 64, MOST = 4096 };
    const size_t first = found->offset + found->size;
    const size_t end = PCOW_MIN(first + PCOW_MIN(found->size, (size_t)MOST), run->file.size);
    for (size_t at = first; at < end; at += CACHE_LINE)
        __builtin_prefetch(run->file.data + at);
}

PCOW_INLINE pcow_status search(pcow_run *run, pcow_search_step *step, pcow_error *error) {
    enum { SPARE_HITS = 4096 };
    const size_t enough = (2 * step->left + SPARE_HITS) * sizeof(pcow_slot_hit);
    pcow_buffer_clear(&step->hits);
    PCOW_TRY_MEMORY(pcow_buffer_reserve(&step->hits, enough / 2), error);
    while (step->left > 0 && step->hits.size < enough) {
        const size_t number = pcow_top_bits(*step->probes, run->shape.block_bits);
        const block found = block_at(run, number);
        atomic_bool *is_checked = &run->is_checked[number];
        if (!found.counts || !atomic_load_explicit(is_checked, memory_order_relaxed)) {
            PCOW_TRY(check_block(run, number, &found, error));
            atomic_store_explicit(is_checked, true, memory_order_relaxed);
            fetch_following(run, &found);
        }
        PCOW_TRY(search_block(run->shape, found, step, enough, error));
    }
    return PCOW_OK;
}

#ifdef __x86_64__
/* The same code, where one instruction counts bits, or shifts by any amount. */
__attribute__((target("popcnt,bmi,bmi2"))) static pcow_status
search_with_bmi(pcow_run *run, pcow_search_step *step, pcow_error *error) {
    return search(run, step, error);
}
#endif

pcow_status pcow_run_find(pcow_run *run, pcow_search_step *step, pcow_error *error) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("popcnt") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("bmi2"))
        return search_with_bmi(run, step, error);
#endif
    return search(run, step, error);
}

/* Returns how many of the block's entries start with `prefix`. */
static size_t decode_block(const pcow_run_shape shape, const block *found, size_t number,
                           uint64_t prefix, unsigned bits, uint64_t *out) {
    const unsigned remainder_bits = shape.hash_bits - shape.bucket_bits;
    size_t kept = 0;
    size_t done = 0;
    for (size_t position = 0; done < found->count; position += 64) {
        uint64_t ones = pcow_load_u64(found->counts + position / 8);
        for (; ones && done < found->count; ones &= ones - 1, done++) {
            const uint64_t bucket =
                number * shape.block_buckets + position + (size_t)__builtin_ctzll(ones) - done;
            const uint64_t entry =
                bits_at(found->entries, done * shape.entry_bits, shape.entry_bits);
            const uint64_t fingerprint = bucket << remainder_bits | entry >> shape.slot_bits;
            out[kept] =
                pcow_at_top(fingerprint, shape.hash_bits) | pcow_low_bits(entry, shape.slot_bits);
            kept += pcow_top_bits(out[kept], bits) == prefix;
        }
    }
    return kept;
}

static pcow_status read_blocks(const pcow_run *run, uint64_t prefix, unsigned bits,
                               pcow_buffer *entries, pcow_error *error) {
    const unsigned block_bits = run->shape.block_bits;
    const size_t first = pcow_top_bits(pcow_at_top(prefix, bits), block_bits);
    const size_t end = first + (block_bits > bits ? (size_t)1 << (block_bits - bits) : 1);
    PCOW_TRY(fill(run, 0, run->size, error)); /* a merge goes on to read it all */
    size_t size = 0;
    for (size_t number = first; number < end; number++) {
        const block found = block_at(run, number);
        PCOW_TRY(check_block(run, number, &found, error));
        PCOW_TRY_MEMORY(pcow_buffer_reserve(entries, ((size_t)found.count + 1) * sizeof(uint64_t)),
                        error);
        uint64_t *out = PCOW_ITEMS(uint64_t, *entries) + PCOW_ITEM_COUNT(uint64_t, *entries);
        entries->size += sizeof *out * decode_block(run->shape, &found, number, prefix, bits, out);
        size += found.size;
    }
    /* Or a merge would come to hold all its sources in memory. A fault maps the pages around it
     * too, hence from the start of the file. */
    if (size >= 4096)
        pcow_release_pages(pcow_bytes_of(run->file.data, block_at(run, end - 1).offset));
    return PCOW_OK;
}

pcow_status pcow_run_read(const pcow_run *run, uint64_t prefix, unsigned bits, pcow_buffer *entries,
                          pcow_error *error) {
    if (!run->bins)
        return read_blocks(run, prefix, bits, entries, error);
    const unsigned spare = PCOW_BIN_BITS - bits;
    for (size_t bin = prefix << spare; bin < (prefix + 1) << spare; bin++) {
        PCOW_TRY(pcow_buffer_status(&run->bins[bin], error));
        pcow_buffer_append(entries, run->bins[bin].data, run->bins[bin].size);
    }
    return pcow_buffer_status(entries, error);
}

pcow_status pcow_run_verify(const pcow_run *run, pcow_error *error) {
    PCOW_TRY(fill(run, 0, run->size, error));
    if (XXH3_64bits(run->directory, block_count(run) * PCOW_BLOCK_RECORD_SIZE) != run->checksum)
        return damaged(run, "the directory fails its checksum", error);
    for (size_t number = 0; number < block_count(run); number++) {
        const block found = block_at(run, number);
        PCOW_TRY(check_block(run, number, &found, error));
    }
    pcow_release_pages(run->file);
    return PCOW_OK;
}
