/* pcow inspect. */
#include "command.h"
#include "console.h"
#include "fail.h"
#include "session.h"
#include "json/description.h"
#include "json/object.h"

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

typedef struct inspection {
    const request *asked;
    json_out *out;
    size_t count;
} inspection;

static pcow_status inspect_file(void *context, const char *path, pcow_error *error) {
    inspection *so_far = context;
    pcow_file *file = NULL;
    TRY(request_open_file(so_far->asked, path, &file, error));
    pcow_file_info *info = NULL;
    const pcow_status status = pcow_file_describe(file, PCOW_DESCRIBE_PAGES, &info, error);
    pcow_file_close(file);
    TRY(status);

    if (!request_has(so_far->asked, OPTION_JSON)) {
        print("%s", so_far->count++ == 0 ? "" : "\n");
        print_description(path, info);
    } else if (so_far->asked->table) {
        json_object(so_far->out, NULL);
        put_description(so_far->out, path, info);
        yajl_gen_map_close(so_far->out);
        json_flush(so_far->out);
    } else {
        put_description(so_far->out, path, info);
    }
    pcow_file_info_free(info);
    return PCOW_OK;
}

static pcow_status run_inspect(const request *asked, pcow_error *error) {
    if (!asked->table && g_file_test(asked->path, G_FILE_TEST_IS_DIR))
        return FAIL(error, PCOW_INVALID_ARGUMENT, asked->path,
                    "inspect takes one file or a table, and this is a directory");
    g_autoptr(json_out) out = json_start();
    inspection all = {.asked = asked, .out = out};
    if (asked->table) {
        json_array(out, "files");
        TRY(dataset_list(asked, inspect_file, &all, error));
        yajl_gen_array_close(out);
    } else {
        TRY(inspect_file(&all, asked->path, error));
    }
    if (request_has(asked, OPTION_JSON))
        json_finish(out);
    else if (all.count == 0)
        note("the table has no files");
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
