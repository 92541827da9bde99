#include "io/s3/headers.h"

void pcow_header_set(pcow_arena *arena, pcow_header **headers, const char *name,
                     const char *value) {
    if (!value)
        return;
    pcow_header *added = PCOW_NEW(arena, pcow_header, 1);
    char *lower = pcow_arena_string(arena, name);
    value = pcow_arena_string(arena, value);
    if (!added || !lower || !value)
        return;
    for (char *at = lower; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
    while (*headers && strcmp((*headers)->name, lower) < 0)
        headers = &(*headers)->next;
    const bool replaces = *headers && strcmp((*headers)->name, lower) == 0;
    *added = (pcow_header){lower, value, replaces ? (*headers)->next : *headers};
    *headers = added;
}

void pcow_header_set_all(pcow_arena *arena, pcow_header **headers, const pcow_header *more) {
    for (; more; more = more->next)
        pcow_header_set(arena, headers, more->name, more->value);
}

const char *pcow_header_get(const pcow_header *headers, const char *name) {
    for (; headers; headers = headers->next)
        if (strcmp(headers->name, name) == 0)
            return headers->value;
    return NULL;
}

bool pcow_header_says(const pcow_header *headers, const char *name, const char *value) {
    const char *found = pcow_header_get(headers, name);
    return found && strcmp(found, value) == 0;
}
