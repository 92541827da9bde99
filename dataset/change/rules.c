#include "dataset/change/rules.h"

#include <stdlib.h>

#include "arrow/export.h"
#include "arrow/shape.h"
#include "dataset/locate/locate.h"
#include "dataset/table/format.h"

static bool is_ruled(const pcow_listing *listing, const pcow_node *node) {
    for (size_t i = 0; i < listing->ruled_count; i++)
        if (listing->ruled[i] == pcow_top_of(node))
            return true;
    return false;
}

pcow_status pcow_rules_cast(pcow_call *call, const pcow_payload *payload, bool for_new_rows,
                            pcow_batch *batch, pcow_error *error) {
    const pcow_listing *listing = &call->listing;
    if (listing->ruled_count == 0)
        return PCOW_OK;
    pcow_binding *bindings = PCOW_NEW(&call->arena, pcow_binding, payload->column_count);
    PCOW_TRY_MEMORY(bindings, error);
    size_t count = 0;
    for (size_t i = 0; i < payload->column_count; i++) {
        const pcow_payload_column *column = &payload->columns[i];
        const pcow_node *node = pcow_schema_lookup(listing->schema, column->name);
        if (node && is_ruled(listing, node) && (for_new_rows || !column->is_key))
            bindings[count++] = (pcow_binding){column->number, node, payload->events->deletes};
    }
    if (count == 0 && !for_new_rows)
        return PCOW_OK;
    return pcow_in_file(pcow_batch_import(payload->input, bindings, count, listing->schema,
                                          call->pool, batch, error),
                        error, call->dataset->path);
}

typedef struct ruling {
    pcow_call *call;
    pcow_ruled_rows rows;
    pcow_stored_rows before; /* in the ruled columns; for new rows, the one that all start from */
    pcow_batch after;
    pcow_buffer drafts;
    pcow_arena arena;
} ruling;

static void ruling_free(ruling *r) {
    pcow_stored_rows_free(&r->before);
    pcow_batch_free(&r->after);
    pcow_buffer_free(&r->drafts);
    pcow_arena_free(&r->arena);
}

/* A required leaf needs some value here. If the row gets no other, writing it fails. */
static pcow_status make_blank(pcow_records *row, const pcow_leaf *leaf, pcow_error *error) {
    const pcow_records *fill = leaf->node->fill;
    pcow_records_reset(row, leaf, false);
    if (fill && leaf->node->parent->definition_level == 0)
        pcow_records_append(row, fill, pcow_records_all(fill), NULL);
    else
        pcow_add_blank(row);
    return pcow_records_map_rows(row, error);
}

static pcow_status read_column(ruling *r, const pcow_node *column, const int64_t *rows,
                               pcow_error *error) {
    const pcow_data_file *file = r->rows.file;
    PCOW_AUTO(pcow_stored_rows) read = {0};
    if (file)
        PCOW_TRY(pcow_stored_rows_read(&read, r->call, file, column, rows, r->rows.count, error));
    for (size_t leaf = column->first_leaf; pcow_node_holds(column, leaf); leaf++) {
        pcow_records *records = &r->before.leaves[leaf];
        if (file) {
            *records = read.leaves[leaf];
            read.leaves[leaf] = (pcow_records){0};
        } else {
            PCOW_TRY(make_blank(records, &r->call->listing.schema->leaves[leaf], error));
        }
    }
    return PCOW_OK;
}

static pcow_status make_rows(ruling *r, pcow_error *error) {
    const pcow_listing *listing = &r->call->listing;
    const int64_t *rows = r->rows.file ? pcow_rows_of(r->rows.matches, &r->arena) : NULL;
    r->before =
        (pcow_stored_rows){.file = pcow_layout_at(r->call, 0)->model,
                           .leaves = calloc(listing->schema->leaf_count + 1, sizeof(pcow_records))};
    PCOW_TRY_MEMORY(r->before.leaves && !r->arena.failed, error);
    for (size_t i = 0; i < listing->ruled_count; i++)
        PCOW_TRY(read_column(r, listing->ruled[i], rows, error));
    for (size_t i = 0; i < r->rows.count; i++) {
        const pcow_draft draft = {r->rows.drafts[i].history, &r->before,
                                  .stored_row = rows ? i : 0};
        pcow_buffer_append(&r->drafts, &draft, sizeof draft);
    }
    PCOW_TRY(pcow_buffer_status(&r->drafts, error));
    return pcow_fold(r->rows.events, r->rows.batch, &r->drafts, r->call->pool, &r->arena, &r->after,
                     error);
}

static const uint8_t *mark_given(ruling *r) {
    const pcow_listing *listing = &r->call->listing;
    uint8_t *given = pcow_arena_alloc(&r->arena, listing->ruled_count, r->rows.count);
    for (size_t c = 0; given && c < listing->ruled_count; c++) {
        const pcow_cells *cells = &r->rows.batch->leaves[listing->ruled[c]->first_leaf];
        for (size_t i = 0; i < r->rows.count; i++)
            given[c * r->rows.count + i] =
                pcow_history_sets(r->rows.events, cells, r->rows.drafts[i].history);
    }
    return given;
}

/* One batch of the ruled columns. */
typedef struct offer {
    pcow_batches batches;
    const pcow_records **leaves;
    size_t rows; /* 0 once they are taken */
    pcow_loan loan;
} offer;

static void offer_free(offer *o) {
    pcow_loan_free(&o->loan);
}

static pcow_status give_offer(pcow_batches *batches, struct ArrowArray *array, pcow_error *error) {
    offer *o = (offer *)batches;
    const size_t rows = o->rows;
    o->rows = 0;
    return rows ? pcow_export_rows(&batches->what, o->leaves, rows, NULL, array, error) : PCOW_OK;
}

