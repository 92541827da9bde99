/* Makes a stream of the batch of --from, and finds the types that text is to have. */
#include "batch/sheet.h"
#include "from/parquet.h"
#include "session.h"

static pcow_status keep_first_path(void *context, const char *path, pcow_error *error) {
    (void)error;
    char **first = context;
    if (!*first)
        *first = g_strdup(path);
    return PCOW_OK;
}

/* A listing finishes an interrupted change, which a dry run must not, and a table's files may have
 * other names and types than it has. */
pcow_status session_first_schema(const session *s, struct ArrowSchema *schema, pcow_error *error) {
    g_autofree char *first = NULL;
    if (!s->asked->table && !request_has(s->asked, OPTION_DRY_RUN))
        TRY(pcow_dataset_list(s->dataset, keep_first_path, (void *)&first, error));
    g_autoptr(pcow_file) file = NULL;
    if (!first || pcow_file_open(first, &s->run, &file, NULL) != PCOW_OK)
        return PCOW_OK;
    return pcow_file_schema(file, schema, error);
}

/* The dataset's schema costs a footer for each file. For keys alone the first file's will do. */
static pcow_status read_types(session *s, const GPtrArray *columns, struct ArrowSchema *schema,
                              pcow_error *error) {
    if (columns)
        TRY(session_first_schema(s, schema, error));
    if (columns && schema->release) {
        if (has_columns(schema, columns))
            return PCOW_OK;
        schema->release(schema);
    }
    return pcow_dataset_schema(s->dataset, schema, error);
}

/* A batch with no columns is empty, and has no name to mistake. */
static pcow_status check_renames(const sheet *rows, pcow_error *error) {
    const renaming renames = rows->options->renames;
    for (guint i = 0; column_child_count(rows->root) && i < renames.old_names->len; i++)
        if (!renames.is_met[i])
            return FAIL(error, PCOW_BAD_BATCH, NULL, "there is no column \"%s\" to rename",
                        (const char *)renames.old_names->pdata[i]);
    return PCOW_OK;
}

/* Where the rows that a batch lacks have a meaning, a failed export must not pass for a whole one.
 */
static bool must_be_whole(const request *asked, batch_use use) {
    return use == BATCH_SUBJECTS || request_has(asked, OPTION_DELETE_MISSING);
}

static pcow_status check_whole(const session *s, batch_use use, pcow_error *error) {
    const batch_files *files = &s->batch.files;
    if (!must_be_whole(s->asked, use))
        return PCOW_OK;
    if (files->unfinished)
        return FAIL(error, PCOW_BAD_BATCH, files->unfinished,
                    "this is empty or unfinished, so the batch may lack rows, which %s: finish the "
                    "export, or remove this",
                    use == BATCH_SUBJECTS ? "no proof would cover"
                                          : "--delete-missing would delete");
    return files->has_one ? PCOW_OK : FAIL(error, PCOW_BAD_BATCH, s->asked->from, EMPTY_BATCH);
}

static pcow_status add_texts(input *batch, sheet *rows, pcow_error *error) {
    batch_files *files = &batch->files;
    while (files->has_one) {
        g_array_append_vals(batch->starts, &(size_t){rows->lines.size / sizeof(size_t)}, 1);
        const pcow_status status = text_batch_add(rows, &files->bytes, error);
        if (status != PCOW_OK) {
            g_strlcpy(error->file, files->name, sizeof error->file);
            return status;
        }
        TRY(batch_files_next(files, error));
    }
    TRY(check_renames(rows, error));
    batch->lines = store_take(&rows->lines);
    sheet_export(rows, &batch->stream);
    return warehouse_status(&batch->home, PCOW_OK, error);
}

static pcow_status read_as_text(session *s, const GPtrArray *columns, batch_use use,
                                pcow_error *error) {
    const request *asked = s->asked;
    struct ArrowSchema table = {.format = "+s", .name = ""};
    if (!asked->envelope)
        TRY(read_types(s, columns, &table, error));
    g_autofree bool *is_met = g_new0(bool, asked->renames.columns->len);
    const text_options options = {
        .table = &table,
        .columns = columns,
        .order_by = asked->order_by,
        .op = asked->op,
        .dialect = asked->dialect,
        .is_private = use == BATCH_SUBJECTS,
        .needs_text = must_be_whole(asked, use),
        .renames = {asked->renames.columns, asked->renames.values, is_met},
        .home = s->batch.files.bytes.home,
        .takes_new = request_has(asked, OPTION_CREATE | OPTION_ADD_COLUMNS),
        .is_of_events = asked->envelope != NULL};
    g_auto(sheet) rows = sheet_new(&options);
    const pcow_status status = add_texts(&s->batch, &rows, error);
    if (table.release)
        table.release(&table);
    return status;
}

