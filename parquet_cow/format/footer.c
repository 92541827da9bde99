#include "format/footer.h"

#include <inttypes.h>

#include "base/sort.h"
#include "encoding/encoding.h"
#include "format/fields.h"
#include "io/remote.h"
#include "io/source.h"

#define ENCRYPTED_MAGIC "PARE"

static pcow_status refuse_encryption(pcow_error *error) {
    return PCOW_FAIL(error, PCOW_UNSUPPORTED, "the file is encrypted, which is not supported");
}

static pcow_status read_range(const pcow_footer *footer, int64_t offset, int64_t size,
                              const char *what, pcow_range *range, pcow_error *error) {
    *range = (pcow_range){0};
    if (offset == 0 || size == 0)
        return PCOW_OK;
    if (offset < PCOW_MAGIC_SIZE || size < 0 ||
        pcow_size_add((size_t)offset, (size_t)size) > footer->offset)
        return PCOW_FAIL(error, PCOW_CORRUPT,
                         "the footer places %s outside the file: %" PRId64 " bytes at %" PRId64,
                         what, size, offset);
    *range = (pcow_range){(uint64_t)offset, (uint64_t)size};
    return PCOW_OK;
}

/* Writers leave either offset at 0, and some point the data offset at the dictionary. */
static int64_t first_page_offset(const pcow_thrift *meta) {
    const int64_t data = pcow_thrift_int(meta, META_DATA_PAGE_OFFSET, 0);
    const int64_t dictionary = pcow_thrift_int(meta, META_DICTIONARY_PAGE_OFFSET, 0);
    return dictionary >= PCOW_MAGIC_SIZE && (dictionary < data || data <= 0) ? dictionary : data;
}

static pcow_status read_chunk_ranges(const pcow_footer *footer, pcow_chunk_meta *chunk,
                                     pcow_error *error) {
    const pcow_thrift *outer = chunk->chunk, *meta = chunk->meta;
    PCOW_TRY(read_range(footer, first_page_offset(meta),
                        pcow_thrift_int(meta, META_COMPRESSED_SIZE, 0), "the chunk", &chunk->pages,
                        error));
    PCOW_TRY(read_range(footer, pcow_thrift_int(outer, CHUNK_OFFSET_INDEX_OFFSET, 0),
                        pcow_thrift_int(outer, CHUNK_OFFSET_INDEX_LENGTH, 0), "the offset index",
                        &chunk->offset_index, error));
    PCOW_TRY(read_range(footer, pcow_thrift_int(outer, CHUNK_COLUMN_INDEX_OFFSET, 0),
                        pcow_thrift_int(outer, CHUNK_COLUMN_INDEX_LENGTH, 0), "the column index",
                        &chunk->column_index, error));
    PCOW_TRY(PCOW_CHECK_LIMIT(footer->limits, footer_size, "the page index has",
                              PCOW_MAX(chunk->offset_index.size, chunk->column_index.size), "bytes",
                              error));
    pcow_range bloom;
    PCOW_TRY(read_range(footer, pcow_thrift_int(meta, META_BLOOM_OFFSET, 0), 1, "the Bloom filter",
                        &bloom, error));
    chunk->bloom_offset = bloom.offset;
    return PCOW_OK;
}

static pcow_status read_chunk(const pcow_footer *footer, const pcow_thrift *thrift,
                              const pcow_leaf *leaf, pcow_chunk_meta *chunk, pcow_error *error) {
    if (pcow_thrift_struct(thrift, CHUNK_CRYPTO))
        return refuse_encryption(error);
    if (pcow_thrift_binary(thrift, CHUNK_FILE_PATH).size > 0)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "the chunk lies in another file, which is not supported");
    const pcow_thrift *meta = pcow_thrift_struct(thrift, CHUNK_META);
    const int64_t codec = pcow_thrift_int(meta, META_CODEC, -1);
    const int64_t num_values = pcow_thrift_int(meta, META_NUM_VALUES, -1);
    if (codec < 0 || codec > INT32_MAX || num_values < 0)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the chunk's metadata is incomplete");
    if (pcow_thrift_int(meta, META_TYPE, -1) != leaf->type.physical)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the chunk's type is not that of the schema");
    *chunk = (pcow_chunk_meta){
        .chunk = thrift, .meta = meta, .codec = (pcow_codec)codec, .num_values = num_values};
    PCOW_TRY(read_chunk_ranges(footer, chunk, error));
    if (num_values > 0 && chunk->pages.size == 0)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the chunk has values and no pages");
    return PCOW_OK;
}

static void note_stated(pcow_stated *stated, const pcow_thrift *statistics) {
    stated->has_statistics |= statistics && statistics->count > 0;
    pcow_statistics_form_add(&stated->statistics, statistics);
}

