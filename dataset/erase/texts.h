/* Lists and sets of paths that grow in an arena, which remembers it if memory runs out. */
#ifndef PCOW_DATASET_ERASE_TEXTS_H
#define PCOW_DATASET_ERASE_TEXTS_H

#include "base/arena.h"
#include "parquet_cow/forget.h"

/* These two add copies, to a list that they alone have made from all zeros. */
void pcow_texts_add(pcow_texts *list, const char *text, pcow_arena *arena);
void pcow_texts_add_all(pcow_texts *list, pcow_texts more, pcow_arena *arena);

/* Makes a set of such a list, for pcow_texts_have. */
void pcow_texts_sort(pcow_texts *list);
bool pcow_texts_have(pcow_texts set, const char *text);

#endif
