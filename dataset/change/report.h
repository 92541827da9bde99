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

#endif
