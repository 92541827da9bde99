/* What the `pandas` entry says of a file's rows: a RangeIndex, which is stored as its start, stop
 * and step alone. Where it has a name its labels are data, which a delete must not shift. */
#ifndef PCOW_SURGERY_PANDAS_H
#define PCOW_SURGERY_PANDAS_H

#include "arrow/json.h"
#include "surgery/edit.h"

#define PCOW_PANDAS_KEY "pandas"

/* Makes a range number `rows` rows, or refuses an edit that would shift labels. */
pcow_status pcow_refresh_pandas(const pcow_edit *edit, int64_t rows, pcow_json *document,
                                pcow_error *error);

/* Makes each range count `rows` rows from 0. Returns false if one has a name. */
bool pcow_renumber_pandas(pcow_json *document, int64_t rows);

typedef enum pcow_label_fate {
    PCOW_LABELS_STORED, /* as a last column of INT64, as pandas itself would store them */
    PCOW_LABELS_DROPPED /* for a table format, whose readers never see them */
} pcow_label_fate;

/* Makes way for the edit's deletes where they would be refused, and else does nothing. Like any
 * change to columns, it comes before updates, appends and scrubs. */
pcow_status pcow_edit_free_labels(pcow_edit *edit, pcow_label_fate fate, pcow_error *error);

#endif
