/* Finds values in a chunk's dictionary, bounds and Bloom filter.
 *
 * A bound that was cut short, and a filter that admits a value, may owe that to the rows of others.
 * So they are only suspects, until the pages have been read and do not explain them. */
#include "arrow/floats.h"
#include "dataset/erase/searches.h"
#include "format/bloom.h"
#include "format/fields.h"
#include "io/source.h"
#include "page/chunk.h"

typedef enum holder { IN_FOOTER, IN_PAGE_HEADER, IN_COLUMN_INDEX, HOLDERS } holder;

static const char *const HOLDER_NAMES[HOLDERS] = {"footer", "page header", "column index"};

/* A bound that some sought values start with. */
typedef struct suspect {
    pcow_bytes bound;
    pcow_bytes stem; /* the bound, or what a maximum was before it was rounded up */
    holder where;
    size_t page; /* SIZE_MAX when it is the whole chunk's */
    bool is_explained;
} suspect;

typedef struct inspection {
    const pcow_sought *sought;
    pcow_chunk chunk;
    pcow_workspace *workspace;
    bool is_whole_key;
    pcow_buffer in_dictionary; /* these four are of subjects */
    pcow_buffer near_entries;
    pcow_buffer in_bounds[HOLDERS];
    pcow_buffer in_filter;
    pcow_buffer suspects;
    pcow_buffer filter;   /* as it is stored */
    pcow_buffer admitted; /* the uint32_t ids that the filter admits */
    pcow_buffer rebuilt;  /* the filter that the rows of others give; empty with none to blame */
    bool reads_first; /* the chunk has fewer values than are sought, so `admitted` starts with those
                         in its rows */
} inspection;

static pcow_status inspect_dictionary(inspection *s, pcow_error *error) {
    const pcow_values *entries = &s->chunk.dictionary;
    pcow_lookup lookup = {s->chunk.leaf, entries, s->workspace, &s->workspace->scratch, 0};
    PCOW_TRY(pcow_chunk_load_dictionary(&s->chunk, s->workspace, error));
    /* One part of a key is near much that is other people's. */
    PCOW_TRY((s->is_whole_key ? pcow_look_up_near : pcow_look_up)(s->sought, &lookup, error));
    for (size_t i = 0; lookup.found > 0 && i < entries->count; i++) {
        const uint32_t id = PCOW_ITEMS(const uint32_t, *lookup.ids)[i];
        if (id == PCOW_NONE)
            continue;
        const uint32_t exact =
            pcow_sought_find(s->sought, lookup.leaf, pcow_values_get(entries, i));
        if (exact == PCOW_NONE)
            pcow_blame(s->sought, id, &s->near_entries);
        pcow_blame(s->sought, exact, &s->in_dictionary);
    }
    return PCOW_OK;
}

/* Rounding up adds one to the last byte or character. Where that carried, the end is unknown. */
static pcow_bytes before_rounding(pcow_bytes bound, bool is_text, pcow_arena *arena) {
    while (bound.size > 0 && bound.data[bound.size - 1] == (is_text ? 0x80 : 0))
        bound.size--;
    uint8_t *stem = (uint8_t *)pcow_arena_text(arena, bound);
    if (stem && bound.size > 0)
        stem[bound.size - 1]--;
    return pcow_bytes_of(stem, stem ? bound.size : 0);
}

static void consider(inspection *s, suspect candidate) {
    const pcow_spellings found = pcow_spellings_starting(s->sought->spellings, candidate.stem);
    for (size_t i = 0; candidate.stem.size > 0 && i < found.count; i++) {
        if (pcow_is_wanted(s->sought, found.items[i].id)) {
            pcow_buffer_append(&s->suspects, &candidate, sizeof candidate);
            return;
        }
    }
}

static void inspect_bound(inspection *s, pcow_bytes bound, bool is_max, holder where, size_t page) {
    const pcow_leaf *leaf = s->chunk.leaf;
    const uint32_t id = pcow_sought_find(s->sought, leaf, bound);
    pcow_blame(s->sought, id, &s->in_bounds[where]);
    if (id != PCOW_NONE || !bound.data || !leaf->order || !leaf->order->is_bytewise)
        return;
    consider(s, (suspect){bound, bound, where, page, false});
    if (is_max)
        consider(s,
                 (suspect){bound,
                           before_rounding(bound, pcow_type_is_text(&leaf->type), &s->chunk.arena),
                           where, page, false});
}

