#include "surgery/read.h"

#include <inttypes.h>
#include <stdlib.h>

#include "arrow/conventions.h"
#include "arrow/moment.h"
#include "arrow/shape.h"
#include "arrow/text.h"
#include "base/arguments.h"
#include "base/options.h"
#include "surgery/leaf_reader.h"

enum {
    BATCH_ROWS = 1 << 16,
    BATCH_BYTES = 64 << 20,
    LEAST_LEAF_BYTES = 64 << 10,
    PARALLEL_ROWS = 4096 /* a smaller file is read before a thread has started */
};

typedef struct stream {
    pcow_batches batches;
    const pcow_file *file;
    pcow_reading as; /* without `ways`, the file's own schema */
    pcow_arena arena;
    pcow_pool *pool;
    size_t *leaves; /* those below the columns that need a reader, each once */
    pcow_leaf_reader *readers;
    size_t leaf_count;
    const pcow_records **ready; /* these three by leaf of the schema */
    pcow_records *converted;
    const pcow_records **shown; /* the one or the other */
    pcow_wanted *groups;        /* those with a wanted row */
    size_t group_count;
    size_t groups_started;
    size_t rows_left; /* in the group last started */
    size_t batch_rows;
} stream;

static pcow_status find_column(const pcow_schema *schema, const char *name,
                               const pcow_node **column, pcow_error *error) {
    PCOW_TRY(pcow_schema_find(schema, name ? name : "", column, error));
    if ((*column)->parent != schema->root)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "\"%s\" is a field of a struct: read its whole column", name);
    return PCOW_OK;
}

static pcow_status choose_columns(const pcow_schema *schema, const pcow_read_options *options,
                                  pcow_arena *arena, pcow_export *what, pcow_error *error) {
    const size_t count = options->columns ? options->column_count : schema->root->child_count;
    const pcow_node **columns = PCOW_NEW(arena, const pcow_node *, count);
    PCOW_TRY_MEMORY(columns, error);
    for (size_t i = 0; i < count; i++) {
        if (options->columns)
            PCOW_TRY(find_column(schema, options->columns[i], &columns[i], error));
        else
            columns[i] = &schema->root->children[i];
    }
    *what = (pcow_export){.columns = columns, .column_count = count};
    return PCOW_OK;
}

pcow_status pcow_file_schema(const pcow_file *file, struct ArrowSchema *schema, pcow_error *error) {
    PCOW_REQUIRE(file, error);
    PCOW_REQUIRE(schema, error);
    const pcow_read_options all = PCOW_INIT(pcow_read_options);
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_export what;
    pcow_status status = choose_columns(&file->footer.schema, &all, &arena, &what, error);
    if (status == PCOW_OK)
        status = pcow_export_schema(&what, schema, error);
    return pcow_in_file(status, error, file->name);
}

static pcow_status make_readers(stream *self, pcow_error *error) {
    const size_t all = self->as.schema->leaf_count;
    size_t most = 0;
    for (size_t i = 0; i < self->batches.what.column_count; i++)
        most = PCOW_MIN(all, most + self->batches.what.columns[i]->leaf_count);
    self->leaves = PCOW_NEW(&self->arena, size_t, most);
    self->readers = PCOW_NEW(&self->arena, pcow_leaf_reader, most);
    self->ready = PCOW_NEW(&self->arena, const pcow_records *, all);
    self->shown = self->as.ways ? PCOW_NEW(&self->arena, const pcow_records *, all) : self->ready;
    self->converted = self->as.ways ? PCOW_NEW(&self->arena, pcow_records, all) : NULL;
    PCOW_TRY(pcow_arena_status(&self->arena, error));
    for (size_t i = 0; i < self->batches.what.column_count; i++) {
        const pcow_node *column = self->batches.what.columns[i];
        for (size_t leaf = column->first_leaf; pcow_node_holds(column, leaf) && !self->ready[leaf];
             leaf++) {
            if (self->as.ways && !self->as.ways[leaf].from)
                continue;
            self->ready[leaf] = &self->readers[self->leaf_count].ready;
            self->leaves[self->leaf_count++] = leaf;
        }
    }
    return PCOW_OK;
}

