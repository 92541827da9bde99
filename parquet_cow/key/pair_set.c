/* Each left id has a small hash table of its own. Files are often clustered by a part of their
 * key, and neighbouring rows then look into the same few cache lines. */
#include "key/pair_set.h"

#include <stdlib.h>

#include "base/spill.h"

enum { AHEAD = 16 }; /* rows between fetching a thing and needing it */

/* Ids are small numbers, which the golden ratio spreads evenly. */
static inline uint64_t *home_of(const pcow_pair_set *set, uint32_t left, uint32_t right) {
    const uint64_t size = set->starts[left + 1] - set->starts[left];
    return set->slots + set->starts[left] + ((uint32_t)(right * 0x9E3779B9U) * size >> 32);
}

/* The slot that holds the pair, or else the free one where it belongs. */
static inline uint64_t *slot_for(const pcow_pair_set *set, uint32_t left, uint32_t right) {
    uint64_t *slot = home_of(set, left, right);
    const uint64_t *end = set->slots + set->starts[left + 1];
    while (*slot && *slot >> 32 != right)
        slot = slot + 1 == end ? set->slots + set->starts[left] : slot + 1;
    return slot;
}

/* Left as a function, it would count as having no effect, and its calls would be removed. */
PCOW_INLINE void fetch_ahead(const pcow_pair_set *set, const uint32_t *lefts,
                             const uint32_t *rights, size_t left) {
    const size_t near = AHEAD, far = 2 * near;
    if (left <= far)
        return;
    __builtin_prefetch(&set->starts[lefts[far]]);
    __builtin_prefetch(home_of(set, lefts[near], rights[near]));
}

/* Gives each left id twice as many slots as it has rows, and returns the sum. */
static size_t share_out_slots(uint32_t *starts, const uint32_t *lefts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&starts[lefts[PCOW_MIN(i + AHEAD, count - 1)] + 1]);
        starts[lefts[i] + 1] += 2;
    }
    for (size_t i = 0; i < count; i++)
        starts[i + 1] += starts[i];
    return starts[count];
}

pcow_status pcow_pair_set_build(pcow_pair_set *set, const uint32_t *lefts, const uint32_t *rights,
                                size_t count, pcow_error *error) {
    *set = (pcow_pair_set){.ids = pcow_spill_zeros(NULL, count + 1, sizeof *set->ids),
                           .starts = pcow_spill_zeros(NULL, count + 1, sizeof *set->starts)};
    if (set->starts)
        set->slots = pcow_spill_zeros(NULL, share_out_slots(set->starts, lefts, count) + 1,
                                      sizeof *set->slots);
    PCOW_TRY_MEMORY(set->ids && set->slots, error);
    pcow_pair_set own = *set;
    for (size_t i = 0; i < count; i++) {
        fetch_ahead(&own, lefts + i, rights + i, count - i);
        uint64_t *slot = slot_for(&own, lefts[i], rights[i]);
        if (!*slot) {
            *slot = (uint64_t)rights[i] << 32 | (i + 1);
            own.distinct++;
        }
        own.ids[i] = (uint32_t)*slot - 1;
    }
    *set = own;
    return PCOW_OK;
}

void pcow_pair_set_free(pcow_pair_set *set) {
    free(set->ids);
    free(set->starts);
    free(set->slots);
    *set = (pcow_pair_set){0};
}

void pcow_pair_set_find_all(const pcow_pair_set *set, uint32_t *lefts, const uint32_t *rights,
                            size_t count) {
    for (size_t i = 0; i < count; i++) {
        fetch_ahead(set, lefts + i, rights + i, count - i);
        lefts[i] = (uint32_t)*slot_for(set, lefts[i], rights[i]) - 1;
    }
}
