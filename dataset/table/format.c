#include "dataset/table/format.h"

#include "arrow/export_values.h"
#include "arrow/owned.h"
#include "base/sort.h"
#include "dataset/table/equality.h"
#include "io/files.h"
#include "key/value_set.h"

static const pcow_type BYTES = {.physical = PCOW_BYTE_ARRAY};
static const pcow_type POSITION = {.physical = PCOW_INT64, .width = 8};

/* Reads what a call of the format gave, which must have so many columns, and rows unless that is
 * SIZE_MAX. Free the input after a failure too. */
static pcow_status collect(struct ArrowArrayStream *stream, int64_t columns, size_t rows,
                           pcow_input *input, pcow_error *error) {
    PCOW_TRY(pcow_input_collect(stream, input, error));
    if (input->schema.n_children == columns && (rows == SIZE_MAX || input->rows == rows))
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                     "the table's format gave a stream with too many or too few rows or columns");
}

/* One batch of one column with no nulls. */
typedef struct offer {
    pcow_batches batches;
    const pcow_values *values; /* NULL once they are taken */
} offer;

static pcow_status give_offer(pcow_batches *batches, struct ArrowArray *rows, pcow_error *error) {
    const pcow_values *values = ((offer *)batches)->values;
    if (!values)
        return PCOW_OK;
    ((offer *)batches)->values = NULL;
    PCOW_TRY(pcow_owned_array(rows, 1, error));
    rows->n_buffers = 1;
    rows->length = (int64_t)values->count;
    const pcow_type type = pcow_exported_type(&batches->what, batches->what.columns[0]);
    return pcow_export_all_values(&type, values, rows->children[0], error);
}

static pcow_status transform(const pcow_listing *listing, size_t field, const pcow_values *values,
                             pcow_column *texts, pcow_error *error) {
    const pcow_node *source = listing->fields[field].source;
    const pcow_node alone = {.name = source->path,
                             .path = source->path,
                             .type = source->type,
                             .is_leaf = true,
                             .leaf_count = 1};
    offer o = {{.what = {&(const pcow_node *){&alone}, 1, NULL}, .next = give_offer}, values};
    PCOW_AUTO(pcow_loan) in = {0};
    PCOW_TRY(pcow_export_lend(&o.batches, &in, error));
    struct ArrowArrayStream out = {0};
    const pcow_table_format *format = listing->format;
    pcow_error heard;
    PCOW_TRY(pcow_callback_status(
        format->partition(format->context, field, &in.stream, &out, pcow_callback_prepare(&heard)),
        &heard, error));
    PCOW_AUTO(pcow_input) given = {0};
    PCOW_TRY(collect(&out, 1, values->count, &given, error));
    return pcow_column_read_as(texts, &given, 0, &BYTES, NULL, error);
}

/* The format sees each distinct value once. */
static pcow_status spell_rows(const pcow_listing *listing, size_t field,
                              const pcow_records *sources, pcow_values *texts, pcow_error *error) {
    const pcow_values *values = &sources->values;
    PCOW_AUTO(pcow_value_set) set = {0};
    PCOW_TRY(pcow_value_set_build(&set, values, error));
    uint32_t *places = set.ids; /* become where each value stands among the distinct ones */
    PCOW_AUTO(pcow_values) distinct = {.width = values->width};
    for (size_t i = 0; i < values->count; i++) {
        const size_t first = places[i];
        places[i] = first == i ? (uint32_t)distinct.count : places[first];
        if (first == i)
            pcow_values_append(&distinct, pcow_values_get(values, i));
    }
    PCOW_TRY(pcow_values_status(&distinct, error));
    PCOW_AUTO(pcow_column) given = {0};
    if (distinct.count)
        PCOW_TRY(transform(listing, field, &distinct, &given, error));

    pcow_values_reset(texts, 0);
    pcow_values_spill(texts, pcow_records_spill_of(sources));
    for (size_t row = 0; row < sources->rows; row++) {
        const pcow_span span = pcow_records_row(sources, row);
        const pcow_bytes text = span.values && given.cells
                                    ? pcow_column_value(&given, places[span.value])
                                    : (pcow_bytes){0};
        if (text.size && memchr(text.data, 0, text.size))
            return pcow_in_batch_row(
                PCOW_FAIL(error, PCOW_BAD_BATCH, "a partition's value cannot hold a zero byte"),
                error, row);
        pcow_values_append(texts, text.data ? text : pcow_bytes_of_text(PCOW_NULL_PARTITION));
    }
    return pcow_values_status(texts, error);
}

pcow_status pcow_format_partition(const pcow_listing *listing, size_t field,
                                  const pcow_records *sources, pcow_values *texts,
                                  pcow_error *error) {
    return pcow_in_column(spell_rows(listing, field, sources, texts, error), error,
                          listing->fields[field].source->path);
}

