/* A file, a directory or a caller's list of files, whose changes a journal commits. */
#ifndef PCOW_DATASET_DIRECTORY_TARGET_H
#define PCOW_DATASET_DIRECTORY_TARGET_H

#include "dataset/table/target.h"

extern const pcow_target_calls pcow_directory_target;

#endif