static pcow_status read_group(pcow_footer *footer, const pcow_thrift *thrift, pcow_row_group *group,
                              pcow_error *error) {
    const pcow_schema *schema = &footer->schema;
    const pcow_thrift *columns = pcow_thrift_structs(thrift, GROUP_COLUMNS);
    if (!columns || columns->count != schema->leaf_count)
        return PCOW_FAIL(error, PCOW_CORRUPT, "its chunks do not match the schema's %zu columns",
                         schema->leaf_count);
    const int64_t rows = pcow_thrift_int(thrift, GROUP_NUM_ROWS, -1);
    if (rows < 0 || rows > INT64_MAX / 2 - footer->rows)
        return PCOW_FAIL(error, PCOW_CORRUPT, "it claims %" PRId64 " rows", rows);
    pcow_chunk_meta *chunks = PCOW_NEW(&footer->arena, pcow_chunk_meta, columns->count);
    PCOW_TRY_MEMORY(chunks, error);
    for (size_t i = 0; i < columns->count; i++) {
        const pcow_leaf *leaf = &schema->leaves[i];
        pcow_status status = read_chunk(footer, &columns->items[i], leaf, &chunks[i], error);
        if (status == PCOW_OK && chunks[i].num_values < rows)
            status = PCOW_FAIL(error, PCOW_CORRUPT, "the chunk has fewer values than rows");
        PCOW_TRY(pcow_in_column(status, error, leaf->path));
        note_stated(&footer->stated[i], pcow_thrift_struct(chunks[i].meta, META_STATISTICS));
    }
    *group = (pcow_row_group){thrift, footer->rows, rows, chunks};
    footer->rows += rows;
    return PCOW_OK;
}

static size_t depth_below(const pcow_node *node) {
    size_t deepest = 0;
    for (size_t i = 0; i < node->child_count; i++) {
        const size_t depth = 1 + depth_below(&node->children[i]);
        deepest = PCOW_MAX(deepest, depth);
    }
    return deepest;
}

static pcow_status read_schema(pcow_footer *footer, pcow_error *error) {
    const pcow_thrift *elements = pcow_thrift_structs(&footer->thrift, FILE_SCHEMA);
    size_t leaves = 0;
    for (size_t i = 0; elements && i < elements->count; i++)
        leaves += pcow_thrift_int(&elements->items[i], ELEMENT_NUM_CHILDREN, 0) == 0;
    PCOW_TRY(PCOW_CHECK_LIMIT(footer->limits, columns, "the schema has", leaves, "columns", error));
    PCOW_TRY(pcow_schema_read(&footer->thrift, &footer->arena, &footer->schema, error));
    return PCOW_CHECK_LIMIT(footer->limits, depth, "the schema is nested",
                            depth_below(footer->schema.root), "levels deep", error);
}

static bool lists_dictionary(const pcow_chunk_meta *chunk) {
    const pcow_thrift *listed = pcow_thrift_list(chunk->meta, META_ENCODINGS, PCOW_THRIFT_I32);
    for (size_t i = 0; listed && i < listed->count; i++)
        if (pcow_uses_dictionary((pcow_encoding)listed->items[i].integer))
            return true;
    return false;
}

static pcow_status doubt_categories(pcow_footer *footer, pcow_error *error) {
    if (!footer->quirks.misorders_categories && !footer->quirks.skips_category_batches)
        return PCOW_OK;
    footer->doubted_categories = PCOW_NEW(&footer->arena, bool, footer->schema.leaf_count);
    PCOW_TRY(pcow_arena_status(&footer->arena, error));
    for (size_t group = 0; group < footer->group_count; group++)
        for (size_t leaf = 0; leaf < footer->schema.leaf_count; leaf++)
            footer->doubted_categories[leaf] |=
                (footer->quirks.misorders_categories ||
                 footer->schema.leaves[leaf].type.physical == PCOW_BYTE_ARRAY) &&
                lists_dictionary(&footer->groups[group].chunks[leaf]);
    return PCOW_OK;
}

/* `metadata` lies in the footer's arena. */
static pcow_status parse(pcow_bytes metadata, pcow_footer *footer, pcow_error *error) {
    pcow_cursor in = pcow_cursor_of(metadata);
    const pcow_thrift *root = &footer->thrift;
    footer->file_size = footer->offset + metadata.size + PCOW_TAIL_SIZE;
    PCOW_TRY(pcow_thrift_read(&in, "footer", &footer->arena, &footer->thrift, error));
    if (pcow_thrift_struct(root, FILE_ENCRYPTION))
        return refuse_encryption(error);
    PCOW_TRY(read_schema(footer, error));

    const pcow_thrift *list = pcow_thrift_structs(root, FILE_ROW_GROUPS);
    if (!list)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the footer has no list of row groups");
    pcow_row_group *groups = PCOW_NEW(&footer->arena, pcow_row_group, list->count);
    footer->created_by = pcow_arena_text(&footer->arena, pcow_thrift_binary(root, FILE_CREATED_BY));
    footer->stated = PCOW_NEW(&footer->arena, pcow_stated, footer->schema.leaf_count);
    PCOW_TRY_MEMORY(groups && footer->created_by && footer->stated, error);
    footer->quirks = pcow_quirks_of(footer->created_by);
    for (size_t i = 0; i < list->count; i++)
        PCOW_TRY(
            pcow_in_row_group(read_group(footer, &list->items[i], &groups[i], error), error, i));
    footer->groups = groups;
    footer->group_count = list->count;
    return doubt_categories(footer, error);
}

