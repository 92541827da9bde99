/* Finds the sought values in key-value metadata, and works out the entries without them. */
#ifndef PCOW_DATASET_ERASE_ENTRIES_H
#define PCOW_DATASET_ERASE_ENTRIES_H

#include "dataset/erase/findings.h"

typedef struct pcow_clean_entry {
    const char *key;
    pcow_bytes value; /* `data` is NULL when the entry must go */
} pcow_clean_entry;

typedef struct pcow_entry_search {
    const pcow_inquiry *inquiry;
    const char *path;
    const pcow_schema *schema;
    pcow_findings *findings;
    pcow_buffer *clean; /* gains a pcow_clean_entry for each entry that must change */
    pcow_arena *arena;  /* holds what those point to */
} pcow_entry_search;

/* `pairs` is a list of KeyValue, or NULL. */
pcow_status pcow_search_entries(const pcow_entry_search *search, const pcow_thrift *pairs,
                                pcow_error *error);

#endif
