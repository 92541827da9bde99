/* Puts the changes into a stretch. Rows between two changes move as one span of levels and one of
 * values or dictionary indices, so no value is built for them. */
#include "surgery/rewrite/splice.h"

/* Values of their own enter indexed records under indices that the dictionary settles later. */
static void put_fresh(const pcow_splicer *self, const pcow_records *from, pcow_span span) {
    pcow_values *fresh = &self->stretch->fresh;
    const size_t next = self->dictionary->count + fresh->count;
    pcow_records_append_levels(self->out, from, span);
    uint8_t *indices = pcow_values_extend(&self->out->values, span.values);
    for (size_t i = 0; indices && i < span.values; i++)
        pcow_store_u32(indices + i * sizeof(uint32_t), (uint32_t)(next + i));
    pcow_values_append_range(fresh, &from->values, span.value, span.values);
}

static void put(const pcow_splicer *self, const pcow_cell *cell) {
    if (!cell->records)
        pcow_records_add_slot(self->out, 0, cell->level);
    else if (self->out->is_indexed && !cell->records->is_indexed)
        put_fresh(self, cell->records, cell->span);
    else
        pcow_records_append(self->out, cell->records, cell->span, self->dictionary);
}

static pcow_status put_new(const pcow_splicer *self, const pcow_cell *cell, size_t batch_row,
                           pcow_error *error) {
    const pcow_patch *patch = self->patch;
    if (!cell->records || self->is_restricted)
        PCOW_TRY(pcow_in_batch_row(
            pcow_cell_check(cell, patch->edit, patch->leaf, patch->leaf_number, error), error,
            batch_row));
    put(self, cell);
    return PCOW_OK;
}

static void note_kept(const pcow_splicer *self, pcow_span stored) {
    const pcow_values *values = &self->workspace->page.values;
    const size_t start = pcow_values_offset(values, stored.value);
    pcow_kept_add(&self->workspace->kept, start, self->out->values.storage.size,
                  pcow_values_offset(values, stored.value + stored.values) - start);
}

/* Puts the stored rows that follow `done`, up to the start of `next`. */
static void put_between(const pcow_splicer *self, pcow_span done, pcow_span next) {
    const size_t row = done.row + done.rows, slot = done.slot + done.slots;
    const size_t value = done.value + done.values;
    const pcow_span between = {row,   next.row - row,    slot, next.slot - slot,
                               value, next.value - value};
    if (between.values > 0 && self->stretch->is_edited)
        note_kept(self, between);
    if (between.slots > 0)
        put(self, &(pcow_cell){&self->workspace->page, between, 0});
}

static bool is_stored(const pcow_splicer *self, const pcow_cell *cell, pcow_span stored) {
    const pcow_records *page = &self->workspace->page, *given = cell->records;
    if (!given)
        return stored.slots == 1 && stored.values == 0 &&
               pcow_records_definition(page, stored.slot) == cell->level;
    const pcow_span span = cell->span;
    if (span.slots != stored.slots || span.values != stored.values)
        return false;
    for (size_t i = 0; i < span.slots; i++)
        if (pcow_records_definition(given, span.slot + i) !=
                pcow_records_definition(page, stored.slot + i) ||
            pcow_records_repetition(given, span.slot + i) !=
                pcow_records_repetition(page, stored.slot + i))
            return false;
    for (size_t i = 0; i < span.values; i++)
        if (!pcow_bytes_equal(pcow_records_value(given, self->dictionary, span.value + i),
                              pcow_records_value(page, self->dictionary, stored.value + i)))
            return false;
    return true;
}

static void note_removed(const pcow_splicer *self, pcow_span stored) {
    const pcow_records *page = &self->workspace->page;
    pcow_values *removed = &self->stretch->removed;
    self->stretch->is_changed = true;
    if (!page->is_indexed)
        pcow_values_append_range(removed, &page->values, stored.value, stored.values);
    else if (stored.values > 0)
        pcow_values_gather(removed, self->dictionary, pcow_records_indices(page) + stored.value,
                           stored.values);
}

