/* A set of pairs of ids, one pair for each row of a batch. A pair's id is its first row, so that
 * it can be the left of another pair: that way, a key of any number of columns gets its id. */
#ifndef PCOW_KEY_PAIR_SET_H
#define PCOW_KEY_PAIR_SET_H

#include "key/value_set.h"

typedef struct pcow_pair_set {
    uint32_t *ids; /* of each row's pair */
    size_t distinct;
    uint32_t *starts; /* by left id, and one more: where its slots begin */
    uint64_t *slots;  /* a right id above a pair's id plus one; 0 when free */
} pcow_pair_set;

/* All ids are below `count`, which a value set has accepted. Free the set after a failure too. */
pcow_status pcow_pair_set_build(pcow_pair_set *set, const uint32_t *lefts, const uint32_t *rights,
                                size_t count, pcow_error *error);

/* A zeroed set is allowed. */
void pcow_pair_set_free(pcow_pair_set *set);

/* Replaces each of `lefts` by the id of its pair, or by PCOW_NONE. Only a right may be that. */
void pcow_pair_set_find_all(const pcow_pair_set *set, uint32_t *lefts, const uint32_t *rights,
                            size_t count);

#endif
