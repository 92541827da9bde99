/* pcow update, upsert and delete. */
#include "command.h"
#include "console.h"
#include "fail.h"
#include "places.h"
#include "positions.h"
#include "report.h"
#include "session.h"

enum {
    SETTING = OPTION_SET | OPTION_SET_NULL,
    EVERY_CHANGE = OPTION_KEY | OPTION_FROM | OPTIONS_OF_TEXT | OPTION_WHERE | OPTION_ORDER_BY |
                   OPTION_REMEMBER_DELETES | OPTION_OUTPUT | OPTION_DRY_RUN | OPTION_INDEX |
                   OPTIONS_OF_TABLE | OPTIONS_OF_RUN | OPTION_JSON
};

typedef pcow_status change_fn(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                              const pcow_change_options *options, pcow_change_report **report,
                              pcow_error *error);

static pcow_status change_by_key(change_fn *change, const request *asked, pcow_dataset *dataset,
                                 input *batch, pcow_error *error) {
    pcow_change_options options = PCOW_INIT(pcow_change_options);
    options.key = batch->key;
    options.key_count = batch->key_count;
    options.key_in_batch = batch->key_in_batch;
    options.order_by = asked->order_by;
    options.op = asked->op;
    options.remember_deletes = asked->remember_deletes;
    options.output = asked->output;
    options.dry_run = request_has(asked, OPTION_DRY_RUN);

    console_catch_signals();
    pcow_change_report *report = NULL;
    TRY(change(dataset, &batch->stream, &options, &report, error));
    report_print(asked, report);
    pcow_change_report_free(report);
    return PCOW_OK;
}

static void report_edit(const request *asked, const pcow_edit_report *edit) {
    const pcow_file_change file = {.struct_size = sizeof file,
                                   .path = asked->path,
                                   .edit = edit,
                                   .fate =
                                       edit->changed ? PCOW_FILE_REWRITTEN : PCOW_FILE_UNCHANGED};
    const pcow_change_report report = {.struct_size = sizeof report,
                                       .rows_updated = edit->rows_updated,
                                       .rows_deleted = edit->rows_deleted,
                                       .files_rewritten = edit->changed,
                                       .pages_copied = edit->pages_copied,
                                       .pages_rewritten = edit->pages_rewritten,
                                       .files = (const pcow_file_change *[]){&file},
                                       .file_count = 1};
    report_print(asked, &report);
}

static bool is_in_place(const request *asked) {
    return !request_has(asked, OPTION_DRY_RUN) &&
           (!asked->output || is_same_place(asked->output, asked->path));
}

static pcow_status finish_edit(const request *asked, pcow_dataset *dataset, const pcow_edit *edit,
                               pcow_error *error) {
    console_catch_signals();
    if (is_in_place(asked)) {
        pcow_change_report *change = NULL;
        TRY(pcow_dataset_apply(dataset, edit, NULL, &change, error));
        report_print(asked, change);
        pcow_change_report_free(change);
        return PCOW_OK;
    }
    const pcow_run_options run = request_run_options(asked);
    pcow_edit_report *report = NULL;
    TRY(request_has(asked, OPTION_DRY_RUN)
            ? pcow_edit_plan(edit, &run, &report, error)
            : pcow_edit_save(edit, asked->output, &run, &report, error));
    report_edit(asked, report);
    pcow_edit_report_free(report);
    return PCOW_OK;
}

