/* Settles a chunk's dictionary. It holds to these rules, each for some reader's sake:
 *
 * 1. No value stands in it twice.
 * 2. When it is full, the stretch at hand and all later ones stop using it.
 * 3. While any copied page uses it, live entries keep their indices and it does not shrink. A dead
 *    entry then gives its place to a new value or to a placeholder.
 * 4. Categories never stop using it, and get no placeholders: readers show unused entries too. */
#include <stdlib.h>

#include "surgery/rewrite/dictionary.h"

enum {
    FULL_SIZE = 1 << 20, /* where writers stop; an update may go on, to spare the later pages */
    WASTED_SHARE = 64,   /* dead entries are worth new indices at this part of a chunk */
    LONGEST_LEAP = 32,
    BLOCK = 32
};

#define NO_ENTRY UINT32_MAX

typedef struct settler {
    pcow_patch *patch;
    const pcow_values *stored;
    size_t categories;          /* the most that there may be; 0 for an ordinary column */
    const pcow_values *entries; /* the stored ones, then the new ones */
    pcow_dictionary table;      /* holds and finds those, once there is a value to look for */
    size_t count;               /* of those that fit */
    uint8_t *is_dead;           /* for each of those */
    uint32_t *new_index_of;     /* NULL while no entry moves */
} settler;

static uint32_t *indices_of(const pcow_stretch *stretch) {
    return PCOW_ITEMS(uint32_t, stretch->held.values.storage);
}

static size_t size_of(const pcow_values *entries, size_t count) {
    return pcow_values_offset(entries, count);
}

static pcow_status open_table(settler *self, pcow_error *error) {
    if (self->entries != self->stored)
        return PCOW_OK;
    self->entries = &self->table.entries;
    return pcow_dictionary_open(&self->table, self->stored, error);
}

/* A small update leaves most blocks without a fresh index. Within a block there is no branch, which
 * would be mispredicted at every other row of a large one. */
static void renumber_fresh(const pcow_stretch *stretch, uint32_t stored, const uint32_t *entry_of) {
    const size_t count = stretch->held.values.count;
    for (size_t first = 0; first < count; first += BLOCK) {
        uint32_t *indices = indices_of(stretch) + first, has_fresh = 0;
        const size_t size = PCOW_MIN(count - first, (size_t)BLOCK);
        for (size_t i = 0; i < size; i++)
            has_fresh |= indices[i] >= stored;
        for (size_t i = 0; has_fresh && i < size; i++) {
            const uint32_t index = indices[i], is_fresh = 0 - (uint32_t)(index >= stored);
            indices[i] = (index & ~is_fresh) | (entry_of[(index - stored) & is_fresh] & is_fresh);
        }
    }
}

/* Gives the fresh values of a stretch their entries, if there is room. */
static pcow_status enter_fresh(settler *self, pcow_stretch *stretch, bool *fits,
                               pcow_error *error) {
    const size_t stored_size = size_of(self->stored, self->stored->count);
    const size_t room =
        stretch->appended ? FULL_SIZE : PCOW_MAX(2 * (size_t)FULL_SIZE, stored_size / 4 * 5);
    PCOW_TRY(open_table(self, error));
    const pcow_values *entries = self->entries;
    pcow_buffer *found = &self->patch->workspace->scratch;
    pcow_buffer_clear(found);
    PCOW_TRY_MEMORY(pcow_buffer_extend(found, stretch->fresh.count * sizeof(uint32_t)), error);
    uint32_t *entry_of = PCOW_ITEMS(uint32_t, *found);
    PCOW_TRY(pcow_dictionary_add(&self->table, &stretch->fresh, entry_of, error));
    *fits = self->categories || entries->count == self->count ||
            pcow_values_bytes(entries).size <= room;
    if (!*fits)
        return PCOW_OK;
    renumber_fresh(stretch, (uint32_t)self->stored->count, entry_of);
    pcow_values_free(&stretch->fresh);
    self->count = entries->count;
    return PCOW_OK;
}

static pcow_status enter_all_fresh(settler *self, pcow_error *error) {
    pcow_patch *patch = self->patch;
    bool fits = true;
    for (size_t i = 0; i < patch->stretch_count; i++) {
        pcow_stretch *stretch = &patch->stretches[i];
        if (fits && stretch->is_held && stretch->fresh.count > 0)
            PCOW_TRY(enter_fresh(self, stretch, &fits, error));
        if (!fits) {
            stretch->is_indexed = false;
            stretch->must_rewrite |= pcow_copies_indices(patch, stretch);
        }
    }
    return fits ? PCOW_OK : pcow_splice_stretches(patch, error);
}

