#include "dataset/erase/texts.h"

#include <stdlib.h>

#include "dataset/table/paths.h"

void pcow_text_add(pcow_buffer *list, const char *text) {
    list->failed |= !text;
    pcow_buffer_append(list, (const void *)&text, sizeof text);
}

void pcow_texts_keep(pcow_buffer *list, pcow_texts texts, pcow_arena *arena) {
    for (size_t i = 0; i < texts.count; i++)
        pcow_text_add(list, pcow_arena_string(arena, texts.items[i]));
}

pcow_status pcow_texts_sort(pcow_buffer *list, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(list, error));
    const char **texts = PCOW_ITEMS(const char *, *list);
    const size_t count = PCOW_ITEM_COUNT(char *, *list);
    pcow_sort_names(texts, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || strcmp(texts[i], texts[kept - 1]) != 0)
            texts[kept++] = texts[i];
    list->size = kept * sizeof *texts;
    return PCOW_OK;
}

static int compare(const void *text, const void *item) {
    return strcmp(text, *(const char *const *)item);
}

bool pcow_texts_have(const pcow_buffer *set, const char *text) {
    return set->size && bsearch(text, set->data, pcow_texts_in(set).count, sizeof text, compare);
}
