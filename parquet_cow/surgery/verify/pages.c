/* Decodes each page of a chunk, tallies what it holds, and hands the tallies to the checks. */
#include "arrow/text.h"
#include "base/sort.h"
#include "format/bloom.h"
#include "format/fields.h"
#include "io/source.h"
#include "surgery/verify/checks.h"

typedef struct walk {
    pcow_chunk *chunk;
    const pcow_leaf *leaf;
    pcow_workspace *workspace;
    pcow_faults *faults;
    pcow_arena arena;

    /* What the file states. An index that cannot be used has no pages. */
    pcow_offset_index offsets;
    pcow_column_index bounds;
    pcow_buffer bloom;
    const pcow_thrift *geospatial;
    int64_t distinct_count;

    /* What the pages hold. */
    pcow_tally page;
    pcow_tally total;
    pcow_buffer min; /* the extremes of `total`, which outlive their pages */
    pcow_buffer max;
    pcow_geometry_extent extent;
    pcow_buffer hashes;   /* of the values, where there is a distinct count to check */
    uint32_t *uses;       /* of each dictionary entry in this page */
    int64_t bloom_misses; /* in this page */
    bool is_partial;      /* a page could not be decoded, so the totals mean nothing */
} walk;

static void widen(pcow_extremes *extremes, const pcow_order *order, pcow_bytes value) {
    if (!extremes->min.data)
        extremes->min = extremes->max = value;
    else if (order->compare(value, extremes->max) > 0)
        extremes->max = value;
    else if (order->compare(value, extremes->min) < 0)
        extremes->min = value;
}

static void tally_value(walk *self, pcow_bytes value, int64_t times) {
    const pcow_order *order = self->leaf->order;
    self->page.value_bytes += (int64_t)value.size * times;
    if (order && order->is_nan && order->is_nan(value)) {
        /* Writers hash a NaN in different ways, so a Bloom filter need not hold this one. */
        self->page.nans += times;
        return;
    }
    if (order)
        widen(&self->page.extremes, order, value);
    if (pcow_type_is_text(&self->leaf->type) && !pcow_is_utf8(value))
        self->page.has_bad_text = true;
    if (self->geospatial)
        pcow_geometry_extent_add(&self->extent, &self->leaf->type, value);
    if (self->bloom.size == 0 && self->distinct_count < 0)
        return;
    const uint64_t hash = pcow_bloom_hash(value);
    if (self->bloom.size > 0 && !pcow_bloom_contains(pcow_buffer_bytes(&self->bloom), hash))
        self->bloom_misses += times;
    if (self->distinct_count >= 0)
        pcow_buffer_append(&self->hashes, &hash, sizeof hash);
}

/* Looks at each entry once, however many slots use it. Leaves `uses` all zeros again. */
static void tally_indices(walk *self, const uint32_t *indices, size_t count) {
    for (size_t i = 0; i < count; i++)
        self->uses[indices[i]]++;
    for (size_t i = 0; i < count; i++) {
        const uint32_t entry = indices[i];
        if (self->uses[entry] > 0)
            tally_value(self, pcow_values_get(&self->chunk->dictionary, entry), self->uses[entry]);
        self->uses[entry] = 0;
    }
}

static void tally_levels(int64_t *histogram, const pcow_buffer *levels, uint8_t max,
                         pcow_span span) {
    if (max == 0)
        histogram[0] = (int64_t)span.slots;
    for (size_t level = 0; max > 0 && span.slots > 0 && level <= max; level++)
        histogram[level] =
            (int64_t)pcow_count_level(levels->data + span.slot, span.slots, (uint8_t)level);
}

static void tally_page(walk *self, const pcow_records *records, pcow_span span) {
    pcow_tally *page = &self->page;
    *page = (pcow_tally){.slots = (int64_t)span.slots, .values = (int64_t)span.values};
    self->bloom_misses = 0;
    page->may_count_elements = self->total.may_count_elements =
        self->leaf->max_repetition && self->chunk->footer->quirks.counts_null_elements;
    tally_levels(page->repetitions, &records->repetition, self->leaf->max_repetition, span);
    tally_levels(page->definitions, &records->definition, self->leaf->max_definition, span);
    if (records->is_indexed)
        tally_indices(self, pcow_records_indices(records), span.values);
    else
        for (size_t i = 0; i < span.values; i++)
            tally_value(self, pcow_values_get(&records->values, span.value + i), 1);
}