/* Applies the workspace's changes to the run in it. `done` becomes the last row that changed. */
static pcow_status apply_changes(const pcow_splicer *self, int64_t first_row, pcow_span *done,
                                 pcow_error *error) {
    const pcow_records *page = &self->workspace->page;
    const pcow_change *changes = PCOW_ITEMS(const pcow_change, self->workspace->changes);
    const size_t count = PCOW_ITEM_COUNT(pcow_change, self->workspace->changes);
    pcow_span stored = {0};
    for (size_t i = 0; i < count;) {
        const int64_t row = changes[i].row;
        const size_t skipped = (size_t)(row - first_row) - stored.row - stored.rows;
        stored = pcow_records_next(page, pcow_records_next(page, stored, skipped), 1);
        pcow_cell cell = {page, stored, 0};
        for (; i < count && changes[i].row == row; i++)
            if (changes[i].cells)
                pcow_cell_update(&cell, changes[i].cells, changes[i].batch_row);
        const pcow_change *last = &changes[i - 1];
        if (last->cells && is_stored(self, &cell, stored))
            continue;
        put_between(self, *done, stored);
        note_removed(self, stored);
        if (last->cells) {
            pcow_stretch_mark_row(self->stretch, row);
            PCOW_TRY(put_new(self, &cell, pcow_cells_origin(last->cells, last->batch_row), error));
        }
        *done = stored;
    }
    return PCOW_OK;
}

static void replace_all(const pcow_splicer *self, pcow_span *done) {
    const pcow_records *given = &self->gathered->records;
    *done = pcow_records_all(&self->workspace->page);
    note_removed(self, *done);
    put(self, &(pcow_cell){given, pcow_records_all(given), 0});
    self->stretch->is_edited = false;
}

static pcow_status count_stored(const pcow_splicer *self, pcow_error *error) {
    const pcow_records *page = &self->workspace->page;
    pcow_summary_needs needs = self->patch->style.needs;
    needs.bounds = false;
    pcow_summary run;
    PCOW_TRY(pcow_summarize(page, pcow_records_all(page), self->dictionary, needs, self->workspace,
                            &self->stretch->arena, &run, error));
    pcow_summary_count(&self->stretch->before, page->leaf, &run, 1);
    self->stretch->stored_values += page->values.count;
    return PCOW_OK;
}

static pcow_status read_run(const pcow_splicer *self, size_t first, pcow_error *error) {
    pcow_chunk *chunk = &self->patch->stored.pages;
    pcow_workspace *workspace = self->workspace;
    pcow_status status = PCOW_OK;
    workspace->codecs.expects_edit = self->stretch->is_edited;
    if (workspace->changes.size > 0)
        status = pcow_chunk_read(chunk, first, workspace, error);
    else if (self->stretch->must_rewrite)
        status = pcow_chunk_read_slots(chunk, first, workspace, error);
    workspace->codecs.expects_edit = false;
    return status;
}

static pcow_status splice_run(const pcow_splicer *self, size_t first, size_t end,
                              pcow_error *error) {
    pcow_patch *patch = self->patch;
    pcow_chunk *chunk = &patch->stored.pages;
    pcow_workspace *workspace = self->workspace;
    const int64_t first_row = chunk->pages[first].first_row;
    int64_t rows = 0;
    for (size_t i = first; self->stretch->is_touched && i < end; i++)
        rows += (int64_t)chunk->pages[i].rows;
    PCOW_TRY(pcow_list_changes(patch->group, patch->leaf_number, first_row, rows,
                               &workspace->changes, error));
    PCOW_TRY(read_run(self, first, error));
    if (!self->is_restricted)
        PCOW_TRY(pcow_gather_cells(workspace, self->gathered, error));
    pcow_span done = {0};
    if (!pcow_is_dense(self))
        PCOW_TRY(apply_changes(self, first_row, &done, error));
    else if (!pcow_is_replaced(self, first_row))
        PCOW_TRY(pcow_splice_dense(self, first_row, &done, error));
    else
        replace_all(self, &done);
    if (!self->stretch->is_changed && !self->stretch->must_rewrite)
        return PCOW_OK;
    const pcow_records *page = &workspace->page;
    put_between(self, done,
                (pcow_span){.row = page->rows, .slot = page->slots, .value = page->values.count});
    return count_stored(self, error);
}