/* A folder such as day=2024-01-31 gives no column, so rows must not lose one of theirs by it. */
static pcow_status check_folders(session *s, pcow_error *error) {
    const GPtrArray *folders = s->batch.files.folders;
    struct ArrowSchema table;
    if (folders->len == 0 || s->asked->envelope)
        return PCOW_OK;
    TRY(pcow_dataset_schema(s->dataset, &table, error));
    const text_options options = {.table = &table};
    g_auto(sheet) names = sheet_new(&options);
    const char *lost = NULL;
    for (guint i = 0; i < folders->len; i++)
        if (table.n_children == 0 || sheet_knows(&names, span_of(folders->pdata[i])))
            lost = folders->pdata[i];
    table.release(&table);
    if (!lost)
        return PCOW_OK;
    return FAIL(error, PCOW_UNSUPPORTED, s->asked->from,
                "the batch is partitioned by \"%s\", which its folders do not give: write that "
                "column into the files, with no folders for it",
                lost);
}

static GPtrArray *key_columns(const request *asked) {
    GPtrArray *columns = g_ptr_array_new();
    g_ptr_array_extend(columns, asked->key, NULL, NULL);
    if (asked->order_by && !names_include(columns, asked->order_by))
        g_ptr_array_add(columns, (char *)asked->order_by);
    return columns;
}

static pcow_status open_from(session *s, batch_use use, pcow_error *error) {
    input *batch = &s->batch;
    /* Subjects never reach a disk. Other text has half the budget, since the library's copy of it
     * is made while it is still there. */
    const size_t memory = s->asked->limits.memory ? s->asked->limits.memory : PCOW_MEMORY_DEFAULT;
    warehouse *home = use == BATCH_SUBJECTS ? NULL : &batch->home;
    if (home)
        TRY(pcow_spill_new(memory / 2 + 1, &home->spill, error));
    TRY(batch_files_open(&batch->files, s->asked->from, &s->run, home, error));
    TRY(check_whole(s, use, error));
    TRY(check_folders(s, error));
    g_autoptr(GPtrArray) columns = use == BATCH_ROWS ? NULL : key_columns(s->asked);
    if (!batch->files.parquet)
        return read_as_text(s, columns, use, error);
    const assignments *renames = &s->asked->renames;
    TRY(parquet_batch_read(&batch->files, renames->columns->len ? NULL : columns, batch->starts,
                           &batch->stream, error));
    return pcow_rows_rename(&batch->stream, STRINGS(renames->columns), STRINGS(renames->values),
                            renames->columns->len, error);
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

pcow_status session_open_batch(session *s, batch_use use, pcow_error *error) {
    const request *asked = s->asked;
    const GPtrArray *key = asked->from ? asked->key : asked->where.columns;
    s->batch.key =
        (pcow_key_options){sizeof s->batch.key,
                           STRINGS(key),
                           key->len,
                           .include = asked->include->len ? STRINGS(asked->include) : NULL,
                           .include_count = asked->include->len,
                           .nulls_match = request_has(asked, OPTION_NULLS_MATCH)};
    TRY(session_open_dataset(s, error));
    const pcow_status status =
        asked->from ? open_from(s, use, error) : session_open_literal(s, error);
    if (status != PCOW_OK && use == BATCH_SUBJECTS)
        hide_quotations(asked, error);
    return status;
}

size_t line_of(const input *batch, int64_t batch_row) {
    const size_t row = (size_t)batch_row;
    return row < line_count(batch) ? STORED(size_t, batch->lines)[row] : row + 1;
}

void input_add_line(const input *batch, pcow_error *error) {
    const size_t row = (size_t)error->batch_row, *starts = (void *)batch->starts->data;
    const bool has_line = row < line_count(batch);
    if (error->batch_row < 0 || batch->starts->len < (has_line ? 1 : 2))
        return;
    size_t file = batch->starts->len - 1;
    while (starts[file] > row)
        file--;
    g_autofree char *cause = g_strdup_printf(
        "%s (%s %zu of %s)", error->message, has_line ? "line" : "row",
        has_line ? line_of(batch, error->batch_row) : row - starts[file],
        batch->files.paths->len > 1 ? (char *)batch->files.paths->pdata[file] : batch->files.name);
    if (g_strlcpy(error->message, cause, sizeof error->message) >= sizeof error->message)
        *g_utf8_find_prev_char(error->message, error->message + sizeof error->message - 1) = '\0';
}
