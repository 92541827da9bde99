/* pcow inspect. */
#include "command.h"

/* A longer run of like pages is drawn as a count. */
enum { LONGEST_DRAWN_RUN = 60, WIDEST_NAME = 40 };

static const struct {
    const char *encoding;
    char mark;
} marks[] = {{"PLAIN", 'p'},
             {"PLAIN_DICTIONARY", 'd'},
             {"RLE_DICTIONARY", 'd'},
             {"RLE", 'r'},
             {"DELTA_BINARY_PACKED", 'e'},
             {"DELTA_LENGTH_BYTE_ARRAY", 'e'},
             {"DELTA_BYTE_ARRAY", 'e'},
             {"BYTE_STREAM_SPLIT", 's'}};

static const char legend[] = "D dictionary; data pages: d dictionary indices, p plain, r RLE, "
                             "e delta, s byte-stream-split";

static char mark_of(const pcow_page_info *page) {
    if (g_str_equal(page->type, "DICTIONARY_PAGE"))
        return 'D';
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (g_str_equal(page->encoding, marks[i].encoding))
            return marks[i].mark;
    return '?';
}

static void print_size(int64_t bytes, size_t width) {
    g_autofree char *text = g_format_size((guint64)MAX(bytes, 0));
    print_name(text, width);
}

static void print_page_map(const pcow_chunk_info *chunk) {
    for (size_t first = 0, end = 0; first < chunk->page_count; first = end) {
        const char mark = mark_of(chunk->pages[first]);
        while (end < chunk->page_count && mark_of(chunk->pages[end]) == mark)
            end++;
        if (end - first > LONGEST_DRAWN_RUN)
            print("[%zu %c]", end - first, mark);
        else
            for (size_t i = first; i < end; i++)
                print("%c", mark);
    }
}

static void print_group(const pcow_file_info *info, size_t number, size_t name_width) {
    const pcow_row_group_info *group = info->row_groups[number];
    print("\nRow group %zu: %lld row%s from row %lld, ", number, COUNTED(group->rows),
          (long long)group->first_row);
    print_size(group->size, 0);
    print("\n");
    for (size_t i = 0; i < info->column_count; i++) {
        const pcow_chunk_info *chunk = group->chunks[i];
        print("  ");
        print_name(info->columns[i]->path, name_width);
        print("  %-12s ", chunk->codec);
        print_size(chunk->size, 10);
        print("%c%c%c %5zu  ", chunk->offset_index_offset ? 'O' : '-',
              chunk->column_index_offset ? 'C' : '-', chunk->bloom_filter_offset ? 'B' : '-',
              chunk->page_count);
        print_page_map(chunk);
        print("\n");
    }
}

static void print_column(const pcow_column_info *column, size_t name_width) {
    const char *repetition = column->max_definition_level > 0 ? "optional" : "required";
    print("  ");
    print_name(column->path, name_width);
    print("  %s  ", column->max_repetition_level > 0 ? "repeated" : repetition);
    print_size(column->size, 10);
    print("%s%s", column->physical_type, column->logical_type[0] ? " " : "");
    print_name(column->logical_type, 0);
    if (column->has_field_id)
        print(", field id %d", (int)column->field_id);
    if (column->statistics->nulls > 0)
        print(", %lld null%s", COUNTED(column->statistics->nulls));
    print("\n");
}

static void print_heading(const char *path, const pcow_file_info *info) {
    print_name(path, 0);
    print(": %lld row%s in %lld row group%s, ", COUNTED(info->rows),
          COUNTED(info->row_group_count));
    print_size(info->size, 0);
    print("\nCreated by: ");
    print_name(info->created_by[0] ? info->created_by : "(not stated)", 0);
    for (size_t i = 0; i < info->key_value_count; i++) {
        print(i == 0 ? "\nMetadata keys: " : ", ");
        print_name(info->key_values[i]->key, 0);
    }
    print("\n");
}

static void print_description(const char *path, const pcow_file_info *info) {
    size_t name_width = 0;
    for (size_t i = 0; i < info->column_count; i++)
        name_width = MAX(name_width, strnlen(info->columns[i]->path, WIDEST_NAME));

    print_heading(path, info);
    print("\nSchema:\n");
    for (size_t i = 0; i < info->column_count; i++)
        print_column(info->columns[i], name_width);
    for (size_t i = 0; i < info->row_group_count; i++)
        print_group(info, i, name_width);
    if (info->row_group_count > 0)
        print("\nO offset index, C column index, B Bloom filter; then the pages, counted and "
              "drawn:\n%s\n",
              legend);
}

static void put_page(json_out *out, const pcow_page_info *page) {
    json_object(out, NULL);
    json_text(out, "type", page->type);
    json_text(out, "encoding", page->encoding);
    JSON_FIELD(out, page, offset);
    JSON_FIELD(out, page, size);
    JSON_FIELD(out, page, uncompressed_size);
    JSON_FIELD(out, page, values);
    JSON_FIELD(out, page, first_row);
    JSON_FIELD(out, page, rows);
    json_flag(out, "has_checksum", page->has_checksum);
    yajl_gen_map_close(out);
}

