/* The steps of an audit that `forget` takes too. */
#ifndef PCOW_DATASET_ERASE_AUDIT_H
#define PCOW_DATASET_ERASE_AUDIT_H

#include "dataset/erase/findings.h"

/* Reads the keys, with no help from an index, and seeks them. Free them after a failure too. */
pcow_status pcow_read_subjects(pcow_inquiry *inquiry, const pcow_input *input, pcow_keys *keys,
                               pcow_error *error);

/* Finds the subjects' rows and all residue in one file; or only the latter. */
pcow_status pcow_audit_file(pcow_inquiry *inquiry, const pcow_data_file *listed,
                            const pcow_file *file, pcow_findings *findings, pcow_error *error);

pcow_status pcow_audit_beside_rows(pcow_inquiry *inquiry, const pcow_data_file *listed,
                                   const pcow_file *file, pcow_findings *findings,
                                   pcow_error *error);

typedef pcow_status (*pcow_file_task_fn)(void *context, size_t index, const pcow_file *file,
                                         pcow_error *error);

/* Opens each listed file, on all threads, and runs `task` on it. */
pcow_status pcow_for_each_file(pcow_call *call, pcow_file_task_fn task, void *context,
                               pcow_error *error);

/* Fills a report whose parts live in `arena`. */
pcow_status pcow_audit_report_fill(pcow_audit_report *report, const pcow_inquiry *inquiry,
                                   const pcow_findings *findings, pcow_arena *arena,
                                   pcow_error *error);

#endif
