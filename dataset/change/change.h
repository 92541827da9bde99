/* The one way of every update, upsert and delete. */
#ifndef PCOW_DATASET_CHANGE_CHANGE_H
#define PCOW_DATASET_CHANGE_CHANGE_H

#include "dataset/change/chosen.h"
#include "dataset/change/events.h"

/* If it is `conditional`, the batch is one row of constants, which may have no column. It makes as
 * many attempts as lost races call for. */
pcow_status pcow_change_run(const pcow_dataset *dataset, pcow_verb verb, pcow_input *input,
                            const pcow_change_options *options, const pcow_conditional *conditional,
                            pcow_change_report **report, pcow_error *error);

#endif
