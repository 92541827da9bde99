#include "verify/compare.h"

#include "fail.h"
#include "verify/tree.h"

/* The fields of parquet.thrift that are compared. */
enum { FILE_SCHEMA = 2, FILE_ROWS = 3, FILE_GROUPS = 4, FILE_KEY_VALUES = 5, FILE_CREATED_BY = 6 };
enum { PAIR_VALUE = 2 };
enum { ELEMENT_TYPE = 1, ELEMENT_CHILDREN = 5, ELEMENT_FIELD_ID = 9 };
enum { GROUP_CHUNKS = 1, GROUP_ROWS = 3 };
enum { CHUNK_META = 3, CHUNK_OFFSETS = 4, CHUNK_OFFSETS_SIZE = 5 };
enum { CHUNK_BOUNDS = 6, CHUNK_BOUNDS_SIZE = 7 };
enum { META_CODEC = 4, META_VALUES = 5, META_UNCOMPRESSED_SIZE = 6, META_SIZE = 7 };
enum { META_DATA_PAGE = 9, META_DICTIONARY = 11, META_STATISTICS = 12, META_BLOOM = 14 };
enum { STATISTICS_NULLS = 3, STATISTICS_MAX = 5, STATISTICS_MIN = 6 };
enum {
    PAGE_TYPE = 1,
    PAGE_BODY_SIZE = 3,
    PAGE_CRC = 4,
    PAGE_V1 = 5,
    PAGE_DICTIONARY = 7,
    PAGE_V2 = 8
};
enum { DETAIL_VALUES = 1, DETAIL_ENCODING = 2, DETAIL_V2_ENCODING = 4 };
enum { OFFSETS_LOCATIONS = 1, LOCATION_OFFSET = 1, LOCATION_SIZE = 2 };
enum { BOUNDS_NULL_PAGES = 1, BOUNDS_MAXES = 3 };
enum { BLOOM_SIZE = 1 };

/* Its enums, each by value and ending with NULL. */
static const char *const types[] = {"BOOLEAN", "INT32",  "INT64",      "INT96",
                                    "FLOAT",   "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY",
                                    NULL};
static const char *const codecs[] = {"UNCOMPRESSED", "SNAPPY", "GZIP",    "LZO", "BROTLI",
                                     "LZ4",          "ZSTD",   "LZ4_RAW", NULL};
static const char *const page_types[] = {"DATA_PAGE", "INDEX_PAGE", "DICTIONARY_PAGE",
                                         "DATA_PAGE_V2", NULL};
static const char *const encodings[] = {"PLAIN",
                                        "GROUP_VAR_INT",
                                        "PLAIN_DICTIONARY",
                                        "RLE",
                                        "BIT_PACKED",
                                        "DELTA_BINARY_PACKED",
                                        "DELTA_LENGTH_BYTE_ARRAY",
                                        "DELTA_BYTE_ARRAY",
                                        "RLE_DICTIONARY",
                                        "BYTE_STREAM_SPLIT",
                                        NULL};

typedef struct comparison {
    CursorTransport *transport;
    pcow_fault_fn on_fault;
    void *context;
    int32_t row_group; /* these three say where the comparison has come to */
    const char *column;
    int64_t page;
} comparison;

__attribute__((format(printf, 2, 3))) static void report(const comparison *at, const char *format,
                                                         ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *finding = g_strdup_vprintf(format, args);
    va_end(args);
    pcow_error fault;
    error_set(&fault, PCOW_CORRUPT, at->transport->source->name, "Apache Thrift %s", finding);
    fault.row_group = at->row_group;
    fault.page = at->page;
    g_strlcpy(fault.column, at->column, sizeof fault.column);
    (void)at->on_fault(at->context, &fault, &(pcow_error){0});
}

static bool same_number(const comparison *at, const char *what, int64_t theirs, int64_t ours) {
    if (theirs != ours)
        report(at, "reads %s as %lld, and pcow as %lld", what, (long long)theirs, (long long)ours);
    return theirs == ours;
}

static bool same_count(const comparison *at, const char *what, const tree *list, size_t ours) {
    return same_number(at, what, (int64_t)tree_count(list), (int64_t)ours);
}

static void same_name(const comparison *at, const char *what, const char *const *names,
                      int64_t theirs, const char *ours) {
    const bool is_known = theirs >= 0 && theirs < g_strv_length((char **)names);
    const char *name = is_known ? names[theirs] : "unknown";
    /* pcow may add a parameter, as in FIXED_LEN_BYTE_ARRAY(16). */
    if (strcspn(ours, "(") != strlen(name) || !g_str_has_prefix(ours, name))
        report(at, "reads %s as %s, and pcow as %s", what, name, ours);
}

static void same_bytes(const comparison *at, const char *what, const tree *theirs, const void *ours,
                       size_t size) {
    if ((theirs ? theirs->size : 0) != size || (size > 0 && memcmp(theirs->bytes, ours, size) != 0))
        report(at, "and pcow read different bytes for %s", what);
}

