/* All that a call has read of the delete files that compare the same columns. */
#ifndef PCOW_DATASET_TABLE_EQUALITY_SET_H
#define PCOW_DATASET_TABLE_EQUALITY_SET_H

#include "dataset/table/mapping.h"
#include "key/value_set.h"

typedef struct pcow_equality_set {
    struct pcow_equality_set *next;
    pcow_mapping mapping;
    pcow_listing view;    /* the table, as if it had only these columns */
    pcow_dictionary rows; /* each spelt as one value */
    pcow_dictionary paths;
    pcow_buffer ids;    /* uint32_t: those in `rows` of each file's rows, in the order of `paths` */
    pcow_buffer starts; /* size_t: where each file's begin among those, and one more */
} pcow_equality_set;

/* Frees what this one and those that follow it hold. NULL is allowed. */
static inline void pcow_equality_sets_free(pcow_equality_set *set) {
    for (; set; set = set->next) {
        pcow_mapping_free(&set->mapping);
        pcow_dictionary_close(&set->rows);
        pcow_dictionary_close(&set->paths);
        pcow_buffer_free(&set->ids);
        pcow_buffer_free(&set->starts);
    }
}

#endif
