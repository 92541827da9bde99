/* Recognises the directories of table formats, whose logs alone know which files are live. */
#ifndef PCOW_DATASET_DIRECTORY_TABLE_FORMATS_H
#define PCOW_DATASET_DIRECTORY_TABLE_FORMATS_H

#include "base/error.h"

/* PCOW_UNSUPPORTED, with the right way named, when this entry of a directory is a table's log. */
pcow_status pcow_refuse_table_entry(pcow_storage *storage, const char *directory, const char *entry,
                                    pcow_error *error);

/* The same for every directory above an absolute path. */
pcow_status pcow_refuse_enclosing_table(pcow_storage *storage, const char *path, pcow_error *error);

#endif