pcow_status pcow_footer_parse(pcow_bytes metadata, uint64_t offset, pcow_footer *footer,
                              pcow_error *error) {
    *footer = (pcow_footer){
        .offset = offset,
        .limits = {sizeof(pcow_limits), SIZE_MAX, SIZE_MAX, SIZE_MAX, PCOW_MAX_DEPTH}};
    const pcow_bytes copy = pcow_arena_copy(&footer->arena, metadata);
    return copy.data ? parse(copy, footer, error) : PCOW_OUT_OF_MEMORY(error);
}

static bool is_magic(const uint8_t *bytes, const char *magic) {
    return memcmp(bytes, magic, PCOW_MAGIC_SIZE) == 0;
}

static pcow_status read_footer_size(const pcow_source *source, size_t *size, pcow_error *error) {
    uint8_t head[PCOW_MAGIC_SIZE] = {0}, tail[PCOW_TAIL_SIZE] = {0};
    if (source->size == 0)
        return PCOW_FAIL(error, PCOW_CORRUPT, "not a Parquet file: it is empty");
    PCOW_TRY(pcow_source_read(source, 0, PCOW_MIN(source->size, sizeof head), head, error));
    if (source->size >= sizeof head + sizeof tail)
        PCOW_TRY(pcow_source_read(source, source->size - sizeof tail, sizeof tail, tail, error));
    if (is_magic(tail + 4, ENCRYPTED_MAGIC))
        return refuse_encryption(error);
    if (!is_magic(head, PCOW_MAGIC))
        return PCOW_FAIL(error, PCOW_CORRUPT, "not a Parquet file: it does not start with PAR1");
    if (!is_magic(tail + 4, PCOW_MAGIC))
        return PCOW_FAIL(error, PCOW_CORRUPT, "the file is truncated: it does not end with PAR1");
    *size = pcow_load_u32(tail);
    if (*size > source->size - sizeof head - sizeof tail)
        return PCOW_FAIL(error, PCOW_CORRUPT,
                         "the footer is damaged: it claims %zu bytes, more than the file has",
                         *size);
    return PCOW_OK;
}

/* The page indexes lie together before the footer, and are read one by one. */
static void expect_page_indexes(const pcow_source *source, const pcow_footer *footer) {
    uint64_t first = footer->offset, pages_end = 0;
    for (size_t group = 0; group < footer->group_count; group++)
        for (size_t leaf = 0; leaf < footer->schema.leaf_count; leaf++) {
            const pcow_chunk_meta *chunk = &footer->groups[group].chunks[leaf];
            pages_end = PCOW_MAX(pages_end, chunk->pages.offset + chunk->pages.size);
            if (chunk->column_index.offset)
                first = PCOW_MIN(first, chunk->column_index.offset);
            if (chunk->offset_index.offset)
                first = PCOW_MIN(first, chunk->offset_index.offset);
        }
    first = PCOW_MIN(PCOW_MAX(first, pages_end), footer->offset);
    pcow_source_expect(source, first, footer->offset - first);
}

static pcow_status read_footer(const pcow_source *source, const pcow_limits *limits,
                               pcow_footer *footer, pcow_error *error) {
    size_t size;
    PCOW_TRY(pcow_limits_read(limits, &footer->limits, error));
    PCOW_TRY(read_footer_size(source, &size, error));
    PCOW_TRY(PCOW_CHECK_LIMIT(footer->limits, footer_size, "the footer has", size, "bytes", error));
    footer->offset = source->size - PCOW_TAIL_SIZE - size;
    uint8_t *metadata = PCOW_NEW(&footer->arena, uint8_t, size);
    PCOW_TRY_MEMORY(metadata, error);
    PCOW_TRY(pcow_source_read(source, footer->offset, size, metadata, error));
    PCOW_TRY(parse(pcow_bytes_of(metadata, size), footer, error));
    if (pcow_source_is_remote(source))
        expect_page_indexes(source, footer);
    return PCOW_OK;
}

pcow_status pcow_footer_read(const pcow_source *source, const pcow_limits *limits,
                             pcow_footer *footer, pcow_error *error) {
    *footer = (pcow_footer){0};
    return pcow_in_file(read_footer(source, limits, footer, error), error, source->name);
}

