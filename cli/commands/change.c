/* pcow update, upsert and delete. */
#include "command.h"
#include "report.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcow_change_report, pcow_change_report_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcow_edit, pcow_edit_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcow_edit_report, pcow_edit_report_free)

#define SETTING (OPTION_SET | OPTION_SET_NULL)
#define EVERY_CHANGE                                                                              \
    (OPTION_KEY | OPTION_FROM | OPTIONS_OF_TEXT | OPTION_WHERE | OPTION_ORDER_BY |                \
     OPTION_REMEMBER_DELETES | OPTION_OUTPUT | OPTION_DRY_RUN | OPTION_INDEX | OPTIONS_OF_TABLE | \
     OPTION_COMPRESSION_LEVEL | OPTIONS_OF_RUN | OPTION_JSON | OPTION_INCLUDE |                   \
     OPTION_NULLS_MATCH | OPTION_MEMORY)

typedef pcow_status change_fn(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                              const pcow_change_options *options, pcow_change_report **report,
                              pcow_error *error);

static pcow_status change_by_key(session *s, change_fn *change, pcow_error *error) {
    const request *asked = s->asked;
    const pcow_change_options options = {sizeof options,
                                         .key = s->batch.key.key,
                                         .key_count = s->batch.key.key_count,
                                         .key_in_batch = s->batch.key_in_batch,
                                         .order_by = asked->order_by,
                                         .op = asked->op,
                                         .envelope = asked->envelope,
                                         .remember_deletes = asked->remember_deletes,
                                         .include = s->batch.key.include,
                                         .include_count = s->batch.key.include_count,
                                         .nulls_match = s->batch.key.nulls_match,
                                         .insert_only = request_has(asked, OPTION_INSERT_ONLY),
                                         .delete_missing =
                                             request_has(asked, OPTION_DELETE_MISSING),
                                         .add_columns = request_has(asked, OPTION_ADD_COLUMNS),
                                         .output = asked->output,
                                         .dry_run = request_has(asked, OPTION_DRY_RUN)};
    console_catch_signals();
    g_autoptr(pcow_change_report) report = NULL;
    TRY(change(s->dataset, &s->batch.stream, &options, &report, error));
    report_print(s, report, NULL);
    return PCOW_OK;
}

static pcow_status change_by_condition(session *s, bool deletes, pcow_error *error) {
    const request *asked = s->asked;
    const pcow_change_options options = {sizeof options, .output = asked->output,
                                         .add_columns = request_has(asked, OPTION_ADD_COLUMNS),
                                         .dry_run = request_has(asked, OPTION_DRY_RUN)};
    const pcow_new_values values = {
        sizeof values, request_has(asked, SETTING) ? &s->batch.stream : NULL, asked->computed};
    console_catch_signals();
    g_autoptr(pcow_change_report) report = NULL;
    TRY(deletes
            ? pcow_dataset_delete_where(s->dataset, s->where, &options, &report, error)
            : pcow_dataset_update_where(s->dataset, s->where, &values, &options, &report, error));
    report_print(s, report, NULL);
    return PCOW_OK;
}

static void report_edit(const session *s, const pcow_edit_report *edit) {
    const pcow_file_change file = {.struct_size = sizeof file,
                                   .path = s->asked->path,
                                   .edit = edit,
                                   .fate =
                                       edit->changed ? PCOW_FILE_REWRITTEN : PCOW_FILE_UNCHANGED};
    const pcow_change_report report = {.struct_size = sizeof report,
                                       .rows_updated = edit->rows_updated,
                                       .rows_changed = edit->rows_changed,
                                       .rows_deleted = edit->rows_deleted,
                                       .files_rewritten = edit->changed,
                                       .pages_copied = edit->pages_copied,
                                       .pages_rewritten = edit->pages_rewritten,
                                       .files = (const pcow_file_change *[]){&file},
                                       .file_count = 1};
    report_print(s, &report, NULL);
}

static bool is_in_place(const request *asked) {
    return !request_has(asked, OPTION_DRY_RUN) &&
           (!asked->output || is_same_place(asked->output, asked->path));
}

static pcow_status finish_edit(session *s, const pcow_edit *edit, pcow_error *error) {
    console_catch_signals();
    if (is_in_place(s->asked)) {
        g_autoptr(pcow_change_report) change = NULL;
        TRY(pcow_dataset_apply(s->dataset, edit, NULL, &change, error));
        report_print(s, change, NULL);
        return PCOW_OK;
    }
    g_autoptr(pcow_edit_report) report = NULL;
    TRY(request_has(s->asked, OPTION_DRY_RUN)
            ? pcow_edit_plan(edit, &s->run, &report, error)
            : pcow_edit_save(edit, s->asked->output, &s->run, &report, error));
    report_edit(s, report);
    return PCOW_OK;
}

