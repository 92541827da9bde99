/* Merges the small files of each partition, and leaves out the rows that a table has deleted. */
#ifndef PCOW_COMPACT_H
#define PCOW_COMPACT_H

#include "parquet_cow/dataset.h"

enum { PCOW_TARGET_SIZE_DEFAULT = 512 << 20 };

typedef struct pcow_compact_options {
    size_t struct_size;
    /* The bytes that may be merged into one file. A file is small below three quarters of that.
     * 0 is the table's own setting, or else the default. */
    uint64_t target_size;
    bool dry_run; /* report what would happen, and write nothing */
} pcow_compact_options;

/* No row changes, and all is one commit. Of files that become one, the first counts as rewritten
 * and the others as removed, with `merged_into`. It gives a report, which you free, unless `report`
 * is NULL. docs/compaction.md has the rules in full. */
PCOW_API pcow_status pcow_dataset_compact(pcow_dataset *dataset,
                                          const pcow_compact_options *options,
                                          pcow_change_report **report, pcow_error *error);

#endif