/* Puts `count` rows of an append, from its row `first` on. */
static pcow_status put_appended(const pcow_splicer *self, const pcow_append *append, size_t first,
                                size_t count, pcow_error *error) {
    const pcow_cells *cells = &append->batch->leaves[self->patch->leaf_number];
    if (!append->batch_rows && cells->kind == PCOW_CELLS_GIVEN && !cells->unchanged &&
        !self->is_restricted) {
        pcow_span span = pcow_records_row(&cells->records, first);
        const pcow_span last = pcow_records_row(&cells->records, first + count - 1);
        span.rows = count;
        span.slots = last.slot + last.slots - span.slot;
        span.values = last.value + last.values - span.value;
        put(self, &(pcow_cell){&cells->records, span, 0});
        return PCOW_OK;
    }
    /* A batch that was made for a table knows nothing of a column that only the file has. */
    const pcow_node *node = (cells->records.leaf ? cells->records.leaf : self->patch->leaf)->node;
    for (size_t i = first; i < first + count; i++) {
        const size_t batch_row = append->batch_rows ? append->batch_rows[i] : i;
        const pcow_cell cell = pcow_appended_cell(cells, node, batch_row);
        PCOW_TRY(put_new(self, &cell, pcow_cells_origin(cells, batch_row), error));
    }
    return PCOW_OK;
}

static pcow_status splice_appended(const pcow_splicer *self, pcow_error *error) {
    const pcow_append *append = PCOW_ITEMS(const pcow_append, self->patch->edit->appends);
    size_t skipped = self->stretch->first_appended;
    for (size_t left = self->stretch->appended; left > 0; append++) {
        const size_t first = PCOW_MIN(skipped, append->count);
        const size_t count = PCOW_MIN(left, append->count - first);
        if (count > 0)
            PCOW_TRY(put_appended(self, append, first, count, error));
        skipped -= first;
        left -= count;
        self->stretch->is_changed = true;
    }
    return PCOW_OK;
}

static pcow_status make_row_marks(const pcow_patch *patch, pcow_stretch *stretch,
                                  pcow_error *error) {
    if (!stretch->is_touched || !patch->group->update_count ||
        stretch->first_page == stretch->end_page)
        return PCOW_OK;
    const pcow_page *pages = patch->stored.pages.pages;
    size_t end = (size_t)pages[stretch->first_page].first_row;
    stretch->first_word = end / 64;
    for (size_t i = stretch->first_page; i < stretch->end_page; i++)
        end = PCOW_MAX(end, (size_t)pages[i].first_row) + pages[i].rows;
    stretch->word_count = (end + 63) / 64 - stretch->first_word;
    stretch->changed_rows = PCOW_NEW(&stretch->arena, uint64_t, stretch->word_count);
    return pcow_arena_status(&stretch->arena, error);
}

/* `indices` is NULL, or gets the new place of each value. */
static pcow_status drop_repeats(pcow_values *values, uint32_t *indices, pcow_error *error) {
    PCOW_CLEANUP(pcow_dictionary_close) pcow_dictionary distinct = {0};
    PCOW_TRY(pcow_dictionary_open(&distinct, &(pcow_values){.width = values->width}, error));
    PCOW_TRY(pcow_dictionary_add(&distinct, values, indices, error));
    const pcow_values all = *values;
    *values = distinct.entries;
    distinct.entries = all;
    return PCOW_OK;
}

/* Long values wait for the rest of the chunk once each, however many rows had or get them. */
static pcow_status shrink_held(const pcow_splicer *self, pcow_error *error) {
    enum { LONG_VALUE = 64 };
    pcow_values *fresh = &self->stretch->fresh, *removed = &self->stretch->removed;
    const size_t count = removed->count;
    if (removed->storage.size > LONG_VALUE * count)
        PCOW_TRY(drop_repeats(removed, NULL, error));
    /* The difference of these two stays the number of values that are kept. */
    self->stretch->stored_values -= count - removed->count;
    if (fresh->storage.size <= LONG_VALUE * fresh->count)
        return PCOW_OK;
    pcow_buffer *scratch = &self->workspace->scratch;
    pcow_buffer_clear(scratch);
    uint32_t *places = (void *)pcow_buffer_extend(scratch, fresh->count * sizeof *places);
    PCOW_TRY_MEMORY(places, error);
    PCOW_TRY(drop_repeats(fresh, places, error));
    const uint32_t stored = (uint32_t)self->dictionary->count;
    uint32_t *indices = PCOW_ITEMS(uint32_t, self->out->values.storage);
    for (size_t i = 0; i < self->out->values.count; i++)
        indices[i] = indices[i] < stored ? indices[i] : stored + places[indices[i] - stored];
    return PCOW_OK;
}

