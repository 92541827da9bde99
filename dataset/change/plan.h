/* What a batch does to each file, by position. A plan is data, and writes nothing. */
#ifndef PCOW_DATASET_CHANGE_PLAN_H
#define PCOW_DATASET_CHANGE_PLAN_H

#include "dataset/change/remembered.h"
#include "dataset/locate/locate.h"

typedef struct pcow_file_plan {
    const pcow_data_file *file; /* for a new file, the one whose style it takes */
    const char *new_name;       /* NULL unless the file is new */
    const char **partition;     /* of the rows that arrive */
    pcow_buffer updates;        /* pcow_match: the rows that take one event */
    pcow_buffer folds;          /* pcow_match: the rows that take several, and for each... */
    pcow_buffer fold_drafts;    /* ...the pcow_draft that its batch row counts */
    pcow_buffer deletes;        /* int64_t, with the rows that leave for another partition */
    pcow_buffer leavers;        /* pcow_draft */
    pcow_buffer leaving;        /* int64_t: their rows */
    pcow_stored_rows stored;    /* of the leavers */
    pcow_buffer arrivals;       /* pcow_draft: the rows to append */
    pcow_computed computed;     /* for the folds and the leavers */
    const struct pcow_cast_batch *cast; /* once the batch is cast; NULL if it takes no values */
    int64_t rows_skipped;
    bool goes_whole; /* it loses all its rows, which `deletes` does not list */
} pcow_file_plan;

typedef struct pcow_plan {
    pcow_call *call;
    const pcow_change_options *options;
    pcow_located located;
    pcow_events events;
    pcow_payload payload;
    pcow_remembered remembered;
    pcow_file_plan *listed; /* by file of the listing */
    size_t listed_count;
    pcow_buffer files;      /* pcow_file_plan *: those, then the new ones */
    pcow_buffer homeless;   /* pcow_draft: the rows that move, then those to insert */
    pcow_buffer unmatched;  /* int64_t: batch rows */
    pcow_buffer deletes;    /* those to remember, where another call commits */
    pcow_batch ruled;       /* the events in a table's ruled columns; zeroed if they set none */
    pcow_computed computed; /* for the rows to insert */
    pcow_change_report counts;
    const pcow_buffer *doomed; /* NULL, or by listed file: the ranges that a condition deletes */
} pcow_plan;

/* Takes a plan that has its first four fields, with the events begun. It decides the fate of each
 * row that was found and of each key, and leaves the rows that need a file in `homeless`. It uses
 * up the matches. Free the plan after a failure too. */
pcow_status pcow_plan_make(pcow_plan *plan, pcow_error *error);

/* Makes the homeless rows the arrivals of files, and adds files where it must. */
pcow_status pcow_plan_place_rows(pcow_plan *plan, pcow_error *error);

/* Sends to new files the arrivals that would make a table's file too large.
 * `batch` has the events. */
pcow_status pcow_plan_divide_files(pcow_plan *plan, const pcow_batch *batch, pcow_error *error);

/* Has the lists of a new file plan take their memory from `spill`. */
void pcow_file_plan_spill(pcow_file_plan *file, pcow_spill *spill);

/* A zeroed plan is allowed. */
void pcow_plan_free(pcow_plan *plan);
void pcow_file_plan_free(pcow_file_plan *file);

static inline bool pcow_file_plan_has_work(const pcow_file_plan *plan) {
    return plan->goes_whole || plan->updates.size || plan->folds.size || plan->deletes.size ||
           plan->arrivals.size;
}

/* Whether the file would have no row left. */
static inline bool pcow_file_plan_empties(const pcow_file_plan *plan) {
    if (plan->goes_whole)
        return true;
    return plan->deletes.size && !plan->arrivals.size &&
           (int64_t)(PCOW_ITEM_COUNT(int64_t, plan->deletes) + plan->file->deleted_count) ==
               plan->file->rows;
}

#endif
