/* The end of an erasure, once its new files are written: the commit, the search of what only then
 * shows, the report and the receipt. */
#ifndef PCOW_DATASET_ERASE_CONCLUSION_H
#define PCOW_DATASET_ERASE_CONCLUSION_H

#include "dataset/erase/erase.h"
#include "dataset/erase/receipt_file.h"
#include "dataset/erase/sweep.h"

typedef struct pcow_owned_forget_report {
    pcow_forget_report shown; /* first, so that a pointer to it is one to the whole */
    pcow_audit_report audit;
    pcow_change_report *change; /* NULL if parts made it */
    pcow_arena arena;
} pcow_owned_forget_report;

/* Zero what you do not know. It has either an `erasure`, or the sweep's `parts`. */
typedef struct pcow_conclusion {
    const pcow_forget_options *options;
    pcow_destination destination;
    pcow_inquiry *inquiry;
    pcow_owned_forget_report *made;
    const pcow_erasure *erasure;
    pcow_sweep sweep;
    pcow_change_report counts;
    pcow_findings cleaned;
    pcow_findings remaining;
    bool has_indexes;
    bool is_past_commit; /* so it must not be tried again */
    const char *operation_id;
    pcow_receipt_place receipt; /* unless the commit carries it */
    const char *unfinished;     /* the file that stands in for it meanwhile */
} pcow_conclusion;

/* Refuses, before anything is erased, what could not be concluded. A table is listed already. */
pcow_status pcow_conclusion_prepare(pcow_conclusion *conclusion, pcow_error *error);

pcow_status pcow_conclude(pcow_conclusion *conclusion, pcow_error *error);

/* After a failure too. */
void pcow_conclusion_end(pcow_conclusion *conclusion);

#endif
