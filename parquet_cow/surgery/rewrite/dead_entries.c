/* Looks at indices until every removed value has been seen in use, first at those that are decoded
 * already. No page is passed over for its bounds: were they false, its rows would change values. */
#include "surgery/rewrite/dictionary.h"

#include "io/remote.h"

enum { NEIGHBOURS = 2 }; /* stretches on each side of a change, which are searched first */

typedef enum entry_state { UNSEEN, WANTED, LIVE } entry_state;

typedef struct search {
    pcow_patch *patch;
    const pcow_values *entries;
    size_t count;
    uint8_t *states;     /* an entry_state for each; WANTED is removed, and not yet seen in use */
    size_t first_wanted; /* no entry before it is */
    bool sweeps;         /* every page is looked at, whatever is wanted */
} search;

bool pcow_copies_indices(const pcow_patch *patch, const pcow_stretch *stretch) {
    for (size_t i = stretch->first_page; !stretch->is_rewritten && i < stretch->end_page; i++)
        if (pcow_page_is_indexed(&patch->stored.pages.pages[i]))
            return true;
    return false;
}

bool pcow_any_copies_indices(const pcow_patch *patch) {
    for (size_t i = 0; i < patch->stretch_count; i++)
        if (pcow_copies_indices(patch, &patch->stretches[i]))
            return true;
    return false;
}

static bool is_searching(search *self) {
    const uint8_t *next =
        memchr(self->states + self->first_wanted, WANTED, self->count - self->first_wanted);
    self->first_wanted = next ? (size_t)(next - self->states) : self->count;
    return next || self->sweeps;
}

static void mark_live(const search *self, const pcow_records *records) {
    const uint32_t *indices = pcow_records_indices(records);
    uint8_t *states = self->states;
#pragma GCC unroll 8
    for (size_t i = 0, count = records->values.count; i < count; i++)
        states[indices[i]] = LIVE;
}

static pcow_status search_stretches(search *self, size_t first, size_t end, pcow_error *error) {
    pcow_patch *patch = self->patch;
    for (size_t i = first; i < end; i++) {
        const pcow_stretch *stretch = &patch->stretches[i];
        for (size_t page = stretch->first_page; page < stretch->end_page; page++) {
            if (stretch->is_rewritten || !pcow_page_is_indexed(&patch->stored.pages.pages[page]) ||
                !is_searching(self))
                continue;
            PCOW_TRY(pcow_patch_read_page(patch, page, error));
            mark_live(self, &patch->workspace->page);
        }
    }
    return PCOW_OK;
}

/* Equal values tend to lie together, so the search starts around the first that was removed. One
 * that does not end there may well take all the indices. */
static pcow_status search_copied(search *self, pcow_error *error) {
    const pcow_patch *patch = self->patch;
    const pcow_chunk *chunk = &patch->stored.pages;
    size_t middle = 0;
    while (middle < patch->stretch_count && patch->stretches[middle].removed.count == 0)
        middle++;
    const size_t first = middle - PCOW_MIN(middle, (size_t)NEIGHBOURS);
    const size_t end = PCOW_MIN(middle + 1 + NEIGHBOURS, patch->stretch_count);
    PCOW_TRY(search_stretches(self, first, end, error));
    if (!is_searching(self) || !pcow_any_copies_indices(patch))
        return PCOW_OK;
    const pcow_range last = pcow_page_range(&chunk->pages[pcow_end_of_indexed_pages(chunk) - 1]);
    pcow_source_expect(chunk->source, chunk->pages->offset,
                       last.offset + last.size - chunk->pages->offset);
    PCOW_TRY(search_stretches(self, 0, first, error));
    return search_stretches(self, end, patch->stretch_count, error);
}

/* Readers take the order of categories from the first row group, and put those that it lacks last.
 * So it keeps what another lists, which stays in the file in any case. */
static pcow_status keep_order_of_categories(search *self, pcow_error *error) {
    const pcow_patch *patch = self->patch;
    const pcow_rewrite_context *context = patch->context;
    if (patch->group != context->groups ||
        !pcow_conventions_orders_categories(patch->edit->conventions, patch->leaf_number))
        return PCOW_OK;
    for (size_t i = 1; i < context->group_count && is_searching(self); i++) {
        PCOW_CLEANUP(pcow_dictionary_close) pcow_dictionary listed = {0};
        PCOW_TRY(pcow_patch_foresee_entries(patch, &context->groups[i], &listed, error));
        pcow_dictionary_mark(&listed, self->entries, self->count, self->states, LIVE);
    }
    return PCOW_OK;
}

pcow_status pcow_find_dead_entries(pcow_patch *patch, const pcow_values *entries, size_t count,
                                   uint8_t *is_dead, pcow_error *error) {
    const bool keeps_unused =
        pcow_conventions_categories(patch->edit->conventions, patch->leaf_number) &&
        !patch->is_scrubbed;
    search self = {.patch = patch,
                   .entries = entries,
                   .count = count,
                   .states = is_dead,
                   .sweeps =
                       patch->is_scrubbed || (!keeps_unused && !pcow_any_copies_indices(patch))};
    if (patch->drops_unread) {
        memset(self.states, WANTED, count);
    } else if (patch->erases && !self.sweeps) {
        /* The removed values are mostly far fewer, so the entries are looked up in them. */
        PCOW_TRY(pcow_patch_list_removed(patch, error));
        pcow_dictionary_mark(&patch->removed, entries, count, self.states, WANTED);
    }
    for (size_t i = 0; i < patch->stretch_count && is_searching(&self); i++)
        if (pcow_holds_indices(&patch->stretches[i]))
            mark_live(&self, &patch->stretches[i].held);
    PCOW_TRY(search_copied(&self, error));
    PCOW_TRY(keep_order_of_categories(&self, error));
    const bool loses_unseen = is_searching(&self) && !keeps_unused;
    for (size_t i = 0; i < count; i++)
        is_dead[i] = is_dead[i] == WANTED || (is_dead[i] == UNSEEN && loses_unseen);
    return PCOW_OK;
}
