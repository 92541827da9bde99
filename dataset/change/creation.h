/* A target that does not exist becomes one with no rows, in memory. The change then inserts as into
 * any other, and its commit is the first. */
#ifndef PCOW_DATASET_CHANGE_CREATION_H
#define PCOW_DATASET_CHANGE_CREATION_H

#include "dataset/change/events.h"

/* For a call that has entered and found nothing. The columns are the batch's. */
pcow_status pcow_call_create(pcow_call *call, pcow_input *input, const pcow_change_options *options,
                             pcow_error *error);

#endif
