/* Divides the files of a part among the shards of an index: see dataset_commit.h. */
#ifndef PCOW_DATASET_LOCATE_SHARDS_H
#define PCOW_DATASET_LOCATE_SHARDS_H

#include "dataset/locate/index_sync.h"
#include "parquet_cow/dataset_commit.h"

typedef struct pcow_shard {
    pcow_index_scope scope; /* read-only, and its files are named by their paths */
    pcow_synced synced;     /* not yet open */
} pcow_shard;

typedef struct pcow_shards {
    pcow_shard *all;
    size_t count; /* 0 also for a key of partition columns alone */
} pcow_shards;

/* They lie in the call's arena. */
pcow_status pcow_shards_divide(pcow_shards *shards, pcow_call *call,
                               const pcow_shard_options *options, pcow_error *error);

#endif
