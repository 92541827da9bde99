/* Checks a row group's `sorting_columns`, one column after another. A column decides the order of
 * two neighbouring rows only where all the columns before it are tied. */
#include "format/fields.h"
#include "surgery/verify/checks.h"

typedef struct sorting {
    pcow_workspace *workspace;
    pcow_faults *faults;
    pcow_buffer is_tied; /* a byte for each row, on it and the row before */
    bool is_over;        /* a fault is found, or the columns that are left cannot be judged */

    /* The column at hand. */
    const pcow_leaf *leaf;
    bool descends;
    bool nulls_first;
    size_t row;
    pcow_bytes before; /* the value of the row before; `data` is NULL for a null */
    pcow_buffer kept;  /* holds it from one page to the next */
} sorting;

/* Negative when `a` may stand before `b`, positive when it may not, and zero for a tie. */
static int compare_rows(const sorting *self, pcow_bytes a, pcow_bytes b) {
    if (!a.data || !b.data)
        return (!a.data - !b.data) * (self->nulls_first ? -1 : 1);
    /* Engines put NaN in different places. */
    const pcow_order *order = self->leaf->order;
    if (order->is_nan && (order->is_nan(a) || order->is_nan(b)))
        return -1;
    return self->descends ? pcow_verify_compare(self->leaf, b, a)
                          : pcow_verify_compare(self->leaf, a, b);
}

static pcow_status verify_run(sorting *self, const pcow_values *dictionary, pcow_error *error) {
    const pcow_records *records = &self->workspace->page;
    const size_t end = self->row + records->slots;
    if (self->is_tied.size < end)
        pcow_buffer_fill(&self->is_tied, true, end - self->is_tied.size);
    PCOW_TRY(pcow_buffer_status(&self->is_tied, error));
    for (size_t slot = 0, values = 0; slot < records->slots; slot++, self->row++) {
        pcow_bytes value = {0};
        if (pcow_records_definition(records, slot) == self->leaf->max_definition)
            value = pcow_records_value(records, dictionary, values++);
        const bool decides = self->row > 0 && self->is_tied.data[self->row];
        const int order = decides ? compare_rows(self, self->before, value) : -1;
        if (order > 0) {
            self->faults->column = self->leaf->path;
            pcow_faults_add(self->faults, "row %zu is out of the order that sorting_columns gives",
                            self->row);
            self->is_over = true;
            return PCOW_OK;
        }
        self->is_tied.data[self->row] = order == 0;
        self->before = value;
    }
    return pcow_verify_hold(&self->kept, &self->before, error);
}

static pcow_status verify_column(sorting *self, const pcow_source *source,
                                 const pcow_footer *footer, size_t group, const pcow_thrift *column,
                                 pcow_error *error) {
    const int64_t leaf = pcow_thrift_int(column, SORTING_COLUMN, -1);
    if (leaf < 0 || (size_t)leaf >= footer->schema.leaf_count) {
        pcow_faults_add(self->faults, "sorting_columns names column %lld, but there are %zu",
                        (long long)leaf, footer->schema.leaf_count);
        self->is_over = true;
        return PCOW_OK;
    }
    self->leaf = &footer->schema.leaves[leaf];
    self->descends = pcow_thrift_bool(column, SORTING_DESCENDING, false);
    self->nulls_first = pcow_thrift_bool(column, SORTING_NULLS_FIRST, false);
    self->row = 0;
    self->before = (pcow_bytes){0};
    self->is_over = !self->leaf->order || self->leaf->max_repetition > 0;
    if (self->is_over)
        return PCOW_OK;
    PCOW_SCOPED_CHUNK chunk = {0};
    PCOW_TRY(pcow_chunk_open(&chunk, source, footer, group, (size_t)leaf, error));
    PCOW_TRY(pcow_chunk_load_dictionary(&chunk, self->workspace, error));
    for (size_t page = 0; page < chunk.page_count && !self->is_over;
         page = pcow_chunk_run_end(&chunk, page)) {
        PCOW_TRY(pcow_chunk_read(&chunk, page, self->workspace, error));
        PCOW_TRY(verify_run(self, &chunk.dictionary, error));
    }
    return PCOW_OK;
}

pcow_status pcow_verify_sorting(const pcow_source *source, const pcow_footer *footer, size_t group,
                                pcow_workspace *workspace, pcow_faults *faults, pcow_error *error) {
    const pcow_thrift *columns =
        pcow_thrift_structs(footer->groups[group].thrift, GROUP_SORTING_COLUMNS);
    sorting self = {.workspace = workspace, .faults = faults};
    pcow_status status = PCOW_OK;
    for (size_t i = 0; columns && i < columns->count && status == PCOW_OK && !self.is_over; i++)
        status = verify_column(&self, source, footer, group, &columns->items[i], error);
    pcow_buffer_free(&self.is_tied);
    pcow_buffer_free(&self.kept);
    /* A page that cannot be decoded is reported with its chunk. */
    return status == PCOW_CORRUPT || status == PCOW_UNSUPPORTED ? PCOW_OK : status;
}
