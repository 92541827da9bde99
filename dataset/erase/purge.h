/* What a purge does to a table's files and indexes. The format gives up the history itself. */
#ifndef PCOW_DATASET_ERASE_PURGE_H
#define PCOW_DATASET_ERASE_PURGE_H

#include "dataset/erase/findings.h"
#include "dataset/erase/texts.h"

/* Commits these live files without their deleted rows. Losing to another writer is no failure. */
pcow_status pcow_purge_deleted_rows(const pcow_dataset *dataset, pcow_texts paths,
                                    pcow_error *error);

/* With Hadoop's checksum of it, and the directories of partitions that this leaves empty. */
pcow_status pcow_purge_file(pcow_storage *storage, const char *path, pcow_arena *arena,
                            int64_t *count, pcow_error *error);

/* Leaves only the fingerprints of the live files. `failed` gains the indexes where it cannot. */
pcow_status pcow_purge_indexes(const pcow_call *call, pcow_arena *arena, pcow_findings *failed,
                               pcow_error *error);

#endif