static pcow_status check_rows(const pcow_footer *footer, const int64_t *rows, size_t count,
                              pcow_error *error) {
    for (size_t i = 0; i < count; i++) {
        if (rows[i] < 0 || rows[i] >= footer->rows)
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                             "there is no row %" PRId64 ": the file has %" PRId64 " rows", rows[i],
                             footer->rows);
        if (i > 0 && rows[i] < rows[i - 1])
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                             "the rows must ascend, but %" PRId64 " follows %" PRId64, rows[i],
                             rows[i - 1]);
    }
    return PCOW_OK;
}

static pcow_status choose_rows(stream *self, const pcow_read_options *options, pcow_error *error) {
    const pcow_footer *footer = &self->file->footer;
    const size_t count = options->rows ? options->row_count : 0;
    PCOW_TRY(check_rows(footer, options->rows, count, error));
    int64_t *rows = PCOW_NEW(&self->arena, int64_t, count);
    self->groups = PCOW_NEW(&self->arena, pcow_wanted, footer->group_count);
    PCOW_TRY(pcow_arena_status(&self->arena, error));
    for (size_t index = 0, next = 0; index < footer->group_count; index++) {
        const pcow_row_group *group = &footer->groups[index];
        const size_t first = next;
        for (; next < count && options->rows[next] - group->first_row < group->rows; next++)
            rows[next] = options->rows[next] - group->first_row;
        const pcow_wanted wanted = options->rows ? (pcow_wanted){index, rows + first, next - first}
                                                 : (pcow_wanted){index, NULL, (size_t)group->rows};
        if (wanted.count > 0)
            self->groups[self->group_count++] = wanted;
    }
    return PCOW_OK;
}

/* The file's leaf that a reader reads. */
static const pcow_node *source_of(const stream *self, size_t index) {
    const size_t leaf = self->leaves[index];
    return self->as.ways ? self->as.ways[leaf].from->node : self->as.schema->leaves[leaf].node;
}

static size_t count_wanted(const pcow_file *file, const pcow_read_options *options) {
    return options->rows ? options->row_count : (size_t)file->footer.rows;
}

static pcow_status note_int96_unit(void *context, const pcow_records *some, pcow_error *error) {
    (void)error;
    bool *in_micros = context;
    for (size_t i = 0; i < some->values.count && !*in_micros; i++) {
        const pcow_moment moment = pcow_moment_load_int96(pcow_values_get(&some->values, i).data);
        *in_micros = !pcow_moment_count(moment, PCOW_NANOS_A_SECOND, &(int64_t){0});
    }
    return PCOW_OK;
}

static pcow_status choose_int96_units(stream *self, const pcow_read_options *options,
                                      pcow_error *error) {
    for (size_t i = 0; i < self->leaf_count; i++)
        if (source_of(self, i)->type.physical == PCOW_INT96 &&
            !(self->as.ways && self->as.ways[self->leaves[i]].is_lacking))
            PCOW_TRY(pcow_leaf_scan(self->file, source_of(self, i)->first_leaf, options->rows,
                                    count_wanted(self->file, options), note_int96_unit,
                                    &self->as.in_micros[self->leaves[i]], error));
    return PCOW_OK;
}

