/* Finds the subjects' values in text, and keeps them out of paths, names and errors. The calls
 * that append to `subjects` show there if memory has run out. */
#ifndef PCOW_DATASET_ERASE_MASK_H
#define PCOW_DATASET_ERASE_MASK_H

#include "dataset/erase/inquiry.h"

/* The value of a partition column in a path, or NULL. The innermost directory counts. */
const char *pcow_value_in_path(const char *path, const char *column, pcow_arena *arena);

/* Appends the subjects after which a part of the path is named. */
void pcow_subjects_in_path(const pcow_inquiry *inquiry, const char *path, pcow_buffer *subjects);

/* Appends the subjects whose telling keys stand in a name or a description, in any case. */
void pcow_subjects_in_name(const pcow_inquiry *inquiry, pcow_bytes name, pcow_buffer *subjects);

/* These two give a copy with asterisks for the values; NULL for NULL, and with no memory. */
const char *pcow_mask_path(const pcow_inquiry *inquiry, const char *path, pcow_arena *arena);
const char *pcow_mask_text(const pcow_inquiry *inquiry, const char *text, pcow_arena *arena);

/* Overwrites each value in `text` with as many other bytes, so that JSON stays JSON, and appends
 * their subjects. */
void pcow_mask_in_place(const pcow_inquiry *inquiry, uint8_t *text, size_t size,
                        pcow_buffer *subjects);

/* Appends the subjects that pcow_mask_in_place would. */
void pcow_subjects_in_text(const pcow_inquiry *inquiry, pcow_bytes text, pcow_buffer *subjects);

/* Appends those whose telling keys stand in `text` in any case or form, the exact one included. */
void pcow_subjects_near_text(const pcow_inquiry *inquiry, pcow_bytes text, pcow_buffer *subjects);

/* As the pcow_question of the same name. Each appends one subject, if there is any. */
void pcow_subject_in_statement(const pcow_inquiry *inquiry, pcow_bytes text, pcow_buffer *subjects);
void pcow_subject_in_remark(const pcow_inquiry *inquiry, pcow_bytes text, pcow_buffer *subjects);
void pcow_subject_in_partitions(const pcow_inquiry *inquiry, const char *path,
                                pcow_buffer *subjects);

/* Appends those that stand in bytes of unknown kind, or in what those decode to. Gives NULL, or
 * what the bytes hold that it knows and cannot search, such as "a ZIP archive". */
const char *pcow_search_encoded(const pcow_inquiry *inquiry, pcow_bytes bytes,
                                pcow_buffer *subjects);

/* For a message, which may quote paths. It never fails. */
const char *pcow_mask_sentence(const pcow_inquiry *inquiry, const char *text, pcow_arena *arena);

/* Returns `status`, and takes the values out of a failure's error. */
pcow_status pcow_mask_error(const pcow_inquiry *inquiry, pcow_status status, pcow_error *error);

#endif
