/* Keeps a call within the files that some globs match.
 *
 * A glob is held against the names in a file's path below the dataset's, one by one. One with no
 * slash may match any of them, and a directory that matches takes in all below it. The listing
 * stays whole, because the indexes are of all the files. */
#ifndef PCOW_DATASET_TABLE_INCLUDE_H
#define PCOW_DATASET_TABLE_INCLUDE_H

#include "dataset/table/call.h"

/* With none, all is included. */
typedef struct pcow_globs {
    const char *const *items;
    size_t count;
} pcow_globs;

/* Sets `is_excluded` in the listed files. */
pcow_status pcow_include_mark(pcow_call *call, pcow_globs globs, pcow_error *error);

/* For a file's name in the listing, or that of a new one. False too when memory has run out, which
 * the call's arena remembers. */
bool pcow_includes(pcow_call *call, pcow_globs globs, const char *name);

/* The last file that is not excluded, or else the last. There must be one. */
pcow_data_file *pcow_last_included(const pcow_listing *listing);

/* A name for a new file in `directory`, which is "" or ends with a slash. It is "part-" and `stem`
 * unless only the form of a glob will do: "train-*" gives "train-STEM.parquet". NULL if the globs
 * include no such name. */
const char *pcow_include_name(pcow_call *call, pcow_globs globs, const char *directory,
                              const char *stem);

#endif