static void put_chunk(json_out *out, const pcow_chunk_info *chunk, const pcow_column_info *column) {
    json_object(out, NULL);
    json_text(out, "column", column->path);
    json_text(out, "codec", chunk->codec);
    JSON_FIELD(out, chunk, offset);
    JSON_FIELD(out, chunk, size);
    JSON_FIELD(out, chunk, uncompressed_size);
    JSON_FIELD(out, chunk->statistics, values);
    JSON_FIELD(out, chunk->statistics, nulls);
    json_flag(out, "has_offset_index", chunk->offset_index_offset);
    json_flag(out, "has_column_index", chunk->column_index_offset);
    json_flag(out, "has_bloom_filter", chunk->bloom_filter_offset);
    json_array(out, "pages");
    for (size_t i = 0; i < chunk->page_count; i++)
        put_page(out, chunk->pages[i]);
    yajl_gen_array_close(out);
    yajl_gen_map_close(out);
}

static void put_group(json_out *out, const pcow_row_group_info *group, const pcow_file_info *info) {
    json_object(out, NULL);
    JSON_FIELD(out, group, first_row);
    JSON_FIELD(out, group, rows);
    JSON_FIELD(out, group, offset);
    JSON_FIELD(out, group, size);
    json_array(out, "chunks");
    for (size_t i = 0; i < info->column_count; i++)
        put_chunk(out, group->chunks[i], info->columns[i]);
    yajl_gen_array_close(out);
    yajl_gen_map_close(out);
}

static void put_column(json_out *out, const pcow_column_info *column) {
    json_object(out, NULL);
    json_text(out, "path", column->path);
    json_text(out, "physical_type", column->physical_type);
    json_text(out, "logical_type", column->logical_type[0] ? column->logical_type : NULL);
    JSON_FIELD(out, column, max_definition_level);
    JSON_FIELD(out, column, max_repetition_level);
    json_number(out, "field_id", column->field_id, column->has_field_id);
    JSON_FIELD(out, column, size);
    JSON_FIELD(out, column->statistics, values);
    JSON_FIELD(out, column->statistics, nulls);
    yajl_gen_map_close(out);
}

static void put_description(json_out *out, const char *path, const pcow_file_info *info) {
    json_text(out, "path", path);
    JSON_FIELD(out, info, size);
    JSON_FIELD(out, info, rows);
    json_text(out, "created_by", info->created_by);
    json_array(out, "metadata_keys");
    for (size_t i = 0; i < info->key_value_count; i++)
        json_text(out, NULL, info->key_values[i]->key);
    yajl_gen_array_close(out);
    json_array(out, "columns");
    for (size_t i = 0; i < info->column_count; i++)
        put_column(out, info->columns[i]);
    yajl_gen_array_close(out);
    json_array(out, "row_groups");
    for (size_t i = 0; i < info->row_group_count; i++)
        put_group(out, info->row_groups[i], info);
    yajl_gen_array_close(out);
}

typedef struct inspection {
    session *s;
    size_t count;
} inspection;

static pcow_status inspect_file(void *context, const char *path, pcow_error *error) {
    inspection *so_far = context;
    json_out *out = so_far->s->json;
    g_autoptr(pcow_file) file = NULL;
    TRY(pcow_file_open(path, &so_far->s->run, &file, error));
    g_autoptr(pcow_file_info) info = NULL;
    TRY(pcow_file_describe(file, PCOW_DESCRIBE_PAGES, &info, error));
    if (!out) {
        print("%s", so_far->count++ == 0 ? "" : "\n");
        print_description(path, info);
    } else if (so_far->s->asked->table) {
        json_object(out, NULL);
        put_description(out, path, info);
        yajl_gen_map_close(out);
        json_flush(out);
    } else {
        put_description(out, path, info);
    }
    return PCOW_OK;
}

static pcow_status inspect_table(inspection *all, pcow_error *error) {
    session *s = all->s;
    TRY(session_open_dataset(s, error));
    if (s->json)
        json_array(s->json, "files");
    TRY(pcow_dataset_list(s->dataset, inspect_file, all, error));
    if (s->json)
        yajl_gen_array_close(s->json);
    else if (all->count == 0)
        note("the table has no files");
    return PCOW_OK;
}

static pcow_status run_inspect(session *s, pcow_error *error) {
    const request *asked = s->asked;
    if (!asked->table && g_file_test(asked->path, G_FILE_TEST_IS_DIR))
        return FAIL(error, PCOW_INVALID_ARGUMENT, asked->path,
                    "inspect takes one file or a table, and this is a directory");
    inspection all = {.s = s};
    TRY(asked->table ? inspect_table(&all, error) : inspect_file(&all, asked->path, error));
    if (s->json)
        json_finish(s->json);
    return PCOW_OK;
}

const command inspect_command = {
    .name = "inspect",
    .summary = "show a file's schema, row groups and pages",
    .usage = "FILE\nTABLE",
    .details =
        "Shows the schema, the row groups and a map of the pages. With --json, every page's\n"
        "offset, size and rows are listed. Of a table, it shows each live file.",
    .options = OPTIONS_OF_TABLE | OPTIONS_OF_RUN | OPTION_JSON,
    .run = run_inspect,
};
