#include "dataset/envelope/debezium.h"

#include "arrow/array.h"
#include "base/names.h"
#include "dataset/envelope/coding.h"
#include "dataset/envelope/event.h"
#include "dataset/envelope/new_columns.h"
#include "dataset/table/column.h"
#include "dataset/table/dataset.h"
#include "dataset/table/infer.h"
#include "parquet_cow/file.h"

#define UNREADABLE "cannot read the batch: "

/* The column that holds whole events as text: the only one, or that of a Kafka record. */
static size_t find_texts(const pcow_input *events, const pcow_array *types) {
    const size_t column = types->child_count == 1 ? 0 : pcow_input_column(events, "value");
    if (column == SIZE_MAX)
        return column;
    const pcow_array *type = &types->children[column];
    type = type->dictionary ? type->dictionary : type;
    return pcow_datatype_is_bytes(&type->type) ? column : SIZE_MAX;
}

static pcow_status read_array(pcow_event_reader *reader, const struct ArrowSchema *schema,
                              const struct ArrowArray *array, size_t column, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_array rows;
    PCOW_TRY(pcow_array_open(schema, array, &arena, &rows, error));
    PCOW_TRY(pcow_array_validate(&rows, error));
    for (size_t row = 0; row < rows.length; row++) {
        size_t index = rows.offset + row;
        const pcow_array *texts = pcow_array_follow(&rows.children[column], &index);
        const bool is_given = texts && pcow_array_is_valid(&rows, row);
        PCOW_TRY(pcow_event_read(
            reader, is_given ? pcow_array_bytes(texts, index) : (pcow_bytes){0}, error));
    }
    return PCOW_OK;
}

static pcow_status read_texts(pcow_event_reader *reader, struct ArrowArrayStream *events,
                              const struct ArrowSchema *schema, size_t column, pcow_error *error) {
    for (;;) {
        struct ArrowArray array = {0};
        PCOW_TRY(pcow_stream_status(events, events->get_next(events, &array), UNREADABLE, error));
        if (!array.release)
            return PCOW_OK;
        const pcow_status status = read_array(reader, schema, &array, column, error);
        array.release(&array);
        PCOW_TRY(status);
    }
}

static pcow_status read_printed(void *reader, const char *json, pcow_error *error) {
    return pcow_event_read(reader, pcow_bytes_of_text(json), error);
}

static pcow_status learn_arrow(pcow_event_reader *reader, const pcow_input *events,
                               pcow_error *error) {
    const size_t payload = pcow_input_column(events, "payload");
    const size_t column = payload == SIZE_MAX ? pcow_input_column(events, "after") : payload;
    if (column == SIZE_MAX)
        return PCOW_OK;
    struct ArrowSchema *field;
    PCOW_TRY(pcow_infer_field(events, column, "n", reader->rows->arena, &field, error));
    const struct ArrowSchema *row = field;
    for (int64_t i = 0; payload != SIZE_MAX && i < field->n_children; i++)
        row = strcmp(field->children[i]->name, "after") == 0 ? field->children[i] : row;
    const bool is_struct = strcmp(row->name, "payload") != 0 && strcmp(row->format, "+s") == 0;
    return is_struct ? pcow_coding_learn_arrow(reader->rows, row, error) : PCOW_OK;
}

/* Events that are taken apart already become JSON again, so that there is one reader. */
static pcow_status read_events(pcow_event_reader *reader, struct ArrowArrayStream *stream,
                               pcow_error *error) {
    PCOW_AUTO(pcow_input) events = {0};
    PCOW_AUTO(pcow_arena) arena = {0};
    struct ArrowSchema schema = {0};
    PCOW_TRY(pcow_stream_status(stream, stream->get_schema(stream, &schema), UNREADABLE, error));
    events.schema = schema;
    pcow_array types;
    PCOW_TRY(pcow_array_open(&events.schema, NULL, &arena, &types, error));
    if (types.type.kind != PCOW_ARROW_STRUCT)
        return PCOW_FAIL(error, PCOW_BAD_BATCH, "a batch must be a struct of columns");
    const size_t column = find_texts(&events, &types);
    if (column != SIZE_MAX)
        return read_texts(reader, stream, &events.schema, column, error);
    PCOW_TRY(learn_arrow(reader, &events, error));
    return pcow_rows_as_json(stream, read_printed, reader, error);
}

/* The rows take the column over. */
static pcow_status add_own_column(pcow_json_column *rows, pcow_json_column *own,
                                  pcow_error *error) {
    PCOW_EACH (pcow_json_column *, column, rows->children)
        if (pcow_same_name((*column)->name, own->name))
            return PCOW_FAIL_IN_COLUMN(error, own->name, PCOW_UNSUPPORTED,
                                       "the envelope needs this name, which the rows have too");
    pcow_json_column *added = pcow_json_column_field(rows, own->name, 0);
    PCOW_TRY_MEMORY(added, error);
    pcow_json_column_free(added);
    *added = *own;
    added->meaning = "u";
    *own = (pcow_json_column){0};
    return PCOW_OK;
}

/* A table commits its rows apart from what is remembered. And a row's own position tells whether
 * it may lack a late event's value. */
static pcow_status require_position(const pcow_event_reader *reader, const pcow_dataset *dataset,
                                    pcow_error *error) {
    const struct ArrowSchema *stored = reader->rows->stored;
    for (int64_t i = 0; i < stored->n_children; i++)
        if (pcow_same_name(stored->children[i]->name, PCOW_POSITION_COLUMN))
            return PCOW_OK;
    if (!dataset->options.table && !reader->has_placeholders)
        return PCOW_OK;
    return PCOW_FAIL_IN_COLUMN(error, PCOW_POSITION_COLUMN, PCOW_UNSUPPORTED,
                               "%s this column of text, to keep events in order: add it, as "
                               "add_columns does",
                               dataset->options.table ? "a table needs"
                                                      : "events with placeholders need");
}

