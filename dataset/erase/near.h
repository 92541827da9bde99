/* The subjects' values in one column of the key, as others may have typed them. What matches only
 * so may be somebody else's: it is reported, and never erased. */
#ifndef PCOW_DATASET_ERASE_NEAR_H
#define PCOW_DATASET_ERASE_NEAR_H

#include "dataset/erase/spellings.h"
#include "key/pair_set.h"

/* Loose text lacks the differences that people do not see or do not mean. In these four calls,
 * bytes that are not UTF-8 count as Latin-1. */

/* Appends the text in one case and in Unicode's form NFKD, with no character that is invisible,
 * and with " " for each kind of white space. */
void pcow_casefold(pcow_bytes text, pcow_buffer *out);

/* Without the spaces, quotes and separators that a list leaves around its items. */
pcow_bytes pcow_trim_item(pcow_bytes text);

/* Both, and with no spaces at all: values that are then equal are near matches. The result lies in
 * `scratch`. */
pcow_bytes pcow_loosen(pcow_bytes text, pcow_buffer *scratch);

/* Gives `values` when they are loose as they are, or else fills `scratch` and gives that. Ask for
 * the status of the result before reading it. */
const pcow_values *pcow_loose_values(const pcow_values *values, pcow_values *scratch);

/* It points into itself, so it must not move. All zeros is one that nothing is near. */
typedef struct pcow_near {
    bool is_text; /* else a row matches exactly or not at all, and `set` is empty */
    pcow_values values;
    pcow_value_set set;    /* of the loose values, by batch row */
    pcow_values addresses; /* those that stand among other text, as in "Ann <ann@example.org>" */
    pcow_value_set address_set;
    pcow_buffer address_owners; /* uint32_t, for each of them: an id in `set` */
    pcow_pair_set joined;       /* with the parts of the key before this one */
    pcow_spellings spellings; /* the telling ones, case-folded; their ids are of the exact values */
    uint64_t *marks;          /* a bit for the first bytes of each of those */
    unsigned mark_shift;
    char sign; /* one that they all have, such as "@", or 0 */
} pcow_near;

/* Free it after a failure too. It borrows the values, and some of it lives in `arena`. */
pcow_status pcow_near_make(pcow_near *near, const pcow_value_set *exact, const pcow_type *type,
                           pcow_spellings spellings, pcow_arena *arena, pcow_error *error);

void pcow_near_free(pcow_near *near);

/* The id in `set` of what a value is near, or PCOW_NONE. */
uint32_t pcow_near_find(const pcow_near *near, const char *text, bool *lacks_memory);

/* The same for loose values. Returns how many were found. */
size_t pcow_near_find_all(const pcow_near *near, const pcow_values *loose, uint32_t *ids);

/* Whether text, as it is stored, is worth folding. */
static inline bool pcow_near_may_be_in(const pcow_near *near, pcow_bytes text) {
    return text.size > 0 && (!near->sign || memchr(text.data, near->sign, text.size));
}

/* As pcow_spellings_search, in text that is case-folded. */
void pcow_near_search(const pcow_near *near, pcow_bytes folded, pcow_spelling_fn on_found,
                      void *context);

#endif
