/* Finds a file for each row that is inserted into a table, or moves in it: a new one for each
 * partition. */
#ifndef PCOW_DATASET_CHANGE_TABLE_PLACEMENT_H
#define PCOW_DATASET_CHANGE_TABLE_PLACEMENT_H

#include "dataset/change/plan.h"

pcow_status pcow_place_rows_in_table(pcow_plan *plan, pcow_error *error);

#endif
