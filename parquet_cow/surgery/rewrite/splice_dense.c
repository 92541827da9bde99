/* Splices a page row by row, which beats moving spans when they are only a few rows long. The rows
 * are spliced as numbers of values, whatever their type, and the values are gathered at the end. */
#include "surgery/rewrite/splice.h"

enum {
    LONGEST_MEAN_SPAN = 32,
    FEW = 16,  /* with more than this part of its values gone, no codec keeps a page's matches */
    STRIDE = 8 /* so many rows move at once, wanted or not, where there is room */
};

/* Where the next item of each list is read or written. */
typedef struct cursors {
    const uint32_t *stored; /* for each stored value, its number among the dictionary or the page */
    const uint32_t *stored_end;
    uint8_t *levels;
    uint32_t *numbers; /* the same for the new page; values that are put in count on from those */
    uint32_t *put;     /* their numbers among the gathered cells */
    uint32_t *removed;
} cursors;

bool pcow_is_dense(const pcow_splicer *self) {
    const pcow_records *page = &self->workspace->page;
    const pcow_change *changes = PCOW_ITEMS(const pcow_change, self->workspace->changes);
    const size_t count = PCOW_ITEM_COUNT(pcow_change, self->workspace->changes);
    if (count == 0 || count < page->rows / LONGEST_MEAN_SPAN || page->leaf->max_repetition ||
        page->is_indexed != self->out->is_indexed || page->values.count == 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if ((changes[i].cells && changes[i].cells != self->gathered) ||
            (i > 0 && changes[i].row == changes[i - 1].row))
            return false;
    return true;
}

/* `levels` is NULL in a required column. */
PCOW_INLINE void keep_rows(cursors *at, const uint8_t *levels, uint8_t max, size_t first,
                           size_t end) {
    size_t values = end - first;
    /* No row is added, so there is as much room to write as there is to read. */
    if (values < STRIDE && max <= 1 && at->stored_end - at->stored >= STRIDE) {
        if (levels) {
            const uint64_t kept = pcow_load_u64(levels + first) & ((UINT64_C(1) << 8 * values) - 1);
            pcow_store_u64(at->levels, kept);
            at->levels += values;
            values = kept * UINT64_C(0x0101010101010101) >> 56;
        }
        memcpy(at->numbers, at->stored, STRIDE * sizeof(uint32_t));
    } else {
        if (levels) {
            memcpy(at->levels, levels + first, values);
            at->levels += values;
            values = pcow_count_level(levels + first, values, max);
        }
        memcpy(at->numbers, at->stored, values * sizeof(uint32_t));
    }
    at->numbers += values;
    at->stored += values;
}

/* The values that the stored numbers refer to. */
static const pcow_values *old_values(const pcow_splicer *self) {
    return self->out->is_indexed ? self->dictionary : &self->workspace->page.values;
}

static void splice_rows(const pcow_splicer *self, int64_t first_row, cursors *result,
                        bool *is_changed) {
    const pcow_change *changes = PCOW_ITEMS(const pcow_change, self->workspace->changes);
    const size_t count = PCOW_ITEM_COUNT(pcow_change, self->workspace->changes);
    const uint8_t max = self->patch->leaf->max_definition;
    const uint8_t *levels = max ? self->workspace->page.definition.data : NULL;
    const pcow_values old = *old_values(self), new = self->gathered->records.values;
    const uint8_t *new_levels = self->gathered->records.definition.data;
    const bool is_indexed = self->out->is_indexed;
    uint32_t next_index = (uint32_t)(old.count + self->stretch->fresh.count), next_new = 0;
    cursors at = *result;
    size_t done = 0;
    for (const pcow_change *change = changes; change < changes + count; change++) {
        const size_t row = (size_t)(change->row - first_row);
        keep_rows(&at, levels, max, done, row);
        done = row;
        const bool is_set = change->cells != NULL;
        const uint8_t old_level = levels ? levels[row] : 0;
        const uint8_t level = levels && is_set ? new_levels[change->batch_row] : 0;
        const uint32_t number = next_new;
        const bool has_old = old_level == max, has_new = is_set && level == max;
        next_new += has_new;
        if (is_set && level == old_level &&
            (!has_new ||
             pcow_bytes_equal(pcow_values_get(&old, *at.stored), pcow_values_get(&new, number))))
            continue;
        *is_changed = true;
        if (is_set)
            pcow_stretch_mark_row(self->stretch, change->row);
        done++;
        if (has_old)
            *at.removed++ = *at.stored++;
        if (is_set && levels)
            *at.levels++ = level;
        if (has_new) {
            *at.numbers++ = is_indexed ? next_index++ : (uint32_t)old.count + number;
            *at.put++ = number;
        }
    }
    keep_rows(&at, levels, max, done, self->workspace->page.rows);
    *result = at;
}

static pcow_status make_lists(const pcow_splicer *self, cursors *at, pcow_error *error) {
    const pcow_records *page = &self->workspace->page;
    const size_t changes = PCOW_ITEM_COUNT(pcow_change, self->workspace->changes);
    const size_t stored = page->values.count;
    pcow_buffer *lists = &self->workspace->scratch, *levels = &self->out->definition;
    pcow_buffer_clear(lists);
    if (!pcow_buffer_extend(lists, (stored + page->rows + 2 * changes) * sizeof(uint32_t)) ||
        !pcow_buffer_reserve(levels, page->rows))
        return PCOW_OUT_OF_MEMORY(error);
    uint32_t *in_order = PCOW_ITEMS(uint32_t, *lists);
    for (uint32_t i = 0; !page->is_indexed && i < stored; i++)
        in_order[i] = i;
    at->stored = page->is_indexed ? pcow_records_indices(page) : in_order;
    at->stored_end = at->stored + stored;
    at->levels = levels->data + levels->size;
    at->numbers = in_order + stored;
    at->put = at->numbers + page->rows;
    at->removed = at->put + changes;
    return PCOW_OK;
}

/* Follows the gathering of the values that have these numbers. */
static void note_kept(const pcow_splicer *self, const uint32_t *numbers, size_t count) {
    const pcow_values *old = old_values(self), *made = &self->out->values;
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1;
             end < count && numbers[end] < old->count && numbers[end] == numbers[end - 1] + 1;)
            end++;
        const size_t start = pcow_values_offset(made, first);
        if (numbers[first] < old->count)
            pcow_kept_add(&self->workspace->kept, pcow_values_offset(old, numbers[first]), start,
                          pcow_values_offset(made, end) - start);
    }
}

