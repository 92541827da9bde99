/* Erases the subjects from one file, and proves the result. */
#ifndef PCOW_DATASET_ERASE_ERASE_H
#define PCOW_DATASET_ERASE_ERASE_H

#include "dataset/change/delivery.h"
#include "dataset/erase/checksum.h"
#include "dataset/erase/findings.h"

/* What became of one listed file. */
typedef struct pcow_outcome {
    pcow_findings cleaned;
    pcow_findings remaining;
    bool is_changed; /* replaced or removed */
    pcow_file_fate fate;
    pcow_checksum before; /* these two for a receipt, if the file changed */
    pcow_checksum after;
} pcow_outcome;

typedef struct pcow_erasure {
    const pcow_forget_options *options;
    pcow_inquiry *inquiry;
    pcow_delivery *delivery;    /* with a result for each listed file */
    const pcow_buffer *matches; /* these two by file */
    pcow_outcome *outcomes;
    size_t keeper;               /* the file that stays even with no rows, or SIZE_MAX */
    atomic_bool has_missed_rows; /* the proof found some that are not among the matches */
} pcow_erasure;

/* An edit that leaves a table's file no deleted row and no dropped column, and gives it room for
 * `redaction`, which may be NULL. Free it after a failure too. */
pcow_status pcow_erasing_edit(const pcow_data_file *listed, const pcow_file *file,
                              const pcow_batch *redaction, pcow_edit **edit, pcow_error *error);

/* A pcow_file_task_fn, whose context is a pcow_erasure. */
pcow_status pcow_erase_file(void *context, size_t index, const pcow_file *file, pcow_error *error);

#endif
