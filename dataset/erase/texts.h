/* Lists and sets of paths, as buffers of `const char *`. */
#ifndef PCOW_DATASET_ERASE_TEXTS_H
#define PCOW_DATASET_ERASE_TEXTS_H

#include "base/arena.h"
#include "base/buffer.h"
#include "parquet_cow/forget.h"

static inline pcow_texts pcow_texts_in(const pcow_buffer *list) {
    return (pcow_texts){PCOW_ITEMS(const char *, *list), PCOW_ITEM_COUNT(char *, *list)};
}

/* NULL is memory that ran out. */
void pcow_text_add(pcow_buffer *list, const char *text);

/* Adds copies, which live in `arena`. */
void pcow_texts_keep(pcow_buffer *list, pcow_texts texts, pcow_arena *arena);

/* Makes a set of the list, for pcow_texts_have. */
pcow_status pcow_texts_sort(pcow_buffer *list, pcow_error *error);
bool pcow_texts_have(const pcow_buffer *set, const char *text);

#endif
