/* Shows a table's format the rows that a change leaves, and takes the cells that it computes for
 * them. Make these calls on the caller's thread only. */
#ifndef PCOW_DATASET_CHANGE_RULES_H
#define PCOW_DATASET_CHANGE_RULES_H

#include "dataset/change/payload.h"

/* Rows that are all new, or all of one file. */
typedef struct pcow_ruled_rows {
    const pcow_events *events;
    const pcow_batch *batch;    /* has the events, in the ruled columns at least */
    const pcow_data_file *file; /* NULL, as is the next, if they are new */
    const pcow_buffer *matches; /* pcow_match: for each draft, its row */
    pcow_draft *drafts;
    size_t count;
} pcow_ruled_rows;

/* Casts the ruled columns of a batch. Where it sets none, and so can break no rule of a row that
 * is there, `batch` stays zeroed unless it is for new rows. */
pcow_status pcow_rules_cast(pcow_call *call, const pcow_payload *payload, bool for_new_rows,
                            pcow_batch *batch, pcow_error *error);

/* Fills a zeroed `computed`, to which the drafts then point. Free it after a failure too. */
pcow_status pcow_rules_apply(pcow_call *call, pcow_ruled_rows rows, pcow_computed *computed,
                             pcow_error *error);

/* A batch that tells which leaves `batch` and `computed` set between them, and is good for no more.
 * If memory runs out, the arena knows. */
const pcow_batch *pcow_computed_over(const pcow_computed *computed, const pcow_batch *batch,
                                     pcow_arena *arena);

/* A zeroed one is allowed. */
void pcow_computed_free(pcow_computed *computed);

#endif