/* Gives the next indices to those of `entries` that have none, and lists them in `order`. */
static void keep_entries(const settler *self, const uint32_t *entries, size_t count,
                         uint32_t *order, size_t *kept) {
    uint32_t *index_of = self->new_index_of, next = (uint32_t)*kept;
    for (size_t i = 0; i < count && next < self->count; i++) {
        if (index_of[entries[i]] == NO_ENTRY) {
            order[next] = entries[i];
            index_of[entries[i]] = next++;
        }
    }
    *kept = next;
}

/* Closes the gaps, which takes new indices in every page. Unless their order has a meaning, the
 * entries go by first use, as in a fresh write: that keeps the indices of early pages narrow. */
static pcow_status compact(settler *self, bool keeps_order, pcow_error *error) {
    pcow_patch *patch = self->patch;
    for (size_t i = 0; i < patch->stretch_count; i++)
        patch->stretches[i].must_rewrite |= pcow_copies_indices(patch, &patch->stretches[i]);
    PCOW_TRY(pcow_splice_stretches(patch, error));
    memset(self->new_index_of, 0xFF, self->count * sizeof *self->new_index_of);
    pcow_buffer *list = &patch->workspace->scratch;
    pcow_buffer_clear(list);
    uint32_t *order = (void *)pcow_buffer_extend(list, self->count * sizeof *order);
    PCOW_TRY_MEMORY(order, error);
    size_t kept = 0;
    for (uint32_t entry = 0; keeps_order && entry < self->count; entry++)
        if (!self->is_dead[entry])
            keep_entries(self, &entry, 1, order, &kept);
    for (size_t i = 0; i < patch->stretch_count; i++) {
        const pcow_stretch *stretch = &patch->stretches[i];
        if (stretch->is_indexed && stretch->fresh.count > 0)
            return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                             "a row runs from a page without the dictionary into one with it");
        if (!keeps_order && pcow_holds_indices(stretch))
            keep_entries(self, indices_of(stretch), stretch->held.values.count, order, &kept);
    }
    pcow_values_gather(&patch->dictionary, self->entries, order, kept);
    return PCOW_OK;
}

/* Fills the gaps. Only new entries move, which no copied page uses. */
static void refill(settler *self, const pcow_values *placeholders) {
    pcow_values *out = &self->patch->dictionary;
    const size_t stored = self->stored->count;
    size_t next_new = stored, next_placeholder = 0;
    while (out->count < stored || next_new < self->count) {
        const size_t place = out->count;
        size_t end = place;
        for (; end < stored && !self->is_dead[end]; end++)
            self->new_index_of[end] = (uint32_t)end;
        if (end > place) {
            pcow_values_append_range(out, self->entries, place, end - place);
        } else if (next_new < self->count) {
            self->new_index_of[next_new] = (uint32_t)place;
            pcow_values_append_range(out, self->entries, next_new++, 1);
        } else {
            self->patch->is_placeholder[place] = true;
            pcow_values_append_range(out, placeholders, next_placeholder++, 1);
        }
        if (out->count == place)
            return; /* memory has run out, which the dictionary remembers */
    }
}

static pcow_status replace_dead(settler *self, size_t unfilled, pcow_error *error) {
    self->patch->is_placeholder = PCOW_NEW(&self->patch->arena, bool, self->count);
    PCOW_TRY_MEMORY(self->patch->is_placeholder, error);
    PCOW_AUTO(pcow_values) placeholders = {0};
    PCOW_TRY(pcow_make_placeholders(&self->patch->leaf->type, self->entries, unfilled,
                                    &placeholders, error));
    refill(self, &placeholders);
    return PCOW_OK;
}

static bool is_one_cell(const pcow_patch *patch) {
    const pcow_group_plan *group = patch->group;
    return group->delete_count == 0 && group->appended == 0 &&
           pcow_count_changes(group, patch->leaf_number, 0, group->rows) == 1;
}

static bool is_worth_compacting(const pcow_patch *patch, size_t dead_size) {
    const pcow_chunk *chunk = &patch->stored.pages;
    size_t size = chunk->dictionary_page.header.uncompressed_size;
    for (size_t i = 0; i < chunk->page_count; i++)
        size += chunk->pages[i].header.uncompressed_size;
    return dead_size >= size / WASTED_SHARE && patch->context->stamp.is_present &&
           !is_one_cell(patch);
}

