#include "dataset/locate/prune.h"

#include "dataset/table/format.h"
#include "format/bloom.h"
#include "format/page_index.h"
#include "io/source.h"

enum { ROWS_PER_BLOOM_PROBE = 16 }; /* with more keys than that, a false hit is all but certain */

/* Of canonical bounds. `may_be_cut` tells that they are ordered as bytes. */
static bool range_admits(const pcow_key_part *part, pcow_bytes min, pcow_bytes max,
                         bool may_be_cut) {
    const pcow_bytes *marks = PCOW_ITEMS(const pcow_bytes, part->landmarks);
    const size_t count = PCOW_ITEM_COUNT(pcow_bytes, part->landmarks);
    if (part->order->is_nan && (part->order->is_nan(min) || part->order->is_nan(max)))
        return true;

    size_t first = 0; /* the least landmark that is not below `min` */
    for (size_t end = count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (part->order->compare(marks[middle], min) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    if (first == count)
        return false;
    /* Some writers cut a maximum and do not round it up, so it admits all that starts with it. */
    pcow_bytes least = marks[part->is_sparse ? first : 0];
    if (may_be_cut && part->order->is_bytewise)
        least.size = PCOW_MIN(least.size, max.size);
    return part->order->compare(least, max) <= 0;
}

static bool bounds_admit(const pcow_key_part *part, const pcow_leaf *leaf,
                         const pcow_statistics *statistics) {
    if (part->landmarks.size == 0 || !leaf->order || !pcow_has_bounds(statistics))
        return true;
    uint8_t scratch[2][PCOW_CANONICAL_SCRATCH];
    return range_admits(part, pcow_key_canonical(&leaf->type, statistics->min.value, scratch[0]),
                        pcow_key_canonical(&leaf->type, statistics->max.value, scratch[1]),
                        leaf->order->is_bytewise);
}

static pcow_status prune_by_bounds(const pcow_key_part *part, const pcow_listing *listing,
                                   const pcow_node *leaf, bool *wanted, pcow_error *error) {
    pcow_column bounds[2] = {0};
    const pcow_status status =
        part->landmarks.size ? pcow_format_bounds(listing, leaf, bounds, error) : PCOW_OK;
    for (size_t i = 0; status == PCOW_OK && bounds[1].cells && i < listing->file_count; i++) {
        const pcow_bytes min = pcow_column_value(&bounds[0], listing->files[i].number);
        const pcow_bytes max = pcow_column_value(&bounds[1], listing->files[i].number);
        wanted[i] = wanted[i] && (!min.data || !max.data || range_admits(part, min, max, true));
    }
    pcow_column_free(&bounds[0]);
    pcow_column_free(&bounds[1]);
    return status;
}

static pcow_status prune_by_field(const pcow_key_part *part, const pcow_listing *listing,
                                  size_t field, bool *wanted, pcow_error *error) {
    pcow_values *texts = &part->derived[field];
    PCOW_TRY(pcow_format_partition(listing, field, &part->column.cells->records, texts, error));
    PCOW_AUTO(pcow_value_set) set = {0};
    PCOW_TRY(pcow_value_set_build(&set, texts, error));
    for (size_t i = 0; i < listing->file_count; i++) {
        const char *value = listing->files[i].partition[field];
        wanted[i] &= !value || pcow_value_set_find(&set, pcow_bytes_of_text(value)) != PCOW_NONE;
    }
    return PCOW_OK;
}

pcow_status pcow_prune_table(const pcow_key_part *part, const pcow_listing *listing, bool *wanted,
                             pcow_error *error) {
    const pcow_node *leaf = pcow_schema_lookup(listing->schema, part->name);
    /* 0.0 matches -0.0, but their partitions differ. */
    const bool has_one_form = pcow_canonical_type(&leaf->type).physical != PCOW_DOUBLE;
    for (size_t c = listing->partition_column_count; c < listing->field_count; c++)
        if (listing->fields[c].source == leaf && has_one_form)
            PCOW_TRY(prune_by_field(part, listing, c, wanted, error));
    return prune_by_bounds(part, listing, leaf, wanted, error);
}

/* A filter holds values as they are stored. A float or a decimal may be stored in several ways. */
static bool has_one_stored_form(const pcow_type *type) {
    return pcow_canonical_type(type).physical != PCOW_DOUBLE &&
           type->logical != PCOW_LOGICAL_DECIMAL && type->physical != PCOW_BOOLEAN;
}

/* A filter that lacks what the chunk is known to hold was filled wrongly, or never. */
static bool is_credible(pcow_bytes bits, const pcow_statistics *statistics) {
    const pcow_bound min = statistics->min, max = statistics->max;
    if (!min.is_exact || !max.is_exact)
        return pcow_bloom_density(bits) > 0;
    return pcow_bloom_contains(bits, pcow_bloom_hash(min.value)) &&
           pcow_bloom_contains(bits, pcow_bloom_hash(max.value));
}

static bool filter_has(const pcow_leaf *leaf, pcow_bytes bits, pcow_bytes value) {
    if (leaf->type.physical == PCOW_INT32)
        value.size = sizeof(int32_t);
    return pcow_bloom_contains(bits, pcow_bloom_hash(value));
}

/* Landmarks spare each filter a walk through the batch's repeats. */
static bool filter_admits(const pcow_key_part *part, const pcow_leaf *leaf, pcow_bytes bits) {
    const pcow_values *values = part->column.values;
    if (part->is_sparse) {
        PCOW_EACH (const pcow_bytes, value, part->landmarks)
            if (filter_has(leaf, bits, *value))
                return true;
        return false;
    }
    for (size_t i = 0; i < values->count; i++)
        if (part->set.ids[i] == i && filter_has(leaf, bits, pcow_values_get(values, i)))
            return true;
    return false;
}

pcow_status pcow_prune_chunk(const pcow_key_part *part, const pcow_file *file, size_t group,
                             size_t leaf, bool *may_match, pcow_error *error) {
    const pcow_row_group *rows = &file->footer.groups[group];
    const pcow_leaf *column = &file->footer.schema.leaves[leaf];
    const pcow_chunk_meta *chunk = &rows->chunks[leaf];
    const pcow_statistics statistics = pcow_chunk_statistics(&file->footer, chunk, column);
    *may_match = bounds_admit(part, column, &statistics);
    if (!*may_match || !chunk->bloom_offset || !has_one_stored_form(&column->type) ||
        !part->set.ids || part->null_id != PCOW_NONE ||
        file->footer.quirks.underfills_bloom_filters ||
        part->set.distinct > 1 + (size_t)rows->rows / ROWS_PER_BLOOM_PROBE)
        return PCOW_OK;

    pcow_bloom_place place;
    PCOW_TRY(pcow_bloom_locate(&file->source, &file->footer, chunk, &place, error));
    if (!place.is_known || place.bits.size == 0)
        return PCOW_OK;
    PCOW_AUTO(pcow_buffer) bits = {0};
    PCOW_TRY(pcow_source_load(&file->source, place.bits.offset, place.bits.size, &bits, error));
    *may_match = filter_admits(part, column, pcow_buffer_bytes(&bits)) ||
                 !is_credible(pcow_buffer_bytes(&bits), &statistics);
    return PCOW_OK;
}

pcow_status pcow_prune_pages(const pcow_key_part *part, const pcow_chunk *chunk, bool *wanted,
                             pcow_error *error) {
    if (part->landmarks.size == 0 || !pcow_footer_vouches_for_bounds(chunk->footer, chunk->leaf))
        return PCOW_OK;
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_column_index index;
    PCOW_TRY(
        pcow_column_index_read(chunk->source, chunk->meta, chunk->leaf, &arena, &index, error));
    for (size_t i = 0; i < chunk->page_count; i++) {
        /* Some writers call a page null that is not, so only bounds count. */
        const pcow_statistics statistics =
            index.page_count == chunk->page_count && !index.pages[i].is_null_page
                ? index.pages[i].statistics
                : pcow_statistics_read(chunk->leaf, chunk->pages[i].header.statistics);
        wanted[i] = wanted[i] && bounds_admit(part, chunk->leaf, &statistics);
    }
    return PCOW_OK;
}
