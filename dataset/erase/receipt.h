/* The JSON for an auditor. docs/erasure.md lists its fields. */
#ifndef PCOW_DATASET_ERASE_RECEIPT_H
#define PCOW_DATASET_ERASE_RECEIPT_H

#include "dataset/erase/erase.h"

/* `report` is whole but for `change`, in place of which `counts` and the erasure's results serve.
 * The text lives in `arena`. */
pcow_status pcow_receipt_write(const pcow_erasure *erasure, const pcow_change_report *counts,
                               const pcow_forget_report *report, pcow_arena *arena,
                               const char **receipt, pcow_error *error);

#endif
