/* Lists the files that a purge had to leave, since it removes all that led to them.
 * docs/formats.md has the format. */
#ifndef PCOW_DATASET_ERASE_SPARED_H
#define PCOW_DATASET_ERASE_SPARED_H

#include "dataset/erase/texts.h"
#include "dataset/table/dataset.h"

#define PCOW_SPARED "spared.json"

/* Appends those that are still there, each a `const char *` in `arena`. */
pcow_status pcow_spared_read(const pcow_dataset *dataset, pcow_arena *arena, pcow_buffer *paths,
                             pcow_error *error);

/* Sorts them. With none, the list goes. `like` is a file or the directory of the table. */
pcow_status pcow_spared_write(const pcow_dataset *dataset, const char *like, pcow_arena *arena,
                              pcow_buffer *paths, pcow_error *error);

#endif
