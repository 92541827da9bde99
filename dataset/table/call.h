/* One call on a dataset: its lock, its threads, the files that it found, and their schemas. */
#ifndef PCOW_DATASET_TABLE_CALL_H
#define PCOW_DATASET_TABLE_CALL_H

#include "base/pool.h"
#include "dataset/table/equality_set.h"
#include "dataset/table/neighbour.h"
#include "page/workspace.h"
#include "surgery/file.h"

/* A schema, and the first file that has it. Files of one layout can share a batch. A table has
 * only one, its model. */
typedef struct pcow_layout {
    const pcow_schema *schema;
    pcow_data_file *model;
    pcow_file *file;     /* one of that schema, kept open */
    pcow_bytes elements; /* the schema in Thrift, by which layouts are told apart */
    size_t number;
    pcow_file *incomplete; /* NULL, or what `file` was before it gained fields: see completion.h */
} pcow_layout;

typedef enum pcow_purpose {
    PCOW_TO_READ,   /* takes a free local lock if there are indexes, and any to finish a commit */
    PCOW_TO_GLANCE, /* at schemas, which a commit that is half done leaves sound */
    PCOW_TO_PLAN,   /* writes nothing at all, and refuses what a change would refuse */
    PCOW_TO_PLAN_COPY, /* the same for new files that go elsewhere, as a table format's may */
    PCOW_TO_INDEX,     /* holds the lock, as do all that follow */
    PCOW_TO_RECOVER,   /* needs no sound listing */
    PCOW_TO_CHANGE     /* refuses the files of a table format */
} pcow_purpose;

typedef struct pcow_call {
    const pcow_dataset *dataset;
    pcow_purpose purpose;
    pcow_table_operation operation;
    bool remembers;           /* it may read or change the remembered deletes */
    struct pcow_locks *locks; /* the target's own, or NULL */
    bool may_write_indexes;
    bool may_find_nothing; /* set beforehand: a target that is yet to be created is no failure */
    size_t made_levels;    /* of the root and its parents, which go again if they stay empty */
    pcow_recovery recovery;
    pcow_pool *pool;
    pcow_workspaces workspaces;
    pcow_listing listing;
    pcow_mapping mapping;
    pcow_equality_set *equalities; /* in the arena */
    pcow_neighbours neighbours;
    pcow_buffer layouts; /* pcow_layout *, of the files surveyed so far */
    pcow_file *whole;    /* see completion.h */
    const char **added;  /* the paths of the fields that the dataset gains */
    size_t added_count;
    pcow_arena arena;
} pcow_call;

/* Locks, recovers and lists, as the purpose asks. The call is zeroed but for its first four
 * fields. End it after a failure too. */
pcow_status pcow_call_enter(pcow_call *call, pcow_error *error);

/* The same, for a call that changes no row by key. It sets all the fields. */
pcow_status pcow_call_begin(pcow_call *call, const pcow_dataset *dataset, pcow_purpose purpose,
                            pcow_error *error);

/* Whether a reader that failed so should start again for PCOW_TO_INDEX, and thus keep writers out.
 */
static inline bool pcow_lost_to_writer(const pcow_dataset *dataset, pcow_status status) {
    return status == PCOW_CONFLICT && !dataset->options.files;
}

void pcow_call_unlock(pcow_call *call);

/* Leaves a zeroed call, and allows one. */
void pcow_call_end(pcow_call *call);
#define pcow_call_free pcow_call_end

/* Opens a listed file, on any thread. PCOW_CONFLICT when it has changed since the listing. */
pcow_status pcow_data_file_open(const pcow_data_file *listed, pcow_file **file, pcow_error *error);

/* The same, to compare these columns. Those that a table's file lacks, or has in another unit, are
 * made in memory, and the file's leaves are then numbered anew. */
pcow_status pcow_data_file_open_keyed(const pcow_data_file *listed, const char *const *columns,
                                      size_t count, pcow_file **file, pcow_error *error);

/* Learns the layouts of the files that `wanted` marks, or of all when it is NULL. */
pcow_status pcow_survey(pcow_call *call, const bool *wanted, pcow_error *error);
pcow_status pcow_survey_file(pcow_call *call, pcow_data_file *listed, pcow_error *error);

/* Keeps a copy, which becomes the layout of its model. False when memory has run out. */
bool pcow_layout_add(pcow_call *call, pcow_layout layout);

static inline size_t pcow_layout_count(const pcow_call *call) {
    return PCOW_ITEM_COUNT(pcow_layout *, call->layouts);
}

static inline const pcow_layout *pcow_layout_at(const pcow_call *call, size_t number) {
    return PCOW_ITEMS(pcow_layout *, call->layouts)[number];
}

/* Whether one file's column has a wider type, or more fields, than another's. */
bool pcow_node_says_more(const pcow_node *a, const pcow_node *b);

/* Of the layouts so far that have this column, the one with the widest type for it; or NULL. */
const pcow_layout *pcow_layout_having(const pcow_call *call, const char *column);

/* The same, but it surveys every file before it fails with the nearest name. */
pcow_status pcow_find_column(pcow_call *call, const char *column, const pcow_layout **layout,
                             pcow_error *error);

#endif
