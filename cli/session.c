#include "session.h"

#include "console.h"
#include "fail.h"

static void pass_note(void *context, const char *text) {
    (void)context;
    note("%s", text);
}

pcow_status dataset_open(const request *asked, pcow_dataset **dataset, pcow_error *error) {
    const pcow_run_options run = request_run_options(asked);
    pcow_dataset_options options = PCOW_INIT(pcow_dataset_options);
    options.run = &run;
    options.index_directory = asked->index;
    options.table = asked->table;
    options.note = pass_note;
    return pcow_dataset_open(asked->path, &options, dataset, error);
}

pcow_status dataset_list(const request *asked, pcow_path_fn on_file, void *context,
                         pcow_error *error) {
    pcow_dataset *dataset = NULL;
    TRY(dataset_open(asked, &dataset, error));
    const pcow_status status = pcow_dataset_list(dataset, on_file, context, error);
    pcow_dataset_close(dataset);
    return status;
}

static GPtrArray *key_columns(const request *asked) {
    GPtrArray *columns = g_ptr_array_new();
    g_ptr_array_extend(columns, asked->key, NULL, NULL);
    if (asked->order_by && !names_include(columns, asked->order_by))
        g_ptr_array_add(columns, (char *)asked->order_by);
    return columns;
}

/* The readers of text batches put all that they repeat in quotation marks, which a value may hold
 * too. So everything from the first mark to the last goes, but for the name of a key's column. */
static void hide_quotations(const request *asked, pcow_error *error) {
    char *rest = error->message;
    for (guint i = 0; i < asked->key->len; i++) {
        g_autofree char *place = g_strdup_printf("column \"%s\": ", (char *)asked->key->pdata[i]);
        char *found = strstr(error->message, place);
        if (found && strchr(found, '"') == strchr(error->message, '"'))
            rest = found + strlen(place);
    }
    char *first = strpbrk(rest, "\"'");
    if (error->status != PCOW_BAD_BATCH || !first)
        return;
    const char *last = first;
    for (const char *mark = first; mark; mark = strpbrk(mark + 1, "\"'"))
        last = mark;
    g_autofree char *hidden = g_strconcat("\"***\"", last == first ? "" : last + 1, NULL);
    g_strlcpy(first, hidden, sizeof error->message - (size_t)(first - error->message));
}

pcow_status session_run(const request *asked, batch_use use, session_fn *work, pcow_error *error) {
    pcow_dataset *dataset = NULL;
    TRY(dataset_open(asked, &dataset, error));
    g_autoptr(GPtrArray) columns = use == BATCH_ROWS ? NULL : key_columns(asked);
    const input_needs needs = {
        .asked = asked, .table = dataset, .columns = columns, .is_private = use == BATCH_SUBJECTS};
    input batch;
    pcow_status status = input_open(&needs, &batch, error);
    if (status != PCOW_OK && use == BATCH_SUBJECTS)
        hide_quotations(asked, error);
    if (status == PCOW_OK)
        status = work(asked, dataset, &batch, error);
    if (status != PCOW_OK)
        input_add_line(&batch, error);
    input_close(&batch);
    pcow_dataset_close(dataset);
    return status;
}
