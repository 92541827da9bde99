#include "contenders.h"

#include "rows.h"

#include <fcntl.h>
#include <parquet_cow/dataset_index.h>
#include <sys/sendfile.h>
#include <unistd.h>

static char *output_path(const trial *job, size_t part) {
    return g_strdup_printf("%s/part-%zu.parquet", job->outputs, part);
}

static pcow_run_options run_options(const trial *job) {
    return (pcow_run_options){.struct_size = sizeof(pcow_run_options), .threads = job->threads};
}

void copy_file(const void *context, measurement *result) {
    (void)result;
    const trial *job = context;
    g_autofree char *path = output_path(job, 0);
    const int from = open(job->source, O_RDONLY);
    require_system(from >= 0, job->source);
    const int to = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    require_system(to >= 0, path);
    for (int64_t left = job->info->size; left > 0;) {
        ssize_t copied = copy_file_range(from, NULL, to, NULL, (size_t)left, 0);
        if (copied < 0) /* between file systems */
            copied = sendfile(to, from, NULL, (size_t)left);
        require_system(copied > 0, path);
        left -= copied;
    }
    require_system(fsync(to) == 0 && close(to) == 0, path);
    close(from);
}

static pcow_file *open_file(const char *path) {
    pcow_error error;
    pcow_file *file = NULL;
    require(pcow_file_open(path, NULL, &file, &error), &error);
    return file;
}

static pcow_dataset *open_dataset(const trial *job) {
    const pcow_run_options run = run_options(job);
    pcow_dataset_options options = PCOW_INIT(pcow_dataset_options);
    options.run = &run;
    options.index_directory = job->index_directory;
    pcow_error error;
    pcow_dataset *dataset = NULL;
    require(pcow_dataset_open(job->source, &options, &dataset, &error), &error);
    return dataset;
}

void build_index(const void *context, measurement *result) {
    (void)result;
    const trial *job = context;
    pcow_index_build_options options = PCOW_INIT(pcow_index_build_options);
    options.key = (const char *const *)job->key;
    options.key_count = g_strv_length(job->key);
    pcow_dataset *dataset = open_dataset(job);
    pcow_error error;
    require(pcow_dataset_index_build(dataset, &options, NULL, &error), &error);
    pcow_dataset_close(dataset);
}

void edit_by_key(const void *context, measurement *result) {
    const trial *job = context;
    g_autofree char *path = output_path(job, 0);
    pcow_change_options options = PCOW_INIT(pcow_change_options);
    options.key = (const char *const *)job->key;
    options.key_count = g_strv_length(job->key);
    options.output = path;

    pcow_error error;
    pcow_dataset *dataset = open_dataset(job);
    pcow_file *file = open_file(job->batch);
    struct ArrowArrayStream batch;
    require(pcow_file_read(file, NULL, &batch, &error), &error);
    pcow_change_report *report = NULL;
    if (g_str_has_prefix(job->name, "delete"))
        require(pcow_dataset_delete(dataset, &batch, &options, &report, &error), &error);
    else if (g_str_has_prefix(job->name, "upsert"))
        require(pcow_dataset_upsert(dataset, &batch, &options, &report, &error), &error);
    else
        require(pcow_dataset_update(dataset, &batch, &options, &report, &error), &error);

    result->rows_changed = report->rows_updated + report->rows_inserted + report->rows_deleted;
    result->pages_copied = report->pages_copied;
    result->pages_rewritten = report->pages_rewritten;
    pcow_change_report_free(report);
    pcow_file_close(file);
    pcow_dataset_close(dataset);
}

/* Reads one column, or all where it is NULL, of the rows from `first` up to `end`. */
static struct ArrowArrayStream read_range(const pcow_file *file, const char *column_name,
                                          int64_t first, int64_t end) {
    g_autoptr(GArray) rows = rows_between(first, end);
    pcow_read_options options = PCOW_INIT(pcow_read_options);
    options.columns = column_name ? &column_name : NULL;
    options.column_count = column_name != NULL;
    options.rows = (const int64_t *)(void *)rows->data;
    options.row_count = rows->len;
    pcow_error error;
    struct ArrowArrayStream stream;
    require(pcow_file_read(file, &options, &stream, &error), &error);
    return stream;
}

static struct ArrowSchema schema_of(const pcow_file *file) {
    pcow_error error;
    struct ArrowSchema schema;
    require(pcow_file_schema(file, &schema, &error), &error);
    return schema;
}

static pcow_edit *new_edit(const pcow_file *file) {
    pcow_error error;
    pcow_edit *edit = NULL;
    require(pcow_edit_new(file, &edit, &error), &error);
    return edit;
}

/* Frees the edit, and adds its pages to the result. */
static void save(const trial *job, pcow_edit *edit, size_t part, measurement *result) {
    const pcow_run_options run = run_options(job);
    g_autofree char *path = output_path(job, part);
    pcow_error error;
    pcow_edit_report *report = NULL;
    require(pcow_edit_save(edit, path, &run, &report, &error), &error);
    result->pages_copied = MAX(result->pages_copied, 0) + report->pages_copied;
    result->pages_rewritten = MAX(result->pages_rewritten, 0) + report->pages_rewritten;
    pcow_edit_report_free(report);
    pcow_edit_free(edit);
}

void edit_by_position(const void *context, measurement *result) {
    const trial *job = context;
    g_autoptr(GArray) sample = rows_sampled(0, job->info->rows, job->rows, g_str_hash(job->name));
    const int64_t *rows = (const int64_t *)(void *)sample->data;
    pcow_file *file = open_file(job->source);
    pcow_edit *edit = new_edit(file);
    pcow_error error;
    if (g_str_has_prefix(job->name, "delete")) {
        require(pcow_edit_delete(edit, rows, sample->len, &error), &error);
    } else {
        struct ArrowSchema schema = schema_of(file);
        const char *last = schema.children[schema.n_children - 1]->name;
        struct ArrowArrayStream values = read_range(file, last, 0, sample->len);
        require(pcow_edit_update(edit, rows, sample->len, &values, &error), &error);
        schema.release(&schema);
    }
    save(job, edit, 0, result);
    result->rows_changed = sample->len;
    pcow_file_close(file);
}

static pcow_file *create_like(const pcow_file *file, const char *codec) {
    g_autofree char *name = g_ascii_strdown(codec, -1);
    pcow_create_options options = PCOW_INIT(pcow_create_options);
    options.codec = g_str_equal(name, "uncompressed") ? "none" : name;
    if (g_str_equal(name, "lz4"))
        options.codec = "lz4_raw";
    struct ArrowSchema schema = schema_of(file);
    pcow_error error;
    pcow_file *created = NULL;
    require(pcow_file_create(&schema, &options, &created, &error), &error);
    schema.release(&schema);
    return created;
}

void rewrite_everything(const void *context, measurement *result) {
    const trial *job = context;
    pcow_file *file = open_file(job->source);
    for (size_t i = 0; i < job->info->row_group_count; i++) {
        const pcow_row_group_info *group = job->info->row_groups[i];
        if (group->rows == 0)
            continue;
        struct ArrowArrayStream rows =
            read_range(file, NULL, group->first_row, group->first_row + group->rows);
        pcow_file *created = create_like(file, group->chunks[0]->codec);
        pcow_edit *edit = new_edit(created);
        pcow_error error;
        require(pcow_edit_append(edit, &rows, &error), &error);
        save(job, edit, i, result);
        pcow_file_close(created);
    }
    pcow_file_close(file);
}