static pcow_status add_page_to_total(walk *self, pcow_error *error) {
    const pcow_tally *page = &self->page;
    pcow_tally *total = &self->total;
    total->slots += page->slots;
    total->values += page->values;
    total->nans += page->nans;
    total->value_bytes += page->value_bytes;
    total->has_bad_text |= page->has_bad_text;
    for (size_t level = 0; level <= self->leaf->max_definition; level++) {
        total->repetitions[level] += page->repetitions[level];
        total->definitions[level] += page->definitions[level];
    }
    if (!page->extremes.min.data)
        return PCOW_OK;
    widen(&total->extremes, self->leaf->order, page->extremes.min);
    widen(&total->extremes, self->leaf->order, page->extremes.max);
    PCOW_TRY(pcow_verify_hold(&self->min, &total->extremes.min, error));
    return pcow_verify_hold(&self->max, &total->extremes.max, error);
}

static void verify_location(const walk *self, size_t number, bool starts_row) {
    const char *where = "the offset index";
    const pcow_page_location *stated = &self->offsets.pages[number];
    const pcow_range real = pcow_page_range(&self->chunk->pages[number]);
    const int64_t rows_before = self->total.repetitions[0];
    pcow_faults_compare(self->faults, where, "offset", stated->offset, (int64_t)real.offset);
    pcow_faults_compare(self->faults, where, "compressed_page_size", stated->size,
                        (int64_t)real.size);
    /* Writers that let a row span pages name that row, or the next. */
    if (!self->is_partial && (starts_row || stated->first_row != rows_before - 1))
        pcow_faults_compare(self->faults, where, "first_row_index", stated->first_row, rows_before);
    if (self->leaf->type.physical == PCOW_BYTE_ARRAY)
        pcow_faults_compare(self->faults, where, "unencoded_byte_array_data_bytes",
                            stated->unencoded_bytes, self->page.value_bytes);
}

static void verify_tallied_page(const walk *self, size_t number, bool starts_row) {
    const char *where = "the page header";
    const pcow_page_header *header = &self->chunk->pages[number].header;
    const pcow_tally *page = &self->page;
    if (number == 0 && !starts_row)
        pcow_faults_add(self->faults, "the chunk starts in the middle of a row");
    if (header->type == PCOW_DATA_PAGE_V2) {
        pcow_faults_compare(self->faults, where, "num_nulls", (int64_t)header->num_nulls,
                            page->slots - page->values);
        pcow_faults_compare(self->faults, where, "num_rows", (int64_t)header->num_rows,
                            page->repetitions[0]);
    }
    if (page->has_bad_text)
        pcow_faults_add(self->faults, "a value is not valid UTF-8");
    if (self->bloom_misses > 0)
        pcow_faults_add(self->faults, "the Bloom filter lacks %zu of the page's values",
                        (size_t)self->bloom_misses);
    pcow_verify_statistics(header->statistics, where, self->leaf, page, self->faults);
    if (self->offsets.page_count > 0)
        verify_location(self, number, starts_row);
    if (self->bounds.page_count > 0)
        pcow_verify_page_entry(&self->bounds.pages[number], self->leaf, page, self->faults);
}

static pcow_status verify_page(walk *self, size_t number, pcow_error *error) {
    pcow_chunk *chunk = self->chunk;
    pcow_records *records = &self->workspace->page;
    /* A joined page takes a prefix from the values before it. */
    if (self->is_partial || !chunk->pages[number].joined)
        pcow_records_reset(records, self->leaf,
                           pcow_uses_dictionary(chunk->pages[number].header.encoding));
    pcow_span span = {.slot = records->slots, .value = records->values.count};
    const pcow_status status = pcow_chunk_read_page(chunk, number, self->workspace, error);
    if (status != PCOW_OK) {
        self->is_partial = true;
        return pcow_faults_absorb(self->faults, status, error);
    }
    span.slots = records->slots - span.slot;
    span.values = records->values.count - span.value;
    tally_page(self, records, span);
    verify_tallied_page(self, number,
                        span.slots == 0 || pcow_records_repetition(records, span.slot) == 0);
    return add_page_to_total(self, error);
}

static void verify_distinct_count(walk *self) {
    const int64_t distinct = (int64_t)pcow_sort_unique(PCOW_ITEMS(int64_t, self->hashes),
                                                       PCOW_ITEM_COUNT(int64_t, self->hashes));
    /* The format does not say whether null is one of the values. */
    if (self->total.values == self->total.slots || self->distinct_count != distinct + 1)
        pcow_faults_compare(self->faults, "the footer", "distinct_count", self->distinct_count,
                            distinct);
}

