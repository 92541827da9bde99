/* pcow get. */
#include "command.h"
#include "console.h"
#include "fail.h"
#include "positions.h"
#include "session.h"
#include "json/rows.h"

typedef struct listing {
    const request *asked;
    struct ArrowArrayStream *rows;
    json_writer *writer;
    int64_t count;
} listing;

static pcow_status check_stream(const listing *list, int code, pcow_error *error) {
    if (code == 0)
        return PCOW_OK;
    const char *cause = list->rows->get_last_error(list->rows);
    return FAIL(error, PCOW_IO_ERROR, NULL, "%s", cause ? cause : g_strerror(code));
}

static void print_array(listing *list, const struct ArrowArray *array) {
    const bool is_one_object = request_has(list->asked, OPTION_JSON);
    g_autoptr(GString) line = g_string_new(NULL);
    for (int64_t row = 0; row < array->length; row++, list->count++) {
        g_string_assign(line, is_one_object && list->count > 0 ? "," : "");
        json_write(list->writer, array, row, line);
        if (!is_one_object)
            g_string_append_c(line, '\n');
        print_bytes(line->str, line->len);
    }
}

static pcow_status print_arrays(listing *list, pcow_error *error) {
    const bool is_one_object = request_has(list->asked, OPTION_JSON);
    if (is_one_object)
        print("{\"rows\":[");
    while (console_failure() == 0) {
        struct ArrowArray array;
        TRY(check_stream(list, list->rows->get_next(list->rows, &array), error));
        if (!array.release)
            break;
        print_array(list, &array);
        array.release(&array);
    }
    if (is_one_object)
        print("],\"rows_matched\":%lld}\n", (long long)list->count);
    else if (list->count == 0)
        note("no row matched");
    return PCOW_OK;
}

/* Releases the stream. */
static pcow_status print_rows(const request *asked, struct ArrowArrayStream *rows,
                              pcow_error *error) {
    listing list = {.asked = asked, .rows = rows};
    struct ArrowSchema schema;
    pcow_status status = check_stream(&list, rows->get_schema(rows, &schema), error);
    if (status == PCOW_OK) {
        status = json_writer_new(&schema, &list.writer, error);
        if (status == PCOW_OK)
            status = print_arrays(&list, error);
        json_writer_free(list.writer);
        schema.release(&schema);
    }
    rows->release(rows);
    return status;
}

static pcow_status get_by_key(const request *asked, pcow_dataset *dataset, input *batch,
                              pcow_error *error) {
    const pcow_key_options key = input_key(batch);
    struct ArrowArrayStream rows;
    TRY(pcow_dataset_get(dataset, &batch->stream, &key, &rows, error));
    return print_rows(asked, &rows, error);
}

static pcow_status get_chosen(const request *asked, chosen_rows *chosen, pcow_error *error) {
    chosen_rows_sort(chosen);
    pcow_read_options options = PCOW_INIT(pcow_read_options);
    options.fit_int96 = true;
    options.rows = chosen->rows;
    options.row_count = chosen->count;
    struct ArrowArrayStream rows;
    TRY(pcow_file_read(chosen->file, &options, &rows, error));
    return print_rows(asked, &rows, error);
}

static pcow_status run_get(const request *asked, pcow_error *error) {
    if (!request_has(asked, OPTION_ROWS))
        return session_run(asked, BATCH_KEYS, get_by_key, error);
    chosen_rows chosen;
    pcow_status status = chosen_rows_open(asked, &chosen, error);
    if (status == PCOW_OK)
        status = get_chosen(asked, &chosen, error);
    chosen_rows_close(&chosen);
    return status;
}

const command get_command = {
    .name = "get",
    .summary = "print the rows that match, as JSON Lines",
    .usage = "PATH --key COL[,COL] --from BATCH\n"
             "PATH --where COL=VALUE...\n"
             "FILE --rows LIST",
    .details = "Prints each row that matches as a line of JSON, in the order of the data.",
    .options = OPTION_KEY | OPTION_FROM | OPTIONS_OF_TEXT | OPTION_WHERE | OPTION_ROWS |
               OPTION_INDEX | OPTIONS_OF_TABLE | OPTIONS_OF_RUN | OPTION_JSON,
    .check = input_check_keys,
    .run = run_get,
};
