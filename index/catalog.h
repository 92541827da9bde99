/* What is behind a pcow_index: the manifest in memory, with the changes made since it was read.
 *
 * 1. A file of the directory never changes once it is written, except that a rename replaces the
 *    manifest. That rename is the commit.
 * 2. Every row of a member is in one segment, unless the member is in a lane or lacks the key.
 * 3. An id is larger than any that the directory held when the writer took its lock. */
#ifndef PCOW_INDEX_CATALOG_H
#define PCOW_INDEX_CATALOG_H

#include "base/arena.h"
#include "index/segment.h"
#include "key/canonical.h"
#include "parquet_cow/index.h"

enum { PCOW_MAX_KEY_COLUMNS = 32, PCOW_LANES = 8 };

/* The least and the greatest ordinal of a file's sorted column. Never stored. */
typedef struct pcow_key_range {
    pcow_bytes min; /* `data` is NULL until the file's footer has been read */
    pcow_bytes max;
} pcow_key_range;

/* Sorted files whose ranges do not overlap, in their order. */
typedef struct pcow_lane {
    size_t column;       /* of the key */
    pcow_buffer members; /* pcow_member * */
} pcow_lane;

/* A data file that the index covers. */
typedef struct pcow_member {
    const char *name;
    const char *version;
    int64_t rows;
    pcow_buffer segments;
    pcow_lane *lane; /* NULL unless it is found through its bounds */
    size_t leaf;     /* the sorted column, among its own */
    pcow_key_range range;
    size_t number; /* scratch: its place in whatever list is being made */
} pcow_member;

/* Is told where a key may be. `row` may be PCOW_ROW_BY_BOUNDS. */
typedef pcow_status (*pcow_hit_fn)(void *context, size_t key, const pcow_member *member,
                                   int64_t row, pcow_error *error);

struct pcow_index {
    pcow_folder folder;
    const char *key[PCOW_MAX_KEY_COLUMNS];
    /* For each, the SchemaElement of the widest type that a member has had; zeros before any. */
    pcow_thrift elements[PCOW_MAX_KEY_COLUMNS];
    size_t key_count;
    unsigned hash_bits;
    uint64_t next_id;
    pcow_buffer members;  /* pcow_member *, by name */
    pcow_buffer runs;     /* pcow_run * */
    pcow_buffer row_maps; /* pcow_row_map * */
    pcow_lane lanes[PCOW_LANES];
    pcow_run *pending; /* NULL, or the one of `runs` that takes new entries in memory */
    uint32_t pending_limit;
    uint32_t run_limit; /* both in slots */

    uint64_t manifest_checksum; /* 0 when there is no manifest */
    uint64_t committed_at;      /* when the manifest got its name, in nanoseconds */
    uint64_t manifest_size;
    bool ignores_stored; /* it was opened to be rebuilt */
    bool is_locked;
    bool is_changed;
    bool is_prepared;
    bool has_failed;

    pcow_run_options run_options;
    pcow_limits limits;
    pcow_index_open_fn open_file;
    void *open_context;
    pcow_arena arena;
};

static inline size_t pcow_pointer_count(const pcow_buffer *list) {
    return list->size / sizeof(void *);
}

static inline pcow_member *pcow_member_at(const pcow_buffer *members, size_t at) {
    return PCOW_ITEMS(pcow_member *, *members)[at];
}

static inline pcow_run *pcow_run_at(const pcow_index *index, size_t at) {
    return PCOW_ITEMS(pcow_run *, index->runs)[at];
}

static inline pcow_row_map *pcow_row_map_at(const pcow_index *index, size_t at) {
    return PCOW_ITEMS(pcow_row_map *, index->row_maps)[at];
}

static inline pcow_segment *pcow_segments(const pcow_member *member) {
    return PCOW_ITEMS(pcow_segment, member->segments);
}

static inline size_t pcow_segment_count(const pcow_member *member) {
    return PCOW_ITEM_COUNT(pcow_segment, member->segments);
}

pcow_status pcow_pointers_insert(pcow_buffer *list, size_t at, void *pointer, pcow_error *error);
void pcow_pointers_remove(pcow_buffer *list, const void *pointer);

/* Refuses a handle on which a change has failed. */
pcow_status pcow_index_check_usable(const pcow_index *index, pcow_error *error);

/* Takes the writer's lock, unless it is held. What writes to the directory needs it. */
pcow_status pcow_index_lock(pcow_index *index, pcow_error *error);
void pcow_index_unlock(pcow_index *index);

/* NULL when there is none. */
pcow_member *pcow_member_find(const pcow_index *index, const char *name);

/* Adds a member with no segments, in place of any of that name. `version` may be NULL. */
pcow_status pcow_member_add(pcow_index *index, const char *name, const char *version, int64_t rows,
                            pcow_member **member, pcow_error *error);

pcow_status pcow_member_rename(pcow_index *index, pcow_member *member, const char *name,
                               const char *version, pcow_error *error);

void pcow_member_remove(pcow_index *index, pcow_member *member);

/* Enters the hashes of `count` rows from `row`, which are in no segment. `pool` may be NULL. */
pcow_status pcow_member_enter(pcow_index *index, pcow_member *member, int64_t row,
                              const uint64_t *hashes, size_t count, pcow_pool *pool,
                              pcow_error *error);

/* pcow_segment_cut for all its segments. */
pcow_status pcow_member_cut(pcow_index *index, pcow_member *member, const int64_t *rows,
                            size_t count, bool close_up, pcow_error *error);

/* Moves the rows of `other`, which it removes, to the end of `member`. Neither is in a lane. */
pcow_status pcow_member_absorb(pcow_index *index, pcow_member *member, pcow_member *other,
                               pcow_error *error);

/* Forgets the segments that have no rows left. */
void pcow_member_tidy(pcow_member *member);

/* Adds an empty run, or row map, that the index owns. */
pcow_status pcow_index_new_run(pcow_index *index, pcow_run **run, pcow_error *error);
pcow_status pcow_index_new_row_map(pcow_index *index, pcow_row_map **map, pcow_error *error);

/* Both remove its file too, unless it is published. */
void pcow_index_drop_run(pcow_index *index, pcow_run *run);
void pcow_index_drop_row_map(pcow_index *index, pcow_row_map *map);

/* Drops every member, run and row map. */
void pcow_index_clear(pcow_index *index);

/* These two merge runs, and `pool` may be NULL. */

/* Writes the entries that are in memory, if any, as a run. */
pcow_status pcow_index_spill(pcow_index *index, pcow_pool *pool, pcow_error *error);

/* Makes one run of all that is new since the last commit, and merges older runs where it is due.
 * With `erase`, no run is left with an entry for a row that is gone. */
pcow_status pcow_index_settle(pcow_index *index, bool erase, pcow_pool *pool, pcow_error *error);

#endif
