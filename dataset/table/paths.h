/* Names of files, as text: nothing here looks at a disk. */
#ifndef PCOW_DATASET_TABLE_PATHS_H
#define PCOW_DATASET_TABLE_PATHS_H

#include "base/arena.h"
#include "base/buffer.h"

/* A draft among a dataset's state, and the name under which a commit is to publish it. */
typedef struct pcow_renaming {
    const char *from;
    const char *to; /* may exist */
} pcow_renaming;

/* What follows the last slash. */
const char *pcow_base_name(const char *path);

/* These two give "" when memory has run out, which the arena remembers. The parent of a bare name
 * is "", and joining to "" gives the name. */
const char *pcow_parent_of(pcow_arena *arena, const char *path);
const char *pcow_join(pcow_arena *arena, const char *directory, const char *name);

/* Whether a name stays below the directory to which it is relative. */
bool pcow_stays_inside(const char *name);

/* What follows `directory` and a slash in `path`; "" for the directory itself, and NULL for a path
 * that is not within it. */
const char *pcow_name_below(const char *directory, const char *path);

/* By strcmp. */
void pcow_sort_names(const char **names, size_t count);

/* Appends `text`, with % and two hex digits for control characters, "%" and those in `special`. */
void pcow_escape(pcow_buffer *out, pcow_bytes text, const char *special);

/* The reverse. What is no escape, or would make a zero byte, stays as it is. */
const char *pcow_unescape(pcow_arena *arena, pcow_bytes text);

#endif
