#include "arrow/input.h"

#include <errno.h>
#include <stdlib.h>

#include "arrow/array.h"
#include "arrow/spool.h"

pcow_status pcow_stream_status(struct ArrowArrayStream *stream, int code, const char *preface,
                               pcow_error *error) {
    if (code == 0)
        return PCOW_OK;
    const char *message = stream->get_last_error ? stream->get_last_error(stream) : NULL;
    const pcow_status status = code == ENOMEM ? PCOW_NO_MEMORY
                               : code == EIO  ? PCOW_IO_ERROR
                                              : PCOW_BAD_BATCH;
    if (message)
        return PCOW_FAIL(error, status, "%s%s", preface, message);
    return PCOW_FAIL(error, status, "%sits stream failed with error %d", preface, code);
}

/* Checks the table's next array, or its schema alone when `array` is NULL. */
static pcow_status check_array(const pcow_input *input, const struct ArrowArray *array,
                               pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_array rows;
    PCOW_TRY(pcow_array_open(&input->schema, array, &arena, &rows, error));
    if (rows.type.kind != PCOW_ARROW_STRUCT)
        return PCOW_FAIL(error, PCOW_BAD_BATCH,
                         "a batch must be a struct of columns, not of Arrow format \"%s\"",
                         rows.format);
    for (size_t i = 0; rows.validity && i < rows.length; i++)
        if (!pcow_array_is_valid(&rows, i))
            return pcow_in_batch_row(PCOW_FAIL(error, PCOW_BAD_BATCH, "the whole row is null"),
                                     error, input->rows + i);
    return pcow_array_validate(&rows, error);
}

static pcow_status read_stream(struct ArrowArrayStream *stream, size_t rows, pcow_input *input,
                               pcow_error *error) {
    static const char PREFACE[] = "cannot read the batch: ";
    if (!stream || !stream->release)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the batch is NULL, or already released");
    struct ArrowSchema schema = {0};
    PCOW_TRY(pcow_stream_status(stream, stream->get_schema(stream, &schema), PREFACE, error));
    input->schema = schema;
    PCOW_TRY(check_array(input, NULL, error));
    PCOW_AUTO(pcow_spool) spool = {0};
    for (pcow_buffer arrays = {0}; input->rows < rows;) {
        struct ArrowArray *next = (void *)pcow_buffer_extend(&arrays, sizeof *next);
        input->arrays = PCOW_ITEMS(struct ArrowArray, arrays);
        PCOW_TRY_MEMORY(next, error);
        *next = (struct ArrowArray){0};
        PCOW_TRY(pcow_stream_status(stream, stream->get_next(stream, next), PREFACE, error));
        if (!next->release)
            return PCOW_OK;
        input->array_count++;
        PCOW_TRY(check_array(input, next, error));
        input->rows = pcow_size_add(input->rows, (size_t)next->length);
        if (input->spill)
            PCOW_TRY(pcow_spool_take(&spool, input, error));
    }
    return PCOW_OK;
}

pcow_status pcow_input_read(struct ArrowArrayStream *stream, size_t rows, pcow_input *input,
                            pcow_error *error) {
    *input = (pcow_input){0};
    const pcow_status status = read_stream(stream, rows, input, error);
    if (status != PCOW_OK)
        pcow_input_free(input);
    return status;
}

pcow_status pcow_input_collect(struct ArrowArrayStream *stream, pcow_input *input,
                               pcow_error *error) {
    const pcow_status status = pcow_input_read(stream, SIZE_MAX, input, error);
    if (stream && stream->release)
        stream->release(stream);
    return status;
}

pcow_status pcow_input_spool(struct ArrowArrayStream *stream, size_t budget, pcow_input *input,
                             pcow_error *error) {
    *input = (pcow_input){0};
    pcow_status status = pcow_spill_new(budget, &input->spill, error);
    if (status == PCOW_OK)
        status = read_stream(stream, SIZE_MAX, input, error);
    if (stream && stream->release)
        stream->release(stream);
    return pcow_spill_explain(input->spill, status, error);
}

void pcow_input_release_arrays(pcow_input *input) {
    for (size_t i = 0; i < input->array_count; i++)
        input->arrays[i].release(&input->arrays[i]);
    input->array_count = 0;
    PCOW_EACH (void *, block, input->copies)
        pcow_spill_release(input->spill, *block);
    pcow_buffer_free(&input->copies);
    pcow_spill_count(input->spill, -(ptrdiff_t)input->held);
    input->held = 0;
}

void pcow_input_free(pcow_input *input) {
    pcow_input_release_arrays(input);
    free(input->arrays);
    if (input->schema.release)
        input->schema.release(&input->schema);
    pcow_spill_free(input->spill);
    *input = (pcow_input){0};
}
