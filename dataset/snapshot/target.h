/* A table, whose format lists the files and commits a snapshot.
 *
 * 1. New files are written where they stay, and removed only if no snapshot can have them.
 * 2. Writers take no lock: the format's commit decides between them.
 * 3. But those that heed remembered deletes go one at a time, as a directory's do. They add theirs
 *    after the commit, so no delete is remembered that was not made. If a crash comes between, the
 *    same batch adds them.
 * 4. Data files never change, so what an index knows of one is true in every snapshot. It is no
 *    part of the commit, and catches up when it can. */
#ifndef PCOW_DATASET_SNAPSHOT_TARGET_H
#define PCOW_DATASET_SNAPSHOT_TARGET_H

#include "dataset/table/call.h"

/* Makes a table of a dataset whose path is found. */
pcow_status pcow_snapshot_target_settle(pcow_dataset *dataset, pcow_error *error);

/* Fills the call's listing with what the format lists. */
pcow_status pcow_snapshot_list(pcow_call *call, pcow_error *error);

/* The same with a listing that the format has given. */
pcow_status pcow_snapshot_take_in(pcow_call *call, const pcow_table *table, pcow_error *error);

/* The `alter` of target.h. */
pcow_status pcow_snapshot_alter(pcow_call *call, const pcow_buffer *grafts, pcow_error *error);

#endif
