#include "session.h"

session session_new(const request *asked) {
    return (session){.asked = asked,
                     .run = {sizeof(pcow_run_options), console_progress, .threads = asked->threads,
                             .storage = asked->storage, .limits = &asked->limits,
                             .compression_level = asked->compression_level},
                     .json = request_has(asked, OPTION_JSON) ? json_start() : NULL,
                     .comparisons = g_ptr_array_new_with_free_func(g_free),
                     .batch = {.starts = g_array_new(FALSE, FALSE, sizeof(size_t)),
                               .names = g_ptr_array_new_with_free_func(g_free)}};
}

void session_close(session *s) {
    input *batch = &s->batch;
    if (batch->stream.release)
        batch->stream.release(&batch->stream);
    batch_files_close(&batch->files);
    g_array_unref(batch->starts);
    store_free(&batch->lines);
    pcow_spill_free(batch->home.spill);
    g_ptr_array_unref(batch->names);
    g_ptr_array_unref(s->comparisons);
    g_free(s->rows);
    pcow_file_close(s->file);
    pcow_dataset_close(s->dataset);
    g_clear_pointer(&s->json, yajl_gen_free);
}

static void pass_note(void *context, const char *text) {
    (void)context;
    note("%s", text);
}

pcow_status session_open_dataset(session *s, pcow_error *error) {
    const pcow_dataset_options options = {sizeof options,
                                          .run = &s->run,
                                          .index_directory = s->asked->index,
                                          .table = s->asked->table,
                                          .note = pass_note,
                                          .create = request_has(s->asked, OPTION_CREATE),
                                          .partition_by = STRINGS(s->asked->partition_by),
                                          .partition_count = s->asked->partition_by->len};
    return pcow_dataset_open(s->asked->path, &options, &s->dataset, error);
}

pcow_status session_open_rows(session *s, pcow_error *error) {
    const char *path = s->asked->path;
    const row_range *ranges = (void *)s->asked->rows->data, *end = ranges + s->asked->rows->len;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return FAIL(error, PCOW_INVALID_ARGUMENT, path,
                    "--rows takes one file, and this is a directory");
    TRY(pcow_file_open(path, &s->run, &s->file, error));
    g_autoptr(pcow_file_info) info = NULL;
    TRY(pcow_file_describe(s->file, PCOW_DESCRIBE_FOOTER, &info, error));

    size_t total = 0;
    for (const row_range *range = ranges; range < end; range++) {
        if (range->last >= info->rows)
            return FAIL(error, PCOW_INVALID_ARGUMENT, path,
                        "there is no row %lld: the file has %lld row%s, counted from 0",
                        (long long)range->last, COUNTED(info->rows));
        if (!g_size_checked_add(&total, total, (size_t)(range->last - range->first) + 1))
            total = SIZE_MAX;
    }
    if (!(s->rows = g_try_new(int64_t, total)))
        return FAIL(error, PCOW_NO_MEMORY, path, "no memory for the positions of --rows");
    for (const row_range *range = ranges; range < end; range++)
        for (int64_t row = range->first; row <= range->last; row++)
            s->rows[s->row_count++] = row;
    return PCOW_OK;
}
