/* pcow-bench: times edits beside a copy of the file and a rewrite of all of it. */
#include "generate.h"
#include "results.h"
#include "scratch.h"

#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>

enum { EXIT_USAGE = 2 };

static const char summary[] =
    "Times edits beside a copy of the file and a rewrite of all of it. SOURCE is one of:\n\n"
    "  trips, sales  a generated table and its batches (default: trips)\n"
    "  DIR           table.parquet, beside batches named update-*, upsert-* and delete-*.parquet\n"
    "  FILE          any Parquet file, edited at random positions\n\n"
    "The source is never changed.";

static struct {
    const char *source;
    char *generate;
    gint64 rows;
    char *codec;
    int seed;
    int partitions;
    char *key;
    char *batches;
    gboolean no_index;
    int repeat;
    int threads;
    char *scratch;
    gboolean json;
} asked = {.source = "trips", .rows = 4000000, .seed = 1, .repeat = 3};

static const GOptionEntry entries[] = {
    {"rows", 0, 0, G_OPTION_ARG_INT64, &asked.rows, "rows to generate (4000000)", "N"},
    {"codec", 0, 0, G_OPTION_ARG_FILENAME, &asked.codec, "codec to generate with (snappy)", "NAME"},
    {"seed", 0, 0, G_OPTION_ARG_INT, &asked.seed, "seed to generate from (1)", "N"},
    {"generate", 0, 0, G_OPTION_ARG_FILENAME, &asked.generate,
     "only write the table and its batches here", "DIR"},
    {"partitions", 0, 0, G_OPTION_ARG_INT, &asked.partitions,
     "with --generate: split the table into days", "N"},
    {"key", 0, 0, G_OPTION_ARG_FILENAME, &asked.key,
     "the key of a DIR's table, if not trips or sales", "COL[,COL]"},
    {"batches", 0, 0, G_OPTION_ARG_FILENAME, &asked.batches, "the edits to time (all)",
     "NAME[,NAME]"},
    {"no-index", 0, 0, G_OPTION_ARG_NONE, &asked.no_index, "find keys by scanning", NULL},
    {"repeat", 0, 0, G_OPTION_ARG_INT, &asked.repeat, "runs, of which the fastest counts (3)", "N"},
    {"threads", 0, 0, G_OPTION_ARG_INT, &asked.threads, "threads (one for each core)", "N"},
    {"scratch", 0, 0, G_OPTION_ARG_FILENAME, &asked.scratch,
     "where to write (the temporary directory)", "DIR"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &asked.json, "print one JSON object", NULL},
    {0},
};

static const batch_shape edits_by_position[] = {
    {.name = "update-1", .rows = 1},        {.name = "update-100", .rows = 100},
    {.name = "update-1pct", .share = 0.01}, {.name = "delete-1", .rows = 1},
    {.name = "delete-100", .rows = 100},    {.name = "delete-1pct", .share = 0.01},
};

static void time_work(results *list, work_fn *work, trial job, const char *name) {
    job.name = name;
    measurement best = {0};
    for (int run = 0; run < asked.repeat; run++) {
        require_system(mkdir(job.outputs, 0777) == 0, job.outputs);
        const measurement result = measure(work, &job);
        remove_tree(job.outputs);
        if (run == 0 || result.wall_seconds < best.wall_seconds)
            best = result;
    }
    results_add(list, name, &best);
}

static int compare_names(gconstpointer left, gconstpointer right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool names_an_edit(const char *name) {
    return g_regex_match_simple("^(update|upsert|delete)-", name, 0, 0);
}

static char **list_batches(const char *directory) {
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    require_system(listing != NULL, directory);
    GPtrArray *names = g_ptr_array_new();
    for (const char *name; (name = g_dir_read_name(listing));)
        if (names_an_edit(name) && g_str_has_suffix(name, ".parquet"))
            g_ptr_array_add(names, g_strndup(name, strlen(name) - strlen(".parquet")));
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}

static char **key_of(const pcow_file_info *info) {
    if (asked.key)
        return g_strsplit(asked.key, ",", 0);
    const table_shape *shape = table_shape_starting(info->columns[0]->path);
    if (!shape)
        give_up("the table is neither trips nor sales, so name its key with --key");
    char **key = g_new0(char *, shape->key_count + 1);
    for (size_t i = 0; i < shape->key_count; i++)
        key[i] = g_strdup(shape->columns[i].name);
    return key;
}

static void time_edits_by_key(results *list, trial job, const char *directory) {
    char **key = job.key = key_of(job.info);
    g_auto(GStrv) names =
        asked.batches ? g_strsplit(asked.batches, ",", 0) : list_batches(directory);
    if (!asked.no_index)
        time_work(list, build_index, job, "index build");
    for (char **name = names; *name; name++) {
        g_autofree char *batch = g_strdup_printf("%s/%s.parquet", directory, *name);
        job.batch = batch;
        time_work(list, edit_by_key, job, *name);
    }
    g_strfreev(key);
} /* NOLINT(clang-analyzer-unix.Malloc): it does not know g_strfreev */

static void time_edits_by_position(results *list, trial job) {
    g_auto(GStrv) names = asked.batches ? g_strsplit(asked.batches, ",", 0) : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(edits_by_position); i++) {
        const batch_shape *edit = &edits_by_position[i];
        job.rows =
            edit->rows ? edit->rows : MAX((int64_t)((double)job.info->rows * edit->share), 1);
        if (!names || g_strv_contains((const char *const *)names, edit->name))
            time_work(list, edit_by_position, job, edit->name);
    }
}