/* With no batch, the rows are deleted. */
static pcow_status change_by_position(const request *asked, pcow_dataset *dataset,
                                      struct ArrowArrayStream *batch, pcow_error *error) {
    /* The positions refer to the result of an interrupted change. In an object store it would cost
     * a second lease to wait for that, so there it is a conflict. */
    if (is_in_place(asked) && !is_url(asked->path))
        TRY(pcow_dataset_recover(dataset, NULL, error));
    chosen_rows chosen;
    pcow_edit *edit = NULL;
    pcow_status status = chosen_rows_open(asked, &chosen, error);
    if (status == PCOW_OK)
        status = pcow_edit_new(chosen.file, &edit, error);
    if (status == PCOW_OK)
        status = batch ? pcow_edit_update(edit, chosen.rows, chosen.count, batch, error)
                       : pcow_edit_delete(edit, chosen.rows, chosen.count, error);
    if (status == PCOW_OK)
        status = finish_edit(asked, dataset, edit, error);
    pcow_edit_free(edit);
    chosen_rows_close(&chosen);
    return status;
}

static pcow_status update_rows(const request *asked, pcow_dataset *dataset, input *batch,
                               pcow_error *error) {
    if (!request_has(asked, OPTION_ROWS))
        return change_by_key(pcow_dataset_update, asked, dataset, batch, error);
    return change_by_position(asked, dataset, &batch->stream, error);
}

static pcow_status upsert_rows(const request *asked, pcow_dataset *dataset, input *batch,
                               pcow_error *error) {
    return change_by_key(pcow_dataset_upsert, asked, dataset, batch, error);
}

static pcow_status delete_rows(const request *asked, pcow_dataset *dataset, input *batch,
                               pcow_error *error) {
    if (request_has(asked, OPTION_ROWS))
        return change_by_position(asked, dataset, NULL, error);
    return change_by_key(pcow_dataset_delete, asked, dataset, batch, error);
}

static pcow_status run_update(const request *asked, pcow_error *error) {
    return session_run(asked, BATCH_ROWS, update_rows, error);
}

static pcow_status run_upsert(const request *asked, pcow_error *error) {
    return session_run(asked, BATCH_ROWS, upsert_rows, error);
}

static pcow_status run_delete(const request *asked, pcow_error *error) {
    return session_run(asked, BATCH_KEYS, delete_rows, error);
}

static pcow_status check_values(const request *asked, pcow_error *error) {
    TRY(input_check_selection(asked, error));
    TRY(request_refuse(asked, SETTING, OPTION_FROM, error));
    if (!request_has(asked, SETTING | OPTION_FROM))
        return WRONG(error, "say what to change: --set COL=VALUE, or --set-null COL");
    return PCOW_OK;
}

const command update_command = {
    .name = "update",
    .summary = "set columns in the rows that match",
    .usage = "PATH --key COL[,COL] --from BATCH\n"
             "PATH --where COL=VALUE... --set COL=VALUE...\n"
             "FILE --rows LIST (--from BATCH | --set COL=VALUE...)",
    .details = "Sets the batch's columns in every row that matches. Other columns stay as they\n"
               "are. With --rows, the batch's rows go to the positions in order.",
    .options = EVERY_CHANGE | SETTING | OPTION_ROWS | OPTION_OP,
    .writes = true,
    .check = check_values,
    .run = run_update,
};

const command upsert_command = {
    .name = "upsert",
    .summary = "the same, and insert the rows that match nothing",
    .usage = "PATH --key COL[,COL] --from BATCH [--order-by COL] [--op COL]\n"
             "PATH --where COL=VALUE... --set COL=VALUE...",
    .details = "Sets the batch's columns in every row that matches, and inserts the rows that\n"
               "match nothing. In those, a column that the batch lacks is null.",
    .options = EVERY_CHANGE | SETTING | OPTION_OP,
    .writes = true,
    .check = check_values,
    .run = run_upsert,
};

const command delete_command = {
    .name = "delete",
    .summary = "remove the rows that match",
    .usage = "PATH --key COL[,COL] --from BATCH\n"
             "PATH --where COL=VALUE...\n"
             "FILE --rows LIST",
    .details = "Removes every row that matches. The batch's other columns are ignored.",
    .options = EVERY_CHANGE | OPTION_ROWS,
    .writes = true,
    .check = input_check_keys,
    .run = run_delete,
};