/* Bounds that no reader trusts can be read all the same, so the raw fields count. Minima first. */
static const int BOUND_FIELDS[] = {STATS_MIN, STATS_LEGACY_MIN, STATS_MAX, STATS_LEGACY_MAX};

static void inspect_statistics(inspection *s, const pcow_thrift *statistics, holder where,
                               size_t page) {
    for (size_t i = 0; i < PCOW_COUNT_OF(BOUND_FIELDS); i++)
        inspect_bound(s, pcow_thrift_binary(statistics, BOUND_FIELDS[i]), i >= 2, where, page);
}

static bool is_all_zeros(pcow_bytes bytes) {
    while (bytes.size > 0 && bytes.data[bytes.size - 1] == 0)
        bytes.size--;
    return bytes.size == 0;
}

static void inspect_index_list(inspection *s, const pcow_thrift *index, int field) {
    const pcow_thrift *bounds = pcow_thrift_list(index, field, PCOW_THRIFT_BINARY);
    const pcow_thrift *nulls = pcow_thrift_list(index, INDEX_NULL_PAGES, PCOW_THRIFT_BOOL);
    for (size_t i = 0; bounds && i < bounds->count; i++) {
        const pcow_bytes bound = pcow_thrift_bytes(&bounds->items[i]);
        const bool is_filler =
            nulls && i < nulls->count && nulls->items[i].integer && is_all_zeros(bound);
        if (!is_filler)
            inspect_bound(s, bound, field == INDEX_MAXES, IN_COLUMN_INDEX,
                          bounds->count == s->chunk.page_count ? i : SIZE_MAX);
    }
}

static pcow_status inspect_bounds(inspection *s, pcow_error *error) {
    const pcow_chunk *chunk = &s->chunk;
    inspect_statistics(s, pcow_thrift_struct(chunk->meta->meta, META_STATISTICS), IN_FOOTER,
                       SIZE_MAX);
    for (size_t i = 0; i < chunk->page_count; i++)
        inspect_statistics(s, chunk->pages[i].header.statistics, IN_PAGE_HEADER, i);

    const pcow_range range = chunk->meta->column_index;
    uint8_t *bytes = PCOW_NEW(&s->chunk.arena, uint8_t, range.size);
    if (bytes && range.offset) {
        PCOW_TRY(pcow_source_read(chunk->source, range.offset, range.size, bytes, error));
        pcow_cursor in = pcow_cursor_of(pcow_bytes_of(bytes, range.size));
        pcow_thrift index;
        PCOW_TRY(pcow_thrift_read(&in, "column index", &s->chunk.arena, &index, error));
        inspect_index_list(s, &index, INDEX_MINS);
        inspect_index_list(s, &index, INDEX_MAXES);
    }
    PCOW_TRY(pcow_arena_status(&s->chunk.arena, error));
    return pcow_buffer_status(&s->suspects, error);
}

/* A filter holds the hashes of values as they are stored. */
static uint64_t hash_of(inspection *s, uint32_t id) {
    const pcow_type *type = &s->chunk.leaf->type;
    const pcow_bytes value = pcow_values_get(s->sought->set->values, id);
    const size_t width = type->width;
    uint8_t real[sizeof(double)] = {0};
    if (type->physical == PCOW_FLOAT || type->logical == PCOW_LOGICAL_FLOAT16) {
        (void)pcow_float_store(pcow_float_load(value.data, sizeof real), real, width);
        return pcow_bloom_hash(pcow_bytes_of(real, width));
    }
    if (type->logical != PCOW_LOGICAL_DECIMAL)
        return pcow_bloom_hash(pcow_bytes_of(value.data, width ? width : value.size));
    if (value.size == 0 || value.size > width)
        return pcow_bloom_hash(value);
    pcow_buffer_clear(&s->workspace->body);
    uint8_t *stored = pcow_buffer_extend(&s->workspace->body, width);
    s->admitted.failed |= !stored;
    /* From the least significant byte on, which an integer has first. */
    for (size_t i = 0; stored && i < width; i++)
        stored[type->physical == PCOW_FIXED_LEN_BYTE_ARRAY ? width - 1 - i : i] =
            i < value.size         ? value.data[value.size - 1 - i]
            : value.data[0] & 0x80 ? 0xFF
                                   : 0;
    return pcow_bloom_hash(pcow_buffer_bytes(&s->workspace->body));
}