static pcow_status make_rows(pcow_unwrapped *made, pcow_event_reader *reader,
                             const pcow_dataset *dataset, bool add_columns,
                             struct ArrowArrayStream *events, pcow_error *error) {
    PCOW_TRY_MEMORY(reader->rows && reader->op && reader->position, error);
    reader->rows->form = PCOW_FORM_STRUCT;
    PCOW_TRY(read_events(reader, events, error));
    PCOW_TRY(pcow_event_reader_finish(reader, error));
    PCOW_TRY(pcow_coding_settle(reader->rows, error));
    if (add_columns || made->stored.n_children == 0)
        PCOW_TRY(pcow_new_columns_settle(reader->rows, dataset, error));
    else
        PCOW_TRY(require_position(reader, dataset, error));
    /* Tombstones alone show no column. */
    for (size_t i = 0; reader->origins.size == 0 && i < reader->key_count; i++)
        if (reader->key[i])
            PCOW_TRY_MEMORY(pcow_json_column_field(reader->rows, reader->key[i], 0), error);
    PCOW_TRY(add_own_column(reader->rows, reader->op, error));
    PCOW_TRY(add_own_column(reader->rows, reader->position, error));
    return pcow_json_column_export(reader->rows, &made->schema, &made->array, error);
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    *schema = *((pcow_unwrapped *)stream->private_data)->schema;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    struct ArrowArray *only = ((pcow_unwrapped *)stream->private_data)->array;
    *array = *only;
    only->release = NULL;
    return 0;
}

static void release(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static pcow_status unwrap(pcow_unwrapped *made, pcow_dataset *dataset,
                          struct ArrowArrayStream *events, pcow_change_options *options,
                          pcow_error *error) {
    if (strcmp(options->envelope, "debezium") != 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "\"%.80s\" is no known envelope: give debezium", options->envelope);
    if (options->order_by || options->op)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "the envelope gives the order and the operation: name no column for them");
    if (options->nulls_match)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "an envelope does not go with nulls_match: a null in \"before\" may be a "
                         "value that the source did not send");
    PCOW_TRY(pcow_dataset_schema(dataset, &made->stored, error));
    /* The change counts these rows against its own budget, and copies them if they are many. */
    const size_t memory = dataset->limits.memory ? dataset->limits.memory : PCOW_MEMORY_DEFAULT;
    PCOW_TRY(pcow_spill_new(memory / 4 + 1, &made->spill, error));
    made->arena.spill = made->spill;
    made->root = pcow_json_column_new(&made->arena, "", &made->stored);
    PCOW_AUTO(pcow_event_reader)
    reader = {made->root,
              pcow_json_column_new(&made->arena, PCOW_OP_COLUMN, NULL),
              pcow_json_column_new(&made->arena, PCOW_POSITION_COLUMN, NULL),
              options->key_in_batch ? options->key_in_batch : options->key,
              .key_count = options->key ? options->key_count : 0,
              .origins.spill = made->spill};
    const pcow_status status =
        make_rows(made, &reader, dataset, options->add_columns, events, error);
    pcow_json_column_free(reader.op);
    pcow_json_column_free(reader.position);
    PCOW_TRY(status);
    made->origins = reader.origins;
    reader.origins = (pcow_buffer){0};
    made->rows = (struct ArrowArrayStream){get_schema, get_next, NULL, release, made};
    /* A topic can be read again from its start at any time. */
    options->remember_deletes = options->remember_deletes ? options->remember_deletes : INT64_MAX;
    options->op = PCOW_OP_COLUMN;
    options->order_by = PCOW_POSITION_COLUMN;
    return PCOW_OK;
}

pcow_status pcow_debezium_unwrap(pcow_unwrapped *unwrapped, pcow_dataset *dataset,
                                 struct ArrowArrayStream *events, pcow_change_options *options,
                                 pcow_error *error) {
    if (!events || !events->release)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the batch is NULL, or already released");
    const pcow_status status = unwrap(unwrapped, dataset, events, options, error);
    if (events->release)
        events->release(events);
    return pcow_spill_explain(unwrapped->spill, status, error);
}

pcow_status pcow_unwrapped_outcome(const pcow_unwrapped *unwrapped, pcow_status status,
                                   pcow_change_report **report, pcow_error *error) {
    const int64_t *origins = PCOW_ITEMS(const int64_t, unwrapped->origins);
    const size_t count = PCOW_ITEM_COUNT(int64_t, unwrapped->origins);
    if (status != PCOW_OK && error && (size_t)error->batch_row < count)
        error->batch_row = origins[error->batch_row];
    if (status != PCOW_OK || !report)
        return status;
    int64_t *rows = (int64_t *)(*report)->unmatched_rows;
    for (size_t i = 0; i < (*report)->unmatched_row_count; i++)
        rows[i] = origins[rows[i]];
    return status;
}

void pcow_unwrapped_free(pcow_unwrapped *unwrapped) {
    pcow_json_column_free(unwrapped->root);
    if (unwrapped->stored.release)
        unwrapped->stored.release(&unwrapped->stored);
    pcow_buffer_free(&unwrapped->origins);
    pcow_arena_free(&unwrapped->arena);
    pcow_spill_free(unwrapped->spill);
}
