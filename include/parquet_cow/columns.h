/* Adds, drops and renames the columns of a whole dataset, in one commit that changes no other cell.
 *
 * A name is that of a column, or leads to a field of a struct, as "user.email" does. Pages are
 * copied. All of a directory's files then have the same columns and fields. A table's files are
 * written again only for a drop, or a rename where readers find columns by their names.
 *
 * Each call gives a report, which you free, unless `report` is NULL. docs/columns.md has the rules
 * in full. */
#ifndef PCOW_COLUMNS_H
#define PCOW_COLUMNS_H

#include "parquet_cow/dataset.h"

typedef struct pcow_columns_options {
    size_t struct_size;
    const char *output; /* these two as in pcow_change_options */
    bool dry_run;
} pcow_columns_options;

/* `columns` is a struct of the new ones, and stays yours. They are null in every row. */
PCOW_API pcow_status pcow_dataset_add_columns(pcow_dataset *dataset,
                                              const struct ArrowSchema *columns,
                                              const pcow_columns_options *options,
                                              pcow_change_report **report, pcow_error *error);

/* Nothing of them is left in the dataset's present files. */
PCOW_API pcow_status pcow_dataset_drop_columns(pcow_dataset *dataset, const char *const *names,
                                               size_t count, const pcow_columns_options *options,
                                               pcow_change_report **report, pcow_error *error);

/* Renames all at once, so that columns can swap their names. A field stays in its struct. */
PCOW_API pcow_status pcow_dataset_rename_columns(pcow_dataset *dataset, const char *const *names,
                                                 const char *const *new_names, size_t count,
                                                 const pcow_columns_options *options,
                                                 pcow_change_report **report, pcow_error *error);

#endif