static void admit(inspection *s, uint32_t id) {
    if (pcow_bloom_contains(pcow_buffer_bytes(&s->filter), hash_of(s, id)))
        pcow_buffer_append_u32(&s->admitted, id);
}

static void admit_all(inspection *s) {
    const pcow_value_set *set = s->sought->set;
    for (uint32_t id = 0; id < set->values->count; id++)
        if (set->ids[id] == id && pcow_is_wanted(s->sought, id))
            admit(s, id);
}

static pcow_status probe_filter(inspection *s, pcow_error *error) {
    const pcow_chunk *chunk = &s->chunk;
    pcow_bloom_place place;
    PCOW_TRY(pcow_bloom_locate(chunk->source, chunk->footer, chunk->meta, &place, error));
    if (place.bits.size == 0)
        return PCOW_OK;
    if (!place.is_known)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "its Bloom filter is of an unknown kind");
    PCOW_TRY(
        pcow_source_load(chunk->source, place.bits.offset, place.bits.size, &s->filter, error));
    s->reads_first = (uint64_t)chunk->meta->num_values < s->sought->set->values->count;
    if (!s->reads_first)
        admit_all(s);
    if (s->reads_first || s->admitted.size > 0)
        pcow_buffer_fill(&s->rebuilt, 0, place.bits.size);
    return pcow_buffer_status(&s->admitted, error);
}

static bool is_innocent(const inspection *s, pcow_bytes value) {
    return !pcow_is_wanted(s->sought, pcow_sought_find(s->sought, s->chunk.leaf, value));
}

static bool explains(const inspection *s, const pcow_records *run, const suspect *one) {
    for (size_t i = 0; i < run->values.count; i++) {
        const pcow_bytes value = pcow_records_value(run, &s->chunk.dictionary, i);
        if ((pcow_bytes_start_with(value, one->stem) || pcow_bytes_start_with(value, one->bound)) &&
            is_innocent(s, value))
            return true;
    }
    return false;
}

static pcow_status hear_run(inspection *s, size_t first, size_t end, pcow_error *error) {
    const pcow_records *run = &s->workspace->page;
    bool is_read = s->rebuilt.size > 0;
    if (is_read)
        PCOW_TRY(pcow_chunk_read(&s->chunk, first, s->workspace, error));
    for (size_t i = 0; is_read && i < run->values.count; i++) {
        const pcow_bytes value = pcow_records_value(run, &s->chunk.dictionary, i);
        const uint32_t id = pcow_sought_find(s->sought, s->chunk.leaf, value);
        if (!pcow_is_wanted(s->sought, id))
            pcow_bloom_insert(&s->rebuilt, pcow_bloom_hash(value));
        else if (s->reads_first)
            admit(s, id);
    }
    PCOW_EACH (suspect, one, s->suspects) {
        if (one->is_explained || (one->page != SIZE_MAX && (one->page < first || one->page >= end)))
            continue;
        if (!is_read)
            PCOW_TRY(pcow_chunk_read(&s->chunk, first, s->workspace, error));
        is_read = true;
        one->is_explained = explains(s, run, one);
    }
    return PCOW_OK;
}

static void blame_the_admitted(inspection *s) {
    PCOW_EACH (const uint32_t, id, s->admitted)
        if (!pcow_bloom_contains(pcow_buffer_bytes(&s->rebuilt), hash_of(s, *id)))
            pcow_blame(s->sought, *id, &s->in_filter);
}

/* Only a bit that no row sets can be owed to a subject that is in no row. */
static void blame_for_stale_bits(inspection *s) {
    PCOW_EACH (const uint32_t, id, s->admitted)
        pcow_bloom_insert(&s->rebuilt, hash_of(s, *id));
    bool is_stale = false;
    for (size_t i = 0; i < s->filter.size; i++)
        is_stale |= (s->filter.data[i] & ~s->rebuilt.data[i]) != 0;
    if (is_stale) {
        admit_all(s);
        blame_the_admitted(s);
    }
}

