/* A set over a run of values, which it borrows. A value's id is the position at which it
 * first stands in the run. */
#ifndef PCOW_KEY_VALUE_SET_H
#define PCOW_KEY_VALUE_SET_H

#include "encoding/values.h"

#define PCOW_NONE UINT32_MAX

typedef struct pcow_value_set {
    const pcow_values *values;
    uint32_t *ids; /* of each value of the run */
    size_t distinct;
    pcow_spill *spill; /* that of the values */
    uint64_t *slots;   /* half of a hash above an id plus one; 0 when free */
    size_t slot_count;
    uint64_t *marks; /* NULL, or a bit for each hash, by which most strangers are turned away */
    size_t mark_count;
    uint32_t *table; /* in place of all those: an id plus one for each integer from `least` on */
    uint64_t least;
    uint64_t span;
    bool has_gaps;
} pcow_value_set;

/* Free the set after a failure too. */
pcow_status pcow_value_set_build(pcow_value_set *set, const pcow_values *values, pcow_error *error);

/* The same for a run in which some positions hold nothing, whatever stands there. Those have one
 * id, which no search gives, and count as one distinct value. */
pcow_status pcow_value_set_build_with_gaps(pcow_value_set *set, const pcow_values *values,
                                           const bool *is_gap, pcow_error *error);

/* A zeroed set is allowed. */
void pcow_value_set_free(pcow_value_set *set);

/* The value's id, or PCOW_NONE. */
uint32_t pcow_value_set_find(const pcow_value_set *set, pcow_bytes value);

/* The same for each of `values`, and much faster. Returns how many were found. */
size_t pcow_value_set_find_all(const pcow_value_set *set, const pcow_values *values, uint32_t *ids);

/* A set that owns its values and can grow. All zeros is a closed one; an open one must not move. */
typedef struct pcow_dictionary {
    pcow_values entries;
    pcow_value_set set; /* has only slots */
} pcow_dictionary;

/* Starts with a copy of `entries`; of two that are equal, the first is found. Close it after a
 * failure too. */
pcow_status pcow_dictionary_open(pcow_dictionary *dictionary, const pcow_values *entries,
                                 pcow_error *error);

void pcow_dictionary_close(pcow_dictionary *dictionary);

/* Appends those of `values` that are new, and gives the index of each, unless `indices` is NULL. */
pcow_status pcow_dictionary_add(pcow_dictionary *dictionary, const pcow_values *values,
                                uint32_t *indices, pcow_error *error);

/* Sets `marks[i]` to `mark` where the dictionary has value i of the first `count`. */
void pcow_dictionary_mark(const pcow_dictionary *dictionary, const pcow_values *values,
                          size_t count, uint8_t *marks, uint8_t mark);

#endif
