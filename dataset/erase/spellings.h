/* The ways in which values are written in free text, sorted, so that a text is searched for a
 * million of them in one pass. */
#ifndef PCOW_DATASET_ERASE_SPELLINGS_H
#define PCOW_DATASET_ERASE_SPELLINGS_H

#include "base/arena.h"
#include "format/type.h"
#include "key/value_set.h"

typedef struct pcow_spelling {
    pcow_bytes text;
    uint32_t id; /* of the value */
    bool is_numeral;
} pcow_spelling;

/* Neighbours in the sorted order. */
typedef struct pcow_spellings {
    const pcow_spelling *items;
    size_t count;
    bool counts_short; /* in a search, one under 4 bytes need only be a whole word */
} pcow_spellings;

/* Spells each distinct canonical value: bytes as they are and as JSON escapes them, UUIDs, and, if
 * `with_numbers`, integers and dates. The result lives in `arena` and borrows the values. */
pcow_status pcow_spell(const pcow_value_set *set, const pcow_type *type, bool with_numbers,
                       pcow_arena *arena, pcow_spellings *spellings, pcow_error *error);

/* Puts them in order where they lie. */
pcow_spellings pcow_spellings_sort(pcow_spelling *items, size_t count);

/* Those that start with `prefix`. */
pcow_spellings pcow_spellings_starting(pcow_spellings spellings, pcow_bytes prefix);

typedef void (*pcow_spelling_fn)(void *context, const pcow_spelling *spelling, size_t offset);

/* Tells of each spelling in `text` that is unlikely to stand there by chance: one under 4 bytes
 * must be the whole text, and a number or one under 8 bytes must be a whole word. */
void pcow_spellings_search(pcow_spellings spellings, pcow_bytes text, pcow_spelling_fn on_found,
                           void *context);

/* The same, for those that start at `offset`. */
void pcow_spellings_search_at(pcow_spellings spellings, pcow_bytes text, size_t offset,
                              pcow_spelling_fn on_found, void *context);

/* Whether a spelling is too peculiar to be an ordinary word of a schema or a path. */
bool pcow_spelling_is_telling(const pcow_spelling *spelling);

#endif
