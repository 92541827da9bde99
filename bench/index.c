/* pcow-bench-index: the size of an index, and the time to build and to ask it, beside a scan. */
#include "generate.h"
#include "json.h"
#include "measure.h"
#include "scratch.h"

#include <parquet_cow/dataset_index.h>
#include <parquet_cow/index.h>
#include <stdio.h>

enum { EXIT_USAGE = 2, MEGABYTE = 1000 * 1000 };

static struct {
    gint64 rows;
    int files;
    int repeat;
    int threads;
    char *scratch;
    gboolean json;
} asked = {.rows = 4000000, .files = 100, .repeat = 3};

static const GOptionEntry entries[] = {
    {"rows", 0, 0, G_OPTION_ARG_INT64, &asked.rows, "rows to generate (4000000)", "N"},
    {"files", 0, 0, G_OPTION_ARG_INT, &asked.files, "files to spread them over (100)", "N"},
    {"repeat", 0, 0, G_OPTION_ARG_INT, &asked.repeat, "runs, of which the fastest counts (3)", "N"},
    {"threads", 0, 0, G_OPTION_ARG_INT, &asked.threads, "threads (one for each core)", "N"},
    {"scratch", 0, 0, G_OPTION_ARG_FILENAME, &asked.scratch,
     "where to write (the temporary directory)", "DIR"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &asked.json, "print one JSON object", NULL},
    {0},
};

static const char *const random_key = "trip_uuid";
static const char *const sorted_key = "started_at";

/* A smaller table cuts them to its own rows. */
static const int64_t batch_sizes[] = {1, 100, 1000000};

typedef struct task {
    const char *scratch;
    const char *key;
    const char *home; /* of the indexes, below `scratch` */
    int64_t keys;
} task;

static char *batch_path(const task *job, int64_t keys) {
    return g_strdup_printf("%s/keys-%lld.parquet", job->scratch, (long long)keys);
}

static void write_workload(const void *context, measurement *result) {
    (void)result;
    const task *job = context;
    const table trips = {table_shape_named("trips"), asked.rows, 1};
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (size_t i = 0; i < trips.shape->column_count; i++)
        if (g_strv_contains((const char *[]){random_key, sorted_key, "tip", NULL},
                            trips.shape->columns[i].name))
            g_ptr_array_add(columns, (void *)&trips.shape->columns[i]);
    g_autofree char *directory = g_build_filename(job->scratch, "table", NULL);
    require_system(g_mkdir_with_parents(directory, 0777) == 0, directory);
    for (int i = 0; i < asked.files; i++) {
        g_autofree char *path = g_strdup_printf("%s/part-%05d.parquet", directory, i);
        g_autoptr(GArray) rows =
            rows_between(asked.rows * i / asked.files, asked.rows * (i + 1) / asked.files);
        generate_file((selection){&trips, columns, rows, 0}, NULL, path);
    }
    g_ptr_array_set_size(columns, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(batch_sizes); i++) {
        const int64_t keys = MIN(batch_sizes[i], asked.rows);
        g_autofree char *path = batch_path(job, keys);
        g_autoptr(GArray) rows = rows_sampled(0, asked.rows, keys, (guint32)keys);
        generate_file((selection){&trips, columns, rows, 0}, "none", path);
    }
}

static pcow_dataset *open_dataset(const task *job) {
    g_autofree char *path = g_build_filename(job->scratch, "table", NULL);
    g_autofree char *home = g_build_filename(job->scratch, job->home, NULL);
    const pcow_run_options run = {.struct_size = sizeof run, .threads = (size_t)asked.threads};
    pcow_dataset_options options = PCOW_INIT(pcow_dataset_options);
    options.run = &run;
    options.index_directory = home;
    pcow_error error;
    pcow_dataset *dataset = NULL;
    require(pcow_dataset_open(path, &options, &dataset, &error), &error);
    return dataset;
}

static pcow_file *open_batch(const task *job, struct ArrowArrayStream *batch) {
    g_autofree char *path = batch_path(job, job->keys);
    pcow_error error;
    pcow_file *file = NULL;
    require(pcow_file_open(path, NULL, &file, &error), &error);
    require(pcow_file_read(file, NULL, batch, &error), &error);
    return file;
}

static void build(const void *context, measurement *result) {
    (void)result;
    const task *job = context;
    pcow_index_build_options options = PCOW_INIT(pcow_index_build_options);
    options.key = &job->key;
    options.key_count = 1;
    pcow_dataset *dataset = open_dataset(job);
    pcow_error error;
    require(pcow_dataset_index_build(dataset, &options, NULL, &error), &error);
    pcow_dataset_close(dataset);
}

static pcow_key_options key_of(const task *job) {
    return (pcow_key_options){sizeof(pcow_key_options), &job->key, .key_count = 1};
}

static pcow_index_report *status_of(const task *job) {
    const pcow_key_options key = key_of(job);
    pcow_dataset *dataset = open_dataset(job);
    pcow_error error;
    pcow_index_report *report = NULL;
    require(pcow_dataset_index_status(dataset, &key, &report, &error), &error);
    pcow_dataset_close(dataset);
    return report;
}

static pcow_status count_candidate(void *context, const pcow_candidate *candidate,
                                   pcow_error *error) {
    (void)candidate, (void)error;
    ++*(int64_t *)context;
    return PCOW_OK;
}

