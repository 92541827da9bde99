/* The headers of a request or a reply. */
#ifndef PCOW_IO_S3_HEADERS_H
#define PCOW_IO_S3_HEADERS_H

#include "base/arena.h"

/* A list, by name, whose nodes live in an arena. NULL is the empty one. */
typedef struct pcow_header {
    const char *name; /* in lower case */
    const char *value;
    struct pcow_header *next;
} pcow_header;

/* Copies both, in place of a header of the same name. A NULL value sets nothing. */
void pcow_header_set(pcow_arena *arena, pcow_header **headers, const char *name, const char *value);

/* The same for each of `more`. */
void pcow_header_set_all(pcow_arena *arena, pcow_header **headers, const pcow_header *more);

/* NULL when there is none. */
const char *pcow_header_get(const pcow_header *headers, const char *name);
bool pcow_header_says(const pcow_header *headers, const char *name, const char *value);

#endif
