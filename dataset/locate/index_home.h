/* Where a dataset keeps its indexes: each in a directory of HOME/index that is named after its key,
 * so that the key is known even when all that is inside is damaged. */
#ifndef PCOW_DATASET_LOCATE_INDEX_HOME_H
#define PCOW_DATASET_LOCATE_INDEX_HOME_H

#include "dataset/table/call.h"

typedef struct pcow_index_place {
    const char *directory;
    const char **key;    /* by strcmp */
    const char **labels; /* what the index calls those; in a table, it is they that are sorted */
    size_t key_count;    /* 0 when the directory's name does not spell the key */
} pcow_index_place;

/* The place for an index on these columns, in whatever order and but for partition columns. It lies
 * in the call's arena. That of a shard is only the start of its name, and may have no key left. */
pcow_status pcow_index_place_of(pcow_call *call, const char *const *key, size_t count,
                                bool is_shard, pcow_index_place *place, pcow_error *error);

/* Appends a pcow_index_place for each directory that is there. */
pcow_status pcow_index_places(pcow_storage *storage, const char *home, pcow_arena *arena,
                              pcow_buffer *places, pcow_error *error);

/* The same for the call's dataset. Of a table it leaves out what is on no columns that it has, as a
 * shard is. */
pcow_status pcow_call_index_places(pcow_call *call, pcow_buffer *places, pcow_error *error);

/* Removes the directory if it is empty, and likewise the one around it. */
void pcow_index_place_vacate(const pcow_index_place *place);

/* The folder of HOME for callers' own indexes: see dataset_commit.h. */
#define PCOW_SHARDS "shards"

pcow_status pcow_shards_remove(pcow_storage *storage, const char *home, pcow_error *error);

#endif