/* Makes the new entries, or none when the stored ones are right. */
static pcow_status arrange(settler *self, bool *is_sorted, pcow_error *error) {
    pcow_patch *patch = self->patch;
    const pcow_values *entries = self->entries;
    size_t dead = 0, dead_size = 0;
    for (size_t entry = 0; entry < self->count; entry++) {
        if (self->is_dead[entry]) {
            dead++;
            dead_size += size_of(entries, entry + 1) - size_of(entries, entry);
        }
    }
    *is_sorted &= self->count == self->stored->count;
    if (dead > 0)
        pcow_values_reserve_like(&patch->dictionary, entries);
    if (dead == 0) {
        if (self->count > self->stored->count)
            pcow_values_append_range(&patch->dictionary, entries, 0, self->count);
        return PCOW_OK;
    }
    self->new_index_of = calloc(self->count + 1, sizeof *self->new_index_of);
    PCOW_TRY_MEMORY(self->new_index_of, error);
    const size_t unfilled = dead - PCOW_MIN(dead, self->count - self->stored->count);
    const bool can_refill =
        !self->categories && (unfilled == 0 || pcow_has_placeholders(&patch->leaf->type));
    if (!can_refill || !pcow_any_copies_indices(patch) ||
        is_worth_compacting(patch, dead_size / dead * unfilled))
        return compact(self, *is_sorted || self->categories, error);
    *is_sorted = false;
    return replace_dead(self, unfilled, error);
}

/* Lists the stored entries that the new dictionary has in the same order. */
static void list_kept(const settler *self, pcow_buffer *kept) {
    const pcow_values *stored = self->stored, *made = &self->patch->dictionary;
    const uint32_t *index_of = self->new_index_of;
    pcow_buffer_clear(kept);
    if (!index_of) {
        pcow_kept_add(kept, 0, 0, size_of(stored, stored->count));
        return;
    }
    for (size_t first = 0, end, next = 0; first < stored->count; first = end) {
        end = first + 1;
        if (self->is_dead[first] || index_of[first] == NO_ENTRY)
            continue;
        while (end < stored->count && !self->is_dead[end] && index_of[end] == index_of[end - 1] + 1)
            end++;
        /* An entry that has lost its first use moves far on, and must not hide those between. */
        if (index_of[first] < next || index_of[first] > next + LONGEST_LEAP + (end - first))
            continue;
        const size_t start = size_of(stored, first);
        pcow_kept_add(kept, start, size_of(made, index_of[first]), size_of(stored, end) - start);
        next = index_of[first] + (end - first);
    }
}

static pcow_status write_dictionary(settler *self, bool is_sorted, pcow_error *error) {
    pcow_patch *patch = self->patch;
    PCOW_TRY(pcow_values_status(&patch->dictionary, error));
    if (self->categories &&
        patch->dictionary.count > PCOW_MAX(self->categories, self->stored->count))
        return PCOW_FAIL(error, PCOW_BAD_BATCH,
                         "it would have %zu categories, and the index type that ARROW:schema gives "
                         "it holds %zu",
                         patch->dictionary.count, self->categories);
    pcow_new_page *page = &patch->dictionary_page;
    const double old_ratio = pcow_old_ratio(&patch->stored.pages.dictionary_page, 1, self->count,
                                            self->count - self->stored->count);
    const pcow_chunk *chunk = &patch->stored.pages;
    pcow_buffer *kept = &patch->workspace->kept;
    list_kept(self, kept);
    const pcow_edited edited = {pcow_buffer_bytes(&chunk->dictionary_stream),
                                chunk->dictionary_page.header.uncompressed_size,
                                PCOW_ITEMS(const pcow_kept, *kept),
                                PCOW_ITEM_COUNT(pcow_kept, *kept), .was_expected = false};
    const bool is_edited =
        edited.stream.size > 0 && !kept->failed && patch->leaf->type.physical != PCOW_BOOLEAN;
    const pcow_heritage old = {is_edited ? &edited : NULL, old_ratio, &patch->found_level};
    *page = (pcow_new_page){
        .page.header = {.encoding = patch->style.dictionary_encoding, .is_sorted = is_sorted}};
    PCOW_TRY(pcow_encode_dictionary(&patch->style.pages, patch->leaf->type.physical,
                                    &patch->dictionary, old, patch->workspace,
                                    &patch->dictionary_bytes, &page->page, error));
    page->bytes = patch->dictionary_bytes.data;
    return PCOW_OK;
}

