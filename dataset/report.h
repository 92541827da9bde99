/* The report of a change. It borrows nothing, so that it outlives the dataset. */
#ifndef PCOW_DATASET_REPORT_H
#define PCOW_DATASET_REPORT_H

#include "dataset/delivery.h"

/* Adds the parcels to a copy of `counts`. Their edits' reports are still the delivery's. */
pcow_status pcow_report_new(const pcow_delivery *delivery, const pcow_change_report *counts,
                            pcow_change_report **report, pcow_error *error);

/* Makes them the report's. */
void pcow_report_take_edits(pcow_change_report *report, pcow_delivery *delivery);

/* Of a parcel that is written or removed. */
pcow_file_fate pcow_parcel_fate(const pcow_parcel *parcel);

#endif
