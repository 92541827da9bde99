#include "dataset/locate/evaluate.h"

#include "arrow/array.h"
#include "base/options.h"

static pcow_status mark_named(const pcow_schema *schema, const pcow_expression *expression,
                              bool *is_read, pcow_error *error) {
    for (size_t i = 0; expression->columns && i < expression->column_count; i++) {
        const pcow_node *node;
        const char *name = expression->columns[i];
        PCOW_TRY(pcow_schema_find(schema, name ? name : "", &node, error));
        is_read[pcow_top_of(node) - schema->root->children] = true;
    }
    return PCOW_OK;
}

static pcow_status ask_for_columns(const pcow_export *all, const pcow_expression *expression,
                                   bool *is_read, pcow_error *error) {
    struct ArrowSchema schema;
    PCOW_TRY(pcow_export_schema(all, &schema, error));
    pcow_error heard;
    const pcow_status status = expression->choose_columns(expression->context, &schema, is_read,
                                                          pcow_callback_prepare(&heard));
    if (schema.release)
        schema.release(&schema);
    return pcow_callback_status(status, &heard, error);
}

static pcow_status choose(pcow_call *call, const pcow_expression *expression, pcow_export *columns,
                          pcow_error *error) {
    pcow_export all;
    PCOW_TRY(pcow_merge_layouts(call, NULL, &all, error));
    bool *is_read = PCOW_NEW(&call->arena, bool, all.column_count);
    const pcow_node **nodes = PCOW_NEW(&call->arena, const pcow_node *, all.column_count);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    PCOW_TRY(expression->choose_columns
                 ? ask_for_columns(&all, expression, is_read, error)
                 : mark_named(call->listing.schema, expression, is_read, error));
    *columns = (pcow_export){.columns = nodes};
    for (size_t i = 0; i < all.column_count; i++)
        if (is_read[i])
            nodes[columns->column_count++] = all.columns[i];
    return PCOW_OK;
}

pcow_status pcow_expression_columns(pcow_call *call, const pcow_expression *expression,
                                    pcow_export *columns, pcow_error *error) {
    pcow_expression ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, expression, error));
    if (!ours.evaluate)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "an expression needs `evaluate`");
    const pcow_status status = choose(call, &ours, columns, error);
    if (status != PCOW_INVALID_ARGUMENT || call->listing.format)
        return status;
    /* The column may be in a file that there was no other reason to open. */
    PCOW_TRY(pcow_survey(call, NULL, error));
    return choose(call, &ours, columns, error);
}

/* The reader's batches, counted. It keeps a failure, which the callback may tell in other words. */
typedef struct showing {
    pcow_batches batches;
    pcow_row_reader reader;
    pcow_loan loan;
    size_t done;
    size_t total;
} showing;

static void showing_free(showing *s) {
    pcow_loan_free(&s->loan);
    pcow_row_reader_free(&s->reader);
}

static pcow_status show_next(pcow_batches *batches, struct ArrowArray *rows, pcow_error *error) {
    showing *s = (showing *)batches;
    pcow_error *fault = &batches->error;
    pcow_status status =
        pcow_pool_progress(s->reader.call->pool, "evaluating", s->done, s->total, fault);
    if (status == PCOW_OK)
        status = s->reader.batches.next(&s->reader.batches, rows, fault);
    fault->status = status;
    s->done += (size_t)rows->length;
    return status == PCOW_OK ? PCOW_OK : pcow_error_pass(fault, error);
}

static pcow_status show(pcow_call *call, const pcow_expression *expression,
                        const pcow_buffer *ranges, pcow_input *results, pcow_error *error) {
    PCOW_AUTO(showing) s = {.reader = {.call = call, .ranges = ranges}};
    for (size_t i = 0; i < call->listing.file_count; i++)
        s.total += pcow_ranges_count(&ranges[i]);
    PCOW_TRY(pcow_expression_columns(call, expression, &s.reader.batches.what, error));
    PCOW_TRY(pcow_row_reader_begin(&s.reader, 0, error));
    s.batches = (pcow_batches){s.reader.batches.what, .next = show_next};
    PCOW_TRY(pcow_export_lend(&s.batches, &s.loan, error));
    struct ArrowArrayStream answer = {0};
    pcow_error heard;
    pcow_status status =
        pcow_callback_status(expression->evaluate(expression->context, &s.loan.stream, &answer,
                                                  pcow_callback_prepare(&heard)),
                             &heard, error);
    if (status == PCOW_OK)
        status = pcow_input_collect(&answer, results, error);
    if (s.batches.error.status != PCOW_OK)
        return pcow_error_pass(&s.batches.error, error);
    if (status == PCOW_OK && results->rows != s.total)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "an expression gave %zu results for %zu rows", results->rows, s.total);
    return status;
}

pcow_status pcow_evaluate(pcow_call *call, const pcow_expression *expression,
                          const pcow_buffer *ranges, pcow_input *results, pcow_error *error) {
    const pcow_status status = show(call, expression, ranges, results, error);
    pcow_unmerge_layouts(call);
    return status;
}

/* Goes through a column of booleans. */
typedef struct truths {
    const pcow_input *input;
    size_t arrays_opened;
    pcow_array rows;
    size_t next;
    pcow_arena arena;
} truths;

static void truths_free(truths *t) {
    pcow_arena_free(&t->arena);
}

static pcow_status next_truth(truths *t, bool *is_true, pcow_error *error) {
    for (; t->next == t->rows.length; t->next = 0)
        PCOW_TRY(pcow_array_open(&t->input->schema, &t->input->arrays[t->arrays_opened++],
                                 &t->arena, &t->rows, error));
    const pcow_array *cells = t->rows.children;
    const size_t index = t->rows.offset + t->next++;
    *is_true = pcow_array_is_valid(cells, index) && pcow_bit(cells->data, cells->offset + index);
    return PCOW_OK;
}

static pcow_status keep_true(truths *t, pcow_buffer *ranges, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) kept = {0};
    PCOW_EACH (const pcow_row_range, range, *ranges) {
        for (int64_t row = range->first; row < range->end; row++) {
            bool is_true;
            PCOW_TRY(next_truth(t, &is_true, error));
            if (is_true)
                pcow_ranges_add(&kept, row, row + 1);
        }
    }
    return pcow_ranges_replace(ranges, &kept, error);
}

pcow_status pcow_keep_where_true(pcow_call *call, const pcow_expression *predicate,
                                 pcow_buffer *ranges, pcow_error *error) {
    PCOW_AUTO(pcow_input) results = {0};
    PCOW_TRY(pcow_evaluate(call, predicate, ranges, &results, error));
    if (results.schema.n_children != 1 || strcmp(results.schema.children[0]->format, "b") != 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "a condition must be true or false, and this gives other values");
    PCOW_AUTO(truths) t = {.input = &results};
    for (size_t i = 0; i < call->listing.file_count; i++)
        PCOW_TRY(keep_true(&t, &ranges[i], error));
    return PCOW_OK;
}
