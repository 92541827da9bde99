/* Finds the hashes of many keys in runs. They are sorted as runs are, so that a run is passed once
 * from front to back, and are cut into parts by their first bits, for threads to share. */
#ifndef PCOW_INDEX_PROBES_H
#define PCOW_INDEX_PROBES_H

#include "index/run.h"

typedef struct pcow_probes {
    uint64_t *words; /* as pcow_run_find takes them */
    unsigned part_bits;
    uint32_t starts[(1 << PCOW_BIN_BITS) + 1]; /* of each part, and the end of the last */
    pcow_pool *pool;
} pcow_probes;

/* Turns `hashes` into probes, in place. There are at most 2^PCOW_SLOT_BITS, and a key's number is
 * its place among them. */
pcow_status pcow_probes_make(pcow_probes *probes, uint64_t *hashes, size_t count, pcow_pool *pool,
                             pcow_error *error);

/* Is given a buffer of pcow_slot_hit. */
typedef pcow_status (*pcow_slots_fn)(void *context, const pcow_buffer *hits, pcow_error *error);

/* Tells the slots that have each key's fingerprint: on the calling thread, and in the same order on
 * any number of threads. */
pcow_status pcow_probes_pass(const pcow_probes *probes, pcow_run *run, pcow_slots_fn on_slots,
                             void *context, pcow_error *error);

#endif
