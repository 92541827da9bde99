#include "dataset/locate/rows.h"

#include "arrow/shape.h"
#include "dataset/table/mapping.h"
#include "surgery/read.h"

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

static pcow_status find_ways(pcow_row_reader *self, pcow_data_file listed, pcow_file *file,
                             pcow_error *error) {
    const pcow_listing *listing = listed.table = &self->call->listing;
    if (!file->counterparts)
        PCOW_TRY(map_to_directory(listing, file, error));
    for (size_t c = 0; c < self->batches.what.column_count; c++) {
        const pcow_node *column = self->batches.what.columns[c];
        for (size_t i = column->first_leaf; pcow_node_holds(column, i); i++) {
            const pcow_leaf *leaf = &listing->schema->leaves[i];
            PCOW_TRY(pcow_mapping_conversion(&listed, file, leaf, leaf, &self->constants[i],
                                             &self->ways[i], error));
        }
    }
    return PCOW_OK;
}

static pcow_status start_file(pcow_row_reader *self, size_t index, bool fit_int96,
                              pcow_error *error) {
    const pcow_data_file *listed = &self->call->listing.files[index];
    if (!self->files[index])
        PCOW_TRY(pcow_data_file_open(listed, &self->files[index], error));
    pcow_file *file = self->files[index];
    PCOW_TRY(pcow_in_file(find_ways(self, *listed, file, error), error, listed->path));
    PCOW_AUTO(pcow_arena) arena = {0};
    const pcow_export *what = &self->batches.what;
    const char **names = PCOW_NEW(&arena, const char *, what->column_count);
    for (size_t i = 0; names && i < what->column_count; i++)
        names[i] = what->columns[i]->name;
    pcow_read_options options = {
        .struct_size = sizeof options, .threads = listed->run->threads, .fit_int96 = fit_int96};
    if (what->column_count < self->call->listing.schema->root->child_count) {
        options.columns = names;
        options.column_count = what->column_count;
    }
    const size_t count = pcow_ranges_count(&self->ranges[index]);
    if ((int64_t)count < file->footer.rows) {
        options.rows = pcow_ranges_list(&self->ranges[index], &arena);
        options.row_count = count;
    }
    PCOW_TRY(pcow_arena_status(&arena, error));
    const pcow_reading as = {self->call->listing.schema, self->ways, self->in_micros};
    return pcow_file_read_as(file, &as, &options, &self->current, error);
}

static void end_file(pcow_row_reader *self, size_t index, bool closes) {
    if (self->current)
        self->current->close(self->current);
    self->current = NULL;
    if (closes) {
        pcow_file_close(self->files[index]);
        self->files[index] = NULL;
    }
}

static pcow_status next_batch(pcow_batches *batches, struct ArrowArray *rows, pcow_error *error) {
    pcow_row_reader *self = (pcow_row_reader *)batches;
    for (; self->file < self->call->listing.file_count; self->file++) {
        if (self->ranges[self->file].size == 0)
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

static bool has_int96(const pcow_schema *schema) {
    for (size_t i = 0; i < schema->leaf_count; i++)
        if (schema->leaves[i].type.physical == PCOW_INT96)
            return true;
    return false;
}

pcow_status pcow_row_reader_begin(pcow_row_reader *self, size_t held, pcow_error *error) {
    const pcow_listing *listing = &self->call->listing;
    pcow_arena *arena = &self->call->arena;
    const size_t leaf_count = listing->schema->leaf_count;
    self->batches.next = next_batch;
    self->files = PCOW_NEW(arena, pcow_file *, listing->file_count);
    self->ways = PCOW_NEW(arena, pcow_conversion, leaf_count);
    self->constants = PCOW_NEW(arena, pcow_values, leaf_count);
    self->batches.what.in_micros = self->in_micros = PCOW_NEW(arena, bool, leaf_count);
    PCOW_TRY(pcow_arena_status(arena, error));
    /* A leaf that is not read needs no converting. */
    for (size_t i = 0; i < leaf_count; i++)
        self->ways[i] = (pcow_conversion){&listing->schema->leaves[i], &listing->schema->leaves[i],
                                          .keeps_levels = true};
    for (size_t i = 0, opened = 0; i < listing->file_count; i++) {
        if (self->ranges[i].size == 0)
            continue;
        const bool is_held = opened++ < held;
        if (is_held)
            PCOW_TRY(pcow_data_file_open(&listing->files[i], &self->files[i], error));
        /* Nanoseconds reach only from 1677 to 2262, and the unit must be known before the first
         * row. */
        if (has_int96(listing->files[i].layout->schema)) {
            PCOW_TRY(start_file(self, i, true, error));
            end_file(self, i, !is_held);
        }
    }
    return PCOW_OK;
}

void pcow_row_reader_free(pcow_row_reader *self) {
    end_file(self, 0, false);
    for (size_t i = 0; self->files && i < self->call->listing.file_count; i++)
        pcow_file_close(self->files[i]);
    for (size_t i = 0; self->constants && i < self->call->listing.schema->leaf_count; i++)
        pcow_values_free(&self->constants[i]);
    *self = (pcow_row_reader){0};
}