static pcow_status change_by_position(session *s, bool deletes, pcow_error *error) {
    /* The positions refer to the result of an interrupted change. In an object store it would cost
     * a second lease to wait for that, so there it is a conflict. */
    if (is_in_place(s->asked) && !is_url(s->asked->path))
        TRY(pcow_dataset_recover(s->dataset, NULL, error));
    TRY(session_open_rows(s, error));
    g_autoptr(pcow_edit) edit = NULL;
    TRY(pcow_edit_new(s->file, &edit, error));
    TRY(deletes ? pcow_edit_delete(edit, s->rows, s->row_count, error)
                : pcow_edit_update(edit, s->rows, s->row_count, &s->batch.stream, error));
    return finish_edit(s, edit, error);
}

static pcow_status run_change(session *s, change_fn *change, pcow_error *error) {
    const bool deletes = change == pcow_dataset_delete;
    TRY(session_open_batch(s, deletes ? BATCH_KEYS : BATCH_ROWS, error));
    if (s->where)
        return change_by_condition(s, deletes, error);
    return request_has(s->asked, OPTION_ROWS) ? change_by_position(s, deletes, error)
                                              : change_by_key(s, change, error);
}

static pcow_status run_update(session *s, pcow_error *error) {
    return run_change(s, pcow_dataset_update, error);
}

static pcow_status run_upsert(session *s, pcow_error *error) {
    return run_change(s, pcow_dataset_upsert, error);
}

static pcow_status run_delete(session *s, pcow_error *error) {
    return run_change(s, pcow_dataset_delete, error);
}

static pcow_status check_upsert(const request *asked, pcow_error *error) {
    TRY(usage_check_selection(asked, error));
    if (asked->envelope && !g_str_equal(asked->envelope, "debezium"))
        return WRONG(error, "--envelope takes debezium, not \"%s\"", asked->envelope);
    TRY(usage_refuse(asked, OPTION_ENVELOPE,
                     OPTION_WHERE | OPTION_ORDER_BY | OPTION_OP | OPTION_INSERT_ONLY |
                         OPTION_DELETE_MISSING | OPTION_NULLS_MATCH | OPTION_RENAME |
                         OPTION_DATE_ORDER | OPTION_DECIMAL_MARK,
                     error));
    if (request_has(asked, OPTION_PARTITION_BY) && !request_has(asked, OPTION_CREATE))
        return WRONG(error, "--partition-by needs --create");
    TRY(usage_refuse(asked, OPTION_ADD_COLUMNS, OPTION_ROWS, error));
    return usage_refuse(asked, SETTING, OPTION_FROM, error);
}

static pcow_status check_update(const request *asked, pcow_error *error) {
    TRY(check_upsert(asked, error));
    if (!request_has(asked, SETTING | OPTION_SET_SQL | OPTION_FROM))
        return WRONG(error,
                     "say what to change: --set COL=VALUE, --set-null COL or --set-sql COL=SQL");
    return PCOW_OK;
}

const command update_command = {
    .name = "update",
    .summary = "set columns in the rows that match",
    .usage = "PATH --key COL[,COL] --from BATCH\n"
             "PATH --where COL=VALUE... --set COL=VALUE...\n"
             "PATH --where-sql SQL --set-sql COL=SQL...\n"
             "FILE --rows LIST (--from BATCH | --set COL=VALUE...)",
    .details = "Sets the batch's columns in every row that matches. Other columns stay as they\n"
               "are. With --rows, the batch's rows go to the positions in order.",
    .options = EVERY_CHANGE | SETTING | OPTION_ADD_COLUMNS | OPTIONS_OF_SQL | OPTION_ROWS |
               OPTION_OP | OPTION_DELETE_MISSING,
    .writes = true,
    .check = check_update,
    .run = run_update,
};

const command upsert_command = {
    .name = "upsert",
    .summary = "the same, and insert the rows that match nothing",
    .usage = "PATH --key COL[,COL] --from BATCH [--order-by COL] [--op COL]\n"
             "PATH --key COL[,COL] --from EVENTS --envelope debezium\n"
             "PATH --where COL=VALUE... [--set COL=VALUE...]",
    .details = "Sets the batch's columns in every row that matches, and inserts the rows that\n"
               "match nothing. In those, a column that the batch lacks is null.",
    .options = EVERY_CHANGE | SETTING | OPTION_ADD_COLUMNS | OPTION_OP | OPTION_INSERT_ONLY |
               OPTION_ENVELOPE | OPTION_CREATE | OPTION_PARTITION_BY | OPTION_DELETE_MISSING,
    .writes = true,
    .check = check_upsert,
    .run = run_upsert,
};

const command delete_command = {
    .name = "delete",
    .summary = "remove the rows that match",
    .usage = "PATH --key COL[,COL] --from BATCH\n"
             "PATH (--where COL=VALUE | --where-sql SQL)...\n"
             "FILE --rows LIST",
    .details = "Removes every row that matches. The batch's other columns are ignored.",
    .options = EVERY_CHANGE | OPTION_ROWS | OPTION_WHERE_SQL,
    .writes = true,
    .check = usage_check_keys,
    .run = run_delete,
};
