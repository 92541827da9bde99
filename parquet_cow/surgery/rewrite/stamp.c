#include "surgery/rewrite/stamp.h"

#include <inttypes.h>

#include "arrow/json.h"
#include "format/fields.h"

enum { FORMAT = 1, LARGE_GROUP_SIZE = 256 << 20 };

/* Below both of these sizes a row group or a page is tiny, and a few such do no harm. */
enum { TINY_ROWS = 1024, TINY_SIZE = 1 << 20, MOST_TINY = 128 };

static int64_t row_size(const pcow_footer *footer) {
    return footer->rows ? (int64_t)footer->offset / footer->rows : 0;
}

int64_t pcow_default_group_rows(const pcow_footer *footer) {
    return PCOW_MIN(LARGE_GROUP_SIZE / (row_size(footer) + 1) + 1, PCOW_DEFAULT_GROUP_ROWS);
}

/* One row group does not show where its writer would have stopped. */
static int64_t infer_group_rows(const pcow_footer *footer) {
    int64_t most = 0;
    for (size_t i = 0; i < footer->group_count; i++)
        most = PCOW_MAX(most, footer->groups[i].rows);
    return most < footer->rows ? most : PCOW_MAX(most, pcow_default_group_rows(footer));
}

static bool is_outgrown(const pcow_footer *footer, int64_t rows, int64_t total) {
    return rows > 0 && rows <= TINY_ROWS && row_size(footer) < TINY_SIZE / rows &&
           total / rows > MOST_TINY && !pcow_starts_with(footer->created_by, PCOW_STAMP_KEY);
}

int64_t pcow_group_rows_for(const pcow_footer *footer, int64_t rows, int64_t appended) {
    return appended > 0 && is_outgrown(footer, rows, footer->rows + appended)
               ? pcow_default_group_rows(footer)
               : rows;
}

/* Small pages suit lookups, so a file that outweighs its new rows is taken to mean them. */
int64_t pcow_page_rows_for(const pcow_footer *footer, int64_t rows, int64_t appended) {
    return appended > footer->rows && is_outgrown(footer, rows, appended) ? PCOW_DEFAULT_PAGE_ROWS
                                                                          : rows;
}

static int64_t rows_or(const pcow_json *number, int64_t otherwise) {
    const int64_t rows = pcow_json_integer(number, 0);
    return rows > 0 && rows <= INT32_MAX ? rows : otherwise;
}

static pcow_codec find_codec(const pcow_footer *footer, const pcow_json *number) {
    if (footer->group_count > 0 && footer->schema.leaf_count > 0)
        return footer->groups[footer->group_count - 1].chunks[0].codec;
    const int64_t codec = pcow_json_integer(number, -1);
    return codec >= 0 && codec <= PCOW_LZ4_RAW ? (pcow_codec)codec : PCOW_SNAPPY;
}

pcow_status pcow_stamp_read(const pcow_footer *footer, pcow_arena *arena, pcow_stamp *stamp,
                            pcow_error *error) {
    const size_t leaves = footer->schema.leaf_count;
    int64_t *page_rows = PCOW_NEW(arena, int64_t, leaves);
    const pcow_bytes text = pcow_key_value_get(&footer->thrift, PCOW_STAMP_KEY);
    const pcow_json *root = pcow_json_read(arena, text);
    PCOW_TRY(pcow_arena_status(arena, error));
    const int64_t format = pcow_json_integer(pcow_json_get(root, "format"), 0);
    const pcow_json *pages = pcow_json_get(root, "page_rows");
    for (size_t i = 0; i < leaves; i++)
        page_rows[i] =
            rows_or(pcow_json_count(pages) == leaves ? pcow_json_at(pages, i) : pages, 0);
    *stamp = (pcow_stamp){
        .is_present = text.data != NULL,
        .group_rows = rows_or(pcow_json_get(root, "row_group_rows"), infer_group_rows(footer)),
        .page_rows = page_rows,
        .leaf_count = leaves,
        .codec = find_codec(footer, pcow_json_get(root, "codec"))};
    if (format <= FORMAT)
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                     "its \"" PCOW_STAMP_KEY "\" entry has format %lld: edit the file with a newer "
                     "parquet_cow",
                     (long long)format);
}

static void print_page_rows(const pcow_stamp *stamp, pcow_buffer *text) {
    bool differ = false;
    for (size_t i = 1; i < stamp->leaf_count; i++)
        differ |= stamp->page_rows[i] != stamp->page_rows[0];
    if (!differ && stamp->leaf_count > 0 && stamp->page_rows[0] > 0)
        pcow_buffer_printf(text, ",\"page_rows\":%" PRId64, stamp->page_rows[0]);
    for (size_t i = 0; differ && i < stamp->leaf_count; i++)
        pcow_buffer_printf(text, "%s%" PRId64 "%s", i ? "," : ",\"page_rows\":[",
                           stamp->page_rows[i], i + 1 < stamp->leaf_count ? "" : "]");
}

pcow_status pcow_stamp_write(const pcow_stamp *stamp, pcow_arena *arena, pcow_thrift *metadata,
                             pcow_error *error) {
    const pcow_thrift *groups = pcow_thrift_structs(metadata, FILE_ROW_GROUPS);
    PCOW_AUTO(pcow_buffer) text = {0};
    pcow_buffer_printf(&text, "{\"format\":%d,\"version\":\"%s\",\"row_group_rows\":%" PRId64,
                       FORMAT, pcow_version(), stamp->group_rows);
    print_page_rows(stamp, &text);
    if (!groups || groups->count == 0)
        pcow_buffer_printf(&text, ",\"codec\":%d", (int)stamp->codec);
    pcow_buffer_printf(&text, "}");
    pcow_key_value_set(arena, metadata, PCOW_STAMP_KEY, pcow_buffer_bytes(&text));
    PCOW_TRY(pcow_buffer_status(&text, error));
    return pcow_arena_status(arena, error);
}
