/* Writes the change files of a table that has a feed: for each result, the rows that it loses,
 * gains and changes, whole. Each attempt writes its own. */
#ifndef PCOW_DATASET_CHANGE_FEED_H
#define PCOW_DATASET_CHANGE_FEED_H

#include "dataset/change/cast_batch.h"
#include "dataset/change/delivery.h"

/* Call it once the results are sealed, and have their sets of rows. `plans` is by result. Only
 * their updates, folds and arrivals count, and their `cast`. */
pcow_status pcow_feed_write(pcow_delivery *delivery, pcow_file_plan *const *plans,
                            const pcow_events *events, pcow_error *error);

#endif
