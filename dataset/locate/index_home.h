/* Where a dataset keeps its indexes: each in a directory of HOME/index that is named after its key,
 * so that the key is known even when all that is inside is damaged. */
#ifndef PCOW_DATASET_LOCATE_INDEX_HOME_H
#define PCOW_DATASET_LOCATE_INDEX_HOME_H

#include "base/arena.h"
#include "base/buffer.h"
#include "format/schema.h"

typedef struct pcow_index_place {
    const char *directory;
    const char **key;    /* by strcmp */
    const char **labels; /* what the index calls those; in a table, it is they that are sorted */
    size_t key_count;    /* 0 when the directory's name does not spell the key */
} pcow_index_place;

/* The place for an index on these columns, in whatever order. */
pcow_status pcow_index_place_for(const char *home, const char *const *columns, size_t count,
                                 pcow_arena *arena, pcow_index_place *place, pcow_error *error);

/* A column's path as a URL would have it; NULL when memory has run out. */
const char *pcow_index_label_of(const char *path, pcow_arena *arena);

/* The place in a table, whose indexes call a column by its field id, so as to outlast renames. */
pcow_status pcow_index_place_in_table(const char *home, const pcow_schema *schema,
                                      const char *const *columns, size_t count, pcow_arena *arena,
                                      pcow_index_place *place, pcow_error *error);

/* Reads the key of a table's index from the name of its directory. False if it is of no columns
 * that the table has, as a shard is. */
bool pcow_index_place_resolve(pcow_index_place *place, const pcow_schema *schema,
                              pcow_arena *arena);

/* Appends a pcow_index_place for each directory that is there. */
pcow_status pcow_index_places(pcow_storage *storage, const char *home, pcow_arena *arena,
                              pcow_buffer *places, pcow_error *error);

/* Removes the directory if it is empty, and likewise the one around it. */
void pcow_index_place_vacate(const pcow_index_place *place);

/* The folder of HOME for callers' own indexes: see dataset_commit.h. */
#define PCOW_SHARDS "shards"

pcow_status pcow_shards_remove(pcow_storage *storage, const char *home, pcow_error *error);

#endif
