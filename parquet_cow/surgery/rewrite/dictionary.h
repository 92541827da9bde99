/* Which entries a patched chunk's dictionary must lose, and what takes their places. */
#ifndef PCOW_SURGERY_REWRITE_DICTIONARY_H
#define PCOW_SURGERY_REWRITE_DICTIONARY_H

#include "surgery/rewrite/patch.h"

/* Whether any page of the stretch uses the dictionary and is copied. */
bool pcow_copies_indices(const pcow_patch *patch, const pcow_stretch *stretch);

bool pcow_any_copies_indices(const pcow_patch *patch);

static inline bool pcow_holds_indices(const pcow_stretch *stretch) {
    return stretch->is_held && stretch->is_indexed && stretch->held.slots > 0;
}

/* Held indices refer to the first `count` of `entries`. Sets a byte of `is_dead`, which is zeroed,
 * for each of those that is a removed value and that no row uses. If all pages had to be read for
 * that, the other unused ones are dead too, but for categories. */
pcow_status pcow_find_dead_entries(pcow_patch *patch, const pcow_values *entries, size_t count,
                                   uint8_t *is_dead, pcow_error *error);

/* Readers convert every entry, used or not, so a type needs many spare values that are valid. */
bool pcow_has_placeholders(const pcow_type *type);

/* Appends `count` distinct values that are not among `taken` to `out`, which is empty. */
pcow_status pcow_make_placeholders(const pcow_type *type, const pcow_values *taken, size_t count,
                                   pcow_values *out, pcow_error *error);

#endif
