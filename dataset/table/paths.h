/* Names of files, as text: nothing here looks at a disk. */
#ifndef PCOW_DATASET_TABLE_PATHS_H
#define PCOW_DATASET_TABLE_PATHS_H

#include "base/buffer.h"
#include "io/path.h"

/* A draft among a dataset's state, and the name under which a commit is to publish it. */
typedef struct pcow_renaming {
    const char *from;
    const char *to; /* may exist */
} pcow_renaming;

/* Appends `text`, with % and two hex digits for control characters, "%" and those in `special`. */
void pcow_escape(pcow_buffer *out, pcow_bytes text, const char *special);

/* The reverse. What is no escape, or would make a zero byte, stays as it is. */
const char *pcow_unescape(pcow_arena *arena, pcow_bytes text);

#endif
