#include "dataset/erase/texts.h"

#include <stdlib.h>

#include "io/path.h"

/* The room is the least power of two that holds the count. */
void pcow_texts_add(pcow_texts *list, const char *text, pcow_arena *arena) {
    const bool is_full = (list->count & (list->count - 1)) == 0;
    const char **items = is_full ? PCOW_NEW(arena, const char *, PCOW_MAX(2 * list->count, 1U))
                                 : (const char **)list->items;
    const char *copy = pcow_arena_string(arena, text);
    if (!items || !copy)
        return;
    for (size_t i = 0; is_full && i < list->count; i++)
        items[i] = list->items[i];
    items[list->count] = copy;
    *list = (pcow_texts){items, list->count + 1};
}

void pcow_texts_add_all(pcow_texts *list, pcow_texts more, pcow_arena *arena) {
    for (size_t i = 0; i < more.count; i++)
        pcow_texts_add(list, more.items[i], arena);
}

void pcow_texts_sort(pcow_texts *list) {
    const char **texts = (const char **)list->items;
    pcow_sort_names(texts, list->count);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (kept == 0 || strcmp(texts[i], texts[kept - 1]) != 0)
            texts[kept++] = texts[i];
    list->count = kept;
}

static int compare(const void *text, const void *item) {
    return strcmp(text, *(const char *const *)item);
}

bool pcow_texts_have(pcow_texts set, const char *text) {
    return set.count && bsearch(text, (const void *)set.items, set.count, sizeof text, compare);
}