/* Gives a held stretch that lost the dictionary values of its own. */
static void spell_out(const settler *self, const pcow_stretch *stretch, pcow_records *out) {
    const pcow_records *held = &stretch->held;
    const size_t stored = self->stored->count;
    pcow_records_reset(out, held->leaf, false);
    pcow_records_append_levels(out, held, pcow_records_all(held));
    for (size_t i = 0; i < held->values.count; i++) {
        const uint32_t index = pcow_records_indices(held)[i];
        pcow_values_append(&out->values, index < stored
                                             ? pcow_values_get(self->stored, index)
                                             : pcow_values_get(&stretch->fresh, index - stored));
    }
}

static pcow_status encode_held(const settler *self, pcow_stretch *stretch, pcow_error *error) {
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(self->patch->context->workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    if (!stretch->is_indexed) {
        spell_out(self, stretch, &workspace->patched);
        PCOW_TRY(pcow_records_status(&workspace->patched, error));
        return pcow_encode_stretch(self->patch, stretch, &workspace->patched, NULL, workspace,
                                   error);
    }
    uint32_t *indices = indices_of(stretch);
    const uint32_t *index_of = self->new_index_of;
    for (size_t i = 0, count = index_of ? stretch->held.values.count : 0; i < count; i++)
        indices[i] = index_of[indices[i]];
    return pcow_encode_stretch(self->patch, stretch, &stretch->held,
                               pcow_patch_entries(self->patch), workspace, error);
}

static bool is_held(const pcow_stretch *stretch) {
    return stretch->is_held;
}

static pcow_status encode_task(void *context, size_t index, pcow_error *error) {
    const settler *self = context;
    pcow_stretch *stretch = &self->patch->stretches[index];
    if (!stretch->is_held)
        return PCOW_OK;
    const pcow_status status = encode_held(self, stretch, error);
    pcow_records_free(&stretch->held);
    pcow_values_free(&stretch->fresh);
    return status;
}

static pcow_status settle(settler *self, pcow_error *error) {
    pcow_patch *patch = self->patch;
    pcow_chunk *chunk = &patch->stored.pages;
    PCOW_TRY(pcow_chunk_load_dictionary(chunk, patch->workspace, error));
    self->entries = self->stored;
    self->count = self->stored->count;
    const pcow_values *first = patch->context->first_entries;
    if (first && first[patch->leaf_number].count > 0) {
        PCOW_TRY(open_table(self, error));
        PCOW_TRY(pcow_dictionary_add(&self->table, &first[patch->leaf_number], NULL, error));
        self->count = self->entries->count;
    }
    PCOW_TRY(enter_all_fresh(self, error));
    patch->has_dictionary = pcow_any_copies_indices(patch);
    for (size_t i = 0; i < patch->stretch_count; i++)
        patch->has_dictionary |= pcow_holds_indices(&patch->stretches[i]);
    if (patch->has_dictionary) {
        self->is_dead = calloc(self->count + 1, 1);
        PCOW_TRY_MEMORY(self->is_dead, error);
        bool is_sorted = chunk->dictionary_page.header.is_sorted;
        PCOW_TRY(pcow_find_dead_entries(patch, self->entries, self->count, self->is_dead, error));
        PCOW_TRY(arrange(self, &is_sorted, error));
        if (self->new_index_of || self->count > self->stored->count || !chunk->has_dictionary)
            PCOW_TRY(write_dictionary(self, is_sorted, error));
    }
    return pcow_for_each_stretch(patch, is_held, encode_task, self, error);
}

pcow_status pcow_settle_dictionary(pcow_patch *patch, pcow_error *error) {
    const pcow_chunk *chunk = &patch->stored.pages;
    patch->has_dictionary = chunk->has_dictionary;
    patch->dictionary_page.page = chunk->dictionary_page;
    pcow_values_reset(&patch->dictionary, patch->leaf->type.width);
    bool holds_any = false;
    for (size_t i = 0; i < patch->stretch_count; i++)
        holds_any |= patch->stretches[i].is_held;
    /* One whose pages have all been dropped goes unread too. */
    if (!holds_any && patch->erases)
        patch->has_dictionary &= pcow_any_copies_indices(patch);
    if (!holds_any && !(patch->has_dictionary && patch->erases))
        return PCOW_OK;
    settler self = {.patch = patch,
                    .stored = &chunk->dictionary,
                    .categories =
                        pcow_conventions_categories(patch->edit->conventions, patch->leaf_number)};
    const pcow_status status = settle(&self, error);
    pcow_dictionary_close(&self.table);
    free(self.is_dead);
    free(self.new_index_of);
    return status;
}
