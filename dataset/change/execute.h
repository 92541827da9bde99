/* Turns a plan into an edit of each file, and writes them on all threads. */
#ifndef PCOW_DATASET_CHANGE_EXECUTE_H
#define PCOW_DATASET_CHANGE_EXECUTE_H

#include "dataset/change/delivery.h"
#include "dataset/change/plan.h"

/* Every row of the plan has been placed. `table` is the plan's batch, whose arrays are released
 * before the writing starts. `indexes` and `report` may be NULL. */
pcow_status pcow_plan_execute(const pcow_plan *plan, pcow_input *input,
                              pcow_destination destination, pcow_index_set *indexes,
                              pcow_change_report **report, pcow_error *error);

#endif
