/* Tells from a file's name which split of a dataset it holds, as "train" or "test". Readers choose
 * such files by name, so rows must not pass from one split to another. */
#ifndef PCOW_DATASET_COMPACT_SPLIT_H
#define PCOW_DATASET_COMPACT_SPLIT_H

#include "base/bytes.h"

/* A part of `name`, which has no directory. It is empty for a name that tells of no split. */
pcow_bytes pcow_split_of(const char *name);

#endif
