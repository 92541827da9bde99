/* The JSON for an auditor. docs/erasure.md lists its fields. */
#ifndef PCOW_DATASET_ERASE_RECEIPT_H
#define PCOW_DATASET_ERASE_RECEIPT_H

#include "dataset/erase/conclusion.h"

/* Of the conclusion's report, with `counts` in place of its `change`. The text lives there too. */
pcow_status pcow_receipt_write(const pcow_conclusion *conclusion, const pcow_change_report *counts,
                               pcow_error *error);

#endif