static pcow_status show(ruling *r, bool is_after, offer *o, pcow_error *error) {
    const pcow_listing *listing = &r->call->listing;
    *o = (offer){{.what = {listing->ruled, listing->ruled_count, NULL}, .next = give_offer},
                 PCOW_NEW(&r->arena, const pcow_records *, listing->schema->leaf_count),
                 .rows = r->rows.count};
    for (size_t i = 0; o->leaves && i < listing->schema->leaf_count; i++)
        o->leaves[i] = is_after ? &r->after.leaves[i].records : &r->before.leaves[i];
    return pcow_export_lend(&o->batches, &o->loan, error);
}

static pcow_status ask(ruling *r, offer *before, offer *after, struct ArrowArrayStream *answer,
                       pcow_error *error) {
    PCOW_TRY(show(r, false, before, error));
    PCOW_TRY(show(r, true, after, error));
    const pcow_changed_rows rows = {sizeof rows, r->rows.file ? &before->loan.stream : NULL,
                                    &after->loan.stream, mark_given(r), r->rows.count};
    PCOW_TRY(pcow_arena_status(&r->arena, error));
    const pcow_table_format *format = r->call->listing.format;
    pcow_error heard;
    return pcow_callback_status(
        format->apply_rules(format->context, &rows, answer, pcow_callback_prepare(&heard)), &heard,
        error);
}

static pcow_status take_answer(ruling *r, struct ArrowArrayStream *answer, pcow_batch *batch,
                               pcow_error *error) {
    const pcow_listing *listing = &r->call->listing;
    PCOW_AUTO(pcow_input) input = {0};
    PCOW_TRY(pcow_input_collect(answer, &input, error));
    pcow_binding *bindings = PCOW_NEW(&r->arena, pcow_binding, (size_t)input.schema.n_children);
    PCOW_TRY_MEMORY(bindings, error);
    size_t count;
    PCOW_TRY(pcow_bind_by_name(&input, listing->schema, bindings, &count, error));
    PCOW_TRY(
        pcow_batch_import(&input, bindings, count, listing->schema, r->call->pool, batch, error));
    bool fits = input.rows == r->rows.count;
    for (size_t i = 0; fits && i < count; i++) {
        const pcow_node *node = bindings[i].node;
        fits = node->is_leaf && node == pcow_top_of(node) &&
               !batch->leaves[node->first_leaf].unchanged;
    }
    return fits ? PCOW_OK
                : PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                            "the table's format must compute primitive columns, for every row");
}

static pcow_status find_partitions(const pcow_listing *listing, pcow_computed *computed,
                                   pcow_error *error) {
    computed->partitions = calloc(listing->field_count + 1, sizeof *computed->partitions);
    PCOW_TRY_MEMORY(computed->partitions, error);
    computed->field_count = listing->field_count;
    for (size_t i = 0; i < listing->field_count; i++) {
        const pcow_node *source = listing->fields[i].source;
        const pcow_cells *cells = source ? &computed->batch.leaves[source->first_leaf] : NULL;
        if (cells && cells->kind == PCOW_CELLS_GIVEN)
            PCOW_TRY(pcow_format_partition(listing, i, &cells->records, &computed->partitions[i],
                                           error));
    }
    return PCOW_OK;
}

static pcow_status compute(ruling *r, pcow_computed *computed, pcow_error *error) {
    struct ArrowArrayStream answer = {0};
    PCOW_AUTO(offer) before = {0}, after = {0};
    PCOW_TRY(ask(r, &before, &after, &answer, error));
    if (!answer.release)
        return PCOW_OK;
    PCOW_TRY(take_answer(r, &answer, &computed->batch, error));
    for (size_t i = 0; i < r->rows.count; i++) {
        r->rows.drafts[i].computed = computed;
        r->rows.drafts[i].computed_row = i;
    }
    return find_partitions(&r->call->listing, computed, error);
}

pcow_status pcow_rules_apply(pcow_call *call, pcow_ruled_rows rows, pcow_computed *computed,
                             pcow_error *error) {
    if (rows.count == 0)
        return PCOW_OK;
    PCOW_AUTO(ruling)
    r = {call, rows, .drafts.spill = call->arena.spill, .arena.spill = call->arena.spill};
    PCOW_TRY(make_rows(&r, error));
    const pcow_status status = compute(&r, computed, error);
    if (status != PCOW_OK && error && (uint64_t)error->batch_row < rows.count)
        error->batch_row = rows.drafts[error->batch_row].history.newest;
    return pcow_in_file(status, error, call->dataset->path);
}

const pcow_batch *pcow_computed_over(const pcow_computed *computed, const pcow_batch *batch,
                                     pcow_arena *arena) {
    if (!computed->batch.leaves)
        return batch;
    pcow_batch *both = PCOW_NEW(arena, pcow_batch, 1);
    pcow_cells *leaves = PCOW_NEW(arena, pcow_cells, batch->schema->leaf_count);
    if (!both || !leaves)
        return batch;
    for (size_t i = 0; i < batch->schema->leaf_count; i++)
        leaves[i].kind = computed->batch.leaves[i].kind == PCOW_CELLS_GIVEN ? PCOW_CELLS_GIVEN
                                                                            : batch->leaves[i].kind;
    *both = (pcow_batch){batch->schema, 0, leaves};
    return both;
}

void pcow_computed_free(pcow_computed *computed) {
    pcow_batch_free(&computed->batch);
    for (size_t i = 0; i < computed->field_count; i++)
        pcow_values_free(&computed->partitions[i]);
    free(computed->partitions);
    *computed = (pcow_computed){0};
}
