/* Reads the rows that have a batch's keys, as a stream that goes through the files in turn. */
#include <errno.h>
#include <stdlib.h>

#include "arrow/export.h"
#include "base/arguments.h"
#include "base/options.h"
#include "dataset/locate/locate.h"
#include "dataset/table/merged.h"
#include "dataset/table/stored.h"

/* So many files are opened at once, and cannot change under the stream. A later one that has
 * changed fails it. */
enum { HELD_OPEN = 64, TABLE_ROWS_AT_ONCE = 1 << 14, TABLE_BYTES_AT_ONCE = 16 << 20 };

typedef struct stream {
    pcow_call call;
    pcow_located located;
    pcow_merged merged;
    pcow_file **files; /* by listed file */
    bool *fits_int96;  /* by listed file: some of its INT96 rows need microseconds */
    size_t next_file;
    pcow_buffer rows;                /* int64_t: the matches in the file before the next */
    size_t rows_given;               /* of those, in a table */
    struct ArrowArrayStream current; /* of the file before the next */
    struct ArrowSchema current_schema;
    pcow_error error; /* once there is one, it stays */
    char message[sizeof(pcow_error) + 128];
} stream;

static pcow_status find_rows(stream *self, const pcow_input *input, pcow_key_names key,
                             pcow_error *error) {
    pcow_search search = {.input = input, .key = key};
    pcow_status status = pcow_call_open_indexes(&self->call, &search.indexes, error);
    if (status == PCOW_OK)
        status = pcow_locate(&self->call, &search, &self->located, error);
    pcow_index_set_close(search.indexes);
    pcow_keys_free(&self->located.keys);
    return status;
}

static pcow_status prepare(stream *self, const pcow_dataset *dataset, pcow_purpose purpose,
                           const pcow_input *input, pcow_key_names key, pcow_error *error) {
    pcow_call *call = &self->call;
    PCOW_TRY(pcow_call_begin(call, dataset, purpose, error));
    PCOW_TRY(find_rows(self, input, key, error));
    bool *layouts = PCOW_NEW(&call->arena, bool, pcow_layout_count(call));
    self->files = PCOW_NEW(&call->arena, pcow_file *, call->listing.file_count);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    size_t holders = 0;
    for (size_t i = 0; i < call->listing.file_count; i++) {
        if (self->located.matches[i].size == 0)
            continue;
        layouts[call->listing.files[i].layout->number] = true;
        if (holders++ < HELD_OPEN)
            PCOW_TRY(pcow_data_file_open(&call->listing.files[i], &self->files[i], error));
    }
    pcow_call_unlock(call);
    return pcow_merged_make(&self->merged, call, holders ? layouts : NULL, error);
}

static void end_reading(stream *self) {
    if (self->current_schema.release)
        self->current_schema.release(&self->current_schema);
    if (self->current.release)
        self->current.release(&self->current);
}

static void end_file(stream *self) {
    end_reading(self);
    if (self->next_file > 0) {
        pcow_file_close(self->files[self->next_file - 1]);
        self->files[self->next_file - 1] = NULL;
    }
}

static void clear(stream *self) {
    end_file(self);
    for (size_t i = 0; self->files && i < self->call.listing.file_count; i++)
        pcow_file_close(self->files[i]);
    pcow_buffer_free(&self->rows);
    pcow_merged_free(&self->merged);
    pcow_located_free(&self->located);
    pcow_call_end(&self->call);
    *self = (stream){0};
}

/* The file's stream has put the place into its message already. */
static pcow_status check_code(stream *self, int code, pcow_error *error) {
    if (code == 0)
        return PCOW_OK;
    const pcow_status status = code == ENOMEM ? PCOW_NO_MEMORY
                               : code == EIO  ? PCOW_IO_ERROR
                                              : PCOW_CORRUPT;
    return PCOW_FAIL(error, status, "%s", self->current.get_last_error(&self->current));
}

static pcow_status start_file(stream *self, size_t index, pcow_error *error) {
    if (!self->files[index])
        PCOW_TRY(pcow_data_file_open(&self->call.listing.files[index], &self->files[index], error));
    const pcow_buffer *matches = &self->located.matches[index];
    self->rows.size = self->rows_given = 0;
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_match, *matches); i++)
        pcow_buffer_append(&self->rows, &PCOW_ITEMS(pcow_match, *matches)[i].row, sizeof(int64_t));
    PCOW_TRY(pcow_buffer_status(&self->rows, error));
    if (self->call.listing.format)
        return PCOW_OK;
    pcow_read_options options = PCOW_INIT(pcow_read_options);
    options.threads = self->call.dataset->run.threads;
    options.rows = PCOW_ITEMS(int64_t, self->rows);
    options.row_count = self->rows_given = PCOW_ITEM_COUNT(int64_t, self->rows);
    options.fit_int96 = self->fits_int96[index];
    PCOW_TRY(pcow_file_read(self->files[index], &options, &self->current, error));
    return check_code(self, self->current.get_schema(&self->current, &self->current_schema), error);
}

