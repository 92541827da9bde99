/* Turns the events of Debezium into a plain change stream: a row for each, with its operation and
 * its position as columns. docs/debezium.md has the rules. */
#ifndef PCOW_DATASET_ENVELOPE_DEBEZIUM_H
#define PCOW_DATASET_ENVELOPE_DEBEZIUM_H

#include "dataset/envelope/cells.h"
#include "parquet_cow/dataset.h"

#define PCOW_OP_COLUMN "_op"
#define PCOW_POSITION_COLUMN "_position"

/* It must not move. All zeros is an empty one. */
typedef struct pcow_unwrapped {
    struct ArrowArrayStream rows; /* borrows all the rest */
    pcow_buffer origins;          /* int64_t: for each row, its event's number */
    struct ArrowSchema stored;    /* the target's */
    pcow_json_column *root;
    struct ArrowSchema *schema;
    struct ArrowArray *array;
    pcow_spill *spill;
    pcow_arena arena;
} pcow_unwrapped;

/* Releases the events, and makes the options those of the rows. Free the result after a failure
 * too. */
pcow_status pcow_debezium_unwrap(pcow_unwrapped *unwrapped, pcow_dataset *dataset,
                                 struct ArrowArrayStream *events, pcow_change_options *options,
                                 pcow_error *error);

/* Makes the outcome of a change by those rows speak of events, and returns `status`. */
pcow_status pcow_unwrapped_outcome(const pcow_unwrapped *unwrapped, pcow_status status,
                                   pcow_change_report **report, pcow_error *error);

void pcow_unwrapped_free(pcow_unwrapped *unwrapped);

#endif