/* From the batch's file to the candidates, which are not confirmed. */
static void propose(const void *context, measurement *result) {
    const task *job = context;
    g_autofree char *directory = g_build_filename(job->scratch, job->home, "index", job->key, NULL);
    struct ArrowArrayStream batch;
    pcow_file *file = open_batch(job, &batch);
    pcow_error error;
    pcow_index *index = NULL;
    require(pcow_index_open(directory, NULL, &index, &error), &error);
    result->rows_changed = 0;
    require(pcow_index_lookup(index, &batch, NULL, count_candidate, &result->rows_changed, &error),
            &error);
    pcow_index_close(index);
    pcow_file_close(file);
}

static void get(const void *context, measurement *result) {
    const task *job = context;
    const pcow_key_options key = key_of(job);
    struct ArrowArrayStream batch, rows;
    pcow_file *file = open_batch(job, &batch);
    pcow_dataset *dataset = open_dataset(job);
    pcow_error error;
    require(pcow_dataset_get(dataset, &batch, &key, &rows, &error), &error);
    result->rows_changed = 0;
    for (struct ArrowArray array;; array.release(&array)) {
        if (rows.get_next(&rows, &array) != 0)
            give_up("%s", rows.get_last_error(&rows));
        if (!array.release)
            break;
        result->rows_changed += array.length;
    }
    if (result->rows_changed != job->keys)
        give_up("%lld keys found %lld rows", (long long)job->keys, (long long)result->rows_changed);
    rows.release(&rows);
    pcow_dataset_close(dataset);
    pcow_file_close(file);
}

static measurement fastest(work_fn *work, task job) {
    measurement best = measure(work, &job);
    for (int run = 1; run < asked.repeat; run++) {
        const measurement next = measure(work, &job);
        if (next.wall_seconds < best.wall_seconds)
            best = next;
    }
    return best;
}

static void time_build(yajl_gen out, task job) {
    const measurement built = fastest(build, job);
    pcow_index_report *report = status_of(&job);
    const double bytes_a_row = (double)report->indexes[0]->bytes / (double)asked.rows;
    const double rows_a_second = (double)asked.rows / built.wall_seconds;
    pcow_index_report_free(report);
    if (!asked.json)
        printf("%-12s %9.3f %9.1f %9.0f %9.4f\n", job.key, built.wall_seconds, rows_a_second / 1e6,
               (double)built.peak_memory / MEGABYTE, bytes_a_row);
    yajl_gen_map_open(out);
    json_text(out, "key", job.key);
    json_real(out, "wall_seconds", built.wall_seconds);
    json_real(out, "rows_per_second", rows_a_second);
    json_count(out, "peak_memory", built.peak_memory);
    json_real(out, "bytes_per_row", bytes_a_row);
    yajl_gen_map_close(out);
}

static void time_lookup(yajl_gen out, task job) {
    const measurement proposed = fastest(propose, job);
    const double indexed = fastest(get, job).wall_seconds;
    job.home = "no-index";
    const double scanned = fastest(get, job).wall_seconds;
    const double keys_a_second = (double)job.keys / proposed.wall_seconds;
    if (!asked.json)
        printf("%12lld %9.4f %9.2f %10lld %9.4f %9.4f %8.1fx\n", (long long)job.keys,
               proposed.wall_seconds, keys_a_second / 1e6, (long long)proposed.rows_changed,
               indexed, scanned, scanned / indexed);
    yajl_gen_map_open(out);
    json_count(out, "keys", job.keys);
    json_real(out, "lookup_seconds", proposed.wall_seconds);
    json_real(out, "keys_per_second", keys_a_second);
    json_count(out, "candidates", proposed.rows_changed);
    json_real(out, "get_seconds", indexed);
    json_real(out, "get_by_scan_seconds", scanned);
    yajl_gen_map_close(out);
}

static void time_all(const char *scratch) {
    task job = {scratch, random_key, "indexed", 0};
    measure(write_workload, &job);
    if (!asked.json)
        printf("%lld rows in %d files\n\n%-12s %9s %9s %9s %9s\n", (long long)asked.rows,
               asked.files, "build", "s", "M rows/s", "memory MB", "bytes/row");
    yajl_gen out = json_begin();
    json_count(out, "rows", asked.rows);
    json_count(out, "files", asked.files);
    json_open_list(out, "builds");
    time_build(out, job);
    time_build(out, (task){scratch, sorted_key, "sorted", 0});
    if (!asked.json)
        printf("\n%12s %9s %9s %10s %9s %9s %9s\n", "keys", "lookup s", "M keys/s", "candidates",
               "get s", "by scan s", "speed");
    yajl_gen_array_close(out);
    json_open_list(out, "lookups");
    for (size_t i = 0; i < G_N_ELEMENTS(batch_sizes); i++) {
        job.keys = MIN(batch_sizes[i], asked.rows);
        time_lookup(out, job);
    }
    yajl_gen_array_close(out);
    if (asked.json)
        json_print(out);
    yajl_gen_free(out);
    require_system(fflush(stdout) == 0, "standard output");
}

int main(int count, char **arguments) {
    g_autoptr(GOptionContext) parser = g_option_context_new(NULL);
    g_option_context_set_summary(parser, "Builds and asks the indexes of a generated table.");
    g_option_context_add_main_entries(parser, entries, NULL);
    g_autoptr(GError) error = NULL;
    const char *cause = NULL;
    if (!g_option_context_parse(parser, &count, &arguments, &error))
        cause = error->message;
    else if (count > 1)
        cause = "it takes options only";
    else if (asked.files < 1 || asked.rows < asked.files || asked.repeat < 1 || asked.threads < 0)
        cause = "the numbers must be positive, with a row for each file";
    if (cause) {
        (void)fprintf(stderr, "pcow-bench-index: %s; see --help\n", cause);
        return EXIT_USAGE;
    }
    time_all(make_scratch(asked.scratch));
    return EXIT_SUCCESS;
}
