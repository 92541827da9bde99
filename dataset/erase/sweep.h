/* Searches all of a table but its live files, and purges it on request. */
#ifndef PCOW_DATASET_ERASE_SWEEP_H
#define PCOW_DATASET_ERASE_SWEEP_H

#include "dataset/erase/findings.h"

/* Zero it but for the first five. */
typedef struct pcow_sweep {
    pcow_inquiry *inquiry;
    const pcow_forget_parts *parts; /* NULL if the inquiry has the subjects */
    pcow_texts doomed;              /* the live files that a dry run would replace */
    bool purge;
    bool dry_run;
    bool has_begun; /* to purge, which cannot be undone */
    const int64_t *snapshots;
    size_t snapshot_count;
    int64_t files_purged;
} pcow_sweep;

/* What it finds lives in the inquiry, and `cleaned` gains only what a purge takes from storage. A
 * dataset with no history has only strays, which it leaves. */
pcow_status pcow_sweep_run(pcow_sweep *sweep, pcow_findings *cleaned, pcow_findings *remaining,
                           pcow_error *error);

#endif
