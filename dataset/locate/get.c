/* Reads the rows that have a batch's keys, or that meet a condition. */
#include <stdlib.h>

#include "base/arguments.h"
#include "dataset/locate/rows.h"
#include "dataset/locate/select.h"

enum { HELD_OPEN = 64 };

typedef struct stream {
    pcow_row_reader reader;
    pcow_key_query found; /* for a condition, only its call */
    pcow_selection selection;
} stream;

static pcow_status select_rows(stream *self, const pcow_dataset *dataset, pcow_choice choice,
                               pcow_purpose purpose, pcow_error *error) {
    pcow_call *call = &self->found.call;
    if (!choice.where) {
        PCOW_TRY(pcow_key_query_run(&self->found, dataset, purpose, error));
        return pcow_select_located(&self->found.located, &self->selection, error);
    }
    pcow_call_end(call);
    PCOW_TRY(pcow_call_begin(call, dataset, purpose, error));
    pcow_status status = pcow_call_open_indexes(call, &choice.indexes, error);
    if (status == PCOW_OK)
        status = pcow_select(call, choice, &self->selection, error);
    pcow_index_set_close(choice.indexes);
    return status;
}

static pcow_status find_rows(stream *self, const pcow_dataset *dataset, const pcow_where *where,
                             pcow_purpose purpose, pcow_error *error) {
    pcow_call *call = &self->found.call;
    pcow_row_reader_free(&self->reader);
    pcow_selection_free(&self->selection);
    PCOW_TRY(select_rows(self, dataset, (pcow_choice){.where = where}, purpose, error));
    bool *layouts = PCOW_NEW(&call->arena, bool, pcow_layout_count(call)), has_any = false;
    PCOW_TRY_MEMORY(layouts, error);
    for (size_t i = 0; i < call->listing.file_count; i++)
        if (self->selection.ranges[i].size)
            has_any = layouts[call->listing.files[i].layout->number] = true;
    self->reader = (pcow_row_reader){.call = call, .ranges = self->selection.ranges};
    PCOW_TRY(pcow_merge_layouts(call, has_any ? layouts : NULL, &self->reader.batches.what, error));
    return pcow_row_reader_begin(&self->reader, HELD_OPEN, error);
}

static void close_batches(pcow_batches *batches) {
    stream *self = (stream *)batches;
    pcow_row_reader_free(&self->reader);
    pcow_selection_free(&self->selection);
    pcow_key_query_free(&self->found);
    free(self);
}

/* It takes over `self`, and goes on unless `status` is a failure. */
static pcow_status hand_out(stream *self, pcow_status status, const pcow_dataset *dataset,
                            const pcow_where *where, struct ArrowArrayStream *rows,
                            pcow_error *error) {
    if (status == PCOW_OK)
        status = find_rows(self, dataset, where, PCOW_TO_READ, error);
    if (pcow_lost_to_writer(dataset, status))
        status = find_rows(self, dataset, where, PCOW_TO_INDEX, error);
    if (status == PCOW_OK)
        pcow_call_unlock(&self->found.call);
    pcow_located_free(&self->found.located);
    pcow_input_free(&self->found.input);
    self->reader.batches.close = close_batches;
    *rows = pcow_export_stream(&self->reader.batches);
    if (status != PCOW_OK)
        rows->release(rows);
    return status;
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
    return hand_out(self, pcow_key_query_begin(&self->found, batch, options, error), dataset, NULL,
                    rows, error);
}

pcow_status pcow_dataset_get_where(pcow_dataset *dataset, const pcow_where *where,
                                   struct ArrowArrayStream *rows, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_REQUIRE(where, error);
    PCOW_REQUIRE(rows, error);
    stream *self = calloc(1, sizeof *self);
    PCOW_TRY_MEMORY(self, error);
    return hand_out(self, PCOW_OK, dataset, where, rows, error);
}