static pcow_file_info *describe(const char *path) {
    pcow_error error;
    pcow_file *file = NULL;
    pcow_file_info *info = NULL;
    require(pcow_file_open(path, NULL, &file, &error), &error);
    require(pcow_file_describe(file, PCOW_DESCRIBE_FOOTER, &info, &error), &error);
    pcow_file_close(file);
    if (info->rows == 0 || info->column_count == 0)
        give_up("%s has no rows to edit", path);
    return info;
}

static void time_all(const char *source, const char *scratch) {
    const bool has_batches = g_file_test(source, G_FILE_TEST_IS_DIR);
    g_autofree char *path = g_build_filename(source, has_batches ? "table.parquet" : NULL, NULL);
    g_autofree char *outputs = g_build_filename(scratch, "outputs", NULL);
    g_autofree char *index_directory = g_build_filename(scratch, "index", NULL);
    pcow_file_info *info = describe(path);
    const trial job = {path, info, outputs, index_directory, .threads = (size_t)asked.threads};

    results list = results_begin(&job, asked.json);
    time_work(&list, rewrite_everything, job, "full rewrite");
    time_work(&list, copy_file, job, "copy");
    if (has_batches)
        time_edits_by_key(&list, job, source);
    else
        time_edits_by_position(&list, job);
    results_end(&list);
    pcow_file_info_free(info);
}

static void generate_apart(const void *context, measurement *result) {
    (void)result;
    generate(context);
}

/* NULL when the arguments make sense. */
static const char *objection(int count) {
    if (count > 2)
        return "there is more than one SOURCE";
    if (asked.rows < 1 || asked.repeat < 1 || asked.threads < 0 || asked.partitions < 0)
        return "--rows, --repeat, --threads and --partitions take positive numbers";
    if (asked.generate && !table_shape_named(asked.source))
        return "--generate makes trips or sales";
    if (asked.partitions > 0 && !asked.generate)
        return "--partitions goes with --generate";
    if (asked.key && !g_file_test(asked.source, G_FILE_TEST_IS_DIR))
        return "--key goes with a DIR of table and batches";
    return NULL;
}

static bool read_arguments(int count, char **arguments) {
    g_autoptr(GOptionContext) parser = g_option_context_new("[SOURCE]");
    g_option_context_set_summary(parser, summary);
    g_option_context_add_main_entries(parser, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (g_option_context_parse(parser, &count, &arguments, &error) && count > 1)
        asked.source = arguments[1];
    const char *cause = error ? error->message : objection(count);
    if (cause)
        (void)fprintf(stderr, "pcow-bench: %s; see --help\n", cause);
    return !cause;
}

static char **list_edits(const char *source) {
    const table_shape *shape = table_shape_named(source);
    if (!shape && g_file_test(source, G_FILE_TEST_IS_DIR))
        return list_batches(source);
    const batch_shape *edits = shape ? shape->batches : edits_by_position;
    const size_t count = shape ? shape->batch_count : G_N_ELEMENTS(edits_by_position);
    GPtrArray *names = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(names, g_strdup(edits[i].name));
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}

static bool has_asked_batches(void) {
    g_auto(GStrv) names = g_strsplit(asked.batches, ",", 0);
    g_auto(GStrv) known = list_edits(asked.source);
    for (char **name = names; *name; name++) {
        if (g_strv_contains((const char *const *)known, *name))
            continue;
        g_autofree char *choice = g_strjoinv(", ", known);
        (void)fprintf(stderr, "pcow-bench: --batches: %s has no edit \"%s\"; it has %s\n",
                      asked.source, *name, *choice ? choice : "no batches");
        return false;
    }
    return true;
}

int main(int count, char **arguments) {
    if (!read_arguments(count, arguments) || (asked.batches && !has_asked_batches()))
        return EXIT_USAGE;
    workload wanted = {{table_shape_named(asked.source), asked.rows, (uint64_t)asked.seed},
                       asked.generate,
                       asked.codec,
                       asked.partitions};
    if (asked.generate) {
        generate(&wanted);
        return EXIT_SUCCESS;
    }
    const char *scratch = make_scratch(asked.scratch);
    wanted.directory = scratch;
    /* In a process of its own, or its memory would count in every measurement. */
    if (wanted.source.shape)
        measure(generate_apart, &wanted);
    time_all(wanted.source.shape ? scratch : asked.source, scratch);
    return EXIT_SUCCESS;
}