pcow_status pcow_format_place(pcow_call *call, bool is_change_file, const pcow_data_file *file,
                              const char **partition, const char **path, pcow_error *error) {
    const pcow_table_format *format = call->listing.format;
    const char *given = NULL;
    pcow_error heard;
    const pcow_status status = (is_change_file ? format->place_changes : format->place)(
        format->context, file ? file->number : SIZE_MAX, file ? file->partition : partition, &given,
        pcow_callback_prepare(&heard));
    PCOW_TRY(pcow_callback_status(status, &heard, error));
    if (!given || !*given || pcow_listing_find(&call->listing, given))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the table's format gave no new path");
    PCOW_TRY(pcow_check_scheme(call->dataset->run.storage, given, error));
    *path = pcow_arena_string(&call->arena, given);
    return pcow_arena_status(&call->arena, error);
}

static pcow_status find_by_position(const pcow_data_file *file, pcow_buffer *positions,
                                    pcow_error *error) {
    const pcow_table_format *format = file->table->format;
    struct ArrowArrayStream stream = {0};
    pcow_error heard;
    PCOW_TRY(pcow_callback_status(
        format->deleted_rows(format->context, file->number, &stream, pcow_callback_prepare(&heard)),
        &heard, error));
    PCOW_AUTO(pcow_input) given = {0};
    PCOW_AUTO(pcow_column) column = {0};
    PCOW_TRY(pcow_in_file(collect(&stream, 1, SIZE_MAX, &given, error), error, file->path));
    PCOW_TRY(pcow_in_file(pcow_column_read_as(&column, &given, 0, &POSITION, NULL, error), error,
                          file->path));
    const pcow_bytes bytes = pcow_values_bytes(column.values);
    pcow_buffer_append(positions, bytes.data, bytes.size);
    return pcow_buffer_status(positions, error);
}

static pcow_status find_by_value(pcow_call *call, const pcow_data_file *file,
                                 pcow_buffer *positions, pcow_error *error) {
    const pcow_table_format *format = file->table->format;
    const pcow_equality_deletes *const *sets = NULL;
    size_t count = 0;
    pcow_error heard;
    if (format->equality_deletes)
        PCOW_TRY(
            pcow_callback_status(format->equality_deletes(format->context, file->number, &sets,
                                                          &count, pcow_callback_prepare(&heard)),
                                 &heard, error));
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(pcow_equality_match(call, file, sets[i], positions, error));
    return PCOW_OK;
}

pcow_status pcow_format_deleted_rows(pcow_call *call, pcow_data_file *file, pcow_error *error) {
    if (!file->has_deleted_rows || file->deleted_rows)
        return PCOW_OK;
    PCOW_TRY(pcow_survey_file(call, file, error));
    PCOW_AUTO(pcow_buffer) positions = {0};
    PCOW_TRY(find_by_position(file, &positions, error));
    PCOW_TRY(find_by_value(call, file, &positions, error));
    int64_t *rows = (void *)pcow_arena_text(&call->arena, pcow_buffer_bytes(&positions));
    PCOW_TRY_MEMORY(rows, error);
    const size_t count = pcow_sort_unique(rows, PCOW_ITEM_COUNT(int64_t, positions));
    /* A position that the file does not have deletes nothing. */
    for (size_t i = 0; i < count; i++)
        if (rows[i] >= 0 && rows[i] < file->rows)
            rows[file->deleted_count++] = rows[i];
    file->deleted_rows = rows;
    return PCOW_OK;
}

pcow_status pcow_format_bounds(const pcow_listing *listing, const pcow_node *leaf,
                               pcow_column bounds[2], pcow_error *error) {
    const pcow_table_format *format = listing->format;
    struct ArrowArrayStream stream = {0};
    pcow_error heard;
    if (format->bounds)
        PCOW_TRY(pcow_callback_status(
            format->bounds(format->context, leaf->path, &stream, pcow_callback_prepare(&heard)),
            &heard, error));
    if (!stream.release)
        return PCOW_OK;
    PCOW_AUTO(pcow_input) given = {0};
    pcow_status status = collect(&stream, 2, listing->file_count, &given, error);
    /* A bound of text may be cut in the middle of a character. */
    const pcow_type *type = pcow_type_is_text(&leaf->type) ? &BYTES : &leaf->type;
    for (size_t i = 0; status == PCOW_OK && i < 2; i++)
        status = pcow_column_read_as(&bounds[i], &given, i, type, NULL, error);
    if (status != PCOW_BAD_BATCH)
        return status;
    pcow_column_free(&bounds[1]);
    return PCOW_OK;
}