static tree *read_at(const comparison *at, const char *what, int64_t offset) {
    g_autoptr(GError) error = NULL;
    at->transport->position = (uint64_t)offset;
    tree *root = tree_read(at->transport, &error);
    if (!root)
        report(at, "cannot read %s at byte %lld: %s", what, (long long)offset,
               error ? error->message : "it is malformed");
    return root;
}

static int64_t bytes_read_from(const comparison *at, int64_t offset) {
    return (int64_t)at->transport->position - offset;
}

static bool is_dictionary(const pcow_page_info *page) {
    return g_str_equal(page->type, "DICTIONARY_PAGE");
}

static void compare_page(const comparison *at, const pcow_page_info *page) {
    g_autoptr(tree) header = read_at(at, "the page header", page->offset);
    if (!header)
        return;
    const bool is_v2 = g_str_equal(page->type, "DATA_PAGE_V2");
    const int data_field = is_v2 ? PAGE_V2 : PAGE_V1;
    const tree *detail = tree_field(header, is_dictionary(page) ? PAGE_DICTIONARY : data_field);
    same_name(at, "the page's type", page_types, tree_integer(header, PAGE_TYPE, -1), page->type);
    same_number(at, "the page's size", tree_integer(header, PAGE_BODY_SIZE, -1),
                page->size - bytes_read_from(at, page->offset));
    same_number(at, "the count of checksums", tree_field(header, PAGE_CRC) != NULL,
                page->has_checksum);
    same_number(at, "the page's values", tree_integer(detail, DETAIL_VALUES, -1), page->values);
    same_name(at, "the encoding", encodings,
              tree_integer(detail, is_v2 ? DETAIL_V2_ENCODING : DETAIL_ENCODING, -1),
              page->encoding);
}

/* `locations` is NULL without an offset index. Returns the number of data pages. */
static size_t compare_pages(comparison at, const pcow_chunk_info *chunk, const tree *locations) {
    size_t data_pages = 0;
    for (size_t i = 0; i < chunk->page_count; i++) {
        const pcow_page_info *page = chunk->pages[i];
        at.page = is_dictionary(page) ? -1 : (int64_t)data_pages++;
        compare_page(&at, page);
        const tree *location = at.page < 0 ? NULL : tree_item(locations, (size_t)at.page);
        if (!location)
            continue;
        same_number(&at, "the page's offset in the offset index",
                    tree_integer(location, LOCATION_OFFSET, -1), page->offset);
        same_number(&at, "the page's size in the offset index",
                    tree_integer(location, LOCATION_SIZE, -1), page->size);
    }
    return data_pages;
}

/* NULL when the chunk has no such index, or it is at fault. */
static tree *read_index(const comparison *at, const char *what, const tree *chunk, int offset_field,
                        int size_field, int64_t offset) {
    g_autofree char *place = g_strconcat("the offset of ", what, NULL);
    if (!same_number(at, place, tree_integer(chunk, offset_field, 0), offset) || offset == 0)
        return NULL;
    tree *index = read_at(at, what, offset);
    const int64_t room = tree_integer(chunk, size_field, INT64_MAX);
    if (index && bytes_read_from(at, offset) > room)
        report(at, "finds %s longer than its stated %lld bytes", what, (long long)room);
    return index;
}

static void compare_pages_and_indexes(const comparison *at, const tree *theirs,
                                      const pcow_chunk_info *chunk) {
    g_autoptr(tree) offsets = read_index(at, "the offset index", theirs, CHUNK_OFFSETS,
                                         CHUNK_OFFSETS_SIZE, chunk->offset_index_offset);
    g_autoptr(tree) bounds = read_index(at, "the column index", theirs, CHUNK_BOUNDS,
                                        CHUNK_BOUNDS_SIZE, chunk->column_index_offset);
    const tree *locations = tree_field(offsets, OFFSETS_LOCATIONS);
    const size_t data_pages = compare_pages(*at, chunk, locations);
    if (offsets)
        same_count(at, "the pages of the offset index", locations, data_pages);
    for (int list = BOUNDS_NULL_PAGES; bounds && list <= BOUNDS_MAXES; list++)
        same_count(at, "the pages of the column index", tree_field(bounds, list), data_pages);
}

static void compare_bloom_filter(const comparison *at, const tree *meta, int64_t offset) {
    if (!same_number(at, "the Bloom filter's offset", tree_integer(meta, META_BLOOM, 0), offset) ||
        offset == 0)
        return;
    g_autoptr(tree) header = read_at(at, "the Bloom filter's header", offset);
    const int64_t size = tree_integer(header, BLOOM_SIZE, 0);
    const CursorTransport *cursor = at->transport;
    if (header && (size <= 0 || (uint64_t)size > cursor->source->size - cursor->position))
        report(at, "finds a Bloom filter of %lld bytes, which cannot be", (long long)size);
}

/* The library withholds statistics that it cannot trust, so only those that it gives count. */
static void compare_statistics(const comparison *at, const tree *theirs,
                               const pcow_statistics_info *ours) {
    if (ours->nulls >= 0)
        same_number(at, "the count of nulls", tree_integer(theirs, STATISTICS_NULLS, ours->nulls),
                    ours->nulls);
    const tree *min = tree_field(theirs, STATISTICS_MIN);
    const tree *max = tree_field(theirs, STATISTICS_MAX);
    if (min && ours->min)
        same_bytes(at, "the lower bound", min, ours->min, ours->min_size);
    if (max && ours->max)
        same_bytes(at, "the upper bound", max, ours->max, ours->max_size);
}

