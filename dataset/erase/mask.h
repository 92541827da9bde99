/* Keeps the subjects' values out of paths, names and errors. */
#ifndef PCOW_DATASET_ERASE_MASK_H
#define PCOW_DATASET_ERASE_MASK_H

#include "dataset/erase/inquiry.h"

/* The value of a partition column in a path, or NULL. The innermost directory counts. */
const char *pcow_value_in_path(const char *path, const char *column, pcow_arena *arena);

/* Appends the uint32_t subjects after which a part of the path is named. */
void pcow_subjects_in_path(const pcow_inquiry *inquiry, const char *path, pcow_buffer *subjects);

/* Appends the uint32_t subjects whose telling keys stand in a name or a description, in any case.
 */
void pcow_subjects_in_name(const pcow_inquiry *inquiry, pcow_bytes name, pcow_buffer *subjects);

/* These two give a copy with asterisks for the values; NULL when memory has run out. */
const char *pcow_mask_path(const pcow_inquiry *inquiry, const char *path, pcow_arena *arena);
const char *pcow_mask_text(const pcow_inquiry *inquiry, pcow_bytes text, pcow_arena *arena);

/* Overwrites each value in `text` with as many other bytes, so that JSON stays JSON, and appends
 * their uint32_t subjects. Running out of memory shows in `subjects`. */
void pcow_mask_in_place(const pcow_inquiry *inquiry, uint8_t *text, size_t size,
                        pcow_buffer *subjects);

/* Appends the uint32_t subjects that pcow_mask_in_place would. */
void pcow_subjects_in_text(const pcow_inquiry *inquiry, pcow_bytes text, pcow_buffer *subjects);

/* Appends those whose telling keys stand in `text` in any case or form, the exact one included. */
void pcow_subjects_near_text(const pcow_inquiry *inquiry, pcow_bytes text, pcow_buffer *subjects);

/* Returns `status`, and takes the values out of a failure's error. */
pcow_status pcow_mask_error(const pcow_inquiry *inquiry, pcow_status status, pcow_error *error);

typedef struct pcow_masked {
    pcow_dataset copy;
    const pcow_dataset *original;
    const pcow_inquiry *inquiry;
} pcow_masked;

/* The same dataset, but its notes are masked. It lives in `masked`, and borrows the rest. */
const pcow_dataset *pcow_masked_dataset(pcow_masked *masked, const pcow_dataset *dataset,
                                        const pcow_inquiry *inquiry);

#endif
