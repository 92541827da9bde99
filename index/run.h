/* A run: an immutable map from fingerprints to slots, which stand for rows.
 *
 *     file       "PCOWRUN1" | block ... | directory | u64 checksum of the directory
 *     directory  for each block: u64 offset, u32 entries, u32 checksum
 *     block      for each bucket a 1 for each entry and then a 0 | the entries, bit-packed
 *
 * The first bits of a fingerprint choose the block, the next the bucket, and only the remainder is
 * stored, beside the slot. A run has as many buckets as its slots can count, so remainder and slot
 * together are always as wide as a fingerprint, and a merge loses no bit. */
#ifndef PCOW_INDEX_RUN_H
#define PCOW_INDEX_RUN_H

#include <stdatomic.h>

#include "base/pool.h"
#include "index/folder.h"

#define PCOW_RUN_MAGIC "PCOWRUN1"

enum {
    PCOW_RUN_MAGIC_SIZE = 8,
    PCOW_BLOCK_RECORD_SIZE = 16,
    PCOW_BLOCK_BUCKET_BITS = 9,
    PCOW_HASH_BITS = 36,
    PCOW_SLOT_BITS = 64 - PCOW_HASH_BITS,
    PCOW_BIN_BITS = 8
};

/* In memory an entry is one word: the fingerprint in its highest bits, the slot in its lowest. */
#define PCOW_SLOT_MASK ((UINT64_C(1) << PCOW_SLOT_BITS) - 1)

static inline uint64_t pcow_top_bits(uint64_t word, unsigned bits) {
    return bits ? word >> (64 - bits) : 0;
}

/* The word whose `bits` highest bits are `value`. */
static inline uint64_t pcow_at_top(uint64_t value, unsigned bits) {
    return bits ? value << (64 - bits) : 0;
}

static inline uint64_t pcow_low_bits(uint64_t word, unsigned bits) {
    return word & ((UINT64_C(1) << bits) - 1);
}

typedef struct pcow_run_shape {
    unsigned hash_bits;
    unsigned bucket_bits; /* those of the block included */
    unsigned block_bits;
    unsigned slot_bits;
    unsigned entry_bits;
    size_t block_buckets;
} pcow_run_shape;

pcow_run_shape pcow_run_shape_of(unsigned hash_bits, uint32_t slots);

typedef struct pcow_run {
    uint64_t id;
    uint64_t size;
    uint64_t checksum;
    uint32_t slots;
    uint32_t live_slots; /* those that still stand for a row */
    bool is_published;
    bool is_chosen;    /* for the next merge */
    size_t number;     /* among the runs of the merge or the manifest being written */
    pcow_buffer *bins; /* a run that is not written yet: its entries, by their first bits */
    const pcow_folder *folder;
    pcow_run_shape shape;
    pcow_bytes file;
    pcow_mirror *mirror; /* NULL unless `file` is filled on demand */
    const uint8_t *directory;
    atomic_bool *is_checked; /* for each block */
} pcow_run;

/* Maps the file of a run whose id, size, checksum, slots and folder are set. */
pcow_status pcow_run_map(pcow_run *run, unsigned hash_bits, pcow_error *error);
void pcow_run_free(pcow_run *run);

/* A probe is a word like an entry, with the number of a key in place of the slot. */

/* Brings near what these probes will read of a far-away run. It must come before the search. */
pcow_status pcow_run_fetch(const pcow_run *run, const uint64_t *probes, size_t count,
                           pcow_error *error);

typedef struct pcow_slot_hit {
    uint32_t key;
    uint32_t slot;
} pcow_slot_hit;

typedef struct pcow_search_step {
    const uint64_t *probes; /* those still to be searched for; ascending ones cost least */
    size_t left;
    pcow_buffer hits; /* pcow_slot_hit: what the last step found */
} pcow_search_step;

/* Finds the slots that have the fingerprints of the next probes. It stops early where keys have
 * many rows, so that the hits take little more memory than one key's. Many threads may search at
 * once. */
pcow_status pcow_run_find(pcow_run *run, pcow_search_step *step, pcow_error *error);

/* Appends the entries whose first `bits` bits are `prefix`. Many threads may read at once. */
pcow_status pcow_run_read(const pcow_run *run, uint64_t prefix, unsigned bits, pcow_buffer *entries,
                          pcow_error *error);

pcow_status pcow_run_verify(const pcow_run *run, pcow_error *error);

uint32_t pcow_block_checksum(pcow_bytes block, size_t number, uint32_t entries);

/* Gives the entries whose first `bits` bits are `prefix`, in any order. Any thread calls it. */
typedef pcow_status (*pcow_entries_fn)(void *context, uint64_t prefix, unsigned bits,
                                       pcow_buffer *entries, pcow_error *error);

/* Writes and maps the file of a run whose id, slots and folder are set. It is not flushed. `pool`
 * may be NULL. */
pcow_status pcow_run_write(pcow_run *run, unsigned hash_bits, pcow_entries_fn gather, void *context,
                           pcow_pool *pool, pcow_error *error);

#endif
