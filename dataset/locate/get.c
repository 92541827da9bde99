/* Reads the rows that have a batch's keys, as a stream that goes through the files in turn. */
#include <stdlib.h>

#include "base/arguments.h"
#include "dataset/locate/locate.h"
#include "dataset/table/merged.h"
#include "surgery/read.h"

/* So many files are opened at once, and cannot change under the stream. A later one that has
 * changed fails it. */
enum { HELD_OPEN = 64 };

typedef struct stream {
    pcow_batches batches;
    pcow_key_query found;
    pcow_file **files;     /* by listed file */
    size_t file;           /* the one at hand, */
    pcow_batches *current; /* and its rows, once it is started */
    pcow_conversion *ways; /* these three by leaf of the schema */
    pcow_values *constants;
    bool *in_micros;
} stream;

static void close_files(stream *self) {
    for (size_t i = 0; self->files && i < self->found.located.file_count; i++)
        pcow_file_close(self->files[i]);
    self->files = NULL;
}

static pcow_status find_rows(stream *self, const pcow_dataset *dataset, pcow_purpose purpose,
                             pcow_error *error) {
    pcow_call *call = &self->found.call;
    close_files(self);
    PCOW_TRY(pcow_key_query_run(&self->found, dataset, purpose, error));
    bool *layouts = PCOW_NEW(&call->arena, bool, pcow_layout_count(call));
    self->files = PCOW_NEW(&call->arena, pcow_file *, call->listing.file_count);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    size_t holders = 0;
    for (size_t i = 0; i < call->listing.file_count; i++) {
        if (self->found.located.matches[i].size == 0)
            continue;
        layouts[call->listing.files[i].layout->number] = true;
        if (holders++ < HELD_OPEN)
            PCOW_TRY(pcow_data_file_open(&call->listing.files[i], &self->files[i], error));
    }
    pcow_call_unlock(call);
    return pcow_merge_layouts(call, holders ? layouts : NULL, &self->batches.what, error);
}

/* A table drops the fields that it does not have. A directory has no such say. */
static pcow_status map_to_directory(const pcow_listing *listing, pcow_file *file,
                                    pcow_error *error) {
    PCOW_TRY(pcow_mapping_label(listing->mapping, PCOW_AS_FOUND, file, error));
    for (size_t i = 0; i < file->footer.schema.leaf_count; i++) {
        const pcow_node *leaf = file->footer.schema.leaves[i].node;
        if (leaf->is_dropped && !pcow_top_of(leaf)->is_dropped)
            return PCOW_FAIL_IN_COLUMN(error, leaf->path, PCOW_UNSUPPORTED,
                                       "another file's type for the column has no such field");
    }
    return PCOW_OK;
}

static pcow_status start_file(stream *self, size_t index, bool fit_int96, pcow_error *error) {
    const pcow_listing *listing = &self->found.call.listing;
    pcow_data_file listed = listing->files[index];
    if (!self->files[index])
        PCOW_TRY(pcow_data_file_open(&listed, &self->files[index], error));
    pcow_file *file = self->files[index];
    if (!file->counterparts)
        PCOW_TRY(pcow_in_file(map_to_directory(listing, file, error), error, listed.path));
    listed.table = listing;
    for (size_t i = 0; i < listing->schema->leaf_count; i++) {
        const pcow_leaf *leaf = &listing->schema->leaves[i];
        PCOW_TRY(pcow_in_file(pcow_mapping_conversion(&listed, file, leaf, leaf,
                                                      &self->constants[i], &self->ways[i], error),
                              error, listed.path));
    }
    PCOW_AUTO(pcow_arena) arena = {0};
    const pcow_buffer *matches = &self->found.located.matches[index];
    const pcow_read_options options = {.struct_size = sizeof options,
                                       .threads = listed.run->threads,
                                       .rows = pcow_rows_of(matches, &arena),
                                       .row_count = PCOW_ITEM_COUNT(pcow_match, *matches),
                                       .fit_int96 = fit_int96};
    PCOW_TRY_MEMORY(options.rows, error);
    const pcow_reading as = {listing->schema, self->ways, self->in_micros};
    return pcow_file_read_as(file, &as, &options, &self->current, error);
}

static void end_file(stream *self, size_t index, bool closes) {
    if (self->current)
        self->current->close(self->current);
    self->current = NULL;
    if (closes) {
        pcow_file_close(self->files[index]);
        self->files[index] = NULL;
    }
}

static bool has_int96(const pcow_schema *schema) {
    for (size_t i = 0; i < schema->leaf_count; i++)
        if (schema->leaves[i].type.physical == PCOW_INT96)
            return true;
    return false;
}

static pcow_status prepare(stream *self, const pcow_dataset *dataset,
                           struct ArrowArrayStream *batch, const pcow_key_options *options,
                           pcow_error *error) {
    pcow_call *call = &self->found.call;
    PCOW_TRY(pcow_key_query_begin(&self->found, batch, options, error));
    const pcow_status status = find_rows(self, dataset, PCOW_TO_READ, error);
    PCOW_TRY(pcow_lost_to_writer(dataset, status) ? find_rows(self, dataset, PCOW_TO_INDEX, error)
                                                  : status);
    pcow_keys_free(&self->found.located.keys);
    pcow_input_free(&self->found.input);
    const size_t leaf_count = call->listing.schema->leaf_count;
    self->ways = PCOW_NEW(&call->arena, pcow_conversion, leaf_count);
    self->constants = PCOW_NEW(&call->arena, pcow_values, leaf_count);
    self->batches.what.in_micros = self->in_micros = PCOW_NEW(&call->arena, bool, leaf_count);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    /* Nanoseconds reach only from 1677 to 2262, and the unit must be known before the first row. */
    for (size_t i = 0; i < call->listing.file_count; i++) {
        if (self->found.located.matches[i].size &&
            has_int96(call->listing.files[i].layout->schema)) {
            const bool is_held = self->files[i] != NULL;
            PCOW_TRY(start_file(self, i, true, error));
            end_file(self, i, !is_held);
        }
    }
    return PCOW_OK;
}

static pcow_status next_batch(pcow_batches *batches, struct ArrowArray *rows, pcow_error *error) {
    stream *self = (stream *)batches;
    for (; self->file < self->found.located.file_count; self->file++) {
        if (self->found.located.matches[self->file].size == 0)
            continue;
        if (!self->current)
            PCOW_TRY(start_file(self, self->file, false, error));
        PCOW_TRY(self->current->next(self->current, rows, error));
        if (rows->release)
            break;
        end_file(self, self->file, true);
    }
    return PCOW_OK;
}

static void close_batches(pcow_batches *batches) {
    stream *self = (stream *)batches;
    end_file(self, 0, false);
    close_files(self);
    for (size_t i = 0; self->constants && i < self->found.call.listing.schema->leaf_count; i++)
        pcow_values_free(&self->constants[i]);
    pcow_key_query_free(&self->found);
    free(self);
}

pcow_status pcow_dataset_get(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                             const pcow_key_options *options, struct ArrowArrayStream *rows,
                             pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, batch, error);
    PCOW_REQUIRE_OR_RELEASE(rows, batch, error);
    stream *self = calloc(1, sizeof *self);
    if (!self && batch && batch->release)
        batch->release(batch);
    PCOW_TRY_MEMORY(self, error);
    self->batches.next = next_batch;
    self->batches.close = close_batches;
    *rows = pcow_export_stream(&self->batches);
    const pcow_status status = prepare(self, dataset, batch, options, error);
    if (status != PCOW_OK)
        rows->release(rows);
    return status;
}
