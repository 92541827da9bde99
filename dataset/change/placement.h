/* Finds a file for each row that is inserted, or that moves to another partition. */
#ifndef PCOW_DATASET_CHANGE_PLACEMENT_H
#define PCOW_DATASET_CHANGE_PLACEMENT_H

#include "dataset/change/plan.h"

/* Makes the plan's homeless rows the arrivals of its files, and adds files where it must. */
pcow_status pcow_place_rows(pcow_plan *plan, bool new_files_only, pcow_error *error);

#endif