static void compare_chunk(const comparison *at, const tree *theirs, const pcow_chunk_info *chunk) {
    const tree *meta = tree_field(theirs, CHUNK_META);
    same_name(at, "the codec", codecs, tree_integer(meta, META_CODEC, -1), chunk->codec);
    same_number(at, "the chunk's values", tree_integer(meta, META_VALUES, -1),
                chunk->statistics->values);
    same_number(at, "the chunk's size", tree_integer(meta, META_SIZE, -1), chunk->size);
    same_number(at, "the chunk's uncompressed size", tree_integer(meta, META_UNCOMPRESSED_SIZE, -1),
                chunk->uncompressed_size);
    if (chunk->page_count > 0 && tree_integer(meta, META_DICTIONARY, -1) != chunk->offset)
        same_number(at, "the chunk's offset", tree_integer(meta, META_DATA_PAGE, -1),
                    chunk->offset);
    compare_statistics(at, tree_field(meta, META_STATISTICS), chunk->statistics);
    compare_bloom_filter(at, meta, chunk->bloom_filter_offset);
    compare_pages_and_indexes(at, theirs, chunk);
}

static void compare_group(comparison at, const tree *theirs, const pcow_file_info *info) {
    const pcow_row_group_info *group = info->row_groups[at.row_group];
    const tree *chunks = tree_field(theirs, GROUP_CHUNKS);
    same_number(&at, "the group's rows", tree_integer(theirs, GROUP_ROWS, -1), group->rows);
    if (!same_count(&at, "the count of chunks", chunks, info->column_count))
        return;
    for (size_t i = 0; i < info->column_count; i++) {
        at.column = info->columns[i]->path;
        compare_chunk(&at, tree_item(chunks, i), group->chunks[i]);
    }
}

static void compare_schema(comparison at, const tree *elements, const pcow_file_info *info) {
    size_t leaves = 0;
    for (size_t i = 1; i < tree_count(elements); i++) {
        const tree *element = tree_item(elements, i);
        const int64_t type = tree_integer(element, ELEMENT_TYPE, -1);
        if (type < 0 || tree_integer(element, ELEMENT_CHILDREN, 0) > 0 ||
            leaves++ >= info->column_count)
            continue;
        const pcow_column_info *column = info->columns[leaves - 1];
        at.column = column->path;
        same_name(&at, "the type", types, type, column->physical_type);
        same_number(&at, "the field id", tree_integer(element, ELEMENT_FIELD_ID, -1),
                    column->has_field_id ? column->field_id : -1);
    }
    at.column = "";
    same_number(&at, "the count of columns", (int64_t)leaves, (int64_t)info->column_count);
}

static void compare_key_values(const comparison *at, const tree *pairs,
                               const pcow_file_info *info) {
    if (!same_count(at, "the count of metadata keys", pairs, info->key_value_count))
        return;
    for (size_t i = 0; i < info->key_value_count; i++) {
        const pcow_key_value *pair = info->key_values[i];
        same_bytes(at, pair->key, tree_field(tree_item(pairs, i), PAIR_VALUE), pair->value,
                   pair->value_size);
    }
}

static tree *read_footer(const comparison *at) {
    enum { TAIL_SIZE = 8 }; /* the footer's size, and the magic */
    const int64_t end = (int64_t)at->transport->source->size - TAIL_SIZE;
    guint32 size = 0;
    at->transport->position = (uint64_t)end;
    if (thrift_transport_read_all(&at->transport->parent, &size, sizeof size, NULL) < 0) {
        report(at, "cannot read the footer's size");
        return NULL;
    }
    return read_at(at, "the footer", end - GUINT32_FROM_LE(size));
}

static void compare_footer(comparison at, const tree *footer, const pcow_file_info *info) {
    same_number(&at, "the file's rows", tree_integer(footer, FILE_ROWS, -1), info->rows);
    same_bytes(&at, "created_by", tree_field(footer, FILE_CREATED_BY), info->created_by,
               strlen(info->created_by));
    compare_schema(at, tree_field(footer, FILE_SCHEMA), info);
    compare_key_values(&at, tree_field(footer, FILE_KEY_VALUES), info);

    const tree *groups = tree_field(footer, FILE_GROUPS);
    if (!same_count(&at, "the count of row groups", groups, info->row_group_count))
        return;
    for (at.row_group = 0; (size_t)at.row_group < info->row_group_count; at.row_group++)
        compare_group(at, tree_item(groups, (size_t)at.row_group), info);
}

void compare_with_thrift(const pcow_source *source, const pcow_file_info *info,
                         pcow_fault_fn on_fault, void *context) {
    const comparison at = {cursor_transport_new(source), on_fault, context, -1, "", -1};
    g_autoptr(tree) footer = read_footer(&at);
    if (footer)
        compare_footer(at, footer, info);
    g_object_unref(at.transport);
}