static pcow_status prepare(stream *self, const pcow_read_options *given, pcow_error *error) {
    const pcow_footer *footer = &self->file->footer;
    pcow_read_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    PCOW_TRY(choose_columns(self->as.schema, &options, &self->arena, &self->batches.what, error));
    if (!self->as.in_micros)
        self->as.in_micros = PCOW_NEW(&self->arena, bool, self->as.schema->leaf_count);
    self->batches.what.in_micros = self->as.in_micros;
    struct ArrowSchema trial;
    PCOW_TRY(pcow_export_schema(&self->batches.what, &trial, error));
    trial.release(&trial);
    PCOW_TRY(make_readers(self, error));
    PCOW_TRY(choose_rows(self, &options, error));
    if (options.fit_int96)
        PCOW_TRY(choose_int96_units(self, &options, error));
    pcow_run_options run = PCOW_INIT(pcow_run_options);
    run.threads = footer->rows < PARALLEL_ROWS ? 1 : options.threads;
    return pcow_pool_new(&run, &self->pool, error);
}

static pcow_status fill_leaf(void *context, size_t index, pcow_error *error) {
    const stream *self = context;
    pcow_leaf_reader *reader = &self->readers[index];
    const pcow_wanted *group = &self->groups[self->groups_started - 1];
    if (self->rows_left == group->count)
        PCOW_TRY(pcow_leaf_reader_start(reader, self->file, source_of(self, index)->first_leaf,
                                        *group, error));
    const size_t bytes = PCOW_MAX(BATCH_BYTES / self->leaf_count, (size_t)LEAST_LEAF_BYTES);
    return pcow_leaf_reader_fill(reader, BATCH_ROWS, bytes, error);
}

/* It takes other leaves than the one that has a reader. */
static pcow_status unshred_batch(const stream *self, const pcow_conversion *way, pcow_records *made,
                                 pcow_error *error) {
    const pcow_wanted *group = &self->groups[self->groups_started - 1];
    const int64_t first_row = self->file->footer.groups[group->group].first_row;
    PCOW_AUTO(pcow_arena) arena = {0};
    int64_t *rows = PCOW_NEW(&arena, int64_t, self->batch_rows);
    PCOW_TRY_MEMORY(rows, error);
    for (size_t i = 0, at = group->count - self->rows_left; i < self->batch_rows; i++, at++)
        rows[i] = first_row + (group->rows ? group->rows[at] : (int64_t)at);
    return pcow_leaf_read(self->file, way, rows, self->batch_rows, false, made, error);
}

/* Arrow's text must be UTF-8, which a file's binary need not be. */
static pcow_status check_text(const pcow_conversion *way, const pcow_records *rows,
                              pcow_error *error) {
    if (!way->from || way->is_lacking || way->unshreds || !pcow_type_is_text(&way->to->type) ||
        pcow_type_is_text(&way->from->type) || !pcow_types_agree(&way->from->type, &way->to->type))
        return PCOW_OK;
    for (size_t i = 0; i < rows->values.count; i++)
        if (!pcow_is_utf8(pcow_values_get(&rows->values, i)))
            return PCOW_FAIL_IN_COLUMN(error, way->to->path, PCOW_UNSUPPORTED,
                                       "it is read as text, and a value is not valid UTF-8");
    return PCOW_OK;
}

static pcow_status convert_leaf(void *context, size_t leaf, pcow_error *error) {
    const stream *self = context;
    const pcow_conversion *way = &self->as.ways[leaf];
    self->shown[leaf] = self->ready[leaf];
    PCOW_TRY(check_text(way, self->ready[leaf], error));
    if (way->keeps_levels && pcow_types_agree(&way->from->type, &way->to->type))
        return PCOW_OK;
    pcow_records *made = &self->converted[leaf];
    self->shown[leaf] = made;
    if (way->unshreds)
        return unshred_batch(self, way, made, error);
    pcow_records_reset(made, way->to, false);
    const pcow_status status = pcow_convert(way, self->ready[leaf], self->batch_rows, made, error);
    return pcow_in_column(pcow_blame_data(status, error), error, way->to->path);
}

