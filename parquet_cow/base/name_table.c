#include "base/name_table.h"

#include "base/names.h"

enum { WORTH_HASHING = 64 };

pcow_name_table pcow_name_table_new(size_t count, pcow_arena *arena) {
    const bool is_hashed = count >= WORTH_HASHING && count < UINT32_MAX;
    return (pcow_name_table){count, is_hashed ? PCOW_NEW(arena, uint32_t, 2 * count) : NULL};
}

pcow_name_search pcow_name_search_of(pcow_name_table table, const char *name) {
    return (pcow_name_search){table, .next = table.slots ? pcow_name_hash(name) : 0};
}

void pcow_name_table_add(pcow_name_table table, size_t number, const char *name) {
    if (!table.slots)
        return;
    size_t at = pcow_name_hash(name) % (2 * table.count);
    while (table.slots[at])
        at = (at + 1) % (2 * table.count);
    table.slots[at] = (uint32_t)number + 1;
}
