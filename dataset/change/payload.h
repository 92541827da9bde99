/* What a batch's columns are for: which give values to the files, and which to their paths. */
#ifndef PCOW_DATASET_CHANGE_PAYLOAD_H
#define PCOW_DATASET_CHANGE_PAYLOAD_H

#include "dataset/change/fold.h"

/* A column of the batch that gives values to a column of the files. */
typedef struct pcow_payload_column {
    size_t number;     /* in the batch */
    const char *name;  /* in the files */
    bool is_key;       /* so the rows that match have these values already */
    bool is_partition; /* so a file need not have it */
} pcow_payload_column;

/* What the batch says of one partition column. */
typedef struct pcow_partition_source {
    const pcow_column *column; /* NULL when it says nothing; these two may be the keys' */
    const pcow_values *texts;
    bool may_move; /* it is not just the key's */
    pcow_column own_column;
    pcow_values own_texts;
    pcow_values derived; /* for rows that it leaves open: what the field makes of... */
    const pcow_records *derived_from;
} pcow_partition_source;

typedef struct pcow_payload {
    const pcow_input *input;
    const pcow_listing *listing;
    const pcow_events *events;
    pcow_payload_column *columns;
    size_t column_count;
    pcow_partition_source *partitions; /* by partition field */
    size_t partition_count;
    bool may_move; /* one of those may */
} pcow_payload;

/* Refuses a column that no file has. Free the payload after a failure too. */
pcow_status pcow_payload_read(pcow_payload *payload, pcow_call *call, const pcow_keys *keys,
                              const pcow_events *events, const pcow_change_options *options,
                              pcow_error *error);

/* A zeroed payload is allowed. */
void pcow_payload_free(pcow_payload *payload);

/* The value that a draft sets in a partition column; no data when it sets none. */
pcow_bytes pcow_payload_partition(const pcow_payload *payload, size_t column,
                                  const pcow_draft *draft);

/* The value of a partition field in a row that is inserted or moves. It lasts until the next call.
 */
pcow_status pcow_draft_partition(const pcow_payload *payload, size_t field, const pcow_draft *draft,
                                 pcow_bytes *value, pcow_error *error);

/* The node that takes a column's values; NULL when the schema has none that can hold any. */
const pcow_node *pcow_payload_node(const pcow_payload_column *column, const pcow_schema *schema);

/* Sets `filled[row]` to whether a column has a value there, neither null nor unchanged. */
pcow_status pcow_payload_find_values(const pcow_payload *payload, const pcow_payload_column *column,
                                     bool *filled, pcow_error *error);

#endif
