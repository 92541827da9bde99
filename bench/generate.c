#include "generate.h"

#include "measure.h"

#include <parquet_cow/edit.h>

/* An edit holds the rows that it appends, so a large table is written in steps. */
enum { ROWS_PER_STEP = 1 << 22 };

static void write_rows(selection chosen, const char *codec, bool extends, const char *path) {
    struct ArrowArrayStream stream = selection_stream(&chosen);
    struct ArrowSchema schema;
    stream.get_schema(&stream, &schema);
    pcow_create_options options = PCOW_INIT(pcow_create_options);
    options.codec = codec;

    pcow_error error;
    pcow_file *file = NULL;
    pcow_edit *edit = NULL;
    require(extends ? pcow_file_open(path, NULL, &file, &error)
                    : pcow_file_create(&schema, &options, &file, &error),
            &error);
    require(pcow_edit_new(file, &edit, &error), &error);
    require(pcow_edit_append(edit, &stream, &error), &error);
    require(pcow_edit_save(edit, path, NULL, NULL, &error), &error);
    pcow_edit_free(edit);
    pcow_file_close(file);
    schema.release(&schema);
}

void generate_file(selection chosen, const char *codec, const char *path) {
    write_rows(chosen, codec, false, path);
}

/* Deletes hold the key, updates the changed column too, and anything else every column. */
static GPtrArray *columns_for(const table_shape *shape, const char *batch_name) {
    const bool deletes = g_str_has_prefix(batch_name, "delete");
    const bool updates = g_str_has_prefix(batch_name, "update");
    GPtrArray *columns = g_ptr_array_new();
    for (size_t i = 0; i < shape->column_count; i++) {
        const bool changes =
            batch_name[0] && g_str_equal(shape->columns[i].name, shape->change->name);
        if (i < shape->key_count || (!deletes && (changes || !updates)))
            g_ptr_array_add(columns, (void *)(changes ? shape->change : &shape->columns[i]));
    }
    return columns;
}

static void write_range(const workload *wanted, int64_t first, int64_t end, const char *path) {
    g_autofree char *parent = g_path_get_dirname(path);
    require_system(g_mkdir_with_parents(parent, 0777) == 0, parent);
    g_autoptr(GPtrArray) columns = columns_for(wanted->source.shape, "");
    for (int64_t row = first; row < end; row += ROWS_PER_STEP) {
        g_autoptr(GArray) rows = rows_between(row, MIN(row + ROWS_PER_STEP, end));
        write_rows((selection){&wanted->source, columns, rows, 0}, wanted->codec, row > first,
                   path);
    }
}

static void write_partitions(const workload *wanted) {
    GDate day;
    g_date_clear(&day, 1);
    g_date_set_dmy(&day, 30, G_DATE_JUNE, 2023);
    const int64_t rows = wanted->source.rows;
    for (int i = 0; i < wanted->partitions; i++, g_date_add_days(&day, 1)) {
        char name[32];
        g_date_strftime(name, sizeof name, "datestr=%Y-%m-%d", &day);
        g_autofree char *path =
            g_build_filename(wanted->directory, "table", name, "part-0.parquet", NULL);
        write_range(wanted, rows * i / wanted->partitions, rows * (i + 1) / wanted->partitions,
                    path);
    }
}

static int64_t share_of(int64_t rows, double share) {
    return share > 0 ? MAX((int64_t)((double)rows * share), 1) : 0;
}

static void write_batch(const workload *wanted, const batch_shape *batch) {
    const int64_t total = wanted->source.rows;
    const int64_t first =
        batch->newest_share > 0 ? total - share_of(total, batch->newest_share) : 0;
    g_autoptr(GArray) rows = rows_sampled(first, total, batch->rows + share_of(total, batch->share),
                                          (guint32)wanted->source.seed ^ g_str_hash(batch->name));
    for (int64_t row = total; row < total + share_of(total, batch->new_share); row++)
        g_array_append_val(rows, row);

    g_autoptr(GPtrArray) columns = columns_for(wanted->source.shape, batch->name);
    g_autofree char *path = g_strdup_printf("%s/%s.parquet", wanted->directory, batch->name);
    write_rows((selection){&wanted->source, columns, rows, 0}, NULL, false, path);
}

void generate(const workload *wanted) {
    g_autofree char *path = g_build_filename(wanted->directory, "table.parquet", NULL);
    if (wanted->partitions > 0)
        write_partitions(wanted);
    else
        write_range(wanted, 0, wanted->source.rows, path);
    for (size_t i = 0; i < wanted->source.shape->batch_count; i++)
        write_batch(wanted, &wanted->source.shape->batches[i]);
}
