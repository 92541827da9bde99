/* One attempt at an erasure, and its steps. An audit is one that only searches, and the driver of
 * parts has one that holds no subject and no live file. */
#ifndef PCOW_DATASET_ERASE_ERASURE_H
#define PCOW_DATASET_ERASE_ERASURE_H

#include "dataset/change/feed.h"
#include "dataset/erase/receipt_file.h"
#include "dataset/erase/searches.h"

typedef struct pcow_erasure_report {
    pcow_forget_report shown; /* first, so that a pointer to it is one to the whole */
    pcow_audit_report audit;
    pcow_change_report *change; /* NULL if parts made it */
    pcow_arena arena;
} pcow_erasure_report;

typedef struct pcow_checksum {
    uint64_t size;
    char sha256[65]; /* as sha256sum prints it; "" when it was not taken */
} pcow_checksum;

/* What became of one listed file. */
typedef struct pcow_outcome {
    pcow_findings cleaned, remaining;
    bool is_changed; /* replaced or removed */
    pcow_file_fate fate;
    pcow_checksum before, after; /* for a receipt, if the file changed */
} pcow_outcome;

/* Zero it but for the first seven, before it begins. From then on it must not move. */
typedef struct pcow_erasure {
    pcow_forget_options options;
    const pcow_input *input; /* it has one of these two */
    const pcow_forget_parts *parts;
    pcow_destination destination;
    pcow_erasure_report *made;
    bool is_on_other_branch; /* so another erasure sees to the history */
    bool is_by_condition;    /* its subjects are what the rows that match hold */

    const pcow_dataset *original;
    pcow_dataset dataset; /* the same, but its notes are masked */
    pcow_call call;
    pcow_inquiry inquiry;
    pcow_index_set *indexes;
    pcow_located located;
    pcow_delivery delivery;    /* with a result for each listed file, */
    pcow_outcome *outcomes;    /* and one of these */
    pcow_file_plan **plans;    /* and, if the table has a feed or rules, of these */
    pcow_cast_batch redaction; /* the plans' */
    size_t keeper;             /* the file that stays even with no rows, or SIZE_MAX */
    pcow_texts changed;        /* the paths of the files that are replaced or removed */
    pcow_buffer discards; /* const char *: the names of other files that must go with the commit */
    pcow_buffer tombstones; /* the fingerprints that a part hands to the commit */
    pcow_change_report counts;
    pcow_findings cleaned, remaining;
    const char *operation_id;
    pcow_receipt_place receipt;  /* unless the commit carries it */
    const char *unfinished;      /* the file that stands in for it meanwhile */
    atomic_bool has_missed_rows; /* the proof found some that are not among the matches */
    bool is_past_commit;         /* so it must not be tried again */
    bool has_begun_purge;        /* which cannot be undone */
} pcow_erasure;

/* An empty one, or NULL when memory has run out. */
pcow_erasure_report *pcow_erasure_report_new(void);

/* It does not enter the call. */
void pcow_erasure_begin(pcow_erasure *e, const pcow_dataset *dataset, pcow_purpose purpose);

/* Returns `status`, and masks the error. It leaves the report. */
pcow_status pcow_erasure_end(pcow_erasure *e, pcow_status status, pcow_error *error);

/* A whole call. `e` has the subjects or the parts. */
pcow_status pcow_serve_erasure(pcow_erasure *e, const pcow_dataset *dataset,
                               const pcow_forget_options *given, pcow_forget_report **report,
                               pcow_error *error);

/* Erases, and tries again where that can help. Each attempt starts as a copy of `start`. */
pcow_status pcow_attempt_erasure(pcow_erasure *start, const pcow_dataset *dataset,
                                 pcow_error *error);

/* One of a table's `other_branches`. It borrows all, and must not move. */
pcow_status pcow_branch_dataset(const pcow_dataset *table, size_t number, pcow_dataset *branch,
                                pcow_error *error);

/* Erases the subjects from each of those. The files that this replaces count as cleaned. */
pcow_status pcow_erase_in_branches(pcow_erasure *e, pcow_error *error);

/* A format with no history answers nothing. A report gets the snapshots that are given up. */
pcow_status pcow_ask_history(pcow_erasure *e, pcow_history_step step, const pcow_taint *taint,
                             pcow_history_answer *answer, pcow_error *error);

/* Reads the keys, with no help from an index, and seeks them. */
pcow_status pcow_read_subjects(pcow_erasure *e, pcow_error *error);

typedef pcow_status (*pcow_file_task_fn)(void *context, pcow_site at, pcow_buffer *matches,
                                         pcow_error *error);

/* Opens each listed file, on all threads, and runs `task` on it. Its site takes no findings. */
pcow_status pcow_for_files(pcow_erasure *e, bool only_matched, pcow_file_task_fn task,
                           void *context, pcow_error *error);

/* Gives the report the traces, and the audit's counts. */
pcow_status pcow_erasure_publish(pcow_erasure *e, pcow_error *error);

/* Afterwards the inquiry wants just the values that the dataset's rows will no longer hold. */
pcow_status pcow_seek_row_values(pcow_erasure *e, pcow_error *error);

/* The part of that which spares the columns of the key that a redaction leaves. */
void pcow_spare_kept_keys(pcow_inquiry *inquiry);

/* Appends those that it has added and still wants, as `row_values` of the options takes them. */
void pcow_row_values_encode(const pcow_inquiry *inquiry, pcow_buffer *out);

/* Makes the plans, once the rows are found, and has the table's rules see the redacted ones. */
pcow_status pcow_plan_whole_rows(pcow_erasure *e, pcow_error *error);
void pcow_whole_rows_free(pcow_erasure *e);

/* Erases the subjects from one file, and proves the result. It is a pcow_file_task_fn. */
pcow_status pcow_erase_file(void *erasure, pcow_site at, pcow_buffer *matches, pcow_error *error);

/* An edit that leaves a table's file no deleted row and no dropped column, and gives it room for
 * `redaction`, which may be NULL. Its lineage is yet to be stored. Free it after a failure too. */
pcow_status pcow_erasing_edit(const pcow_data_file *listed, const pcow_file *file,
                              const pcow_batch *redaction, pcow_edit **edit, pcow_error *error);

/* Looks at all in a directory that is not a data file; an audit also at what an interrupted change
 * left. */
pcow_status pcow_search_other_places(pcow_erasure *e, bool is_audit, pcow_error *error);

/* Searches all of a table but its live files, and purges it on request. A dataset with no history
 * has only strays, which it leaves. */
pcow_status pcow_sweep(pcow_erasure *e, pcow_error *error);

/* If it `purges` they count as cleaned, and unless the run is dry they are removed. */
pcow_status pcow_find_old_versions(pcow_erasure *e, bool purges, pcow_error *error);
pcow_status pcow_find_uploads(pcow_erasure *e, pcow_error *error);

/* Outside the dataset: of one file, or of all below a path that ends with a slash. Unless it is to
 * purge, it finds uploads too. */
pcow_status pcow_find_kept_at(pcow_erasure *e, const char *path, bool purges, pcow_error *error);

/* Refuses, before anything is erased, what could not be concluded. A table is listed already. */
pcow_status pcow_prepare_conclusion(pcow_erasure *e, pcow_error *error);
pcow_status pcow_conclude(pcow_erasure *e, pcow_error *error);

pcow_status pcow_checksum_of(const pcow_source *source, pcow_checksum *checksum, pcow_error *error);

/* Gives the report a receipt of itself, with `counts` in place of its `change`. */
pcow_status pcow_receipt_write(const pcow_erasure *e, const pcow_change_report *counts,
                               pcow_error *error);

#endif
