/* Makes the rows that meet a condition the matches of a batch with no key. They all take its one
 * row, or where values are computed, each takes its own. */
#ifndef PCOW_DATASET_CHANGE_CHOSEN_H
#define PCOW_DATASET_CHANGE_CHOSEN_H

#include "dataset/locate/select.h"

/* A change by condition. */
typedef struct pcow_conditional {
    const pcow_where *where;
    const pcow_expression *computed; /* or NULL */
    const pcow_input *new_columns;   /* NULL, or no rows of that, whose columns are to be added */
} pcow_conditional;

/* All zeros is none. */
typedef struct pcow_chosen {
    pcow_selection selection;
    pcow_input computed;
    pcow_input *batch; /* it may borrow from that, and from the call's arena */
} pcow_chosen;

/* Fills a zeroed `located` and `chosen`. A delete gets no matches: the plan takes its selection.
 * Free both after a failure too. */
pcow_status pcow_choose_rows(pcow_call *call, const pcow_conditional *change, pcow_input *constants,
                             pcow_index_set *indexes, pcow_located *located, pcow_chosen *chosen,
                             pcow_error *error);

void pcow_chosen_free(pcow_chosen *chosen);

/* Appends the rows of a listed file's `ranges` as int64_t, unless the file just `goes_whole`. */
pcow_status pcow_list_deletes(const pcow_call *call, size_t index, const pcow_buffer *ranges,
                              pcow_buffer *rows, bool *goes_whole, pcow_error *error);

/* The set of a file's rows that the table has not deleted, as a report has it. */
uint8_t *pcow_mark_live_rows(const pcow_data_file *file, pcow_arena *arena);

#endif
