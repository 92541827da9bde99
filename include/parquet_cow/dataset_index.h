/* The indexes of a dataset. Once one is built, every call on the dataset uses it where that pays,
 * and every edit changes it in the same commit as the data.
 *
 * Partition columns of a key are left out of its index, because paths prune by them already. */
#ifndef PCOW_DATASET_INDEX_H
#define PCOW_DATASET_INDEX_H

#include "parquet_cow/dataset.h"

typedef struct pcow_index_state {
    size_t struct_size;
    const char *directory;
    const char *const *key; /* none when the damage hides it */
    size_t key_count;
    const char *damage; /* NULL when the index is sound */
    int64_t rows;
    int64_t files;
    int64_t files_by_bounds; /* sorted by the key, and so without fingerprints */
    int64_t runs;
    int64_t bytes;
    int64_t files_added; /* these three by others, since the index last saw the dataset */
    int64_t files_replaced;
    int64_t files_removed;
} pcow_index_state;

typedef struct pcow_index_report {
    size_t struct_size;
    const pcow_index_state *const *indexes;
    size_t index_count;
} pcow_index_report;

typedef struct pcow_index_build_options {
    size_t struct_size;
    const char *const *key;
    size_t key_count;
    size_t hash_bits; /* as in index.h */
} pcow_index_build_options;

/* Builds the index of a key afresh. Gives a report on it, which you free, unless `report` is
 * NULL. */
PCOW_API pcow_status pcow_dataset_index_build(pcow_dataset *dataset,
                                              const pcow_index_build_options *options,
                                              pcow_index_report **report, pcow_error *error);

/* Checks the index of a key, or all when no key is given, against its checksums and the dataset's
 * files. Changes nothing, and gives a report that you free. */
PCOW_API pcow_status pcow_dataset_index_status(pcow_dataset *dataset,
                                               const pcow_key_options *options,
                                               pcow_index_report **report, pcow_error *error);

/* NULL is allowed. */
PCOW_API void pcow_index_report_free(pcow_index_report *report);

/* A row that is confirmed to hold a key. */
typedef struct pcow_location {
    size_t struct_size;
    int64_t batch_row;
    const char *path;
    int64_t row_group;
    int64_t row; /* in the file */
    int64_t row_in_group;
    const char *const *columns; /* the file's leaf columns */
    const int64_t *pages;       /* for each, the data page of its chunk in which the row starts */
    size_t column_count;
} pcow_location;

typedef pcow_status (*pcow_location_fn)(void *context, const pcow_location *location,
                                        pcow_error *error);

/* Tells where the batch's keys are, in the data's order. PCOW_INVALID_ARGUMENT when no index
 * serves the key. */
PCOW_API pcow_status pcow_dataset_index_lookup(pcow_dataset *dataset,
                                               struct ArrowArrayStream *batch,
                                               const pcow_key_options *options,
                                               pcow_location_fn on_location, void *context,
                                               pcow_error *error);

#endif