void pcow_footer_write(const pcow_thrift *metadata, pcow_buffer *out) {
    const size_t start = out->size;
    pcow_thrift_write(metadata, out);
    pcow_buffer_append_u32(out, (uint32_t)(out->size - start));
    pcow_buffer_append(out, PCOW_MAGIC, PCOW_MAGIC_SIZE);
}

void pcow_footer_free(pcow_footer *footer) {
    pcow_arena_free(&footer->arena);
    *footer = (pcow_footer){0};
}

size_t pcow_footer_group_of(const pcow_footer *footer, int64_t row) {
    if (footer->group_count == 0)
        return 0;
    return pcow_count_before(&footer->groups[1].first_row, sizeof(pcow_row_group),
                             footer->group_count - 1, row + 1);
}

/* With no column order the format leaves bounds undefined. Writers agree on signed numbers. */
bool pcow_footer_vouches_for_bounds(const pcow_footer *footer, const pcow_leaf *leaf) {
    const pcow_quirks quirks = footer->quirks;
    if (!leaf->order ||
        (footer->doubted_categories && footer->doubted_categories[leaf->node->first_leaf]))
        return false;
    if (leaf->type.physical >= PCOW_BYTE_ARRAY &&
        (quirks.misstates_byte_bounds ||
         (quirks.misorders_decimals && leaf->type.logical == PCOW_LOGICAL_DECIMAL)))
        return false;
    const pcow_thrift *orders = pcow_thrift_structs(&footer->thrift, FILE_COLUMN_ORDERS);
    return leaf->order->is_signed || quirks.implies_column_orders ||
           (orders && leaf->node->first_leaf < orders->count);
}

pcow_statistics pcow_chunk_statistics(const pcow_footer *footer, const pcow_chunk_meta *chunk,
                                      const pcow_leaf *leaf) {
    pcow_statistics statistics =
        pcow_statistics_read(leaf, pcow_thrift_struct(chunk->meta, META_STATISTICS));
    if (pcow_has_bounds(&statistics) && statistics.nulls == chunk->num_values)
        statistics.nulls = -1; /* one of the two is false, and this one would hide every value */
    if (!pcow_footer_vouches_for_bounds(footer, leaf))
        statistics.min = statistics.max = (pcow_bound){0};
    return statistics;
}

static pcow_thrift *find_pair(const pcow_thrift *metadata, const char *key) {
    const pcow_thrift *pairs = pcow_thrift_structs(metadata, FILE_KEY_VALUES);
    for (size_t i = 0; pairs && i < pairs->count; i++)
        if (pcow_bytes_equal(pcow_thrift_binary(&pairs->items[i], KEY_VALUE_KEY),
                             pcow_bytes_of_text(key)))
            return &pairs->items[i];
    return NULL;
}

pcow_bytes pcow_key_value_get(const pcow_thrift *metadata, const char *key) {
    return pcow_thrift_binary(find_pair(metadata, key), KEY_VALUE_VALUE);
}

void pcow_key_value_set(pcow_arena *arena, pcow_thrift *metadata, const char *key,
                        pcow_bytes value) {
    pcow_thrift *pair = find_pair(metadata, key);
    if (!pair) {
        const pcow_thrift *list = pcow_thrift_structs(metadata, FILE_KEY_VALUES);
        const pcow_thrift old = list ? *list : (pcow_thrift){0};
        pcow_thrift *pairs =
            pcow_thrift_set_structs(arena, metadata, FILE_KEY_VALUES, old.count + 1);
        if (!pairs)
            return;
        for (size_t i = 0; i < old.count; i++)
            pairs[i] = old.items[i];
        pair = &pairs[old.count];
        pcow_thrift_set_binary(arena, pair, KEY_VALUE_KEY, pcow_bytes_of_text(key));
    }
    pcow_thrift_set_binary(arena, pair, KEY_VALUE_VALUE, value);
}

void pcow_key_values_copy(pcow_arena *arena, const pcow_thrift *from, pcow_thrift *to) {
    const pcow_thrift *pairs = pcow_thrift_structs(from, FILE_KEY_VALUES);
    if (pairs)
        pcow_thrift_set(arena, to, FILE_KEY_VALUES, pcow_thrift_clone(arena, pairs));
}

void pcow_key_value_remove(pcow_thrift *metadata, const char *key) {
    pcow_thrift *pairs = pcow_thrift_structs(metadata, FILE_KEY_VALUES);
    for (pcow_thrift *pair; (pair = find_pair(metadata, key)) != NULL;) {
        const size_t after = --pairs->count - (size_t)(pair - pairs->items);
        memmove(pair, pair + 1, after * sizeof *pair);
    }
}