static pcow_status splice(const pcow_splicer *self, pcow_error *error) {
    const pcow_patch *patch = self->patch;
    pcow_stretch *stretch = self->stretch;
    pcow_records_reset(self->out, patch->leaf, stretch->is_indexed);
    pcow_values_reset(&stretch->fresh, patch->leaf->type.width);
    pcow_values_reset(&stretch->removed, patch->leaf->type.width);
    pcow_buffer_clear(&self->workspace->kept);
    stretch->is_edited =
        !stretch->is_indexed && stretch->end_page == stretch->first_page + 1 &&
        patch->stored.pages.pages[stretch->first_page].header.encoding == PCOW_PLAIN;
    stretch->before = pcow_summary_empty(patch->leaf, &stretch->arena);
    PCOW_TRY(make_row_marks(patch, stretch, error));
    for (size_t first = stretch->first_page, end; first < stretch->end_page; first = end) {
        end = pcow_chunk_run_end(&patch->stored.pages, first);
        PCOW_TRY(splice_run(self, first, end, error));
    }
    PCOW_TRY(splice_appended(self, error));
    PCOW_TRY(pcow_records_status(self->out, error));
    PCOW_TRY(pcow_values_status(&stretch->fresh, error));
    PCOW_TRY(pcow_values_status(&stretch->removed, error));
    stretch->is_rewritten = stretch->is_changed || stretch->must_rewrite;
    stretch->is_held = stretch->is_rewritten && stretch->is_indexed;
    if (!stretch->is_rewritten || stretch->is_held)
        return stretch->is_held ? shrink_held(self, error) : PCOW_OK;
    return pcow_encode_stretch(patch, stretch, self->out, NULL, self->workspace, error);
}

static bool is_due(const pcow_stretch *stretch) {
    return !stretch->is_rewritten && (stretch->is_touched || stretch->must_rewrite);
}

static bool is_encoded_at_once(const pcow_stretch *stretch) {
    return is_due(stretch) && !stretch->is_indexed;
}

static pcow_status splice_task(void *context, size_t index, pcow_error *error) {
    pcow_patch *patch = context;
    pcow_stretch *stretch = &patch->stretches[index];
    if (!is_due(stretch))
        return PCOW_OK;
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(patch->context->workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    const pcow_splicer self = {
        .patch = patch,
        .stretch = stretch,
        .workspace = workspace,
        .dictionary = &patch->stored.pages.dictionary,
        .gathered = &(pcow_cells){.kind = PCOW_CELLS_GIVEN},
        .out = stretch->is_indexed ? &stretch->held : &workspace->patched,
        .is_restricted = pcow_conventions_restrict(patch->edit->conventions, patch->leaf_number)};
    const pcow_status status = splice(&self, error);
    /* Its changes are in it now, or made no difference. */
    stretch->is_touched = false;
    return status;
}

pcow_status pcow_splice_stretches(pcow_patch *patch, pcow_error *error) {
    pcow_chunk *chunk = &patch->stored.pages;
    for (size_t i = 0; i < patch->stretch_count; i++) {
        const pcow_stretch *stretch = &patch->stretches[i];
        bool needs_dictionary = stretch->is_indexed;
        for (size_t page = stretch->first_page; page < stretch->end_page; page++)
            needs_dictionary |= pcow_page_is_indexed(&chunk->pages[page]);
        if (is_due(stretch) && needs_dictionary)
            PCOW_TRY(pcow_chunk_load_dictionary(chunk, patch->workspace, error));
    }
    return pcow_for_each_stretch(patch, is_encoded_at_once, splice_task, patch, error);
}