static void blame_the_unexplained(inspection *s) {
    PCOW_EACH (const suspect, one, s->suspects) {
        const pcow_spellings found = pcow_spellings_starting(s->sought->spellings, one->stem);
        for (size_t n = 0; !one->is_explained && n < found.count; n++)
            pcow_blame(s->sought, found.items[n].id, &s->in_bounds[one->where]);
    }
    blame_the_admitted(s);
    if (s->reads_first)
        blame_for_stale_bits(s);
}

static pcow_status inspect(inspection *s, pcow_error *error) {
    PCOW_TRY(inspect_dictionary(s, error));
    PCOW_TRY(inspect_bounds(s, error));
    PCOW_TRY(probe_filter(s, error));
    PCOW_TRY(pcow_buffer_status(&s->rebuilt, error));
    if (s->suspects.size == 0 && s->rebuilt.size == 0)
        return PCOW_OK;
    PCOW_TRY(pcow_chunk_find_rows(&s->chunk, NULL, 0, s->workspace, error));
    for (size_t first = 0, end; first < s->chunk.page_count; first = end) {
        end = pcow_chunk_run_end(&s->chunk, first);
        PCOW_TRY(hear_run(s, first, end, error));
    }
    blame_the_unexplained(s);
    return pcow_buffer_status(&s->admitted, error);
}

pcow_status pcow_find_in_chunk(pcow_site at, const pcow_sought *sought, pcow_error *error) {
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(&at.inquiry->call->workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    inspection s = {sought, .workspace = workspace,
                    .is_whole_key = sought->part && at.inquiry->keys->part_count == 1};
    pcow_status status =
        pcow_chunk_open(&s.chunk, &at.file->source, &at.file->footer, at.group, at.leaf, error);
    if (status == PCOW_OK)
        status = pcow_in_chunk(inspect(&s, error), error, &s.chunk);
    pcow_add_finding(at, PCOW_TRACE_DICTIONARY, NULL, &s.in_dictionary);
    pcow_add_finding(at, PCOW_TRACE_NEAR_MATCH, "dictionary", &s.near_entries);
    for (size_t i = 0; i < HOLDERS; i++)
        pcow_add_finding(at, PCOW_TRACE_BOUNDS, HOLDER_NAMES[i], &s.in_bounds[i]);
    pcow_add_finding(at, PCOW_TRACE_BLOOM_FILTER, NULL, &s.in_filter);

    pcow_buffer_free(&s.suspects);
    pcow_buffer_free(&s.filter);
    pcow_buffer_free(&s.admitted);
    pcow_buffer_free(&s.rebuilt);
    pcow_chunk_close(&s.chunk);
    return status;
}

static bool has_path(const pcow_thrift *meta, const pcow_leaf *leaf) {
    const pcow_thrift *names = pcow_thrift_list(meta, META_PATH, PCOW_THRIFT_BINARY);
    const pcow_node *node = leaf->node;
    size_t left = names ? names->count : 0;
    for (; left > 0 && node->parent; left--, node = node->parent)
        if (!pcow_bytes_equal(pcow_thrift_bytes(&names->items[left - 1]),
                              pcow_bytes_of_text(node->name)))
            return false;
    return left == 0 && !node->parent;
}

void pcow_find_in_copied_bounds(const pcow_inquiry *inquiry, const pcow_schema *schema,
                                const pcow_thrift *meta, pcow_buffer *subjects) {
    const pcow_thrift *statistics = pcow_thrift_struct(meta, META_STATISTICS);
    for (size_t i = 0; statistics && i < pcow_sought_count(inquiry); i++) {
        const pcow_sought *sought = pcow_sought_at(inquiry, i);
        const size_t number = pcow_sought_leaf(sought, schema);
        if (number == SIZE_MAX || !has_path(meta, &schema->leaves[number]))
            continue;
        for (size_t n = 0; n < PCOW_COUNT_OF(BOUND_FIELDS); n++) {
            const pcow_bytes bound = pcow_thrift_binary(statistics, BOUND_FIELDS[n]);
            pcow_blame(sought, pcow_sought_find(sought, &schema->leaves[number], bound), subjects);
        }
    }
}
