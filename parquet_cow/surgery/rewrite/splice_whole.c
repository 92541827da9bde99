/* Tells when the batch's cells had better take the place of a page as they are. Nothing is then
 * asked of a row but whether it changes. */
#include "surgery/rewrite/splice.h"

/* With more than one row in so many equal, keeping those costs less than entering them anew. */
enum { EQUAL_SHARE = 2, SAMPLE = 256 };

/* The values of one side, as its rows go by. */
typedef struct side {
    const uint8_t *levels; /* NULL when every row has a value */
    const uint32_t *indices;
    pcow_values values;
    size_t next;
    size_t last;
} side;

static side side_of(const pcow_records *records, const pcow_values *dictionary) {
    return (side){records->values.count < records->rows ? records->definition.data : NULL,
                  records->is_indexed ? pcow_records_indices(records) : NULL,
                  records->is_indexed ? *dictionary : records->values,
                  .last = records->values.count - 1};
}

/* Gives some value for a row that has none, because a branch on that could not be predicted. */
PCOW_INLINE pcow_bytes take(side *from, size_t width, bool has_value) {
    const size_t next = PCOW_MIN(from->next, from->last);
    const size_t number = from->indices ? from->indices[next] : next;
    from->next += has_value;
    return width ? pcow_bytes_of(pcow_values_bytes(&from->values).data + number * width, width)
                 : pcow_values_get(&from->values, number);
}

/* Marks the rows that change, and gives up when too many of those so far do not. */
PCOW_INLINE bool most_differ(const pcow_splicer *self, size_t first_row, size_t width) {
    const pcow_records *page = &self->workspace->page;
    const uint8_t max = page->leaf->max_definition;
    side old = side_of(page, self->dictionary),
         new = side_of(&self->gathered->records, self->dictionary);
    for (size_t row = 0, changed = 0; row < page->rows;) {
        const size_t word = (first_row + row) / 64;
        const size_t end = PCOW_MIN(page->rows, (word + 1) * 64 - first_row);
        uint64_t marks = 0;
        for (; row < end; row++) {
            const uint8_t was = old.levels ? old.levels[row] : max;
            const uint8_t is = new.levels ? new.levels[row] : max;
            const bool are_equal =
                pcow_bytes_equal(take(&old, width, was == max), take(&new, width, is == max));
            marks |= (uint64_t)((was != is) | ((is == max) & !are_equal)) << (first_row + row) % 64;
        }
        self->stretch->changed_rows[word - self->stretch->first_word] |= marks;
        changed += pcow_count_bits(marks);
        if (row >= PCOW_MIN(page->rows, (size_t)SAMPLE) && (row - changed) * EQUAL_SHARE > row)
            return false;
    }
    return true;
}

bool pcow_is_replaced(const pcow_splicer *self, int64_t first_row) {
    const pcow_records *given = &self->gathered->records;
    if (given->rows != self->workspace->page.rows || given->values.count == 0 ||
        PCOW_ITEM_COUNT(pcow_change, self->workspace->changes) != given->rows)
        return false;
    switch (given->values.width) {
    case sizeof(uint32_t):
        return most_differ(self, (size_t)first_row, sizeof(uint32_t));
    case sizeof(uint64_t):
        return most_differ(self, (size_t)first_row, sizeof(uint64_t));
    default:
        return most_differ(self, (size_t)first_row, 0);
    }
}
