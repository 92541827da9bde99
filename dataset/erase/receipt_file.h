/* Gets the receipt of an erasure to the file that the caller named, through a crash too, and loses
 * no earlier one.
 *
 * The receipt is staged with the data, and saved before the journal is removed. So it is saved if
 * and only if the change is made. Before the commit, a local one reserves its place with an empty
 * file that is named after its content. Recovery fills only that: whoever can forge a journal
 * cannot have another user write where the forger may not. docs/formats.md has the format. */
#ifndef PCOW_DATASET_ERASE_RECEIPT_FILE_H
#define PCOW_DATASET_ERASE_RECEIPT_FILE_H

#include "base/arena.h"
#include "dataset/table/dataset.h"

#define PCOW_RECEIPT_FORMAT "parquet_cow erasure receipt"
#define PCOW_TABLE_RECEIPT_FORMAT "parquet_cow table erasure receipt"

/* Zeroed, it is that of no receipt. */
typedef struct pcow_receipt_place {
    const char *path;     /* absolute */
    const char *reserved; /* the empty file beside it; NULL in S3 */
} pcow_receipt_place;

/* Shows, before anything is erased, whether a receipt can go there. */
pcow_status pcow_receipt_check(pcow_storage *storage, const char *path, pcow_error *error);

/* Reserves the place, and writes the receipt into `staging` unless that is NULL. It names files, so
 * on a disk it is as open as the data `like`. Release the place after a failure too. */
pcow_status pcow_receipt_stage(const pcow_dataset *dataset, const char *staging, const char *path,
                               const char *like, const char *text, pcow_arena *arena,
                               pcow_receipt_place *place, pcow_error *error);

/* `text` may say more than what was staged. Sets `saved_as` to the file's name, in `arena`. */
pcow_status pcow_receipt_save(const pcow_dataset *dataset, pcow_receipt_place place,
                              const char *text, pcow_arena *arena, const char **saved_as,
                              pcow_error *error);

/* The same, but one that cannot go to its place is kept in `workplace`, and a note says so. */
pcow_status pcow_receipt_save_or_keep(const pcow_dataset *dataset, const char *workplace,
                                      pcow_receipt_place place, const char *text, pcow_arena *arena,
                                      const char **saved_as, pcow_error *error);

/* For a change that is not made. */
void pcow_receipt_release(pcow_receipt_place place);

/* For a change that is made: saves or keeps the staged receipt, if there is one. */
pcow_status pcow_receipt_recover(const pcow_dataset *dataset, const char *workplace,
                                 const char *staging, pcow_error *error);

#endif