static pcow_status read_batch(stream *self, struct ArrowArray *batch, pcow_error *error) {
    PCOW_TRY(pcow_pool_for(self->pool, self->leaf_count, fill_leaf, self, error));
    size_t rows = PCOW_MIN(self->rows_left, (size_t)BATCH_ROWS);
    for (size_t i = 0; i < self->leaf_count; i++)
        rows = PCOW_MIN(rows, self->readers[i].ready.rows);
    self->batch_rows = rows;
    if (self->as.ways)
        PCOW_TRY(pcow_pool_for(self->pool, self->as.schema->leaf_count, convert_leaf, self, error));
    PCOW_TRY(pcow_export_rows(&self->batches.what, self->shown, rows, self->pool, batch, error));
    self->rows_left -= rows;
    for (size_t i = 0; i < self->leaf_count; i++)
        PCOW_TRY(pcow_leaf_reader_drop(&self->readers[i], rows, error));
    return PCOW_OK;
}

static pcow_status next_batch(pcow_batches *batches, struct ArrowArray *batch, pcow_error *error) {
    stream *self = (stream *)batches;
    if (self->rows_left == 0 && self->groups_started < self->group_count)
        self->rows_left = self->groups[self->groups_started++].count;
    if (self->rows_left == 0)
        return PCOW_OK;
    const size_t group = self->groups[self->groups_started - 1].group;
    return pcow_in_file(pcow_in_row_group(read_batch(self, batch, error), error, group), error,
                        self->file->name);
}

static void close_batches(pcow_batches *batches) {
    stream *self = (stream *)batches;
    for (size_t i = 0; i < self->leaf_count; i++)
        pcow_leaf_reader_free(&self->readers[i]);
    for (size_t i = 0; self->converted && i < self->as.schema->leaf_count; i++)
        pcow_records_free(&self->converted[i]);
    pcow_pool_free(self->pool);
    pcow_arena_free(&self->arena);
    free(self);
}

pcow_status pcow_file_read_as(const pcow_file *file, const pcow_reading *as,
                              const pcow_read_options *options, pcow_batches **batches,
                              pcow_error *error) {
    stream *self = calloc(1, sizeof *self);
    PCOW_TRY_MEMORY(self, error);
    self->batches.next = next_batch;
    self->batches.close = close_batches;
    self->file = file;
    self->as = as ? *as : (pcow_reading){.schema = &file->footer.schema};
    const pcow_status status = prepare(self, options, error);
    if (status == PCOW_OK)
        *batches = &self->batches;
    else
        close_batches(&self->batches);
    return pcow_in_file(status, error, file->name);
}

pcow_status pcow_file_read(const pcow_file *file, const pcow_read_options *options,
                           struct ArrowArrayStream *rows, pcow_error *error) {
    PCOW_REQUIRE(file, error);
    PCOW_REQUIRE(rows, error);
    *rows = (struct ArrowArrayStream){0};
    pcow_batches *batches;
    PCOW_TRY(pcow_file_read_as(file, NULL, options, &batches, error));
    *rows = pcow_export_stream(batches);
    return PCOW_OK;
}

static pcow_status check_calendar(void *footer, const pcow_records *some, pcow_error *error) {
    return pcow_calendar_check(footer, some->leaf->node->first_leaf, &some->values, error);
}

pcow_status pcow_file_check_calendar(const pcow_file *file, const pcow_read_options *options,
                                     pcow_error *error) {
    struct ArrowArrayStream rows;
    PCOW_TRY(pcow_file_read(file, options, &rows, error));
    const stream *self = rows.private_data;
    pcow_read_options ours;
    pcow_status status = PCOW_READ_OPTIONS(&ours, options, error);
    for (size_t i = 0; i < self->leaf_count && status == PCOW_OK; i++)
        if (pcow_calendar_is_legacy(&file->footer, self->leaves[i]))
            status = pcow_leaf_scan(file, self->leaves[i], ours.rows, count_wanted(file, &ours),
                                    check_calendar, (void *)&file->footer, error);
    rows.release(&rows);
    return pcow_in_file(status, error, file->name);
}
