/* Narrows the search for a name among many, as those of a wide struct, to a few that may equal it
 * in any case. It holds their numbers, and the caller compares the names. */
#ifndef PCOW_BASE_NAME_TABLE_H
#define PCOW_BASE_NAME_TABLE_H

#include "base/arena.h"

typedef struct pcow_name_table {
    size_t count;
    uint32_t *slots; /* two for each name, with a number plus one; if NULL, every name is tried */
} pcow_name_table;

/* For `count` names. It has no slots if they are few, or if memory has run out. */
pcow_name_table pcow_name_table_new(size_t count, pcow_arena *arena);

/* Numbers come in ascending order. */
void pcow_name_table_add(pcow_name_table table, size_t number, const char *name);

typedef struct pcow_name_search {
    pcow_name_table table;
    size_t next;
    size_t number; /* of the name to try */
} pcow_name_search;

pcow_name_search pcow_name_search_of(pcow_name_table table, const char *name);

/* Names that are the same come in ascending order. */
static inline bool pcow_name_search_next(pcow_name_search *search) {
    const pcow_name_table table = search->table;
    const size_t at = search->next++;
    search->number = table.slots ? (size_t)table.slots[at % (2 * table.count)] - 1 : at;
    return search->number < table.count;
}

#define PCOW_EACH_NAMESAKE(at, table, name) \
    for (pcow_name_search at = pcow_name_search_of(table, name); pcow_name_search_next(&(at));)

#endif