static bool has_int96(const pcow_schema *schema) {
    for (size_t i = 0; i < schema->leaf_count; i++)
        if (schema->leaves[i].type.physical == PCOW_INT96)
            return true;
    return false;
}

/* Nanoseconds reach only from 1677 to 2262, and the unit must be known before the first row. */
static pcow_status choose_int96_units(stream *self, pcow_error *error) {
    pcow_call *call = &self->call;
    self->fits_int96 = PCOW_NEW(&call->arena, bool, call->listing.file_count);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    for (size_t i = 0; i < call->listing.file_count; i++) {
        const pcow_layout *layout = call->listing.files[i].layout;
        if (self->located.matches[i].size == 0 || !has_int96(layout->schema))
            continue;
        const bool is_held = self->files[i] != NULL;
        self->fits_int96[i] = true;
        PCOW_TRY(start_file(self, i, error));
        PCOW_TRY(pcow_merged_fit_int96(&self->merged, call, layout, &self->current_schema,
                                       &self->fits_int96[i], error));
        end_reading(self);
        if (!is_held) {
            pcow_file_close(self->files[i]);
            self->files[i] = NULL;
        }
    }
    return PCOW_OK;
}

static pcow_status read_table_rows(stream *self, struct ArrowArray *batch, pcow_error *error) {
    const size_t index = self->next_file - 1, first = self->rows_given;
    const pcow_footer *footer = &self->files[index]->footer;
    const size_t row_size = footer->file_size / (size_t)footer->rows + 1;
    const size_t most = PCOW_MIN(TABLE_BYTES_AT_ONCE / row_size + 1, (size_t)TABLE_ROWS_AT_ONCE);
    self->rows_given = PCOW_MIN(PCOW_ITEM_COUNT(int64_t, self->rows), first + most);
    return pcow_stored_rows_export(&self->call, &self->call.listing.files[index],
                                   self->files[index], PCOW_ITEMS(int64_t, self->rows) + first,
                                   self->rows_given - first, batch, error);
}

static pcow_status read_batch(stream *self, struct ArrowArray *batch, pcow_error *error) {
    for (;;) {
        if (self->rows_given < PCOW_ITEM_COUNT(int64_t, self->rows))
            return read_table_rows(self, batch, error);
        struct ArrowArray rows = {0};
        if (self->current.release)
            PCOW_TRY(check_code(self, self->current.get_next(&self->current, &rows), error));
        if (rows.release) {
            const pcow_data_file *file = &self->call.listing.files[self->next_file - 1];
            const pcow_status status =
                pcow_merged_rows(&self->merged, file, &self->current_schema, &rows, batch, error);
            rows.release(&rows);
            return pcow_in_file(status, error, file->path);
        }
        end_file(self);
        if (self->next_file == self->call.listing.file_count)
            return PCOW_OK;
        const size_t index = self->next_file++;
        if (self->located.matches[index].size)
            PCOW_TRY(start_file(self, index, error));
    }
}

static int get_schema(struct ArrowArrayStream *rows, struct ArrowSchema *schema) {
    stream *self = rows->private_data;
    return pcow_stream_code(pcow_merged_schema(&self->merged, schema, &self->error));
}

static int get_next(struct ArrowArrayStream *rows, struct ArrowArray *batch) {
    stream *self = rows->private_data;
    *batch = (struct ArrowArray){0};
    return pcow_stream_code(self->error.status == PCOW_OK ? read_batch(self, batch, &self->error)
                                                          : self->error.status);
}

static const char *get_last_error(struct ArrowArrayStream *rows) {
    stream *self = rows->private_data;
    return self->error.status == PCOW_OK
               ? NULL
               : pcow_error_format(&self->error, self->message, sizeof self->message);
}

static void release(struct ArrowArrayStream *rows) {
    clear(rows->private_data);
    free(rows->private_data);
    rows->release = NULL;
}

static pcow_status open_stream(const pcow_dataset *dataset, const pcow_input *input,
                               const pcow_key_options *given, struct ArrowArrayStream *rows,
                               pcow_error *error) {
    pcow_key_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    const pcow_key_names key = {.columns = options.key, .count = options.key_count};
    stream *self = calloc(1, sizeof *self);
    if (!self)
        return PCOW_OUT_OF_MEMORY(error);
    *rows = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    pcow_status status = prepare(self, dataset, PCOW_TO_READ, input, key, error);
    if (pcow_lost_to_writer(dataset, status)) {
        clear(self);
        status = prepare(self, dataset, PCOW_TO_INDEX, input, key, error);
    }
    if (status == PCOW_OK)
        status = choose_int96_units(self, error);
    if (status != PCOW_OK)
        release(rows);
    return status;
}

pcow_status pcow_dataset_get(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                             const pcow_key_options *options, struct ArrowArrayStream *rows,
                             pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, batch, error);
    PCOW_REQUIRE_OR_RELEASE(rows, batch, error);
    pcow_input input;
    PCOW_TRY(pcow_input_collect(batch, &input, error));
    const pcow_status status = open_stream(dataset, &input, options, rows, error);
    pcow_input_free(&input);
    return status;
}
