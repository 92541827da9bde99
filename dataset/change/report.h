/* The report of a change. It borrows nothing, so that it outlives the dataset. */
#ifndef PCOW_DATASET_CHANGE_REPORT_H
#define PCOW_DATASET_CHANGE_REPORT_H

#include "dataset/change/delivery.h"

/* Adds the results to a copy of `counts`. Their edits' reports are still the delivery's. */
pcow_status pcow_report_new(const pcow_delivery *delivery, const pcow_change_report *counts,
                            pcow_change_report **report, pcow_error *error);

/* Makes them the report's. */
void pcow_report_take_edits(pcow_change_report *report, pcow_delivery *delivery);

/* Of a result that is written or removed. */
pcow_file_fate pcow_file_result_fate(const pcow_file_result *result);

/* Adds to a bitmap of the file's rows those that start items of `size` bytes. */
void pcow_mark_rows(uint8_t **set, const pcow_buffer *items, size_t size, int64_t rows,
                    pcow_arena *arena);

/* Gives `sets` the top-level columns that the batch sets. */
void pcow_name_columns(pcow_file_change *sets, const pcow_batch *batch, pcow_arena *arena);

#endif
