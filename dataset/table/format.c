#include "dataset/table/format.h"

#include <stdlib.h>

#include "arrow/export_values.h"
#include "arrow/owned.h"
#include "base/sort.h"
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

/* A stream of one column with no nulls. It lives on the stack of the call that lends it. */
typedef struct offer {
    const pcow_node *leaf;
    const pcow_values *values;
    bool is_taken;
    pcow_error error;
} offer;

static pcow_type offered_type(const offer *o) {
    return pcow_exported_type(&(pcow_export){0}, o->leaf);
}

static pcow_status describe_offer(offer *o, struct ArrowSchema *schema) {
    const pcow_type type = offered_type(o);
    char format[PCOW_FORMAT_SIZE];
    PCOW_TRY(pcow_owned_schema(schema, "+s", "", (pcow_bytes){0}, 1, &o->error));
    PCOW_TRY(pcow_export_format(&type, format, &o->error));
    return pcow_owned_schema(schema->children[0], format, o->leaf->path, (pcow_bytes){0}, 0,
                             &o->error);
}

static pcow_status fill_offer(offer *o, struct ArrowArray *rows) {
    PCOW_TRY(pcow_owned_array(rows, 1, &o->error));
    rows->n_buffers = 1;
    rows->length = (int64_t)o->values->count;
    const pcow_type type = offered_type(o);
    return pcow_export_all_values(&type, o->values, rows->children[0], &o->error);
}

static int offer_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    schema->release = NULL;
    const pcow_status status = describe_offer(stream->private_data, schema);
    if (status != PCOW_OK && schema->release)
        schema->release(schema);
    return pcow_stream_code(status);
}

static int offer_next(struct ArrowArrayStream *stream, struct ArrowArray *rows) {
    offer *o = stream->private_data;
    rows->release = NULL;
    const pcow_status status = o->is_taken ? PCOW_OK : fill_offer(o, rows);
    o->is_taken = true;
    if (status != PCOW_OK && rows->release)
        rows->release(rows);
    return pcow_stream_code(status);
}

static const char *offer_error(struct ArrowArrayStream *stream) {
    return ((const offer *)stream->private_data)->error.message;
}

static void offer_release(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

/* The format sees each distinct value once. */
typedef struct transform {
    pcow_value_set set;
    pcow_values distinct;
    uint32_t *places; /* by id in the set: where the value stands among those */
    pcow_input given;
    pcow_column texts;
} transform;

static pcow_status transform_distinct(transform *t, const pcow_listing *listing, size_t field,
                                      const pcow_values *values, pcow_error *error) {
    PCOW_TRY(pcow_value_set_build(&t->set, values, error));
    t->places = calloc(values->count, sizeof *t->places);
    if (!t->places)
        return PCOW_OUT_OF_MEMORY(error);
    pcow_values_reset(&t->distinct, values->width);
    for (size_t i = 0; i < values->count; i++) {
        t->places[i] = t->set.ids[i] == i ? (uint32_t)t->distinct.count : t->places[t->set.ids[i]];
        if (t->set.ids[i] == i)
            pcow_values_append(&t->distinct, pcow_values_get(values, i));
    }
    PCOW_TRY(pcow_values_status(&t->distinct, error));

    offer o = {.leaf = listing->fields[field].source, .values = &t->distinct};
    struct ArrowArrayStream in = {offer_schema, offer_next, offer_error, offer_release, &o};
    struct ArrowArrayStream out = {0};
    const pcow_table_format *format = listing->format;
    pcow_error heard;
    PCOW_TRY(pcow_callback_status(
        format->partition(format->context, field, &in, &out, pcow_callback_prepare(&heard)), &heard,
        error));
    PCOW_TRY(collect(&out, 1, t->distinct.count, &t->given, error));
    return pcow_column_read_as(&t->texts, &t->given, 0, &BYTES, NULL, error);
}

static pcow_status spell_rows(const transform *t, const pcow_records *sources, pcow_values *texts,
                              pcow_error *error) {
    pcow_values_reset(texts, 0);
    for (size_t row = 0; row < sources->rows; row++) {
        const pcow_span span = pcow_records_row(sources, row);
        const pcow_bytes text =
            span.values ? pcow_column_value(&t->texts, t->places[span.value]) : (pcow_bytes){0};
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
    transform t = {0};
    pcow_status status = sources->values.count
                             ? transform_distinct(&t, listing, field, &sources->values, error)
                             : PCOW_OK;
    if (status == PCOW_OK)
        status = spell_rows(&t, sources, texts, error);
    pcow_value_set_free(&t.set);
    pcow_values_free(&t.distinct);
    free(t.places);
    pcow_column_free(&t.texts);
    pcow_input_free(&t.given);
    return pcow_in_column(status, error, listing->fields[field].source->path);
}

/* A position that the file does not have deletes nothing. */
static pcow_status keep_positions(const pcow_values *values, pcow_arena *arena,
                                  pcow_data_file *file, pcow_error *error) {
    int64_t *rows = PCOW_NEW(arena, int64_t, values->count);
    if (!rows)
        return PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < values->count; i++)
        rows[i] = (int64_t)pcow_load_u64(pcow_values_get(values, i).data);
    for (size_t i = 0, count = pcow_sort_unique(rows, values->count); i < count; i++)
        if (rows[i] >= 0 && rows[i] < file->rows)
            rows[file->deleted_count++] = rows[i];
    file->deleted_rows = rows;
    return PCOW_OK;
}

pcow_status pcow_format_deleted_rows(pcow_call *call, pcow_data_file *file, pcow_error *error) {
    if (!file->has_deleted_rows || file->deleted_rows)
        return PCOW_OK;
    PCOW_TRY(pcow_survey_file(call, file, error));
    const pcow_table_format *format = file->table->format;
    struct ArrowArrayStream stream = {0};
    pcow_error heard;
    PCOW_TRY(pcow_callback_status(
        format->deleted_rows(format->context, file->number, &stream, pcow_callback_prepare(&heard)),
        &heard, error));
    pcow_input given = {0};
    pcow_column positions = {0};
    pcow_status status = collect(&stream, 1, SIZE_MAX, &given, error);
    if (status == PCOW_OK)
        status = pcow_column_read_as(&positions, &given, 0, &POSITION, NULL, error);
    if (status == PCOW_OK)
        status = keep_positions(positions.values, &call->arena, file, error);
    pcow_column_free(&positions);
    pcow_input_free(&given);
    return pcow_in_file(status, error, file->path);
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
    pcow_input given = {0};
    pcow_status status = collect(&stream, 2, listing->file_count, &given, error);
    /* A bound of text may be cut in the middle of a character. */
    const pcow_type *type = pcow_type_is_text(&leaf->type) ? &BYTES : &leaf->type;
    for (size_t i = 0; status == PCOW_OK && i < 2; i++)
        status = pcow_column_read_as(&bounds[i], &given, i, type, NULL, error);
    pcow_input_free(&given);
    if (status != PCOW_BAD_BATCH)
        return status;
    pcow_column_free(&bounds[1]);
    return PCOW_OK;
}
