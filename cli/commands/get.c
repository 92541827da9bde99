/* pcow get. */
#include "command.h"

typedef struct listing {
    bool is_one_object;
    int64_t count;
} listing;

static pcow_status print_row(void *context, const char *row, pcow_error *error) {
    (void)error;
    listing *list = context;
    if (list->count++ > 0 && list->is_one_object)
        print(",");
    const bool is_printed = print_bytes(row, strlen(row));
    if (!list->is_one_object)
        print("\n");
    return is_printed ? PCOW_OK : PCOW_CANCELLED;
}

static int compare_positions(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left;
    const int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* In the order of the file, and each once. */
static pcow_status read_positions(session *s, struct ArrowArrayStream *rows, pcow_error *error) {
    TRY(session_open_rows(s, error));
    qsort(s->rows, s->row_count, sizeof *s->rows, compare_positions);
    pcow_read_options options = {sizeof options, .rows = s->rows, .fit_int96 = true};
    for (size_t i = 0; i < s->row_count; i++)
        if (i == 0 || s->rows[i] != s->rows[options.row_count - 1])
            s->rows[options.row_count++] = s->rows[i];
    return pcow_file_read(s->file, &options, rows, error);
}

/* The rows are for those who may read the data. A prefix in S3 has no readers to take after. */
static pcow_status save_rows(session *s, struct ArrowArrayStream *rows, pcow_error *error) {
    const request *asked = s->asked;
    const pcow_save_options options = {sizeof options, &s->run,
                                       is_url(asked->path) ? NULL : asked->path};
    int64_t count;
    TRY(pcow_rows_save(rows, asked->output, &options, &count, error));
    if (count == 0)
        session_explain_no_match(s);
    if (s->json) {
        json_count(s->json, "rows_matched", count);
        json_finish(s->json);
    } else {
        print("%lld row%s written\n", COUNTED(count));
    }
    return PCOW_OK;
}

static pcow_status run_get(session *s, pcow_error *error) {
    struct ArrowArrayStream rows;
    if (s->asked->output && lies_within(s->asked->output, s->asked->path))
        return FAIL(error, PCOW_INVALID_ARGUMENT, s->asked->output,
                    "--output would replace the data, or become a part of it: give another place");
    if (request_has(s->asked, OPTION_ROWS)) {
        TRY(read_positions(s, &rows, error));
    } else {
        TRY(session_open_batch(s, BATCH_KEYS, error));
        TRY(s->where ? pcow_dataset_get_where(s->dataset, s->where, &rows, error)
                     : pcow_dataset_get(s->dataset, &s->batch.stream, &s->batch.key, &rows, error));
    }
    if (s->asked->output)
        return save_rows(s, &rows, error);
    listing list = {.is_one_object = s->json};
    if (s->json)
        print("{\"rows\":[");
    const pcow_status status = pcow_rows_as_json(&rows, print_row, &list, error);
    if (status != PCOW_CANCELLED) /* output has failed, which the program tells */
        TRY(status);
    if (s->json)
        print("],\"rows_matched\":%lld}\n", (long long)list.count);
    else if (list.count == 0)
        note("no row matched");
    if (list.count == 0)
        session_explain_no_match(s);
    return PCOW_OK;
}

const command get_command = {
    .name = "get",
    .summary = "print the rows that match, as JSON Lines",
    .usage = "PATH --key COL[,COL] --from BATCH\n"
             "PATH (--where COL=VALUE | --where-sql SQL)...\n"
             "FILE --rows LIST",
    .details = "Prints each row that matches as a line of JSON, in the order of the data.\n"
               "--output writes them to a file instead: .parquet, .csv or .jsonl.",
    .options = OPTION_KEY | OPTION_FROM | OPTIONS_OF_TEXT | OPTION_WHERE | OPTION_WHERE_SQL |
               OPTION_ROWS | OPTION_INDEX | OPTIONS_OF_TABLE | OPTIONS_OF_RUN | OPTION_JSON |
               OPTION_INCLUDE | OPTION_NULLS_MATCH | OPTION_OUTPUT,
    .check = usage_check_keys,
    .run = run_get,
};