static pcow_status gather_values(const pcow_splicer *self, cursors first, cursors end,
                                 pcow_error *error) {
    const pcow_values *old = old_values(self), *new = &self->gathered->records.values;
    const size_t count = (size_t)(end.numbers - first.numbers);
    pcow_values_gather(&self->stretch->removed, old, first.removed,
                       (size_t)(end.removed - first.removed));
    if (self->out->is_indexed) {
        pcow_values_gather(&self->stretch->fresh, new, first.put, (size_t)(end.put - first.put));
        uint8_t *indices = pcow_values_extend(&self->out->values, count);
        if (indices)
            memcpy(indices, first.numbers, count * sizeof(uint32_t));
        return PCOW_OK;
    }
    if (self->gathered->records.rows == self->workspace->page.rows) {
        pcow_values_append_range(&self->out->values, new, 0, new->count);
    } else {
        pcow_values *both = &self->workspace->gathered;
        pcow_values_reset(both, old->width);
        pcow_values_append_range(both, old, 0, old->count);
        pcow_values_append_range(both, new, 0, new->count);
        PCOW_TRY(pcow_values_status(both, error));
        pcow_values_gather(&self->out->values, both, first.numbers, count);
    }
    PCOW_TRY(pcow_values_status(&self->out->values, error));
    if (self->stretch->is_edited)
        note_kept(self, first.numbers, count);
    return PCOW_OK;
}

pcow_status pcow_splice_dense(const pcow_splicer *self, int64_t first_row, pcow_span *done,
                              pcow_error *error) {
    const pcow_records *page = &self->workspace->page;
    cursors first;
    PCOW_TRY(make_lists(self, &first, error));
    cursors end = first;
    bool is_changed = false;
    splice_rows(self, first_row, &end, &is_changed);
    if (!is_changed)
        return PCOW_OK;
    const size_t deleted =
        PCOW_ITEM_COUNT(pcow_change, self->workspace->changes) - self->gathered->records.rows;
    self->out->rows += page->rows - deleted;
    self->out->slots += page->rows - deleted;
    self->out->definition.size += (size_t)(end.levels - first.levels);
    self->stretch->is_changed = true;
    self->stretch->is_edited &= (size_t)(end.removed - first.removed) <= page->values.count / FEW;
    *done = pcow_records_all(page);
    return gather_values(self, first, end, error);
}