static void verify_total(walk *self) {
    const pcow_thrift *meta = self->chunk->meta->meta;
    pcow_faults_compare(self->faults, "the row group", "num_rows", self->chunk->rows,
                        self->total.repetitions[0]);
    pcow_verify_statistics(pcow_thrift_struct(meta, META_STATISTICS), "the footer", self->leaf,
                           &self->total, self->faults);
    pcow_verify_size_statistics(pcow_thrift_struct(meta, META_SIZE_STATISTICS), self->leaf,
                                &self->total, self->faults);
    verify_distinct_count(self);
    if (self->geospatial)
        pcow_verify_extent(self->geospatial, &self->extent, self->faults);
}

/* Takes the outcome of reading an index, and empties one that does not fit the chunk. */
static pcow_status admit_index(walk *self, pcow_status status, const char *name, pcow_range range,
                               size_t *page_count, pcow_error *error) {
    const size_t real = self->chunk->page_count;
    if (status == PCOW_OK && range.offset > 0)
        pcow_faults_compare(self->faults, name, "the number of pages", (int64_t)*page_count,
                            (int64_t)real);
    if (status != PCOW_OK || *page_count != real)
        *page_count = 0;
    return pcow_faults_absorb(self->faults, status, error);
}

static pcow_status load_indexes(walk *self, pcow_error *error) {
    const pcow_source *source = self->chunk->source;
    const pcow_chunk_meta *meta = self->chunk->meta;
    pcow_status status = pcow_offset_index_read(source, meta, &self->arena, &self->offsets, error);
    PCOW_TRY(admit_index(self, status, "the offset index", meta->offset_index,
                         &self->offsets.page_count, error));
    status = pcow_column_index_read(source, meta, self->leaf, &self->arena, &self->bounds, error);
    return admit_index(self, status, "the column index", meta->column_index,
                       &self->bounds.page_count, error);
}

static pcow_status load_bloom(walk *self, pcow_error *error) {
    const pcow_chunk *chunk = self->chunk;
    pcow_bloom_place place = {0};
    PCOW_TRY(pcow_bloom_locate(chunk->source, chunk->footer, chunk->meta, &place, error));
    if (!place.is_known)
        return PCOW_OK;
    pcow_faults_compare(self->faults, "the footer", "bloom_filter_length",
                        pcow_thrift_int(chunk->meta->meta, META_BLOOM_LENGTH, -1),
                        (int64_t)place.whole.size);
    return pcow_source_load(chunk->source, place.bits.offset, place.bits.size, &self->bloom, error);
}

static pcow_status walk_pages(walk *self, pcow_error *error) {
    pcow_chunk *chunk = self->chunk;
    PCOW_TRY(load_indexes(self, error));
    PCOW_TRY(pcow_faults_absorb(self->faults, load_bloom(self, error), error));
    pcow_verify_boundary_order(&self->bounds, self->leaf, self->faults);
    PCOW_TRY(pcow_chunk_load_dictionary(chunk, self->workspace, error));
    if (chunk->has_dictionary)
        PCOW_TRY(pcow_verify_dictionary(chunk, self->faults, error));
    self->uses = PCOW_NEW(&self->arena, uint32_t, chunk->dictionary.count);
    PCOW_TRY_MEMORY(self->uses, error);
    for (size_t page = 0; page < chunk->page_count; page++) {
        self->faults->page = (int64_t)page;
        PCOW_TRY(verify_page(self, page, error));
    }
    self->faults->page = PCOW_NO_PAGE;
    PCOW_TRY(pcow_buffer_status(&self->hashes, error));
    if (!self->is_partial)
        verify_total(self);
    return PCOW_OK;
}

pcow_status pcow_verify_pages(pcow_chunk *chunk, pcow_workspace *workspace, pcow_faults *faults,
                              pcow_error *error) {
    const pcow_thrift *meta = chunk->meta->meta;
    const pcow_order *order = chunk->leaf->order;
    walk self = {.chunk = chunk, .leaf = chunk->leaf, .workspace = workspace, .faults = faults};
    self.geospatial = pcow_thrift_struct(meta, META_GEOSPATIAL_STATISTICS);
    /* Writers disagree on which zeros and NaNs are distinct. */
    self.distinct_count =
        order && order->is_nan
            ? -1
            : pcow_thrift_int(pcow_thrift_struct(meta, META_STATISTICS), STATS_DISTINCT_COUNT, -1);
    const pcow_status status = walk_pages(&self, error);
    pcow_arena_free(&self.arena);
    pcow_buffer_free(&self.bloom);
    pcow_buffer_free(&self.min);
    pcow_buffer_free(&self.max);
    pcow_buffer_free(&self.hashes);
    return pcow_faults_absorb(faults, status, error);
}
