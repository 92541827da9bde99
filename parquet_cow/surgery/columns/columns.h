/* Changes to columns, for the library's own use. */
#ifndef PCOW_SURGERY_COLUMNS_COLUMNS_H
#define PCOW_SURGERY_COLUMNS_COLUMNS_H

#include "surgery/columns/graft.h"

/* Adds a last column of INT64, whose rows count from `start`. */
pcow_status pcow_edit_add_range_column(pcow_edit *edit, const char *name, int64_t start,
                                       int64_t step, pcow_error *error);

/* pcow_entries_replace, on the file that the edit starts from. */
pcow_status pcow_edit_replace_entry(pcow_edit *edit, const char *key, pcow_bytes value,
                                    pcow_error *error);

#endif
