/* An open dataset and the batch for it: where every command that works by key starts. */
#ifndef PCOW_CLI_SESSION_H
#define PCOW_CLI_SESSION_H

#include "input.h"

/* Opens the request's path, with progress and notes going to the console. */
pcow_status dataset_open(const request *asked, pcow_dataset **dataset, pcow_error *error);

/* Opens it, names its files, and closes it. */
pcow_status dataset_list(const request *asked, pcow_path_fn on_file, void *context,
                         pcow_error *error);

/* Subjects are keys that no error may quote. */
typedef enum batch_use { BATCH_KEYS, BATCH_SUBJECTS, BATCH_ROWS } batch_use;

typedef pcow_status session_fn(const request *asked, pcow_dataset *dataset, input *batch,
                               pcow_error *error);

/* Opens the dataset and the batch, calls `work`, and closes them. */
pcow_status session_run(const request *asked, batch_use use, session_fn *work, pcow_error *error);

#endif
